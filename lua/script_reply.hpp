#pragma once

#include <cstddef>

#include "protocol/reply_writer.hpp"

struct lua_State;

namespace inlay::lua {

// Pops a script's result and writes it as one reply, without metamethods or recursion. Returns how
// many of the errors in it came from commands. May raise, and may throw what the writer throws.
std::size_t write_script_reply(lua_State* state, detail::ReplyWriter& reply);

}  // namespace inlay::lua
