#include "tests/support/command_test.hpp"

#include <utility>
#include <vector>

#include "client/reply_builder.hpp"
#include "protocol/split_args.hpp"
#include "server/api/assembly.hpp"
#include "server/api/local_client.hpp"
#include "server/core/engine.hpp"
#include "tests/support/test_connection.hpp"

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

struct Peer::State {
  explicit State(std::shared_ptr<Engine> shared) : engine(std::move(shared)) {}

  std::shared_ptr<Engine> engine;
  TestConnection<detail::ReplyBuilder> connection{*engine, 64 << 20};
};

Peer::Peer(std::shared_ptr<Engine> engine) : state_(std::make_unique<State>(std::move(engine))) {
  const detail::CommandScope scope(*state_->engine);
  state_->connection.attach();
}

Peer::Peer(Peer&&) noexcept = default;

Peer::~Peer() {
  if (!state_) return;
  const detail::CommandScope scope(*state_->engine);
  state_->connection.detach();
}

void Peer::send(std::string_view command) {
  const std::vector<std::string> args = args_of(command);
  const std::vector<std::string_view> views(args.begin(), args.end());
  const detail::CommandScope scope(*state_->engine);
  ASSERT_FALSE(state_->connection.session().waiting) << "still blocked at: " << command;
  state_->connection.execute(views);
  EXPECT_TRUE(state_->engine->journals().commit());
}

std::string Peer::next() {
  const detail::CommandScope scope(*state_->engine);
  std::vector<Reply>& replies = state_->connection.output.replies();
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
  return state_->connection.session().closing;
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
