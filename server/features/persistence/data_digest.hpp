#pragma once

#include <cstdint>

#include "storage/keyspace/time.hpp"

namespace inlay::detail {

class Engine;
class Entry;
class Scripting;

// A number that is the same for the same keys, values, deadlines and functions, whatever order they
// were added in. What has expired is left out. It holds only within one process.
std::uint64_t data_digest(Engine& engine, Scripting& scripting);
// The same for one key. Zero if it has expired.
std::uint64_t entry_digest(const Entry& entry, UnixTime now);

}  // namespace inlay::detail
