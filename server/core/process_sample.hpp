#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "platform/process.hpp"

namespace inlay::detail {

// What INFO reports of the process and its machine. To ask the system for it takes longer than all
// the rest of INFO, so a sample is used for a while.
struct ProcessSample {
  static constexpr std::chrono::milliseconds kLifetime{100};

  std::chrono::steady_clock::time_point taken = std::chrono::steady_clock::now();
  std::string system = system_name();
  std::string executable = executable_path();
  std::size_t resident_bytes = resident_memory();
  std::size_t system_bytes = system_memory();
};

}  // namespace inlay::detail
