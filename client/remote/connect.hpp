#pragma once

#include <memory>
#include <string_view>

#include "client/transport.hpp"
#include "inlay/client.hpp"

namespace inlay::detail {

// A transport over sockets, which behaves as `Client::connect` promises.
std::unique_ptr<Transport> make_remote_transport(std::string_view url,
                                                 const ConnectOptions& options);

}  // namespace inlay::detail
