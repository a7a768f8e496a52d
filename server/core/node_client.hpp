#pragma once

#include <optional>
#include <string>

#include "server/core/engine.hpp"
#include "server/core/null_writer.hpp"

namespace inlay::detail {

// A connection that has no transport, and whose replies nobody reads. Used under the command lock.
class SilentConnection : public Connection {
 protected:
  using Connection::Connection;

  NullWriter replies_;

 private:
  ReplyWriter& begin_reply() override { return replies_; }
  ReplyWriter& pushes() override { return replies_; }
  void mark_acknowledgement() override {}
  void retract_acknowledgements(std::string_view /*error*/) override {}
  UnreadOutput unread_output() noexcept override { return {}; }
  void discard_output() noexcept override {}
  void notify() noexcept override {}
  bool can_wait() const override { return false; }
};

// Runs commands on a node of the topology, from within a command on another.
class NodeClient final : private SilentConnection {
 public:
  explicit NodeClient(Engine& node) : SilentConnection(node) { attach(); }
  ~NodeClient() override {
    // Nothing that was held back may run later.
    session_.drop_output = true;
    detach();
    static_cast<void>(engine_.journals().commit());
  }

  // False if the node has not answered: it has failed, or holds the command back.
  bool run(Args args) {
    if (session_.closing || session_.waiting) return false;
    execute(args);
    return !session_.closing && !session_.waiting;
  }
  // Of the last answer.
  const std::optional<std::string>& error() const { return replies_.first_error(); }

 private:
  ConnectionInfo describe() const override {
    return {.address = "node:0", .local_address = "node:0", .loopback = true};
  }
  bool is_in_process() const override { return true; }
};

}  // namespace inlay::detail
