#pragma once

#include <span>

#include "server/core/command.hpp"

namespace inlay::detail {

// COMMAND INFO lists it, and nothing else looks at it.
constexpr CommandFlags kAsking{1U << 30};

// Redis's commands for clusters, replication, modules and debugging. They have rows so that probes
// get the error of a standalone server, and so that ACL rules which name them still load.
std::span<const Command> left_out_commands();

}  // namespace inlay::detail
