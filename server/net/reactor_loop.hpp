#pragma once

#include <memory>

#include "server/core/event_loop.hpp"

namespace inlay::detail {

class Engine;

// The event loop that serves sockets and runs the engine's timers. It takes no thread and no
// descriptor until it is asked to listen or to wake.
std::unique_ptr<EventLoop> make_event_loop(Engine& engine);

}  // namespace inlay::detail
