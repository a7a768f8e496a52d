#pragma once

// `redis-version`: how the commands of older releases differ from today's. It has no state, and a
// server that does not use it runs none of this. docs/versions.md says how far it goes.

#include "server/config/release.hpp"
#include "server/core/command.hpp"

namespace inlay::detail {

// Changes a row to what it was in `release`: it may be too new, take other arguments, or get a
// handler that follows the tables in this folder around the usual one.
void backdate(RegisteredCommand& command, Release release);

}  // namespace inlay::detail
