#pragma once

#include <span>

#include "server/core/command.hpp"

namespace inlay::detail {

// Redis's commands for modules and debugging. They have rows so that probes
// get an error that names the cause, and so that ACL rules which name them still load.
std::span<const Command> left_out_commands();

}  // namespace inlay::detail
