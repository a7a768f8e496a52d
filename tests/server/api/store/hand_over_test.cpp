#include <atomic>
#include <filesystem>
#include <future>
#include <vector>

#include "client/remote/resumed_wait.hpp"
#include "inlay/recipes.hpp"
#include "tests/server/api/store/folder_fixture.hpp"
#include "tests/support/socket_client.hpp"

// LeakSanitizer cannot follow the keyspace's packed pointers, so it takes live keys for leaks.
static bool exits_with_data = false;
extern "C" [[gnu::visibility("default")]] int __lsan_is_turned_off() {
  return exits_with_data ? 1 : 0;
}

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

enum class End : std::uint8_t { close, exit, kill };

// A child owns the folder, and this process has joined it.
class HandOverTest : public FolderTest, public testing::WithParamInterface<End> {
 protected:
  void end_owner() {
    if (GetParam() == End::kill) {
      owner_.kill();
    } else {
      owner_.line().signal();
      EXPECT_EQ(owner_.wait(), 0);
    }
  }

  OwnerProcess owner_{url_, {}, [](const Store& store) {
                        exits_with_data = GetParam() == End::exit;
                        // NOLINTNEXTLINE(concurrency-mt-unsafe): it exits with the store open.
                        GetParam() == End::exit ? std::exit(0) : store.close();
                      }};
  Store store_ = open(url_);
};

INSTANTIATE_TEST_SUITE_P(Ends, HandOverTest, testing::Values(End::close, End::exit, End::kill),
                         [](const auto& test) {
                           return (
                               std::array{"close", "exit", "kill"})[static_cast<int>(test.param)];
                         });

TEST_P(HandOverTest, AnIdleConnectionWritesToTheNextOwnerWithNoError) {
  EXPECT_EQ(store_.call("INCR", "n").integer(), 1);
  EXPECT_EQ(owner_of(store_), owner_.pid());
  end_owner();
  EXPECT_EQ(store_.call("INCR", "n").integer(), 2);
  EXPECT_EQ(owner_of(store_), ::getpid());
  EXPECT_THAT(store_.call("CLIENT", "INFO").string(), HasSubstr("addr=in-process"));
}

TEST_P(HandOverTest, AProcessThatMakesNoCallTakesOver) {
  store_.call("SET", "k", "v");
  end_owner();
  EXPECT_TRUE(eventually([&] {
    try {
      return SocketClient::over_unix_socket(folder_ + "/inlay.sock").ask("GET k") == "v";
    } catch (const std::runtime_error&) {
      return false;
    }
  }));
}

TEST_P(HandOverTest, AClientKeepsItsDatabaseNameProtocolAndScripts) {
  const std::string sha = store_.call("SCRIPT", "LOAD", "return 7").string();
  Client client = store_.connect();
  client.pipeline({{"HELLO", "3", "SETNAME", "ada"}, {"SELECT", "2"}, {"HSET", "h", "f", "v"}});
  end_owner();
  EXPECT_EQ(client.call("HGETALL", "h").type(), Reply::Type::map);
  EXPECT_EQ(client.call("HGET", "h", "f").string(), "v");
  EXPECT_EQ(client.call("CLIENT", "GETNAME").string(), "ada");
  EXPECT_EQ(client.call("EVALSHA", sha, 0).integer(), 7);
}

TEST_P(HandOverTest, ABlockedPopIsTakenUpAgain) {
  auto popped = std::async([&] {
    Client client = store_.connect();
    client.call("NOSUCHCOMMAND");
    return client.pipeline({{"INCR", "n"}, {"BLPOP", "jobs", "0"}, {"INCR", "n"}});
  });
  auto timed = std::async([&] { return store_.call("BLMPOP", 600, 1, "others", "LEFT"); });
  await_blocked(store_, 2);
  end_owner();
  await_blocked(store_, 2);
  store_.pipeline({{"RPUSH", "jobs", "a", "b"}, {"RPUSH", "others", "c"}});
  const std::vector<Reply> replies = popped.get();
  EXPECT_EQ(replies.at(1).to_string(), R"(["jobs", "a"])");
  EXPECT_EQ(replies.at(2).integer(), 2);
  EXPECT_EQ(timed.get().to_string(), R"(["others", ["c"]])");
}

TEST_P(HandOverTest, WaitsWithoutAThreadGoOnAndCanBeCancelled) {
  WorkQueue queue(store_, "work");
  Lock lock(store_, "ledger", {.lease = 1h, .owner = LockOwner::object});
  Lock rival(store_, "ledger", {.lease = 1h, .owner = LockOwner::object});
  rival.lock();
  Pending<std::optional<Job>> job = queue.take_async(kForever);
  Pending<Reply> pop = store_.call_async("BLPOP", "jobs", 0);
  std::stop_source source;
  source.request_stop();
  const auto cancel_some = [&] {
    Pending<bool> taking = lock.lock_async();
    Pending<Reply> dropped = store_.call_async("BLPOP", "jobs", 0);
    EXPECT_FALSE(job.wait_for(0ms) || pop.wait_for(0ms) || taking.wait_for(0ms) ||
                 dropped.wait_for(0ms));
    EXPECT_THROW(taking.get(source.get_token()), Cancelled);
    EXPECT_THROW(dropped.get(source.get_token()), Cancelled);
  };
  cancel_some();
  end_owner();
  cancel_some();
  queue.push("job");
  store_.call("RPUSH", "jobs", "a", "b");
  EXPECT_EQ(job.get().value().payload, "job");
  EXPECT_EQ(pop.get().to_string(), R"(["jobs", "a"])");
  EXPECT_EQ(store_.call("LLEN", "jobs").integer(), 1);
}

TEST_P(HandOverTest, ASubscriberIsToldThatItMayHaveMissedMessages) {
  Client client = store_.connect();
  client.call("SUBSCRIBE", "news", "gone");
  client.call("UNSUBSCRIBE", "gone");
  client.call("PSUBSCRIBE", "a*");
  store_.call("PUBLISH", "news", "before");
  EXPECT_EQ(client.receive().array().at(2).string(), "before");
  end_owner();
  EXPECT_EQ(client.receive().to_string(), R"(["missed", "news", ""])");
  EXPECT_EQ(client.receive().to_string(), R"(["missed", "a*", ""])");
  EXPECT_EQ(store_.call("PUBLISH", "gone", "x").integer(), 0);
  EXPECT_EQ(store_.call("PUBLISH", "news", "after").integer(), 1);
  EXPECT_EQ(client.receive().to_string(), R"(["message", "news", "after"])");
}

TEST_P(HandOverTest, ALostTransactionIsNeverCarriedOn) {
  Client client = store_.connect();
  client.pipeline({{"MULTI"}, {"SET", "a", "1"}});
  end_owner();
  EXPECT_TRUE(fails_for_certain([&] { client.call("SET", "b", "1"); }));
  EXPECT_TRUE(fails_for_certain([&] { client.call("EXEC"); }));
  EXPECT_EQ(client.call("DBSIZE").integer(), 0);
}

TEST_P(HandOverTest, ALostTransactionCanBeDiscarded) {
  Client client = store_.connect();
  client.call("MULTI");
  end_owner();
  EXPECT_EQ(client.call("DISCARD").to_string(), "OK");
}

TEST_P(HandOverTest, ALostWatchFailsItsTransaction) {
  Client client = store_.connect();
  client.call("WATCH", "k");
  end_owner();
  EXPECT_TRUE(client.call("GET", "k").is_nil());
  EXPECT_TRUE(
      fails_for_certain([&] { client.pipeline({{"MULTI"}, {"SET", "k", "1"}, {"EXEC"}}); }));
  EXPECT_EQ(client.call("DBSIZE").integer(), 0);
}

TEST_P(HandOverTest, ATrackingClientIsToldThatTrackingHasEnded) {
  Client client = store_.connect();
  client.pipeline({{"HELLO", "3"}, {"CLIENT", "TRACKING", "ON"}, {"GET", "k"}});
  end_owner();
  EXPECT_THAT([&] { client.receive(); }, throws_with<ConnectionError>("CLIENT TRACKING ended"));
}

class GracefulHandOverTest : public HandOverTest {};
INSTANTIATE_TEST_SUITE_P(Ends, GracefulHandOverTest, testing::Values(End::close, End::exit));

TEST_P(GracefulHandOverTest, EveryWriteUnderWayRunsExactlyOnce) {
  const std::vector<std::vector<std::string>> plain(2000, {"INCR", "n"});
  std::vector<std::vector<std::string>> transaction = plain;
  transaction.insert(transaction.begin(), {"MULTI"});
  transaction.push_back({"EXEC"});
  const std::string large(1 << 20, 'x');
  const std::vector<std::function<std::int64_t()>> writers = {
      [&] { return store_.call("INCR", "n"), 1; },
      [&] { return std::ssize(store_.pipeline(plain)); },
      [&] { return std::ssize(store_.pipeline(transaction).back().array()); },
      [&] {
        const Reply reply =
            store_.call("EVAL", "redis.call('INCR', 'n') return string.rep('x', tonumber(ARGV[1]))",
                        0, large.size());
        return reply.string() == large ? 1 : 0;
      }};

  std::atomic<bool> is_over = false;
  std::atomic<std::size_t> started = 0;
  std::vector<std::future<std::int64_t>> counts;
  counts.reserve(writers.size());
  for (const auto& write : writers) {
    counts.push_back(std::async(std::launch::async, [&] {
      std::int64_t count = write();
      for (++started; !is_over;) count += write();
      return count;
    }));
  }
  EXPECT_TRUE(eventually([&] { return started == writers.size(); }));
  end_owner();
  is_over = true;
  std::int64_t total = 0;
  for (auto& count : counts) total += count.get();
  EXPECT_EQ(store_.call("GET", "n").string(), std::to_string(total));
}

using OwnerFailureTest = FolderTest;

TEST_F(OwnerFailureTest, AWriteThatTheKilledOwnerHadBegunIsUnknownAndIsNotRepeated) {
  OwnerProcess owner(url_, {.directives = {"busy-reply-threshold 1"}});
  const Store store = open(url_);
  auto write =
      std::async([&] { store.call("EVAL", "redis.call('INCR', 'n') while true do end", 0); });
  ASSERT_TRUE(eventually([&] { return store.call("PING").is_error(); }));
  owner.kill();
  EXPECT_THROW(write.get(), OutcomeUnknown);
  EXPECT_TRUE(store.call("GET", "n").is_nil());
}

TEST_F(OwnerFailureTest, APopThatTookItsElementFromTheKilledOwnerIsUnknown) {
  // The reply is too large for the socket, and the client is stopped, so that it stays unsent.
  OwnerProcess owner(url_);
  ForkedProcess popper([&](const Line&) {
    try {
      open(url_).call("BLPOP", "jobs", 0);
    } catch (const OutcomeUnknown&) {
      return;
    }
    throw std::runtime_error("the loss was hidden");
  });
  const Store store = open(url_);
  await_blocked(store, 1);
  popper.stop();
  store.call("RPUSH", "jobs", std::string(8 << 20, 'x'), "second");
  owner.kill();
  popper.resume();
  EXPECT_EQ(popper.wait(), 0);
  EXPECT_EQ(store.call("LRANGE", "jobs", 0, -1).to_string(), R"(["second"])");
}

TEST_F(OwnerFailureTest, AReaderOfNewEntriesMissesNoneThatCameDuringTheHandOver) {
  OwnerProcess owner(url_);
  ForkedProcess reader([&](const Line&) {
    const Reply reply = open(url_).call("XREAD", "BLOCK", 30'000, "STREAMS", "s", "$");
    if (reply.to_string() != R"([["s", [["1-1", ["f", "v"]]]]])")
      throw std::runtime_error("missed");
  });
  const Store store = open(url_);
  await_blocked(store, 1);
  reader.stop();
  owner.kill();
  store.call("XADD", "s", "1-1", "f", "v");
  reader.resume();
  EXPECT_EQ(reader.wait(), 0);
}

TEST_F(OwnerFailureTest, AStoppedOwnerGivesATimeoutThatNamesItAndKeepsTheFolder) {
  OwnerProcess owner(url_);
  const OpenOptions impatient{.timeouts = {.connect_timeout = 1s, .call_timeout = 1s}};
  const Store store = open(url_, impatient);
  std::vector<Client> clients;
  for (int i = 0; i < 4; ++i) clients.emplace_back(store.connect()).call("PING");
  clients[3].call("SUBSCRIBE", "news");
  owner.stop();

  const std::string text = "process " + std::to_string(owner.pid()) + ", is stopped";
  auto read = std::async([&] { clients[0].call("GET", "n"); });
  auto write = std::async([&] { clients[1].call("INCR", "n"); });
  auto pop = std::async([&] { clients[2].call("BLPOP", "jobs", 0); });
  auto message = std::async([&] { clients[3].receive(); });
  const auto error_of = [](auto&& call) -> std::string {
    try {
      call();
    } catch (const ConnectionError& error) {
      return error.what();
    }
    return "none";
  };
  EXPECT_THAT(error_of([&] { open(url_, impatient); }), HasSubstr(text));
  EXPECT_THAT(error_of([&] { read.get(); }), AllOf(HasSubstr(text), Not(HasSubstr("unknown"))));
  EXPECT_THAT(error_of([&] { write.get(); }), AllOf(HasSubstr(text), HasSubstr("outcome unknown")));
  EXPECT_THAT(error_of([&] { pop.get(); }), HasSubstr(text));
  EXPECT_THAT(error_of([&] { message.get(); }), HasSubstr(text));

  owner.resume();
  EXPECT_EQ(owner_of(open(url_)), owner.pid());
}

TEST_F(OwnerFailureTest, ShutdownEndsOnlyThatOwnersRun) {
  const Store first = open(url_);
  const Store second = open(url_);
  auto here = std::async([&] { return first.call("BLPOP", "jobs", 0); });
  auto there = std::async([&] { return second.call("BLPOP", "jobs", 0); });
  await_blocked(first, 2);
  EXPECT_THROW(Client::connect(first.url()).call("SHUTDOWN"), ConnectionError);
  second.call("RPUSH", "jobs", "a", "a");
  EXPECT_EQ(here.get().to_string(), R"(["jobs", "a"])");
  EXPECT_EQ(there.get().to_string(), R"(["jobs", "a"])");
}

TEST_F(OwnerFailureTest, CloseWakesTheBlockedCallsWhichHaveTakenNothing) {
  const Store owner = open(url_);
  const Store joined = open(url_);
  for (const Store* store : {&joined, &owner}) {
    auto pop = std::async([&] { store->connect().call("BLPOP", "jobs", 0); });
    await_blocked(owner, 1);
    store->close();
    EXPECT_TRUE(fails_for_certain([&] { pop.get(); }));
  }
}

TEST_F(OwnerFailureTest, ACommandThatGetsItsConnectionClosedIsNotSentForEver) {
  const Store owner = open(url_, {.directives = {"client-query-buffer-limit 1mb"}});
  const Store joined = open(url_);
  EXPECT_TRUE(fails_for_certain([&] { joined.call("SET", "k", std::string(4 << 20, 'x')); }));
  EXPECT_EQ(joined.call("DBSIZE").integer(), 0);
}

TEST_F(OwnerFailureTest, AForkedChildJoinsAndTakesOverFromItsKilledParent) {
  if (!kCanForkWithThreads) GTEST_SKIP();
  ForkedProcess parent([&](const Line& test) {
    const Store store = open(url_);
    store.call("INCR", "n");
    if (::fork() == 0) {
      ::alarm(60);
      store.call("INCR", "n");
      test.signal();
      test.await();
      store.call("INCR", "n");
      test.signal();
      ::_exit(0);
    }
    ::pause();
  });
  parent.line().await();
  parent.kill();
  parent.line().signal();
  parent.line().await();
  EXPECT_EQ(open(url_).call("GET", "n").string(), "3");
}

TEST_F(OwnerFailureTest, AChildThatOutlivesTheOwnerKeepsNoLockPortOrConnection) {
  ForkedProcess owner([&](const Line& test) {
    const Store store = open(url_, {.port = 0});
    test.signal();
    test.await();
    if (::fork() == 0) {
      test.signal();
      try {
        test.await();
      } catch (const std::runtime_error&) {
        // The test is over.
      }
      ::_exit(0);
    }
    ::pause();
  });
  owner.line().await();
  const auto port = static_cast<std::uint16_t>(std::stoi(info_field(open(url_), "tcp_port")));
  const Store store = open(url_, {.port = port});
  auto pop = std::async([&] { return store.call("BLPOP", "jobs", 60); });
  await_blocked(store, 1);
  owner.line().signal();
  owner.line().await();
  owner.kill();

  store.call("RPUSH", "jobs", "a");
  EXPECT_EQ(pop.get().to_string(), R"(["jobs", "a"])");
  EXPECT_EQ(SocketClient(port).ask("PING"), "PONG");
}

TEST_F(OwnerFailureTest, AChildThatOutlivesAJoinedProcessDoesNotKeepItsPopWaiting) {
  OwnerProcess owner(url_);
  ForkedProcess joined([&](const Line& test) {
    const Store store = open(url_);
    [[maybe_unused]] auto pop = std::async([&] { store.call("BLPOP", "jobs", 0); });
    await_blocked(store, 1);
    if (::fork() == 0) {
      test.signal();
      try {
        test.await();
      } catch (const std::runtime_error&) {
        // The test is over.
      }
      ::_exit(0);
    }
    ::pause();
  });
  joined.line().await();
  joined.kill();
  await_blocked(open(url_), 0);
}

TEST(ResumedWaitTest, ARepeatedCommandWaitsOnlyForTheTimeThatIsLeft) {
  const auto after = [](std::chrono::milliseconds waited, std::vector<std::string_view> args) {
    return detail::with_time_left(args, waited);
  };
  EXPECT_THAT(after(1500ms, {"BLPOP", "k", "5"}), ElementsAre("BLPOP", "k", "3.500"));
  EXPECT_THAT(after(9s, {"BLPOP", "k", "5"}), ElementsAre("BLPOP", "k", "0.001"));
  EXPECT_THAT(after(9s, {"BLPOP", "k", "0"}), ElementsAre("BLPOP", "k", "0"));
  EXPECT_THAT(after(1s, {"BZMPOP", "2", "1", "k", "MIN"}),
              ElementsAre("BZMPOP", "1.000", "1", "k", "MIN"));
  EXPECT_THAT(
      after(1s, {"XREADGROUP", "GROUP", "block", "c", "BLOCK", "1200", "STREAMS", "s", ">"}),
      ElementsAre("XREADGROUP", "GROUP", "block", "c", "BLOCK", "200", "STREAMS", "s", ">"));
}

}  // namespace
}  // namespace inlay::test
