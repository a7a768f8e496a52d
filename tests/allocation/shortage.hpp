#pragma once

#include <cstdint>

namespace inlay::test {

// Makes `operator new` throw while it lives. This test program replaces that operator, as a host
// may. One exists at a time.
class Shortage {
 public:
  enum class Length : std::uint8_t { one_allocation, lasting };
  enum class Threads : std::uint8_t { this_one, the_others };

  // Lets `allowed` allocations of those threads succeed first.
  Shortage(std::int64_t allowed, Length length, Threads threads);
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage();

  // Whether the latest one has failed an allocation.
  static bool has_struck();
};

}  // namespace inlay::test
