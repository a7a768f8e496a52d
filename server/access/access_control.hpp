#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/engine/command.hpp"
#include "server/engine/engine.hpp"

namespace inlay::detail {

enum class AccessContext : std::uint8_t { toplevel, multi, lua };

class AccessControl {
 public:
  explicit AccessControl(Engine&) {}
  // Gives a new session the default user: sets `user`, `authenticated` and `restricted`.
  void attach(Session&) {}
  // Asked only for a `restricted` client. The NOPERM error, logged, if its user may not do this.
  std::optional<std::string> refusal(Session& /*client*/, const RegisteredCommand&, Args,
                                     AccessContext) {
    return std::nullopt;
  }
  // Whether the user may read every key, as SORT's patterns need.
  bool may_read_all_keys(Session& /*client*/, const RegisteredCommand&, Args) { return true; }
  // Protected mode lets other hosts in only if so.
  bool default_user_has_password() const { return false; }
  void apply_config(const Config& /*previous*/) {}
};

}  // namespace inlay::detail
