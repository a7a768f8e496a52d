#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "bindings/c/object.hpp"
#include "inlay/client.hpp"
#include "platform/home_process.hpp"

namespace inlay::c {

using Commands = std::vector<std::vector<std::string>>;

// The arguments of a `pipeline` request, and its value.
Commands read_pipeline(const Request& request);
Value replies_value(const std::vector<Reply>& replies);

// A Client that threads and waits take turns on. A call keeps its turn until it is over, and a
// `receive` has one only while it looks.
class ClientObject final : public Object {
 public:
  // Any call to a server of the caller's own may be held, by a fault, a pause or INLAY WAIT.
  enum class Waits : std::uint8_t { blocking_commands, any_command };

  explicit ClientObject(Client client, Waits waits = Waits::blocking_commands)
      : client_(std::move(client)), waits_(waits) {}

  std::optional<Outcome> invoke(const Request& request) override;
  Outcome call(Args command);

 private:
  class Turn;

  std::unique_lock<std::mutex> lock_line();
  // `start()` gives the wait to run once the turn has come.
  template <class Start>
  Pending<Value> in_turn(Start start);
  Pending<Value> receive(std::chrono::milliseconds timeout);

  Client client_;
  Waits waits_;
  detail::HomeProcess home_;
  std::mutex mutex_;
  // The first has the turn. Each is woken when it becomes the first.
  std::list<detail::Wake> line_;
  // Each is woken after any other turn, which may have brought a message or a new connection.
  std::list<detail::Wake> receivers_;
  // Somebody has found the client in use, so even a look is followed by a wake.
  bool has_turned_away_ = false;
};

}  // namespace inlay::c
