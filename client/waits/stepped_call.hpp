#pragma once

// A transport's calls as waits. The transport must outlive them.

#include <chrono>
#include <memory>

#include "client/waits/task.hpp"

namespace inlay::detail {

// One step of a blocking command. Each step gets the same `args`.
Progress<Reply> step_call(Transport& transport, Args args, Waiting waiting, const Wake& wake);

// A command that does not block is run whole, in the first step, if a timeout bounds it.
Pending<Reply> pending_call(Transport& transport, Args args);
Pending<std::optional<Reply>> pending_receive(Transport& transport,
                                              std::chrono::milliseconds timeout);

}  // namespace inlay::detail
