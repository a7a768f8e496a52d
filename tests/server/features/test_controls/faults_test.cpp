#include <sys/socket.h>

#include <filesystem>

#include "inlay/recipes/locks.hpp"
#include "tests/server/features/test_controls/controls_fixture.hpp"
#include "tests/support/scratch_folder.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Kind = Fault::Kind;

class DelayTest : public WireControlsTest {
 protected:
  // Returns a client that has sent `requests`, one of which is being delayed.
  SocketClient delayed_client(std::string_view requests) {
    SocketClient slow(port());
    slow.send_bytes(requests);
    EXPECT_TRUE(controls().wait_for_blocked(1));
    return slow;
  }
  void await_departure() { wire_.ask_until("INFO clients", "connected_clients:1\r"); }
};

TEST_F(DelayTest, ARetryAfterATimeoutAppliesTheCommandTwice) {
  given("INLAY FAULT ADD DELAY 3600000 COMMAND incrby TIMES 1");
  Client hasty =
      Client::connect("redis://127.0.0.1:" + std::to_string(port()), {.call_timeout = 500ms});
  EXPECT_THROW(hasty.call("INCRBY", "n", 1), OutcomeUnknown);
  EXPECT_THAT(hasty.call("INCRBY", "n", 1), IsInteger(2));
}

TEST_F(DelayTest, ThePipelineBehindTheCommandRunsTooAndMayBeDelayedAgain) {
  controls().add_fault({.kind = Kind::delay, .delay = 1h, .command = "incr"});
  delayed_client("SELECT 2\r\nMULTI\r\nINCR n\r\nINCR n\r\nEXEC\r\nINCR n\r\n");
  await_departure();
  EXPECT_EQ(controls().dump(), "db2 \"n\" string = \"3\"\n");
}

TEST_F(DelayTest, AClientThatOnlyStopsSendingGetsItsReplies) {
  given("INLAY FAULT ADD DELAY 3600000 COMMAND incr");
  SocketClient slow = delayed_client("INCR n\r\nPING\r\n");
  slow.finish_sending();
  EXPECT_EQ(slow.read_to_end(), ":1\r\n+PONG\r\n");
}

TEST(DelayOverUnixSocketTest, TheCommandRunsThoughAnEarlierReplyCannotBeSent) {
  const ScratchFolder folder;
  const std::string path = (std::filesystem::path(folder.path()) / "socket").string();
  const Server server({.directives = {"unixsocket " + path}});
  TestControls(server).add_fault({.kind = Kind::delay, .delay = 1h, .command = "incr"});
  const SocketClient slow = SocketClient::over_unix_socket(path);
  ASSERT_EQ(::shutdown(slow.descriptor(), SHUT_RD), 0);
  slow.send_bytes("PING\r\nINCR n\r\nINCR n\r\n");
  SocketClient(server.port()).ask_until("GET n", "2");
  EXPECT_EQ(TestControls(server).dump(), "db0 \"n\" string = \"2\"\n");
}

TEST_F(DelayTest, ADepartedClientsPopDoesNotWaitForLaterJobs) {
  given("INLAY FAULT ADD DELAY 3600000 COMMAND blpop");
  delayed_client("BLPOP jobs 0\r\nSET after v\r\n");
  await_departure();
  ask("RPUSH jobs job");
  EXPECT_EQ(controls().dump(), "db0 \"jobs\" list = [\"job\"]\n");
}

TEST_F(DelayTest, TheCommandOfAClientThatTheServerClosesIsDropped) {
  given("INLAY FAULT ADD DELAY 3600000 COMMAND incr");
  SocketClient killed = delayed_client("INCR n\r\n");
  auto in_process = call_async({"INCR", "n"});
  ASSERT_TRUE(controls().wait_for_blocked(2));
  EXPECT_EQ(ask("CLIENT KILL TYPE normal"), "2");
  EXPECT_EQ(killed.read_to_end(), "");
  EXPECT_THROW(in_process.get(), OutcomeUnknown);
  EXPECT_EQ(controls().dump(), "");
}

// Only a recipe sets a deadline on an in-process call.
TEST_F(DelayTest, AnInProcessCallThatGivesUpStillRuns) {
  controls().add_fault({.kind = Kind::delay, .delay = 1h, .command = "set", .times = 1});
  Redlock lock({&client(), 1}, "ledger", {.server_timeout = 200ms});
  EXPECT_FALSE(lock.try_lock());
  EXPECT_THAT(ask("INFO commandstats"), HasSubstr("cmdstat_set:calls=1,"));
}

using TransactionFaultTest = WireControlsTest;

TEST_F(TransactionFaultTest, ADroppedReplyInsideMultiIsExecs) {
  int applied = 0;
  for (const std::string filter : {"COMMAND incr", "KEY n", "COMMAND exec KEY n", ""}) {
    given("INLAY FAULT ADD DROPREPLY TIMES 2 " + filter);
    SocketClient remote(port());
    remote.send_bytes("MULTI\r\nINCR n\r\nINCR n\r\nEXEC\r\n");
    EXPECT_EQ(remote.read_to_end(), "+OK\r\n+QUEUED\r\n+QUEUED\r\n") << filter;
    EXPECT_THROW(server().connect().pipeline({{"MULTI"}, {"INCR", "n"}, {"EXEC"}}), OutcomeUnknown);
    applied += 3;
    EXPECT_EQ(ask("GET n"), std::to_string(applied)) << filter;
  }
}

TEST_F(TransactionFaultTest, ADiscardedTransactionDoesNotUseTheFaultUp) {
  controls().add_fault({.kind = Kind::drop_reply, .command = "incr", .after = 2, .times = 1});
  const auto incr_twice = [&](const char* end) {
    return client().pipeline({{"MULTI"}, {"INCR", "n"}, {"INCR", "n"}, {end}}).back();
  };
  EXPECT_THAT(incr_twice("DISCARD"), IsOk());
  EXPECT_THAT(incr_twice("EXEC"), IsArray());
  EXPECT_THROW(incr_twice("EXEC"), OutcomeUnknown);
  EXPECT_EQ(ask("GET n"), "4");
}

TEST_F(TransactionFaultTest, ExecHasTheKeysOfItsQueueOnlyWhenNamed) {
  const auto set_in_transaction = [&](const char* key) {
    return client().pipeline({{"MULTI"}, {"PING"}, {"SET", key, "v"}, {"EXEC"}}).back();
  };
  given("INLAY FAULT ADD ERROR 'ERR second' KEY a AFTER 1 TIMES 1");
  EXPECT_THAT(set_in_transaction("a"), IsArray());
  controls().clear_faults();
  controls().add_fault({.text = "ERR down", .command = "exec", .key = "a"});
  EXPECT_THAT(set_in_transaction("b"), IsArray());
  EXPECT_THAT(set_in_transaction("a"), IsError("ERR down"));
}

using FaultFilterTest = WireControlsTest;

TEST_F(FaultFilterTest, ARepeatedOptionIsRefused) {
  for (const std::string command :
       {"FAULT ADD DISCONNECT COMMAND get COMMAND set", "FAULT ADD DISCONNECT KEY a key b",
        "FAULT ADD DISCONNECT CLIENT a CLIENT b", "FAULT ADD DISCONNECT AFTER 0 AFTER 2",
        "FAULT ADD DISCONNECT TIMES 1 KEY a TIMES 2", "WAIT SUBSCRIBED 0 CHANNEL a CHANNEL b",
        "WAIT BLOCKED 0 TIMEOUT 1 TIMEOUT 2"}) {
    EXPECT_THAT(ask("INLAY " + command), HasSubstr("is given twice")) << command;
  }
  EXPECT_TRUE(controls().faults().empty());
}

TEST_F(FaultFilterTest, AFilterThatCannotMatchIsRefused) {
  for (const std::string filter :
       {"KEY ''", "COMMAND ''", "CLIENT ''", "CLIENT 'a b'", "COMMAND inlay", "COMMAND inlay|reset",
        "COMMAND ping KEY a", "COMMAND spublish KEY a", "COMMAND client KEY a"}) {
    EXPECT_THAT(ask("INLAY FAULT ADD DISCONNECT " + filter), StartsWith("ERR ")) << filter;
  }
  EXPECT_THROW(controls().add_fault({.text = "ERR x", .command = "multi", .key = "a"}), UsageError);
  EXPECT_TRUE(controls().faults().empty());
  for (const std::string command : {"xgroup", "eval", "sort", "xread", "watch"}) {
    given("INLAY FAULT ADD DISCONNECT KEY a COMMAND " + command);
  }
}

using HandshakeTest = WireControlsTest;

TEST_F(HandshakeTest, ANewClientCanConnectAndResetUnderAnyFault) {
  for (const std::string fault : {"ERROR 'ERR down'", "DISCONNECT", "DROPREPLY", "DELAY 3600000"}) {
    given("INLAY FAULT ADD " + fault);
    SocketClient fresh(port());
    EXPECT_THAT(fresh.ask("HELLO 3"), HasSubstr("proto, 3"));
    for (const char* command :
         {"AUTH default any", "CLIENT SETINFO LIB-NAME x", "CLIENT SETNAME runner", "SELECT 1"}) {
      EXPECT_EQ(fresh.ask(command), "OK") << fault << ": " << command;
    }
    EXPECT_THAT(fresh.ask("INFO"), HasSubstr("loading:0"));
    EXPECT_EQ(fresh.ask("INLAY RESET"), "OK");
  }
}

TEST_F(HandshakeTest, TheHandshakeIsNotCountedAndEndsWithTheFirstOtherCommand) {
  controls().add_fault({.text = "ERR down", .after = 1});
  EXPECT_THAT(call("HELLO", 3), IsArray());
  EXPECT_THAT(call("SELECT", 1), IsOk());
  EXPECT_THAT(call("PING"), IsStatus("PONG"));
  EXPECT_THAT(call("SELECT", 2), IsError("ERR down"));
  EXPECT_THAT(call("INFO"), IsError("ERR down"));
}

TEST_F(HandshakeTest, AFaultThatNamesTheCommandFires) {
  for (const std::string command : {"hello", "client", "select"}) {
    given("INLAY FAULT ADD ERROR 'ERR down' COMMAND " + command);
  }
  SocketClient fresh(port());
  for (const char* command : {"HELLO 3", "CLIENT SETINFO LIB-NAME x", "SELECT 1"}) {
    EXPECT_EQ(fresh.ask(command), "ERR down") << command;
  }
}

}  // namespace
}  // namespace inlay::test
