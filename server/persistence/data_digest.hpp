#pragma once

#include <cstdint>

namespace inlay::detail {

class Engine;

// A number that is the same for the same keys, values, deadlines and functions, whatever order they
// were added in. What has expired is left out. It holds only within one process. Used under the
// gate.
std::uint64_t data_digest(Engine& engine);

}  // namespace inlay::detail
