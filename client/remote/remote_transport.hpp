#pragma once

#include <deque>
#include <memory>

#include "client/remote/address.hpp"
#include "client/remote/session_tracker.hpp"
#include "client/transport.hpp"
#include "inlay/client.hpp"

namespace inlay::detail {

class Sentinels;

// A transport over one socket at a time. It connects when it has to.
class ServerTransport : public Transport {
 public:
  virtual void connect() = 0;
  virtual const SessionTracker& session() const = 0;
  // Those that have been read and not yet received.
  virtual std::deque<Reply> take_messages() = 0;
};

// With `sentinels`, each connection goes to the primary that they name.
std::unique_ptr<ServerTransport> make_server_transport(Address address, Login login,
                                                       const ConnectOptions& options,
                                                       std::shared_ptr<Sentinels> sentinels = {});

}  // namespace inlay::detail
