#include "tests/support/command_test.hpp"

#include <utility>
#include <vector>

#include "client/reply_builder.hpp"
#include "protocol/split_args.hpp"
#include "server/api/assembly.hpp"
#include "server/api/local_client.hpp"
#include "server/core/engine.hpp"

namespace inlay::test {
namespace {

using detail::Engine;

std::vector<std::string> args_of(std::string_view command) {
  return detail::split_args(command).value();
}

void compare(std::string_view command, const std::string& actual, std::string_view expected,
             const char* file, int line) {
  const bool is_prefix = expected.ends_with("...");
  if (is_prefix ? actual.starts_with(expected.substr(0, expected.size() - 3))
                : actual == expected) {
    return;
  }
  ADD_FAILURE_AT(file, line) << command << "\n  expected: " << expected
                             << "\n    actual: " << actual;
}

std::shared_ptr<Engine> frozen_engine(std::int64_t unix_ms) {
  return std::make_shared<Engine>(detail::standard_registry(), detail::Config{.listen = false},
                                  detail::Services{.frozen_at = detail::from_unix_ms(unix_ms)});
}

}  // namespace

struct Peer::State final : detail::Connection {
  detail::ReplyWriter& replies() override { return output; }
  detail::ReplyWriter& pushes() override { return output; }
  void wake() noexcept override {}
  detail::ConnectionInfo describe() const override {
    return {.address = "peer:" + std::to_string(static_cast<std::int64_t>(session.id)),
            .local_address = "peer:0"};
  }

  std::shared_ptr<Engine> engine;
  detail::Session session;
  detail::ReplyBuilder output;
};

Peer::Peer(std::shared_ptr<Engine> engine) : state_(std::make_unique<State>()) {
  state_->engine = std::move(engine);
  state_->output.set_reply_limit(64 << 20);
  const detail::CommandScope scope(*state_->engine);
  state_->engine->attach(state_->session, *state_);
}

Peer::Peer(Peer&&) noexcept = default;

Peer::~Peer() {
  if (!state_) return;
  const detail::CommandScope scope(*state_->engine);
  state_->engine->detach(state_->session);
}

void Peer::send(std::string_view command) {
  const std::vector<std::string> args = args_of(command);
  const std::vector<std::string_view> views(args.begin(), args.end());
  const detail::CommandScope scope(*state_->engine);
  ASSERT_FALSE(state_->session.waiting) << "still blocked at: " << command;
  state_->engine->execute(state_->session, views);
  EXPECT_TRUE(state_->engine->journals().commit());
}

std::string Peer::next() {
  const detail::CommandScope scope(*state_->engine);
  std::vector<Reply>& replies = state_->output.replies();
  if (replies.empty()) return "none";
  std::string text = replies.front().to_string();
  replies.erase(replies.begin());
  return text;
}

void Peer::check(std::string_view command, std::string_view expected, const char* file, int line) {
  send(command);
  compare(command, next(), expected, file, line);
}

bool Peer::is_closed() const {
  const detail::CommandScope scope(*state_->engine);
  return state_->session.closing;
}

CommandTest::CommandTest() : engine_(frozen_engine(kStart)), client_(connect()) {}

CommandTest::~CommandTest() { engine_->close(); }

Client CommandTest::connect() { return detail::connect_locally(engine_); }

void CommandTest::check(std::string_view command, std::string_view expected, const char* file,
                        int line) {
  compare(command, client_.call(args_of(command)).to_string(), expected, file, line);
}

void CommandTest::given(std::string_view command, const char* file, int line) {
  const Reply reply = client_.call(args_of(command));
  if (reply.is_error()) ADD_FAILURE_AT(file, line) << command << "\n  failed: " << reply;
}

void CommandTest::advance(std::chrono::milliseconds time) {
  const detail::CommandScope scope(*engine_);
  engine_->clock().set(engine_->clock().precise() + time);
  engine_->settle();
}

}  // namespace inlay::test
