#pragma once

// Which commands a Store can run on a pooled connection: those that leave no state on it and need
// none. Each check throws UsageError.

#include <span>

#include "protocol/args.hpp"

namespace inlay::detail {

void check_pooled_call(Args args);
// No command is empty. Whole transactions are allowed, and so is WAIT after the writes it is for.
void check_pooled_pipeline(std::span<const Args> commands);

}  // namespace inlay::detail
