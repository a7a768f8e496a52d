#include "server/features/access/redaction.hpp"

#include <algorithm>
#include <initializer_list>

namespace inlay::detail {

std::vector<std::string_view> redact(const Command& command, Args args) {
  std::vector<std::string_view> shown(args.begin(), args.end());
  const auto hide = [&](std::size_t first, std::size_t count) {
    if (first >= shown.size()) return;
    std::fill_n(&shown[first], std::min(count, shown.size() - first), "(redacted)");
  };
  const auto hide_after = [&](std::string_view keyword, std::size_t count) {
    for (std::size_t i = 1; i < args.size(); ++i) {
      if (is_keyword(args[i], keyword)) hide(i + 1, count);
    }
  };

  const std::string_view name = command.name;
  if (name == "auth") {
    hide(1, args.size());
  } else if (name == "acl|setuser" || name == "acl|getuser" || name == "acl|deluser") {
    hide(2, args.size());
  } else if (name == "hello") {
    hide_after("auth", 2);
  } else if (name == "migrate") {
    hide_after("auth", 1);
    hide_after("auth2", 2);
  } else if (name == "config|set") {
    for (const std::string_view setting : {"requirepass", "masterauth", "masteruser", "user",
                                           "tls-key-file-pass", "tls-client-key-file-pass"}) {
      hide_after(setting, 1);
    }
  }
  return shown;
}

}  // namespace inlay::detail
