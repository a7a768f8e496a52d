#pragma once

#include <string_view>
#include <vector>

#include "server/core/command.hpp"

namespace inlay::detail {

// A command's arguments as MONITOR and SLOWLOG may show them, with "(redacted)" in place of
// whatever may be a secret. A malformed command is treated as cautiously as a good one.
std::vector<std::string_view> redact(const Command& command, Args args);

}  // namespace inlay::detail
