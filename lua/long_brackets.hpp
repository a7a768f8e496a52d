#pragma once

#include <string_view>

struct lua_State;

namespace inlay::lua {

// Redis's Lua takes "[[" inside a long string or comment as text, and the packaged one refuses it.
// This pushes `source` with such strings and comments in brackets like "[=[", where both take it.
void push_with_wider_brackets(lua_State* state, std::string_view source);

}  // namespace inlay::lua
