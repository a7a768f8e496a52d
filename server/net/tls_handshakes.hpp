#pragma once

#include <map>
#include <memory>

#include "platform/descriptor.hpp"
#include "platform/reactor.hpp"

namespace inlay::detail {

class Connections;
class Engine;

// The sockets on `tls-port` that have yet to finish their handshake, after which Connections admits
// them. Until then they have no session and do not count as clients. Used on the reactor's thread,
// without the command lock.
class TlsHandshakes {
 public:
  TlsHandshakes(Engine& engine, Reactor& reactor, Connections& connections);
  ~TlsHandshakes();

  void begin(Descriptor socket) noexcept;

 private:
  class Handshake;
  using ByDeadline = std::multimap<Reactor::Time, std::shared_ptr<Handshake>>;

  void give_up_overdue() noexcept;

  Engine& engine_;
  Reactor& reactor_;
  Connections& connections_;
  ByDeadline pending_;
  Reactor::Timer timer_;
};

}  // namespace inlay::detail
