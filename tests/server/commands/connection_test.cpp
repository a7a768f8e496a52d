// The connection commands, CLIENT, pausing and tracking.

#include <string>

#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

class ConnectionTest : public CommandTest {
 protected:
  static std::string id_of(Peer& client) {
    client.send("CLIENT ID");
    return client.next();
  }

  // One field of a client's line in CLIENT LIST.
  std::string field(const std::string& id, const std::string& name) {
    const std::string line(run("CLIENT", "LIST", "ID", id).string());
    const std::size_t start = line.find(' ' + name + '=') + name.size() + 2;
    return line.substr(start, line.find_first_of(" \n", start) - start);
  }
};

TEST_F(ConnectionTest, PingAndEchoAnswer) {
  check("PING", "PONG");
  check("PING hello", R"("hello")");
  check("PING a b", "-ERR wrong number of arguments for 'ping' command");
  check("ECHO ''", R"("")");
}

TEST_F(ConnectionTest, PingIsAnArrayWhileSubscribedInResp2Only) {
  Peer old = peer();
  old.check("SUBSCRIBE news", "...");
  old.check("PING", R"(["pong", ""])");
  Peer modern = peer();
  modern.check("HELLO 3", "{...");
  modern.check("SUBSCRIBE news", "...");
  modern.check("PING", "PONG");
}

TEST_F(ConnectionTest, SelectChecksItsRange) {
  given("SET key 0");
  check("SELECT 15", "OK");
  check("GET key", "nil");
  check("SELECT 16", "-ERR DB index is out of range");
  check("SELECT -1", "-ERR DB index is out of range");
  check("SELECT 4294967296", "-ERR value is out of range...");
}

TEST_F(ConnectionTest, QuitClosesEvenInsideATransaction) {
  Peer client = peer();
  client.check("MULTI", "OK");
  client.check("QUIT", "OK");
  EXPECT_TRUE(client.is_closed());
}

TEST_F(ConnectionTest, HelloAnswersInTheNewProtocol) {
  check("HELLO 3 SETNAME app",
        R"({"server": "redis", "version": "8.8.0", "proto": 3, "id": 1, "mode": "standalone", )"
        R"("role": "master", "modules": [{"name": "bf", "ver": 80800, "path": "", "args": []}, )"
        R"({"name": "ReJSON", "ver": 80800, "path": "", "args": []}]})");
  check("CLIENT GETNAME", R"("app")");
  check("HELLO", "{...");
  check("HELLO 2", R"(["server", "redis", "version", "8.8.0", "proto", 2,...)");
}

TEST_F(ConnectionTest, AFailedHelloChangesNothing) {
  check("HELLO 4", "-NOPROTO unsupported protocol version");
  check("HELLO 3 SETNAME app AUTH nobody x", "-WRONGPASS...");
  check("HELLO 3 SETNAME 'a b'", "-ERR Client names cannot contain spaces...");
  check("HELLO 3 AUTH x", "-ERR Syntax error in HELLO option 'AUTH'");
  check("CLIENT GETNAME", "nil");
  check("HELLO", "[...");
}

TEST_F(ConnectionTest, ResetGivesUpEverythingButTheLibraryName) {
  Peer client = peer();
  const std::string id = id_of(client);
  for (const char* command :
       {"HELLO 3 SETNAME app", "CLIENT SETINFO LIB-NAME lib", "SELECT 3", "CLIENT TRACKING ON",
        "CLIENT NO-TOUCH ON", "WATCH key", "SUBSCRIBE news", "MULTI"}) {
    client.check(command, "...");
  }
  EXPECT_EQ(field(id, "flags"), "PxtT");
  client.check("RESET", "RESET");
  EXPECT_EQ(field(id, "flags"), "N");
  EXPECT_EQ(field(id, "db") + field(id, "resp") + field(id, "watch") + field(id, "name"), "020");
  EXPECT_EQ(field(id, "lib-name"), "lib");
}

TEST_F(ConnectionTest, ClientTextCannotBreakOutOfTheList) {
  check(R"(CLIENT SETNAME "a\nid=7")", "-ERR Client names cannot contain spaces...");
  check("CLIENT SETINFO lib-ver '1 user=root'", "-ERR lib-ver cannot contain spaces...");
  check(R"(ACL SETUSER "a\nb")", "-ERR Usernames can't contain spaces or null characters");
  check("CLIENT SETINFO colour red", "-ERR Unrecognized option 'colour'");
}

TEST_F(ConnectionTest, ListTellsAgeIdlenessAndLastCommand) {
  Peer client = peer();
  advance(5s);
  const std::string id = id_of(client);
  advance(2s);
  EXPECT_EQ(field(id, "age"), "7");
  EXPECT_EQ(field(id, "idle"), "2");
  EXPECT_EQ(field(id, "cmd"), "client|id");
  EXPECT_EQ(field(id, "tot-cmds"), "1");
  check("CLIENT LIST TYPE pubsub", R"("")");
  client.check("SUBSCRIBE news", "...");
  check("CLIENT LIST TYPE pubsub", "\"id=" + id + " ...");
}

TEST_F(ConnectionTest, KillClosesThoseThatMatchEveryFilter) {
  Peer old = peer();
  advance(10s);
  Peer young = peer();
  check("CLIENT KILL MAXAGE 10 TYPE pubsub", "0");
  check("CLIENT KILL MAXAGE 10", "1");
  EXPECT_TRUE(old.is_closed());
  EXPECT_FALSE(young.is_closed());
  check("CLIENT KILL peer:999", "-ERR No such client");
  check("CLIENT KILL peer:" + id_of(young), "OK");
  EXPECT_TRUE(young.is_closed());
}

TEST_F(ConnectionTest, KillSparesItsCallerUnlessTold) {
  Peer client = peer();
  const std::string id = id_of(client);
  client.check("CLIENT KILL ID " + id, "0");
  client.check("CLIENT KILL ID " + id + " SKIPME no", "1");
  EXPECT_TRUE(client.is_closed());
}

TEST_F(ConnectionTest, AKilledWaiterTakesNothing) {
  Peer waiter = peer();
  const std::string id = id_of(waiter);
  waiter.send("BLPOP queue 0");
  check("CLIENT KILL ID " + id, "1");
  given("RPUSH queue job");
  check("LLEN queue", "1");
}

TEST_F(ConnectionTest, UnblockEndsAWaitEitherWay) {
  Peer waiter = peer();
  const std::string id = id_of(waiter);
  check("CLIENT UNBLOCK " + id, "0");
  waiter.send("BLPOP queue 0");
  check("CLIENT UNBLOCK " + id, "1");
  EXPECT_EQ(waiter.next(), "nil");
  waiter.send("BLPOP queue 0");
  check("CLIENT UNBLOCK " + id + " ERROR", "1");
  EXPECT_EQ(waiter.next(), "-UNBLOCKED client unblocked via CLIENT UNBLOCK");
}

TEST_F(ConnectionTest, RepliesCanBeTurnedOffOrSkipped) {
  Peer client = peer();
  client.check("CLIENT REPLY OFF", "none");
  client.check("INCR count", "none");
  client.check("CLIENT REPLY SKIP", "none");
  client.check("INCR count", "none");
  client.check("INCR count", "none");
  client.check("CLIENT REPLY ON", "OK");
  client.check("CLIENT REPLY SKIP", "none");
  client.check("INCR count", "none");
  client.check("INCR count", "5");
}

TEST_F(ConnectionTest, WaitFindsNoReplicas) {
  check("WAIT 0 0", "0");
  Peer client = peer();
  client.check("WAIT 1 100", "none");
  advance(101ms);
  EXPECT_EQ(client.next(), "0");
}

using PauseTest = ConnectionTest;

TEST_F(PauseTest, WritesWaitAndThenRunInOrder) {
  Peer first = peer();
  Peer second = peer();
  given("CLIENT PAUSE 100 WRITE");
  first.check("INCR count", "none");
  second.check("EVAL \"return redis.call('INCR', 'count')\" 0", "none");
  check("GET count", "nil");
  check("EVAL_RO 'return 1' 0", "1");
  advance(99ms);
  EXPECT_EQ(first.next(), "none");
  advance(1ms);
  EXPECT_EQ(first.next(), "1");
  EXPECT_EQ(second.next(), "2");
}

TEST_F(PauseTest, TheWiderScopeAndTheLaterEndHold) {
  Peer client = peer();
  given("CLIENT PAUSE 100 WRITE");
  given("CLIENT PAUSE 10 ALL");
  advance(50ms);
  client.check("PING", "none");
  advance(50ms);
  EXPECT_EQ(client.next(), "PONG");
}

TEST_F(PauseTest, ATransactionWaitsOnlyIfItWrites) {
  Peer writer = peer();
  writer.check("MULTI", "OK");
  writer.check("SET key 1", "QUEUED");
  given("CLIENT PAUSE 1000000 WRITE");
  writer.check("EXEC", "none");
  given("MULTI");
  given("GET key");
  check("EXEC", "[nil]");
  given("CLIENT UNPAUSE");
  advance(0ms);
  EXPECT_EQ(writer.next(), "[OK]");
}

TEST_F(PauseTest, AKilledClientsCommandNeverRuns) {
  Peer client = peer();
  const std::string id = id_of(client);
  given("CLIENT PAUSE 100 WRITE");
  client.send("SET key 1");
  check("CLIENT UNBLOCK " + id, "0");
  check("CLIENT KILL ID " + id, "1");
  advance(100ms);
  check("EXISTS key", "0");
}

TEST_F(PauseTest, KeysLookExpiredButStayUntilItEnds) {
  given("SET key 1 PX 10");
  given("CLIENT PAUSE 100 WRITE");
  advance(50ms);
  check("GET key", "nil");
  check("DBSIZE", "1");
  advance(50ms);
  check("DBSIZE", "0");
}

TEST_F(PauseTest, AHashFieldIsNotReadPastItsDeadline) {
  given("HSET key brief 1 lasting 2");
  given("HPEXPIRE key 10 FIELDS 1 brief");
  given("CLIENT PAUSE 100 WRITE");
  advance(50ms);
  check("HKEYS key", R"(["lasting"])");
}

class TrackingTest : public ConnectionTest {
 protected:
  Peer tracker(const std::string& options = "") {
    Peer client = peer();
    client.check("HELLO 3", "{...");
    client.check("CLIENT TRACKING ON " + options, "OK");
    return client;
  }
  static std::string invalidation(const std::string& key) {
    return R"(>["invalidate", [")" + key + R"("]])";
  }
};

TEST_F(TrackingTest, AReadKeyIsInvalidatedOnceEvenIfItWasMissing) {
  Peer client = tracker();
  client.check("GET key", "nil");
  given("SET other 1");
  given("SET key 1");
  given("SET key 2");
  EXPECT_EQ(client.next(), invalidation("key"));
  EXPECT_EQ(client.next(), "none");
}

TEST_F(TrackingTest, ItsOwnInvalidationFollowsTheWholeReply) {
  Peer client = tracker();
  client.check("GET key", "nil");
  client.check("MULTI", "OK");
  client.check("SET key 1", "QUEUED");
  client.check("PING", "QUEUED");
  client.check("EXEC", "[OK, PONG]");
  EXPECT_EQ(client.next(), invalidation("key"));
}

TEST_F(TrackingTest, NoloopHidesItsOwnWritesButNotExpiry) {
  Peer client = tracker("NOLOOP");
  client.check("GET key", "nil");
  client.check("SET key 1 PX 10", "OK");
  client.check("GET key", R"("1")");
  advance(11ms);
  EXPECT_EQ(client.next(), invalidation("key"));
  EXPECT_EQ(client.next(), "none");
}

TEST_F(TrackingTest, AScriptsReadsCountAndItsDeclaredKeysDoNot) {
  Peer client = tracker();
  client.check("EVAL_RO \"return redis.call('GET', 'read')\" 1 declared", "nil");
  given("MSET declared 1 read 1");
  EXPECT_EQ(client.next(), invalidation("read"));
  EXPECT_EQ(client.next(), "none");
}

TEST_F(TrackingTest, CachingMakesAnExceptionForOneCommand) {
  Peer opted_in = tracker("OPTIN");
  Peer opted_out = tracker("OPTOUT");
  opted_in.check("CLIENT CACHING YES", "OK");
  opted_out.check("CLIENT CACHING NO", "OK");
  for (Peer* client : {&opted_in, &opted_out}) {
    client->check("GET first", "nil");
    client->check("GET second", "nil");
  }
  given("MSET first 1 second 2");
  EXPECT_EQ(opted_in.next(), invalidation("first"));
  EXPECT_EQ(opted_out.next(), invalidation("second"));
  EXPECT_EQ(opted_in.next() + opted_out.next(), "nonenone");
}

TEST_F(TrackingTest, BroadcastSendsACommandsKeysTogether) {
  Peer client = tracker("BCAST PREFIX user: NOLOOP");
  client.check("SET user:0 0", "OK");
  given("MSET user:1 1 user:2 2 order:1 3");
  EXPECT_EQ(client.next(), R"(>["invalidate", ["user:1", "user:2"]])");
  client.check("CLIENT TRACKING OFF", "OK");
  given("SET user:1 2");
  EXPECT_EQ(client.next(), "none");
}

TEST_F(TrackingTest, PrefixesMustNotOverlap) {
  Peer client = tracker("BCAST PREFIX ab");
  client.check("CLIENT TRACKING ON BCAST PREFIX a",
               "-ERR Prefix 'a' overlaps with an existing prefix 'ab'...");
  client.check("CLIENT TRACKING ON BCAST PREFIX cd PREFIX x PREFIX c",
               "-ERR Prefix 'cd' overlaps with another provided prefix 'c'...");
  client.check("CLIENT TRACKING ON", "-ERR You can't switch BCAST mode...");
  client.check("CLIENT TRACKINGINFO",
               R"({"flags": ~["on", "bcast"], "redirect": 0, "prefixes": ["ab"]})");
}

TEST_F(TrackingTest, RedirectionReachesASubscriberUntilItGoes) {
  Peer listener = peer();
  const std::string id = id_of(listener);
  listener.check("SUBSCRIBE __redis__:invalidate", "...");
  Peer client = tracker("REDIRECT " + id);
  client.check("MGET a b", "[nil, nil]");
  given("SET a 1");
  EXPECT_EQ(listener.next(), R"(["message", "__redis__:invalidate", ["a"]])");
  listener.check("QUIT", "OK");
  given("SET b 1");
  EXPECT_EQ(client.next(), R"(>["tracking-redir-broken", )" + id + "]");
}

TEST_F(TrackingTest, AFlushInvalidatesEverything) {
  Peer client = tracker();
  given("FLUSHDB");
  EXPECT_EQ(client.next(), R"(>["invalidate", nil])");
}

TEST_F(TrackingTest, AKeyThatNoLongerFitsIsInvalidated) {
  given("CONFIG SET tracking-table-max-keys 2");
  Peer client = tracker();
  client.check("MGET a b c", "[nil, nil, nil]");
  EXPECT_EQ(client.next(), invalidation("a"));
  EXPECT_EQ(client.next(), "none");
  client.check("GET a", "nil");
  EXPECT_EQ(client.next(), invalidation("b"));
}

}  // namespace
}  // namespace inlay::test
