#pragma once

#include <memory>

#include "client/store/pool.hpp"

namespace inlay::detail {

// A transport that borrows one of the pool's connections for each call. It is for commands that
// leave no state on a connection, and does not check that.
std::unique_ptr<Transport> make_pooled_transport(std::shared_ptr<ConnectionPool> pool);

}  // namespace inlay::detail
