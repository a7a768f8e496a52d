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

  std::shared_ptr<Listener> watch(Descriptor socket);
  void close_tcp() noexcept;
  void pause(Listener& listener, std::error_code error) noexcept;

  Engine& engine_;
  Reactor& reactor_;
  Connections& connections_;

  std::vector<std::shared_ptr<Listener>> tcp_;
  std::vector<std::string> tcp_addresses_;
  std::int64_t tcp_port_ = 0;
  std::shared_ptr<Listener> unix_;
  std::string unix_path_;

  // For the reactor's thread. The paused ones are linked, so that pausing cannot fail.
  std::shared_ptr<Listener> paused_;
  Reactor::Timer retry_;
  Reactor::Time next_report_;
};

}  // namespace inlay::detail
