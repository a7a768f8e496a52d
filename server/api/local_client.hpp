#pragma once

#include <memory>

#include "inlay/client.hpp"

namespace inlay::detail {

class Engine;

// A client whose commands run on the calling thread, under the command lock. It keeps the Engine
// object alive, so it fails cleanly once the server has stopped. Call it without the command lock.
Client connect_locally(std::shared_ptr<Engine> engine);

// What that client is made of.
std::unique_ptr<Transport> make_local_transport(std::shared_ptr<Engine> engine);

// For a call on a server that a forked child has inherited.
[[noreturn, gnu::noinline]] void throw_forked();

}  // namespace inlay::detail
