#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "server/core/command.hpp"
#include "storage/keyspace/random.hpp"

namespace inlay::test {

// Writes random commands, as lines for redis-cli, from the syntax in the command table. The same
// seed gives the same lines. Used by one thread at a time.
class CommandSampler {
 public:
  explicit CommandSampler(std::uint64_t seed) : random_(seed) {}

  // The commands that make the keys, groups and functions that the others name.
  static std::string setup(detail::Group group);

  std::string line(const detail::RegisteredCommand& command);
  // A value at the end of some range.
  std::string edge();
  std::size_t below(std::size_t bound) { return random_.below(bound); }

 private:
  std::string choice(std::string_view& syntax);
  std::string value(std::string_view placeholder);
  std::string one_of(std::string_view args);

  detail::Random random_;
};

}  // namespace inlay::test
