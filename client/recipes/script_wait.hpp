#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/recipes/link.hpp"

namespace inlay::detail {

// Runs a script until it gives something else than `wait(keys[0], ms)`, and blocks in between. When
// `timeout` has passed on the server's clock, `wait` gives false. Used by one thread at a time.
class ScriptWait {
 public:
  // `keys` must outlive it.
  ScriptWait(Link& link, const RecipeScript& script, Link::Keys keys, std::vector<std::string> args,
             std::chrono::milliseconds timeout);

  Reply run();

 private:
  // None if the script asks to wait.
  std::optional<Reply> evaluate();
  std::array<std::string_view, 6> block_command() const;
  // Rethrows the exception of a blocking read, unless the script can be run again.
  void recover();

  Link& link_;
  const RecipeScript& script_;
  Link::Keys keys_;
  std::vector<std::string> args_;
  std::string timeout_;
  // By the server's clock. Empty until the script has told it.
  std::string deadline_;

  // The blocking read that the script has asked for.
  std::string span_;
  std::string after_id_;
  std::chrono::steady_clock::time_point blocked_at_;
  int quick_failures_ = 0;
};

}  // namespace inlay::detail
