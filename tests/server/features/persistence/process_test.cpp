// The real binary on the real disk, killed with SIGKILL.

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "storage/keyspace/random.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using Arguments = std::vector<std::string>;

class ProcessTest : public testing::Test {
 protected:
  Arguments in_folder(Arguments arguments) const {
    arguments.insert(arguments.end(), {"--dir", folder_.path()});
    return arguments;
  }

  static void write_each_type(SocketClient& client) {
    for (const char* command :
         {"SET lock token PX 1000000", "ZADD orders 1650001800000 order_id:10086",
          "SETBIT bloom 77 1", "RPUSH queue a b c", "LPOP queue", "HSET user name ada",
          "SADD tags x y", "SPOP tags", "EXPIRE queue 5000",
          "EVAL \"redis.call('INCR', 'n') redis.call('INCR', 'n')\" 0"}) {
      ASSERT_FALSE(client.ask(command).starts_with("ERR")) << command;
    }
  }

  static std::string read_each_type(SocketClient& client) {
    std::string replies;
    for (const char* command :
         {"DBSIZE", "GET lock", "PEXPIRETIME lock", "ZRANGE orders 0 -1 WITHSCORES",
          "BITPOS bloom 1", "LRANGE queue 0 -1", "PEXPIRETIME queue", "HGETALL user",
          "SMEMBERS tags", "GET n"}) {
      replies += client.ask(command) + "\n";
    }
    return replies;
  }

  void expect_data_back_after_kill(const Arguments& arguments, const char* last_command) {
    ServerProcess server(in_folder(arguments));
    SocketClient client(server.port());
    write_each_type(client);
    const std::string before = read_each_type(client);
    ASSERT_TRUE(before.starts_with("7\ntoken\n1")) << before;
    client.ask(last_command);
    server.stop(SIGKILL);

    const ServerProcess restarted(in_folder(arguments));
    SocketClient later(restarted.port());
    EXPECT_EQ(read_each_type(later), before);
  }

  ScratchFolder folder_;
};

TEST_F(ProcessTest, DataAndDeadlinesComeBackFromTheAof) {
  expect_data_back_after_kill({"--appendonly", "yes"}, "PING");
}

TEST_F(ProcessTest, DataAndDeadlinesComeBackFromASnapshotAlone) {
  expect_data_back_after_kill({}, "SAVE");
}

TEST_F(ProcessTest, AServerThatIsGivenOnlyAFolderLosesNothing) {
  const std::string socket = folder_.path() / "socket";
  for (int run = 0; run < 3; ++run) {
    ChildProcess server(in_folder({INLAY_SERVER_PATH, "--port", "0", "--unixsocket", socket}));
    server.await_line("ready port=");
    SocketClient client = SocketClient::over_unix_socket(socket);
    ASSERT_EQ(client.ask("DBSIZE"), std::to_string(1000 * run));
    for (int i = 0; i < 1000; ++i) client.call({"SET", std::to_string(1000 * run + i), "v"});
    server.stop(SIGKILL);
  }
}

TEST_F(ProcessTest, SigtermSaves) {
  ServerProcess server(in_folder({"--save", "3600", "1"}));
  SocketClient(server.port()).ask("SET k v");
  EXPECT_EQ(server.stop(SIGTERM), 0);
  const ServerProcess restarted(in_folder({}));
  EXPECT_EQ(SocketClient(restarted.port()).ask("GET k"), "v");
}

TEST_F(ProcessTest, ASecondProcessCannotHaveTheFolder) {
  const ServerProcess first(in_folder({"--appendonly", "yes"}));
  ChildProcess second(in_folder({INLAY_SERVER_PATH, "--port", std::to_string(free_port())}));
  EXPECT_EQ(second.wait(), 1);
  EXPECT_NE(second.output().find("is in use by another server"), std::string::npos);
}

TEST_F(ProcessTest, AFileThatCannotGrowGetsNoFalseOk) {
  ServerProcess server(in_folder({"--appendonly", "yes"}));
  server.limit(RLIMIT_FSIZE, 4000);
  SocketClient client(server.port());
  int acknowledged = 0;
  std::string reply;
  while (acknowledged < 1000 && (reply = client.call({"INCR", "n"})).starts_with(":"))
    ++acknowledged;
  EXPECT_EQ(reply, "-MISCONF Errors writing to the AOF file: File too large\r\n");
  EXPECT_EQ(client.ask("EXISTS n"), "1");
  server.stop(SIGKILL);

  const ServerProcess restarted(in_folder({"--appendonly", "yes"}));
  EXPECT_EQ(SocketClient(restarted.port()).ask("GET n"), std::to_string(acknowledged));
}

constexpr int kAccounts = 2000;

// Moves money between accounts until the server is gone.
class Transfers {
 public:
  Transfers(std::uint16_t port, std::string counter, std::uint64_t seed)
      : counter_(std::move(counter)), thread_([this, port, seed] { run(port, seed); }) {}
  ~Transfers() { finish(); }

  void await_progress() const { acknowledged_.wait(acknowledged_ & ~kEnded); }
  // The count in the last transaction that was acknowledged.
  std::int64_t finish() {
    if (thread_.joinable()) thread_.join();
    return acknowledged_ & ~kEnded;
  }

 private:
  static constexpr std::int64_t kEnded = std::int64_t{1} << 62;

  void run(std::uint16_t port, std::uint64_t seed) {
    detail::Random random(seed);
    try {
      SocketClient client(port);
      for (int i = 0; i < 1'000'000; ++i) {
        const std::string amount = std::to_string(random.below(100));
        client.send_bytes(
            encode_command({"MULTI"}) + encode_command({"INCR", counter_}) +
            encode_command({"DECRBY", std::to_string(random.below(kAccounts)), amount}) +
            encode_command({"INCRBY", std::to_string(random.below(kAccounts)), amount}) +
            encode_command({"EXEC"}));
        for (int queued = 0; queued < 4; ++queued) client.read();
        acknowledged_ = std::stoll(plain(client.read()).substr(1));
        acknowledged_.notify_all();
      }
    } catch (const std::runtime_error&) {
      // The server was killed.
    }
    acknowledged_ |= kEnded;
    acknowledged_.notify_all();
  }

  std::string counter_;
  std::atomic<std::int64_t> acknowledged_ = 0;
  std::thread thread_;
};

// The fsync policy, and the command that the kill interrupts.
class KillTest : public ProcessTest,
                 public testing::WithParamInterface<std::tuple<const char*, const char*>> {
 protected:
  static void open_accounts(SocketClient& client) {
    Arguments command = {"MSET"};
    for (int i = 0; i < kAccounts; ++i) command.insert(command.end(), {std::to_string(i), "100"});
    client.call(command);
    // Makes a snapshot last long enough to be caught in the act.
    for (int i = 0; i < 16; ++i)
      client.call({"SETRANGE", "pad" + std::to_string(i), "500000", "x"});
  }

  static std::string total(SocketClient& client) {
    return client.ask(
        "EVAL \"local sum = 0 for i = 0, ARGV[1] - 1 do "
        "sum = sum + redis.call('GET', i) end return sum\" 0 " +
        std::to_string(kAccounts));
  }

  bool has_unfinished_snapshot() const {
    std::error_code vanished;
    for (std::filesystem::recursive_directory_iterator file(folder_.path(), vanished), end;
         file != end; file.increment(vanished)) {
      if (file->path().string().ends_with(".rdb.partial")) return true;
    }
    return false;
  }

  static bool is_writing(SocketClient& client) {
    return client.ask("INFO persistence").find("in_progress:1") != std::string::npos;
  }
};

TEST_P(KillTest, LosesNoAcknowledgedTransfer) {
  const auto [policy, command] = GetParam();
  const Arguments logged = in_folder({"--appendonly", "yes", "--appendfsync", policy});
  const std::string money = std::to_string(100 * kAccounts);
  std::int64_t first_count = 0;
  std::int64_t second_count = 0;

  for (int round = 0;; ++round) {
    ASSERT_LT(round, 50) << "no kill came during " << command;
    const bool was_caught = has_unfinished_snapshot();
    ServerProcess server(logged);
    SocketClient client(server.port());
    if (round == 0) open_accounts(client);
    ASSERT_EQ(total(client), money);
    ASSERT_GE(std::stoll(client.ask("INCRBY first 0")), first_count);
    ASSERT_GE(std::stoll(client.ask("INCRBY second 0")), second_count);
    if (was_caught) break;

    Transfers first(server.port(), "first", 2 * round);
    Transfers second(server.port(), "second", 2 * round + 1);
    first.await_progress();
    second.await_progress();
    // One snapshot under load is finished, and the next one is cut short.
    client.ask("BGSAVE");
    while (is_writing(client)) first.await_progress();
    client.ask(command);
    while (!has_unfinished_snapshot() && is_writing(client)) {
    }
    server.stop(SIGKILL);
    first_count = first.finish();
    second_count = second.finish();
    ASSERT_GT(first_count, 0);

    const ScratchFolder snapshot_only;
    std::filesystem::copy(folder_.path() / "dump.rdb", snapshot_only.path());
    const ServerProcess from_snapshot({"--dir", snapshot_only.path()});
    SocketClient reader(from_snapshot.port());
    ASSERT_EQ(total(reader), money);
  }
}

INSTANTIATE_TEST_SUITE_P(Policies, KillTest,
                         testing::Combine(testing::Values("always", "everysec", "no"),
                                          testing::Values("BGSAVE", "BGREWRITEAOF")),
                         [](const auto& setting) {
                           return std::string(std::get<0>(setting.param)) + "_" +
                                  std::get<1>(setting.param);
                         });

}  // namespace
}  // namespace inlay::test
