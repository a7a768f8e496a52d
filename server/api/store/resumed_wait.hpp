#pragma once

// How a blocking command is rewritten, so that sending it to the next owner continues the same wait.

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include "protocol/args.hpp"

namespace inlay::detail {

// The command, with its timeout shortened by the time that it has waited. One that has no timeout
// stays as it is.
std::vector<std::string> with_time_left(Args args, std::chrono::milliseconds waited);

// An id of XREAD BLOCK that is `$`, by its position among the arguments and that of its key.
struct NewEntriesId {
  std::size_t key;
  std::size_t id;
};

// The next owner would take each of these for its own latest entry, and so skip some.
std::vector<NewEntriesId> find_new_entries_ids(Args args);

}  // namespace inlay::detail
