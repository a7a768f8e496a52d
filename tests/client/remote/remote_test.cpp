#include <fcntl.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "client/remote/address.hpp"
#include "tests/client/recipes/backends.hpp"

namespace inlay::test {
namespace {

using Kind = Fault::Kind;
using testing::HasSubstr;
using testing::StartsWith;

std::string parsed(std::string_view url) {
  try {
    const detail::Address address = detail::Address::parse(url);
    return address.login.user + '|' + address.login.password.value_or("none") + '|' +
           address.label() + '|' + std::to_string(address.db);
  } catch (const UsageError& error) {
    return error.what();
  }
}

TEST(UrlTest, ReadsEachPart) {
  EXPECT_EQ(parsed("redis://user:password@host:7000/3"), "user|password|host:7000|3");
  EXPECT_EQ(parsed(" REDIS://host/\r\n"), "|none|host:6379|0");
  EXPECT_EQ(parsed("valkey://:p@ss:w%2Frd@[::1]:7000?db=2"), "|p@ss:w/rd|[::1]:7000|2");
  EXPECT_EQ(parsed("redis://password@host"), "|password|host:6379|0");
  EXPECT_EQ(parsed("unix://me:@/run/my%20app.sock?db=1"), "me||/run/my app.sock|1");
}

TEST(UrlTest, ReadsSeveralHostsAndTheParameters) {
  using Hosts = std::vector<detail::HostAndPort>;
  EXPECT_EQ(detail::Address::parse("valkey+cluster://a, [::1]:7001").seeds,
            (Hosts{{"a", 6379}, {"::1", 7001}}));
  const detail::Address address = detail::Address::parse(
      "rediss+sentinel://pw@a,b:1/my%20app/2?sentinel_password=s%26t&ssl_ca_certs=/ca.pem");
  EXPECT_EQ(address.seeds, (Hosts{{"a", 26379}, {"b", 1}}));
  EXPECT_EQ(address.primary_name, "my app");
  EXPECT_EQ(address.db, 2);
  EXPECT_EQ(address.sentinel_login.password, "s&t");
  EXPECT_EQ(address.tls->options.ca_file, "/ca.pem");
}

TEST(UrlTest, NamesWhatIsWrongWithoutShowingThePassword) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "must start with redis://"},
      {"host:6379", "must start with redis://"},
      {"redis+ring://:secret@host", "must start with redis://"},
      {"redis://:secret@a,b", "several hosts need"},
      {"redis+cluster://:secret@a,,b", "host is missing"},
      {"redis+sentinel://:secret@a", "primary's name"},
      {"redis+sentinel://a/m?sentinel_username=secret", "needs sentinel_password"},
      {"redis://host?ssl_password=secret", "need rediss://"},
      {"rediss://host?ssl_secret=1", "TLS parameters are"},
      {"rediss://host?ssl_cert_reqs=optional", "required or none"},
      {"redis://:secret@", "host is missing"},
      {"redis://ho st", "has a space"},
      {"redis://host:", "port must be"},
      {"redis://host:65536", "port must be"},
      {"redis://user:secret", "port must be"},
      {"redis://::1", "in brackets"},
      {"redis://[::1", "lacks its ']'"},
      {"redis://host/-1", "database must be"},
      {"redis://host?password=secret", "only parameter is db"},
      {"redis://:secret/x@host", "%2F"},
      {"redis://:secret%4@host", "two hexadecimal digits"},
      {"unix://relative/path", "whole path"},
      {"unix:///" + std::string(200, 'a'), "too long"},
  };
  for (const auto& [url, cause] : cases) {
    EXPECT_THAT(parsed(url), testing::AllOf(StartsWith("malformed URL: "), HasSubstr(cause),
                                            testing::Not(HasSubstr("secret"))));
  }
  EXPECT_THROW(Client::connect("nonsense"), UsageError);
}

class RemoteTest : public BackendTest {
 protected:
  // The server has closed the connection by the end of the next round trip.
  void cut() {
    other().call("CLIENT", "KILL", "ID", id_);
    other().call("PING");
  }
  void remember_connection() { id_ = client().call("CLIENT", "ID").integer(); }

 private:
  std::int64_t id_ = 0;
};
INLAY_ON_BACKENDS(RemoteTest, Backend::tcp, Backend::redis, Backend::valkey);

TEST_P(RemoteTest, LogsInAndSelectsAsTheUrlSays) {
  other().call("ACL", "SETUSER", "app", "on", ">p/w", "~*", "+@all");
  const std::string host = "@127.0.0.1:" + std::to_string(port());
  Client app = Client::connect("redis://app:p%2Fw" + host + "/2");
  EXPECT_THAT(app.call("CLIENT", "INFO").string(),
              testing::AllOf(HasSubstr(" db=2 "), HasSubstr(" user=app ")));
  EXPECT_THAT(thrown<ConnectionError>([&] { Client::connect("redis://app:wrong" + host); }),
              HasSubstr("AUTH got WRONGPASS"));
  EXPECT_THAT(thrown<ConnectionError>([&] { Client::connect(url_of(port()) + "/99"); }),
              HasSubstr("out of range"));
}

TEST_P(RemoteTest, SendsNoPasswordWhenTheUrlsIsEmpty) {
  EXPECT_EQ(Client::connect("redis://:@127.0.0.1:" + std::to_string(port())).call("PING").string(),
            "PONG");
}

TEST_P(RemoteTest, PipelinesMoreThanTheSocketsHold) {
  const std::string value(256 * 1024, 'v');
  std::vector<Strings> commands(64, {"ECHO", value});
  commands.push_back({"NONSENSE"});
  const std::vector<Reply> replies = client().pipeline(commands);
  ASSERT_EQ(replies.size(), commands.size());
  EXPECT_TRUE(replies[63].string() == value);
  EXPECT_TRUE(replies[64].is_error());
}

TEST_P(RemoteTest, ComesBackAsItWas) {
  other().call("ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all");
  client().call("HELLO", 3, "AUTH", "app", "secret", "SETNAME", "worker");
  client().pipeline({{"SELECT", "99"}, {"MULTI"}, {"PING"}, {"SELECT", "4"}, {"EXEC"}});
  client().pipeline({{"MULTI"}, {"SELECT", "5"}, {"DISCARD"}});
  remember_connection();
  cut();
  EXPECT_THAT(client().call("CLIENT", "INFO").string(),
              testing::AllOf(HasSubstr(" name=worker "), HasSubstr(" db=4 "),
                             HasSubstr(" user=app "), HasSubstr(" resp=3")));
  client().pipeline({{"RESET"}, {"QUIT"}});
  EXPECT_THAT(client().call("CLIENT", "INFO").string(), HasSubstr(" db=0 "));
}

TEST_P(RemoteTest, NeverCarriesOnALostTransaction) {
  for (const char* end : {"EXEC", "DISCARD"}) {
    remember_connection();
    client().call("MULTI");
    client().call("INCR", "a");
    cut();
    EXPECT_THROW(client().call("INCR", "b"), ConnectionError);
    EXPECT_THAT(thrown<ConnectionError>([&] { client().call("INCR", "c"); }),
                HasSubstr("transaction was lost"));
    EXPECT_THAT(thrown<ConnectionError>([&] { client().call(end); }),
                HasSubstr(*end == 'E' ? "was lost" : "nothing"));
    EXPECT_EQ(client().call("DBSIZE").integer(), 0);
  }
}

TEST_P(RemoteTest, NeverRunsATransactionWhoseWatchWasLost) {
  const std::vector<Strings> transaction = {{"MULTI"}, {"INCR", "a"}, {"EXEC"}};
  remember_connection();
  client().call("WATCH", "a");
  cut();
  EXPECT_THROW(client().call("GET", "a"), ConnectionError);
  EXPECT_TRUE(client().call("GET", "a").is_nil());
  EXPECT_THAT(thrown<ConnectionError>([&] { client().pipeline(transaction); }),
              HasSubstr("watched keys were lost"));
  client().call("WATCH", "a");
  EXPECT_EQ(client().pipeline(transaction).back().to_string(), "[1]");
}

TEST_P(RemoteTest, TellsMessagesFromRepliesInBothProtocols) {
  for (const int protocol : {2, 3}) {
    client().call("HELLO", protocol);
    EXPECT_THAT(client().call("SUBSCRIBE", "a", "b", "a").to_string(),
                HasSubstr(R"(["subscribe", "a", 2])"));
    client().call("PSUBSCRIBE", "c*");
    EXPECT_FALSE(client().receive(0ms));
    other().call("PUBLISH", "a", "one");
    other().call("PUBLISH", "cc", "two");
    EXPECT_EQ(client().call("UNSUBSCRIBE").array().back().integer(), 1);
    EXPECT_EQ(client().call("PUNSUBSCRIBE").array().back().integer(), 0);
    EXPECT_EQ(client().call("UNSUBSCRIBE").array().back().integer(), 0);
    EXPECT_EQ(client().receive().array().back().string(), "one");
    EXPECT_EQ(client().receive().array().back().string(), "two");
    EXPECT_EQ(client().call("EVAL", "return {'message'}", 0).to_string(), R"(["message"])");
  }
}

TEST_P(RemoteTest, ReportsALostSubscriptionAfterWhatHadArrived) {
  remember_connection();
  client().call("SUBSCRIBE", "news");
  other().call("PUBLISH", "news", "last");
  cut();
  EXPECT_EQ(client().receive().array().back().string(), "last");
  EXPECT_THROW(client().receive(kLong), ConnectionError);
  EXPECT_EQ(client().call("PING").string(), "PONG");
  EXPECT_THAT(thrown<ConnectionError>([&] { client().receive(0ms); }),
              HasSubstr("subscribe again"));
  client().call("SUBSCRIBE", "news");
  EXPECT_FALSE(client().receive(0ms));
}

TEST_P(RemoteTest, ReceivesMonitorLines) {
  client().call("MONITOR");
  other().call("GET", "watched");
  EXPECT_THAT(client().receive().string(), HasSubstr("watched"));
}

TEST_P(RemoteTest, LoadsAScriptAgainThatTheServerHasForgotten) {
  const std::string digest =
      client().call("SCRIPT", "LOAD", "return redis.call('INCR', KEYS[1])").string();
  other().call("SCRIPT", "FLUSH");
  EXPECT_EQ(client().call("EVALSHA", digest, 1, "runs").integer(), 1);
  client().call("SCRIPT", "FLUSH");
  EXPECT_THAT(client().call("EVALSHA", digest, 1, "runs").string(), StartsWith("NOSCRIPT"));
}

TEST_P(RemoteTest, GivesABlockingCommandItsOwnTime) {
  Client hasty = connect({.call_timeout = 10ms});
  const auto push_late = [&] {
    EXPECT_FALSE(client().receive(kShort));
    other().call("RPUSH", "list", "late");
  };
  for (const Strings& pop :
       {Strings{"BLPOP", "list", "0"}, Strings{"BLMPOP", "19.5", "1", "list", "LEFT"}}) {
    wait_for(push_late, [&] { EXPECT_THAT(hasty.call(pop).to_string(), HasSubstr("late")); });
  }
}

using RemoteFaultTest = BackendTest;
INLAY_ON_BACKENDS(RemoteFaultTest, Backend::tcp);

TEST_P(RemoteFaultTest, ReportsAnUnknownOutcomeInsteadOfRepeatingAWrite) {
  controls().add_fault({.kind = Kind::drop_reply, .command = "incr", .times = 1});
  EXPECT_THAT(thrown<OutcomeUnknown>([&] { client().call("incr", "n"); }),
              StartsWith("outcome unknown"));
  EXPECT_EQ(client().call("GET", "n").string(), "1");
}

TEST_P(RemoteFaultTest, ATransactionThatWasSentWholeLeavesNothingToDiscard) {
  controls().add_fault({.kind = Kind::drop_reply, .command = "exec", .times = 1});
  EXPECT_THROW(client().pipeline({{"MULTI"}, {"INCR", "n"}, {"EXEC"}}), OutcomeUnknown);
  EXPECT_EQ(client().call("GET", "n").string(), "1");
}

TEST_P(RemoteFaultTest, GivesUpAtItsDeadlinesAndTakesNoLateReply) {
  Client hasty = connect({.call_timeout = 300ms});
  controls().add_fault({.kind = Kind::delay, .delay = 1h, .command = "echo"});
  controls().add_fault({.kind = Kind::delay, .delay = 1h, .command = "select"});
  EXPECT_THAT(thrown<OutcomeUnknown>([&] { hasty.call("ECHO", "late"); }), HasSubstr("timed out"));
  EXPECT_THAT(thrown<ConnectionError>(
                  [&] { Client::connect(url_of(port()) + "/1", {.connect_timeout = 300ms}); }),
              HasSubstr("timed out"));
  EXPECT_EQ(hasty.call("BLPOP", "list", "nonsense").type(), Reply::Type::error);
  EXPECT_THROW(connect({.call_timeout = 0s}), UsageError);
}

TEST_P(RemoteFaultTest, SendsNothingInAnOutageAndComesBackAfterIt) {
  controls().begin_outage();
  EXPECT_THROW(connect(), ConnectionError);
  Client lazy = connect({.lazy = true});
  EXPECT_THAT(thrown<ConnectionError>([&] { lazy.call("INCR", "n"); }),
              StartsWith("cannot connect to 127.0.0.1:"));
  controls().end_outage();
  EXPECT_EQ(lazy.call("INCR", "n").integer(), 1);
}

TEST_P(RemoteFaultTest, RefusesWhatItCouldNotMatchRepliesTo) {
  EXPECT_THROW(client().call("CLIENT", "REPLY", "OFF"), UsageError);
  EXPECT_THROW(client().pipeline({{"MULTI"}, {"SUBSCRIBE", "a", "b"}, {"EXEC"}}), UsageError);
  EXPECT_EQ(client().call("PING").string(), "PONG");
}

TEST_P(RemoteFaultTest, SurvivesAServerThatHangsUpOnALongWrite) {
  other().call("CONFIG", "SET", "proto-max-bulk-len", "1mb");
  try {
    EXPECT_TRUE(client().call("SET", "key", std::string(32 << 20, 'v')).is_error());
  } catch (const OutcomeUnknown&) {
    // The reset may overtake the error.
  }
  EXPECT_EQ(other().call("DBSIZE").integer(), 0);
}

std::set<std::string> entries(const char* folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    names.insert(entry.path().filename());
  return names;
}

TEST(RemoteGuestTest, OverAUnixSocketStartsNoThreadAndLeaksNoDescriptor) {
  const ScratchFolder folder;
  const std::string path = folder.path() / "inlay.sock";
  const ServerProcess server({"--unixsocket", path});
  const std::set<std::string> threads = entries("/proc/self/task");
  const std::set<std::string> descriptors = entries("/proc/self/fd");

  Client local = Client::connect("unix://" + path + "?db=1");
  local.call("SET", "key", "value");
  Client by_port = Client::connect(url_of(server.port()) + "/1");
  EXPECT_EQ(by_port.call("GET", "key").string(), "value");
  EXPECT_THAT(entries("/proc/self/task"), testing::IsSubsetOf(threads));
  for (const std::string& name : entries("/proc/self/fd")) {
    if (!descriptors.contains(name)) {
      EXPECT_NE(fcntl(std::stoi(name), F_GETFD) & FD_CLOEXEC, 0) << name;
    }
  }
}

}  // namespace
}  // namespace inlay::test
