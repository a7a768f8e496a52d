#pragma once

#include <string_view>
#include <vector>

#include "server/core/node_client.hpp"

namespace inlay::test {

// A client whose user holds the command lock throughout, so that the server makes no progress of
// its own.
class SteppedClient final : public detail::SilentConnection {
 public:
  explicit SteppedClient(detail::Engine& engine) : SilentConnection(engine) { attach(); }
  ~SteppedClient() override { detach(); }

  bool is_answered(const std::vector<std::string_view>& command) {
    execute(command);
    return !is_waiting();
  }
  bool is_waiting() const { return session_.waiting; }
  using Connection::hang_up;

 private:
  detail::ConnectionInfo describe() const override { return {}; }
  bool is_in_process() const override { return true; }
  bool can_wait() const override { return true; }
};

}  // namespace inlay::test
