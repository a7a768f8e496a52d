#pragma once

// The first line of a script or a library. Both functions throw lua::ScriptError if it is wrong.
// The code that they return starts with that line's line break, so that line numbers stay right.

#include <optional>
#include <string>
#include <string_view>

#include "lua/script_flags.hpp"

namespace inlay::detail {

struct ScriptText {
  std::optional<lua::ScriptFlags> flags;  // Nothing if there is no shebang.
  std::string_view code;
};
ScriptText parse_script(std::string_view source);

struct LibraryText {
  std::string name;
  std::string_view code;
};
LibraryText parse_library(std::string_view source);

}  // namespace inlay::detail
