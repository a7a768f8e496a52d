#pragma once

#include <memory>

#include "server/core/registry.hpp"

namespace inlay::detail {

// Starts a server, or all the nodes that its `topology` and `replicas` ask for, and returns the
// first, which owns the others. Throws an error that names the cause.
std::unique_ptr<Engine> start_nodes(const Registry& registry, Config config, Services services);

}  // namespace inlay::detail
