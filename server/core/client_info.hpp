#pragma once

#include <cstddef>
#include <string>

#include "server/core/session.hpp"

namespace inlay::detail {

// A client's line in CLIENT LIST, without the line break. Every part that a client chooses was
// checked for spaces and line breaks when it was set. Used under the command lock.
std::string client_info(const Session& client, UnixTime now);

// The bytes that a client takes, its buffers included.
std::size_t session_memory(const Session& client, const ConnectionInfo& info);

}  // namespace inlay::detail
