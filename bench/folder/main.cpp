// A shared folder: its hand-over, a call beside hiredis, and the recipes beside SQLite. It is run
// by `scripts/bench folder`, with an empty folder and the Unix socket of a Redis.

#include <fmt/core.h>
#include <hiredis/hiredis.h>

#include <array>
#include <filesystem>
#include <memory>

#include "bench/folder/processes.hpp"
#include "bench/folder/sqlite_jobs.hpp"
#include "inlay/recipes.hpp"
#include "inlay/store.hpp"

namespace inlay::bench {
namespace {

using Step = std::function<void()>;
// Called in each process, with that process's number.
using MakeStep = std::function<Step(int process)>;

constexpr int kRounds = 5;

// A process that owns a folder until it gets SIGUSR1, and then closes it.
pid_t start_owner(const std::string& url, int keys) {
  SharedNumber ready;
  const pid_t owner = start_process([&] {
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
    const Store store = open(url);
    for (int key = 0; key < keys; ++key) store.call("SET", fmt::format("key:{:012}", key), key);
    ready.add(1);
    sigwaitinfo(&awaited, nullptr);
    store.close();
  });
  ready.await(1);
  return owner;
}

// From the signal to the owner until a joined process has made a write.
double hand_over_ms(const std::string& folder, int keys, int signal) {
  std::filesystem::remove_all(folder);
  const pid_t owner = start_owner("file:" + folder, keys);
  const Store store = open("file:" + folder);
  store.call("PING");
  const auto start = Clock::now();
  kill(owner, signal);
  while (store.call("CLIENT", "INFO").string().find("in-process") == std::string::npos) usleep(100);
  store.call("INCR", "n");
  const double took = seconds_since(start);
  require(store.call("DBSIZE").integer() == keys + 1, "keys were lost");
  has_succeeded(owner);
  return took * 1000;
}

void report_hand_overs(const std::string& folder) {
  fmt::print("| Hand-over, ms | Owner is killed | Owner closes |\n|---|---:|---:|\n");
  for (const int keys : {10'000, 1'000'000}) {
    std::vector<double> killed, closed;
    for (int round = 0; round < kRounds; ++round) {
      killed.push_back(hand_over_ms(folder, keys, SIGKILL));
      closed.push_back(hand_over_ms(folder, keys, SIGUSR1));
    }
    fmt::print("| {} keys | {:.1f} | {:.1f} |\n", keys, median(killed), median(closed));
  }
}

double microseconds_each(const Step& step, int count) {
  const auto start = Clock::now();
  for (int i = 0; i < count; ++i) step();
  return seconds_since(start) * 1e6 / count;
}

// The two take short turns, so that a change in the machine's load falls on both.
void compare_calls(std::string_view title, const Step& own, const Step& peer, int count) {
  std::vector<double> owns, peers;
  for (int round = 0; round < 10 * kRounds + 1; ++round) {
    owns.push_back(microseconds_each(own, count));
    peers.push_back(microseconds_each(peer, count));
  }
  fmt::print("| {} | {:.3f} | {:.3f} | {:.2f} |\n", title, median(owns), median(peers),
             median(owns) / median(peers));
}

void report_calls(const std::string& folder, const std::string& redis_socket) {
  const pid_t owner = start_owner("file:" + folder + "/joined", 0);
  const Store joined = open("file:" + folder + "/joined");
  const std::unique_ptr<redisContext, void (*)(redisContext*)> redis(
      redisConnectUnix(redis_socket.c_str()), redisFree);
  require(redis && redis->err == 0, "cannot connect to Redis");

  fmt::print("\n| One call, µs | Store | Peer | Time ratio |\n|---|---:|---:|---:|\n");
  for (std::vector<const char*> args : {std::vector{"SET", "key", "value"}, {"GET", "key"}}) {
    const std::vector<std::string_view> views(args.begin(), args.end());
    const auto through_hiredis = [&] {
      void* reply =
          redisCommandArgv(redis.get(), static_cast<int>(args.size()), args.data(), nullptr);
      if (reply == nullptr) throw std::runtime_error("Redis did not answer");
      freeReplyObject(reply);
    };
    compare_calls(
        fmt::format("{} from a joined process, beside hiredis and Redis", args[0]),
        [&] { joined.call(std::span(views)); }, through_hiredis, 2000);
  }
  joined.close();
  kill(owner, SIGUSR1);
  require(has_succeeded(owner), "the owner failed");

  const Store own = open("file:" + folder + "/own");
  const Server server({.listen = false, .dir = folder + "/server"});
  Client client = server.connect();
  own.call("SET", "key", "value");
  client.call("SET", "key", "value");
  compare_calls(
      "GET in the owner, beside a Server's own Client", [&] { own.call("GET", "key"); },
      [&] { client.call("GET", "key"); }, 50'000);
}

// Of all the processes together, over one second.
double steps_per_second(int processes, const MakeStep& make_step) {
  SharedNumber ready, steps, is_over, finished;
  std::vector<pid_t> children;
  for (int process = 0; process < processes; ++process) {
    children.push_back(start_process([&] {
      const Step step = make_step(process);
      ready.add(1);
      ready.await(processes);
      for (; is_over.get() == 0; steps.add(1)) step();
      finished.add(1);
      finished.await(processes);
    }));
    ready.await(process + 1);
  }
  const long before = steps.get();
  const auto start = Clock::now();
  sleep(1);
  const double rate = static_cast<double>(steps.get() - before) / seconds_since(start);
  is_over.add(1);
  for (const pid_t child : children) require(has_succeeded(child), "a process failed");
  return rate;
}

void report_recipes(const std::string& folder) {
  const std::string url = "file:" + folder + "/inlay";
  const auto inlay_lock = [&](int name) -> Step {
    auto lock = std::make_shared<Lock>(open(url), std::to_string(name),
                                       LockOptions{.lease = std::chrono::seconds(30)});
    return [lock] {
      lock->lock();
      if (!lock->unlock()) throw std::runtime_error("the lock was lost");
    };
  };
  const auto inlay_queue = [&](int) -> Step {
    auto queue = std::make_shared<WorkQueue>(open(url), "jobs", WorkQueueOptions{.retention = {}});
    return [queue] {
      queue->push("payload");
      const std::optional<Job> job = queue->take();
      if (!job || !queue->ack(*job)) throw std::runtime_error("the job was not delivered");
    };
  };
  const auto sqlite = [&] { return std::make_shared<SqliteJobs>(folder + "/sqlite.db"); };
  const auto sqlite_lock = [&](int name) -> Step {
    return [jobs = sqlite(), name] { jobs->lock_and_unlock(name); };
  };
  const auto sqlite_queue = [&](int) -> Step {
    return [jobs = sqlite()] { jobs->push_take_ack(); };
  };

  struct Case {
    std::string_view title;
    int processes;
    MakeStep inlay, sqlite;
  };
  const std::array<Case, 5> cases = {{
      {"Lock and unlock", 1, inlay_lock, sqlite_lock},
      {"Lock and unlock, a lock each", 4, inlay_lock, sqlite_lock},
      {"Lock and unlock, one lock", 4, [&](int) { return inlay_lock(0); },
       [&](int) { return sqlite_lock(0); }},
      {"Push, take and acknowledge", 1, inlay_queue, sqlite_queue},
      {"Push, take and acknowledge", 4, inlay_queue, sqlite_queue},
  }};
  fmt::print(
      "\n| Each second | Processes | Inlay | SQLite | Rate ratio |\n|---|---:|---:|---:|---:|\n");
  for (const Case& job : cases) {
    std::vector<double> owns, peers;
    for (int round = 0; round < kRounds; ++round) {
      std::filesystem::remove_all(folder);
      std::filesystem::create_directories(folder);
      owns.push_back(steps_per_second(job.processes, job.inlay));
      peers.push_back(steps_per_second(job.processes, job.sqlite));
    }
    fmt::print("| {} | {} | {:.0f} | {:.0f} | {:.2f} |\n", job.title, job.processes, median(owns),
               median(peers), median(owns) / median(peers));
  }
}

}  // namespace
}  // namespace inlay::bench

int main(int argc, char** argv) try {
  using namespace inlay::bench;
  require(argc == 3, "usage: inlay-folder-bench FOLDER REDIS_SOCKET");
  const std::string folder = argv[1];
  report_hand_overs(folder + "/hand-over");
  report_calls(folder + "/calls", argv[2]);
  report_recipes(folder + "/recipes");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
