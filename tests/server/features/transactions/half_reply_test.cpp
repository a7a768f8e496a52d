// A handler that fails after it has begun an aggregate, inside EXEC.

#include <gtest/gtest.h>

#include <memory>

#include "server/api/assembly.hpp"
#include "server/api/local_client.hpp"
#include "server/core/call.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::detail {
namespace {

void fail_halfway(Call& call) {
  call.reply().array(2);
  call.reply().map(1);
  call.reply().bulk("begun");
  fail("ERR halfway");
}

constexpr Command kRows[] = {{.name = "halfway", .run = fail_halfway, .arity = 1}};

TEST(HalfReplyTest, BecomesOneErrorAmongTheOtherReplies) {
  Registry registry;
  add_standard_parts(registry);
  registry.commands.add(Group::server, kRows);
  const auto engine = std::make_shared<Engine>(registry, Config{}, Services{});
  const std::vector<std::vector<std::string>> commands = {
      {"MULTI"}, {"HALFWAY"}, {"ECHO", "a"}, {"HALFWAY"}, {"EXEC"}};

  test::SocketClient remote(static_cast<std::uint16_t>(engine->config().port));
  std::string reply;
  for (const auto& command : commands) reply = remote.call(command);
  EXPECT_EQ(reply, "*3\r\n-ERR halfway\r\n$1\r\na\r\n-ERR halfway\r\n");
  EXPECT_EQ(remote.ask("PING"), "PONG");

  EXPECT_EQ(connect_locally(engine).pipeline(commands).back().to_string(),
            R"([-ERR halfway, "a", -ERR halfway])");
}

}  // namespace
}  // namespace inlay::detail
