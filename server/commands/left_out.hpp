#pragma once

#include <span>

#include "server/engine/command.hpp"

namespace inlay::detail {

// Redis's commands for clusters, replication, modules and debugging. They have rows so that probes
// get the error of a standalone server, and so that ACL rules which name them still load.
std::span<const Command> left_out_commands();

}  // namespace inlay::detail
