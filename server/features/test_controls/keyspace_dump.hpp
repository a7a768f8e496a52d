#pragma once

#include <string>

namespace inlay::detail {

class Engine;

// Every key on a line, sorted, for a person to read or a test to compare. It counts as no use of
// any key.
std::string dump_keyspace(Engine& engine);

}  // namespace inlay::detail
