#pragma once

#include "server/core/registry.hpp"

namespace inlay::detail {

// Adds the commands, the features and the event loop of an ordinary server.
void add_standard_parts(Registry& registry);

// Those and nothing else. It is built at the first call, and lasts as long as the process.
const Registry& standard_registry();
// The same, for the sentinel of a topology.
const Registry& sentinel_registry();

}  // namespace inlay::detail
