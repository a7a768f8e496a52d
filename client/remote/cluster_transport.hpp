#pragma once

#include <memory>

#include "client/remote/address.hpp"
#include "client/transport.hpp"
#include "inlay/client.hpp"

namespace inlay::detail {

// Makes a cluster look like one server, as far as its rules for keys allow. Unless `options` is
// lazy, it throws if no node tells it the slots.
std::unique_ptr<Transport> make_cluster_transport(const Address& address,
                                                  const ConnectOptions& options);

}  // namespace inlay::detail
