#pragma once

#include <functional>
#include <thread>

namespace inlay::detail {

// Starts a thread with every signal blocked, so that the host's handlers never run on it. The
// caller joins it. `work` must not throw.
std::thread start_quiet_thread(std::function<void()> work);

}  // namespace inlay::detail
