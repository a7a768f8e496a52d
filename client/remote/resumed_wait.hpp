#pragma once

// How a blocking command is rewritten, so that sending it to another server continues the same
// wait.

#include <chrono>
#include <string>
#include <vector>

#include "client/transport.hpp"
#include "protocol/args.hpp"

namespace inlay::detail {

// The command, with its timeout shortened by the time that it has waited. One that has no timeout
// stays as it is.
std::vector<std::string> with_time_left(Args args, std::chrono::milliseconds waited);

// The command, with each `$` of an XREAD BLOCK replaced by the stream's last id, for which it asks
// `transport`. Another server would take `$` for its own latest entry, and so skip some.
std::vector<std::string> with_pinned_ids(Args args, Transport& transport);
// Whether that would change anything.
bool waits_for_new_entries(Args args);

}  // namespace inlay::detail
