#pragma once

#include "server/core/call.hpp"
#include "server/features/transactions/transactions.hpp"

namespace inlay::detail {

// A running snapshot must save a value before it changes. For a large value that would hold up
// every client, so the write is deferred instead, while the value is saved in slices. True if this
// has deferred the command. Used under the command lock.
bool hold_write(const Call& call, Transactions& transactions);

}  // namespace inlay::detail
