#pragma once

// The whole process, and the system that it runs on. Any thread may use these.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

namespace inlay::detail {

int process_id() noexcept;
// The kernel's name and release, and the processor's type.
std::string system_name();
// Empty where the system does not tell.
std::string executable_path();
// Bits that are fit for a secret. Throws std::system_error.
std::uint64_t system_entropy();

// In bytes, or zero where the system does not tell.
std::size_t resident_memory();
std::size_t system_memory();

struct CpuTime {
  std::chrono::microseconds system;
  std::chrono::microseconds user;
};
CpuTime own_cpu_time();
CpuTime children_cpu_time();
CpuTime thread_cpu_time();

// These change the process, so they are for a `main` and never for the library.

void raise_descriptor_limit();
// The signal also comes when only the thread that started this process has ended.
void signal_when_parent_exits(int signal);

}  // namespace inlay::detail
