#include <future>
#include <system_error>
#include <thread>

#include "inlay/gtest.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class ControlsTest : public ServerTest {
 protected:
  ControlsTest() : ServerTest({.directives = {"enable-test-commands yes"}}) {}

  std::string ask(std::string_view command) { return wire_.ask(command); }
  void given(std::string_view command) { ASSERT_EQ(ask(command), "OK") << command; }

  SocketClient wire_{port()};
};

TEST(ControlsOffTest, TheCommandIsOffAndCannotBeTurnedOn) {
  const Server server;
  Client client = server.connect();
  EXPECT_THAT(client.call("CONFIG", "SET", "enable-test-commands", "yes"), IsError());
  TestControls(server).freeze();
  EXPECT_THAT(client.call("INLAY", "RESET"), IsError(HasSubstr("--enable-test-commands yes")));
}

TEST_F(ControlsTest, OneClockDrivesEverything) {
  given("INLAY CLOCK FREEZE");
  given("INLAY CLOCK SET 2000000000000");
  EXPECT_EQ(ask("TIME"), "[2000000000, 0]");
  EXPECT_EQ(ask("XADD s * f v"), "2000000000000-0");
  given("SET k v EX 10");
  ask("HSETEX h EX 10 FIELDS 1 f v");
  given("CONFIG SET notify-keyspace-events Ex");
  client().call("SUBSCRIBE", "__keyevent@0__:expired");
  SocketClient waiter(port());
  waiter.send({"BLPOP", "queue", "10"});
  given("INLAY WAIT BLOCKED 1");

  given("INLAY CLOCK ADVANCE 9999");
  EXPECT_EQ(ask("DBSIZE"), "3");
  EXPECT_THAT(ask("INFO clients"), HasSubstr("blocked_clients:1"));
  given("INLAY CLOCK ADVANCE 1");
  EXPECT_EQ(ask("DBSIZE"), "1");
  EXPECT_EQ(client().receive(0ms).value().array()[2].string(), "k");
  EXPECT_EQ(waiter.read(), "*-1\r\n");
  EXPECT_EQ(ask("OBJECT IDLETIME s"), "10");
}

TEST_F(ControlsTest, AResumedClockRunsOnFromWhereItWas) {
  controls().freeze();
  const auto tomorrow = controls().now() + 24h;
  controls().advance(24h);
  controls().resume();
  EXPECT_THAT(call("BLPOP", "queue", 0.002), IsNil());
  EXPECT_GT(controls().now(), tomorrow);
}

TEST_F(ControlsTest, BadControlsAreRefused) {
  for (const char* command :
       {"CLOCK ADVANCE -1", "CLOCK ADVANCE 9223372036854775807", "CLOCK SET -5", "CLOCK STOP",
        "FAULT ADD", "FAULT ADD DELAY soon", "FAULT ADD DISCONNECT COMMAND gte",
        "FAULT ADD DISCONNECT TIMES 0", "FAULT ADD ERROR ERR boom", "CHECKPOINT RESTORE missing",
        "SEED x", "WAIT NOBODY 1"}) {
    EXPECT_THAT(wire_.ask(std::string("INLAY ") + command), StartsWith("ERR ")) << command;
  }
  EXPECT_THROW(controls().advance(-1ms), UsageError);
  EXPECT_THROW(controls().end_outage(), UsageError);
  EXPECT_THAT(call("EVAL", "return redis.call('INLAY', 'RESET')", 0), IsError());
}

TEST_F(ControlsTest, AnErrorFaultReplacesTheMatchingCommands) {
  given("INLAY FAULT ADD ERROR 'LOADING not yet' COMMAND incr KEY hot:* AFTER 1 TIMES 2");
  EXPECT_EQ(ask("INCR cold"), "1");
  EXPECT_EQ(ask("INCR hot:1"), "1");
  EXPECT_EQ(wire_.call({"INCR", "hot:1"}), "-LOADING not yet\r\n");
  EXPECT_EQ(ask("INLAY FAULT LIST"),
            "[[ERROR, LOADING not yet, COMMAND, incr, KEY, hot:*, TIMES, 1]]");
  EXPECT_THAT(call("INCR", "hot:1"), IsError("LOADING not yet"));
  EXPECT_EQ(ask("INCR hot:1"), "2");
  EXPECT_TRUE(controls().faults().empty());
}

TEST_F(ControlsTest, AFaultCanPickOneClientButNeverTheControls) {
  call("CLIENT", "SETNAME", "worker");
  controls().add_fault({.text = "ERR down", .client = "worker"});
  EXPECT_EQ(ask("PING"), "PONG");
  EXPECT_THAT(call("PING"), IsError("ERR down"));
  EXPECT_THAT(call("INLAY", "FAULT", "CLEAR"), IsOk());
  EXPECT_THAT(call("PING"), IsStatus("PONG"));
}

TEST_F(ControlsTest, AnErrorWhileQueueingAbortsTheTransaction) {
  controls().add_fault({.text = "OOM full", .command = "SET"});
  given("MULTI");
  EXPECT_EQ(ask("SET k v"), "OOM full");
  EXPECT_THAT(ask("EXEC"), StartsWith("EXECABORT"));
}

TEST_F(ControlsTest, ADelayHoldsOnlyItsClientAndIgnoresTheClock) {
  controls().freeze();
  given("INLAY FAULT ADD DELAY 3600000 COMMAND set");
  SocketClient slow(port());
  slow.send({"SET", "k", "late"});
  ASSERT_TRUE(controls().wait_for_blocked(1));
  controls().advance(2h);
  EXPECT_EQ(ask("GET k"), "nil");

  given("INLAY FAULT ADD DELAY 1 COMMAND incr");
  EXPECT_EQ(ask("INCR n"), "1");
  EXPECT_THAT(call("INCR", "n"), IsInteger(2));
}

TEST_F(ControlsTest, DisconnectComesBeforeTheCommandAndDropReplyAfter) {
  given("INLAY FAULT ADD DISCONNECT COMMAND incr TIMES 2");
  given("INLAY FAULT ADD DROPREPLY COMMAND incr TIMES 2");
  for (const char* after : {"nil", "2"}) {
    SocketClient remote(port());
    remote.send_bytes("PING\r\nINCR n\r\nINCR n\r\n");
    EXPECT_EQ(remote.read_to_end(), "+PONG\r\n");
    EXPECT_THROW(call("INCR", "n"), ConnectionError);
    EXPECT_EQ(ask("GET n"), after);
  }
}

TEST_F(ControlsTest, ABlockedCommandLosesItsReplyOnceItIsServed) {
  given("INLAY FAULT ADD DROPREPLY COMMAND blpop");
  SocketClient worker(port());
  worker.send({"BLPOP", "queue", "0"});
  given("INLAY WAIT BLOCKED 1");
  ask("RPUSH queue job");
  EXPECT_EQ(worker.read_to_end(), "");
  EXPECT_EQ(ask("LLEN queue"), "0");
}

TEST_F(ControlsTest, AnOutageEndsOnTheSamePortWithOrWithoutTheData) {
  const std::uint16_t before = port();
  call("SET", "k", "v");
  controls().begin_outage();
  EXPECT_THROW(call("PING"), ConnectionError);
  EXPECT_THROW(server().connect(), ConnectionError);
  EXPECT_THROW(SocketClient(before).ask("PING"), std::runtime_error);
  controls().end_outage();
  EXPECT_EQ(SocketClient(before).ask("GET k"), "v");

  controls().begin_outage();
  controls().end_outage(DataFate::lost);
  EXPECT_EQ(SocketClient(before).ask("GET k"), "nil");
}

TEST_F(ControlsTest, AnOutageOverTheWireEndsByItself) {
  given("SET k v");
  given("INLAY OUTAGE 5 LOSEDATA");
  EXPECT_EQ(wire_.read_to_end(), "");
  while (true) {
    try {
      EXPECT_THAT(call("GET", "k"), IsNil());
      break;
    } catch (const ConnectionError&) {
      std::this_thread::yield();
    }
  }
  EXPECT_EQ(SocketClient(port()).ask("PING"), "PONG");
}

TEST_F(ControlsTest, ACheckpointCanBeRestoredAgainAndAgain) {
  controls().freeze();
  for (const char* command :
       {"SET s 'a\"b' PX 500", "RPUSH l 1 2", "SADD t b a", "ZADD z 1.5 m",
        "HSETEX h PX 70 FIELDS 1 f v", "XADD x 1-1 f v", "XGROUP CREATE x g 0", "MOVE l 3"}) {
    ask(command);
  }
  call("FUNCTION", "LOAD",
       "#!lua name=lib\nredis.register_function('one', function() return 1 end)");
  const std::string expected = R"(db0 "h" hash = ["f": "v" (expires in 70 ms)]
db0 "s" string (expires in 500 ms) = "a\"b"
db0 "t" set = ["a", "b"]
db0 "x" stream = [1-1 "f" "v", group "g" with 0 pending]
db0 "z" zset = ["m": 1.5]
db3 "l" list = ["1", "2"]
)";
  EXPECT_EQ(ask("INLAY DUMP"), expected);
  given("INLAY CHECKPOINT SAVE base");
  for (int round = 0; round < 2; ++round) {
    controls().advance(1h);
    ask("SADD t c");
    given("SET extra v");
    given("FUNCTION FLUSH");
    given("INLAY CHECKPOINT RESTORE base");
    EXPECT_EQ(controls().dump(), expected);
    EXPECT_EQ(ask("FCALL one 0"), "1");
  }
}

TEST(CheckpointTest, ARestoreReachesTheAof) {
  const ScratchFolder folder;
  const Options options{.dir = folder.path(), .appendonly = true};
  {
    const Server server(options);
    const TestControls controls(server);
    server.connect().call("SET", "before", "v");
    controls.save_checkpoint("base");
    server.connect().call("RENAME", "before", "after");
    controls.restore_checkpoint("base");
  }
  EXPECT_EQ(TestControls(Server(options)).dump(), "db0 \"before\" string = \"v\"\n");
}

TEST_F(ControlsTest, ResetGivesANewServersState) {
  const std::uint16_t before = port();
  const std::string sha = ask("SCRIPT LOAD 'return 1'");
  for (const char* command :
       {"SET k v", "CONFIG SET maxmemory 1gb", "ACL SETUSER guest on", "INLAY CLOCK SET 5",
        "INLAY CHECKPOINT SAVE base", "INLAY FAULT ADD DISCONNECT", "INLAY RESET"}) {
    given(command);
  }
  EXPECT_TRUE(controls().command_log().empty());
  EXPECT_EQ(ask("DBSIZE"), "0");
  EXPECT_EQ(ask("CONFIG GET maxmemory"), "[maxmemory, 0]");
  EXPECT_EQ(ask("ACL USERS"), "[default]");
  EXPECT_EQ(ask("SCRIPT EXISTS " + sha), "[0]");
  EXPECT_GT(controls().now().time_since_epoch(), std::chrono::years(50));
  EXPECT_THROW(controls().restore_checkpoint("base"), UsageError);
  EXPECT_EQ(SocketClient(before).ask("PING"), "PONG");
}

TEST(SeedTest, TwoServersWithOneSeedChooseAlike) {
  const auto choices = [](std::uint64_t seed) {
    const Server server;
    Client client = server.connect();
    for (int i = 0; i < 600; ++i) {
      client.call("SADD", "set", "m" + std::to_string(i));
      client.call("HSET", "hash", i, i);
      client.call("ZADD", "zset", i, i);
      client.call("SET", i, i);
    }
    TestControls(server).seed(seed);
    return client.pipeline({{"SPOP", "set", "5"},
                            {"SRANDMEMBER", "set", "400"},
                            {"HRANDFIELD", "hash", "5"},
                            {"ZRANDMEMBER", "zset", "5"},
                            {"RANDOMKEY"},
                            {"KEYS", "*"},
                            {"SMEMBERS", "set"},
                            {"EVAL", "return math.random(1000000)", "0"}});
  };
  EXPECT_EQ(choices(1), choices(1));
  EXPECT_NE(choices(1), choices(2));
}

TEST_F(ControlsTest, TheLogIsBoundedAndKeepsNoPassword) {
  for (int i = 0; i < 1500; ++i) call("SET", i, std::string(300, 'v'));
  call("AUTH", "secret");
  const std::vector<LoggedCommand> log = controls().command_log(Handshake::included);
  ASSERT_EQ(log.size(), 1000U);
  EXPECT_THAT(log.front().words, ElementsAre("SET", "501", std::string(252, 'v') + "..."));
  EXPECT_EQ(ask("INLAY LOG GET 1 HANDSHAKE"),
            "[[" + std::to_string(log.back().client_id) + ", 0, [AUTH, (redacted)]]]");
  given("INLAY LOG CLEAR");
  EXPECT_EQ(ask("INLAY LOG GET"), "[]");
}

TEST_F(ControlsTest, WaitingEndsWhenTheClientsComeOrTheTimeIsUp) {
  controls().freeze();
  EXPECT_THAT(ask("INLAY WAIT BLOCKED 1 TIMEOUT 1"), StartsWith("TIMEOUT"));
  EXPECT_FALSE(controls().wait_for_subscribers(1, 1ms));

  wire_.send({"INLAY", "WAIT", "SUBSCRIBED", "1", "CHANNEL", "news"});
  auto waiter = std::async([&] { return controls().wait_for_subscribers("news", 1); });
  client().call("SUBSCRIBE", "other");
  client().call("SUBSCRIBE", "news");
  EXPECT_EQ(wire_.read(), "+OK\r\n");
  EXPECT_TRUE(waiter.get());
}

TEST(MatcherTest, AMatcherChecksBothTheTypeAndTheContent) {
  const Server server({.listen = false});
  const Reply text = server.connect().call("ECHO", "OK");
  EXPECT_THAT(text, IsString("OK"));
  EXPECT_THAT(text, ::testing::Not(::testing::AnyOf(IsOk(), IsNil(), IsError(), IsInteger(),
                                                    IsArray(), IsString("no"))));
  EXPECT_EQ(::testing::PrintToString(text), "\"OK\"");
  EXPECT_EQ(::testing::DescribeMatcher<Reply>(IsInteger(3)), "is an integer that is equal to 3");
}

}  // namespace
}  // namespace inlay::test
