#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "platform/descriptor.hpp"
#include "platform/reactor.hpp"

namespace inlay::detail {

class Connections;
class Engine;
class TlsHandshakes;

// A server's listening sockets, which pass what they accept to its Connections. When descriptors
// run out they pause, and new connections wait in the backlog. `open` and `close` are called from
// any thread, one at a time.
class Listeners {
 public:
  Listeners(Engine& engine, Reactor& reactor, Connections& connections);
  ~Listeners();

  // Under the command lock. Listens where the configuration says, keeps the sockets that are still
  // right, and records the port there. Throws an error that names the address.
  void open();
  // The addresses are free again on return.
  void close() noexcept;
  // On the reactor's thread: tries the paused listeners again, unless a timer is going to.
  void resume() noexcept;

 private:
  class Listener;

  // One port, on each of the addresses.
  struct TcpPort {
    void close() noexcept;

    std::vector<std::shared_ptr<Listener>> listeners;
    std::vector<std::string> addresses;
    std::int64_t number = 0;  // It is kept while closed.
  };

  // With `handshakes`, what they accept speaks TLS. Port zero is a free one.
  void open_tcp(TcpPort& tcp, std::int64_t port, TlsHandshakes* handshakes);
  void open_tls();
  std::shared_ptr<Listener> watch(Descriptor socket, TlsHandshakes* handshakes = nullptr);
  void pause(Listener& listener, std::error_code error) noexcept;

  Engine& engine_;
  Reactor& reactor_;
  Connections& connections_;

  TcpPort plain_;
  TcpPort tls_;
  std::unique_ptr<TlsHandshakes> handshakes_;  // Made when TLS is first used.
  std::shared_ptr<Listener> unix_;
  std::string unix_path_;

  // For the reactor's thread. The paused ones are linked, so that pausing cannot fail.
  std::shared_ptr<Listener> paused_;
  Reactor::Timer retry_;
  Reactor::Time next_report_;
};

}  // namespace inlay::detail
