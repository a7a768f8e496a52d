#pragma once

#include <cstddef>

#include "server/core/engine.hpp"

namespace inlay::detail {

// Where a server's memory is, in bytes, for INFO and MEMORY. Made under the command lock.
struct MemoryReport {
  explicit MemoryReport(Engine& engine);

  std::size_t dataset() const { return used - overhead; }
  double dataset_percentage() const;
  double peak_percentage() const;

  std::size_t used;
  std::size_t peak;
  std::size_t startup;
  std::size_t overhead;  // `startup`, and the indexes of keys and deadlines.
  std::size_t keys = 0;
  std::size_t clients = 0;  // Not a part of `used`.
};

}  // namespace inlay::detail
