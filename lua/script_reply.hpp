#pragma once

#include "protocol/reply_writer.hpp"

struct lua_State;

namespace inlay::lua {

// Pops a script's result and writes it as one reply, without metamethods or recursion.
// May raise, and may throw what the writer throws.
void write_script_reply(lua_State* state, detail::ReplyWriter& reply);

}  // namespace inlay::lua
