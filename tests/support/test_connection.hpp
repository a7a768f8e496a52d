#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "server/core/engine.hpp"

namespace inlay::test {

// A connection that never waits and has no output limit. Its replies and pushes stay in `output`,
// a RespWriter or a ReplyBuilder. Used under the command lock; its owner attaches and detaches it.
template <class Writer>
class TestConnection : public detail::Connection {
 public:
  TestConnection(detail::Engine& engine, std::size_t reply_limit) : Connection(engine) {
    output.set_reply_limit(reply_limit);
  }

  using Connection::attach;
  using Connection::detach;
  using Connection::execute;
  detail::Engine& engine() { return engine_; }
  const detail::Session& session() const { return session_; }

  Writer output;

 private:
  detail::ReplyWriter& begin_reply() override { return output; }
  detail::ReplyWriter& pushes() override { return output; }
  void mark_acknowledgement() override {}
  void retract_acknowledgements(std::string_view /*error*/) override {}
  UnreadOutput unread_output() noexcept override { return {}; }
  void discard_output() noexcept override {}
  void notify() noexcept override {}
  detail::ConnectionInfo describe() const override {
    return {.address = "peer:" + std::to_string(static_cast<std::int64_t>(session_.id)),
            .local_address = "peer:0"};
  }
};

}  // namespace inlay::test
