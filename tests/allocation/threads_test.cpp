// A start, a stop and the server's own threads, with each call of `operator new` failing in turn.

#include <gtest/gtest.h>

#include <new>
#include <optional>
#include <string>

#include "inlay/server.hpp"
#include "storage/keyspace/heap.hpp"
#include "tests/allocation/shortage.hpp"
#include "tests/support/disk_server.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using Length = Shortage::Length;
using Threads = Shortage::Threads;

class ShortageTest : public testing::TestWithParam<Length> {
 protected:
  // Allows `trial` one more allocation each time, until it needs no more.
  template <class Trial>
  void sweep(Trial trial) {
    std::int64_t allowed = 0;
    do {
      SCOPED_TRACE("at allocation " + std::to_string(allowed));
      trial(allowed);
      allowed += detail::Heap::is_pooled() ? 1 : 1 + allowed / 4;  // A sanitizer has less time.
    } while (Shortage::has_struck() && !HasFailure());
    EXPECT_GT(allowed, 3);
  }
};

TEST_P(ShortageTest, AStartThrowsOrGivesAWorkingServer) {
  Server().connect().call("PING");  // Builds the tables that all servers share.
  sweep([](std::int64_t allowed) {
    std::optional<Server> server;
    try {
      const Shortage shortage(allowed, GetParam(), Threads::this_one);
      server.emplace();
    } catch (const std::exception&) {
      return;
    }
    EXPECT_EQ(SocketClient(server->port()).ask("PING"), "PONG");
  });
}

TEST_P(ShortageTest, AStopLosesNoLoggedWrite) {
  constexpr std::string_view kSettings = "appendonly yes\nsave 60 1";
  sweep([&](std::int64_t allowed) {
    const Disk disk = new_disk();
    {
      std::optional<DiskServer> server(std::in_place, disk, kSettings);
      server->given("RPUSH list a b");
      const Shortage shortage(allowed, GetParam(), Threads::this_one);
      server.reset();
    }
    DiskServer(disk->after_crash(), kSettings).check("LRANGE list 0 -1", "[a, b]");
  });
}

TEST_P(ShortageTest, ALoadThrowsOrGivesAllOfTheData) {
  constexpr std::string_view kSettings = "appendonly yes";
  const Disk saved = new_disk();
  std::string contents;
  {
    DiskServer server(saved, kSettings);
    server.given("RPUSH list a b");
    server.given("BGREWRITEAOF");
    server.settle();
    server.given("EVAL \"redis.call('SET', 'key', 1, 'EX', 9) redis.call('LPOP', 'list')\" 0");
    contents = server.contents();
  }
  sweep([&](std::int64_t allowed) {
    const Disk disk = saved->after_crash();
    std::optional<DiskServer> server;
    try {
      const Shortage shortage(allowed, GetParam(), Threads::this_one);
      server.emplace(disk, kSettings);
    } catch (const std::exception&) {
      server.emplace(disk->after_crash(), kSettings);
    }
    EXPECT_EQ(server->contents(), contents);
  });
}

TEST_P(ShortageTest, SavesRewritesAndBackupsFailAndAreTriedAgain) {
  constexpr std::string_view kSettings = "appendonly yes\nsave 60 1\nbackup-dir /data/backups";
  for (const char* command : {"BGSAVE SCHEDULE", "BGREWRITEAOF"}) {
    sweep([&](std::int64_t allowed) {
      const Disk disk = new_disk();
      DiskServer server(disk, kSettings);
      server.settle();
      server.given("RPUSH list a b");
      // A sync that is still to come would meet the shortage first, and fail the whole AOF.
      server.check("WAITAOF 1 0 0", "[1, 0]");
      {
        const Shortage shortage(allowed, GetParam(), Threads::the_others);
        server.given(command);
        server.advance(1h);
      }
      server.advance(1h);
      server.given("RPUSH list c");
      server.given("SAVE");
      for (const std::string_view settings : {kSettings, std::string_view("save 60 1")}) {
        DiskServer(disk->after_crash(), settings).check("LRANGE list 0 -1", "[a, b, c]");
      }
    });
  }
}

TEST_P(ShortageTest, TheLoopDropsAConnectionAtWorstAndServesTheNext) {
  sweep([](std::int64_t allowed) {
    const Server server(Options{.log = [](LogLevel, std::string_view) {}});
    server.connect().call("SET", "witness", "intact");
    try {
      const Shortage shortage(allowed, GetParam(), Threads::the_others);
      SocketClient listener(server.port());
      SocketClient client(server.port());
      listener.ask("SUBSCRIBE news");
      client.call({"SET", "long", std::string(200'000, 'v'), "PX", "1"});
      client.ask("BLPOP list 0.001");
      if (client.ask("PUBLISH news text") == "1") listener.read();
      client.send_bytes("*x\r\n");
      client.read_to_end();
    } catch (const ConnectionClosed&) {
      EXPECT_TRUE(Shortage::has_struck());
    }
    SocketClient next(server.port());
    EXPECT_EQ(next.ask("GET witness"), "intact");
    EXPECT_EQ(next.ask("BLPOP list 0.001"), "nil");
  });
}

INSTANTIATE_TEST_SUITE_P(, ShortageTest, testing::Values(Length::one_allocation, Length::lasting));

}  // namespace
}  // namespace inlay::test
