// The server as a guest in a program with threads of its own.

#include <fcntl.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <latch>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "inlay/gtest.hpp"
#include "server/core/command_lock.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

std::set<std::string> entries_of(const char* folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    names.insert(entry.path().filename());
  return names;
}

// A joined thread may stay listed for a moment, as it leaves the kernel.
void expect_threads_back_to(std::size_t count) {
  for (int look = 0; look < 100000 && entries_of("/proc/self/task").size() > count; ++look) {
    std::this_thread::yield();
  }
  EXPECT_LE(entries_of("/proc/self/task").size(), count);
}

// A sanitizer starts a thread of its own along with the first other one.
std::size_t settled_thread_count() {
  std::thread([] {}).join();
  return entries_of("/proc/self/task").size();
}

TEST(EmbeddingTest, OneLineGivesAServerForBothKindsOfClient) {
  const Server server;
  Client client = server.connect();
  EXPECT_THAT(client.call("SET", "lock", std::string("token"), "NX", "PX", 30000), IsOk());
  EXPECT_EQ(SocketClient(server.port()).ask("GET lock"), "token");
  EXPECT_THAT(client.call("ZADD", "z", 1.5, "a", -2, "b"), IsInteger(2));
  EXPECT_EQ(client.call("ZSCORE", "z", "a").real(), 1.5);
  EXPECT_THAT(client.call("MGET", "lock", "none"),
              IsArray(ElementsAre(IsString("token"), IsNil())));
  EXPECT_THAT(client.call("GET", "z"), IsError(StartsWith("WRONGTYPE")));
  EXPECT_THAT(client.pipeline({{"INCR", "n"}, {"INCR", "n"}}),
              ElementsAre(IsInteger(1), IsInteger(2)));
}

TEST(EmbeddingTest, MisuseThrowsAndSaysWhy) {
  const Server server;
  Client client = server.connect();
  EXPECT_THAT([&] { client.call("PING").integer(); },
              ThrowsMessage<UsageError>("the reply is not an integer: PONG"));
  EXPECT_THROW(client.call(std::vector<std::string>()), UsageError);
  EXPECT_THAT([&] { Server({.port = server.port()}); },
              ThrowsMessage<StartError>(HasSubstr(std::to_string(server.port()))));
  EXPECT_THAT([] { Server({.directives = {"maxmemroy 1mb"}}); },
              ThrowsMessage<StartError>(HasSubstr("maxmemroy")));
}

TEST(EmbeddingTest, DataInAFolderOutlivesTheServer) {
  const ScratchFolder folder;
  {
    const Server server({.dir = folder.path()});
    server.connect().call("SET", "k", "kept");
  }
  const Server server({.dir = folder.path()});
  EXPECT_THAT(server.connect().call("GET", "k"), IsString("kept"));
}

TEST(EmbeddingTest, AThousandServersInTurnLeaveNothingBehind) {
  const std::size_t threads = settled_thread_count();
  const auto descriptors = entries_of("/proc/self/fd");
  for (int i = 0; i < 1000; ++i) {
    const Server server;
    ASSERT_THAT(server.connect().call("INCR", "n"), IsInteger(1));
    if (i % 10 == 0) {
      ASSERT_EQ(SocketClient(server.port()).ask("GET n"), "1");
    }
  }
  EXPECT_EQ(entries_of("/proc/self/fd"), descriptors);
  expect_threads_back_to(threads);
}

TEST(EmbeddingTest, AHundredServersAtOnceShareNothing) {
  const std::size_t threads = settled_thread_count();
  const auto descriptors = entries_of("/proc/self/fd");
  {
    const std::vector<Server> servers(100);
    for (const Server& server : servers) {
      server.connect().call("EVAL", "redis.call('SET', 'port', ARGV[1])", 0, server.port());
    }
    for (const Server& server : servers) {
      ASSERT_EQ(SocketClient(server.port()).ask("GET port"), std::to_string(server.port()));
    }
  }
  EXPECT_EQ(entries_of("/proc/self/fd"), descriptors);
  expect_threads_back_to(threads);
}

TEST(EmbeddingTest, AServerWithNoPortStartsNoThreadUntilItHasADeadline) {
  const std::size_t threads = settled_thread_count();
  const Server server({.listen = false});
  Client client = server.connect();
  client.call("SET", "k", "v");
  expect_threads_back_to(threads);
  EXPECT_EQ(server.port(), 0);
  EXPECT_THAT(client.call("BLPOP", "queue", 0.001), IsNil());
}

TEST(EmbeddingTest, ItsDescriptorsCloseOnExecAndItsThreadTakesNoSignal) {
  const auto descriptors = entries_of("/proc/self/fd");
  settled_thread_count();
  const auto threads = entries_of("/proc/self/task");
  const ScratchFolder folder;
  const Server server({.dir = folder.path(), .appendonly = true});
  SocketClient client(server.port());
  client.ask("SET k v");

  for (const std::string& name : entries_of("/proc/self/fd")) {
    const int descriptor = std::stoi(name);
    if (descriptors.contains(name) || descriptor == client.descriptor()) continue;
    EXPECT_NE(fcntl(descriptor, F_GETFD) & FD_CLOEXEC, 0) << name;
  }
  int seen = 0;
  for (const std::string& name : entries_of("/proc/self/task")) {
    std::ifstream status("/proc/self/task/" + name + "/status");
    for (std::string line; !threads.contains(name) && std::getline(status, line);) {
      if (!line.starts_with("SigBlk:")) continue;
      ++seen;
      EXPECT_NE(std::stoull(line.substr(7), nullptr, 16) & (1ULL << (SIGTERM - 1)), 0U);
    }
  }
  EXPECT_GT(seen, 0);
}

TEST(EmbeddingTest, DestroyingTheServerWakesItsCallers) {
  std::optional<Server> server(std::in_place);
  const TestControls controls(*server);
  Client idle = server->connect();
  auto popper =
      std::async([client = server->connect()]() mutable { client.call("BLPOP", "queue", 0); });
  auto listener = std::async([client = server->connect()]() mutable {
    client.call("SUBSCRIBE", "news");
    client.receive();
  });
  ASSERT_TRUE(controls.wait_for_blocked(1));
  ASSERT_TRUE(controls.wait_for_subscribers("news", 1));
  server.reset();

  const auto is_told = ThrowsMessage<ConnectionError>("the server has stopped");
  EXPECT_THROW(popper.get(), ConnectionError);
  EXPECT_THROW(listener.get(), ConnectionError);
  EXPECT_THAT([&] { idle.call("PING"); }, is_told);
  EXPECT_THAT([&] { controls.freeze(); }, is_told);
}

TEST(EmbeddingTest, ShutdownStopsTheServerAndNotTheProgram) {
  const Server server;
  SocketClient remote(server.port());
  EXPECT_THROW(remote.ask("SHUTDOWN"), ConnectionClosed);
  EXPECT_THROW(server.connect(), ConnectionError);
}

TEST(EmbeddingTest, TheLogCallbackMayUseTheServer) {
  std::promise<Reply> seen;
  std::optional<Server> server;
  server.emplace(Options{.log = [&](LogLevel, std::string_view message) {
    if (message == "two\\x0alines") seen.set_value(server->connect().call("GET", "k"));
  }});
  server->connect().call(
      "EVAL", "redis.log(redis.LOG_WARNING, 'two\\nlines') redis.call('SET', 'k', 'after')", 0);
  EXPECT_THAT(seen.get_future().get(), IsString("after"));
}

using MixedClientsTest = ServerTest;

// Each thread goes on until all have done their share, so one that starved would hold up the test.
TEST_F(MixedClientsTest, NeitherKindLosesAnUpdateOrStarves) {
  constexpr int kThreads = 4;
  constexpr int kShare = 500;
  std::atomic<int> satisfied = 0;
  std::atomic<std::int64_t> total = 0;
  const auto work = [&](const auto& increment) {
    for (int done = 1; satisfied < kThreads; ++done, ++total) {
      increment();
      if (done == kShare) ++satisfied;
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int pair = 0; pair < kThreads / 2; ++pair) {
      threads.emplace_back([&] {
        Client local = server().connect();
        work([&] { local.call("INCR", "n"); });
      });
      threads.emplace_back([&] {
        SocketClient remote(port());
        work([&] { remote.ask("INCR n"); });
      });
    }
  }
  EXPECT_THAT(call("GET", "n"), IsString(std::to_string(total)));
}

TEST_F(MixedClientsTest, WorkAndMessagesCrossBetweenTheKinds) {
  constexpr int kJobs = 200;
  SocketClient remote(port());
  client().call("SUBSCRIBE", "done");
  const std::jthread local_worker([worker = server().connect()]() mutable {
    for (int i = 0; i < kJobs; ++i)
      worker.call("LPUSH", "second", worker.call("BRPOP", "first", 0).array()[1].string());
  });
  const std::jthread remote_worker([worker = SocketClient(port())]() mutable {
    for (int i = 0; i < kJobs; ++i) worker.call({"PUBLISH", "done", worker.ask("BRPOP second 0")});
  });
  for (int i = 0; i < kJobs; ++i) remote.call({"LPUSH", "first", std::to_string(i)});
  for (int i = 0; i < kJobs; ++i) {
    ASSERT_EQ(client().receive().array()[2].string(), "[second, " + std::to_string(i) + "]");
  }
  EXPECT_EQ(client().receive(0ms), std::nullopt);
}

TEST_F(MixedClientsTest, EitherKindKillsTheOthersEndlessScript) {
  call("CONFIG", "SET", "busy-reply-threshold", 1);
  SocketClient remote(port());
  auto local = std::async(
      [&] { return server().connect().call("EVAL", "while true do pcall(math.abs, 1) end", 0); });
  remote.ask_until("PING", "BUSY");
  EXPECT_EQ(remote.ask("SCRIPT KILL"), "OK");
  EXPECT_THAT(local.get(), IsError(HasSubstr("killed")));

  remote.send({"EVAL", "while true do end", "0"});
  while (!call("PING").is_error()) std::this_thread::yield();
  EXPECT_THAT(call("SCRIPT", "KILL"), IsOk());
  EXPECT_THAT(remote.read(), HasSubstr("killed"));
}

TEST(CommandLockTest, AdmitsOneThreadAtATime) {
  constexpr int kThreads = 4;
  constexpr int kTurns = 20000;
  detail::CommandLock gate;
  std::latch start(kThreads);
  int counter = 0;
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        start.arrive_and_wait();
        for (int turn = 0; turn < kTurns; ++turn) {
          const std::lock_guard lock(gate);
          ++counter;
        }
      });
    }
  }
  EXPECT_EQ(counter, kThreads * kTurns);
}

}  // namespace
}  // namespace inlay::test
