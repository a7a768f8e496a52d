// Command dispatch. An input is lines as for redis-cli, run on a fresh server that has small
// limits, a disk in memory and no listener. The line "wait" moves the clock a second on, and
// "switch" goes over to the other of two clients, as a command that blocks does.

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <utility>

#include "protocol/reply_reader.hpp"
#include "protocol/resp_writer.hpp"
#include "protocol/split_args.hpp"
#include "server/api/assembly.hpp"
#include "server/core/command_table.hpp"
#include "server/core/engine.hpp"
#include "server/core/null_writer.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/persistence/settings.hpp"
#include "server/features/scripting/script_runner.hpp"
#include "server/features/scripting/scripting.hpp"
#include "server/features/test_controls/keyspace_dump.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/command_sampler.hpp"
#include "tests/support/memory_file_system.hpp"
#include "tests/support/test_connection.hpp"

namespace inlay::fuzz {
namespace {

using namespace detail;
using test::CommandSampler;
using Disk = std::shared_ptr<test::MemoryFileSystem>;

constexpr UnixTime kStart = from_unix_ms(1'700'000'000'000);
constexpr std::size_t kReplyLimit = 64 << 10;

Config small_config() {
  Config config{.listen = false};
  config.databases = 2;
  config.proto_max_bulk_len = 16 << 10;
  config.max_reply_size = kReplyLimit;
  config.maxmemory = 4 << 20;
  config.pack.hash_entries = config.pack.set_entries = config.pack.zset_entries = 3;
  config.pack.list_size = config.pack.stream_node_entries = 2;
  config.dir = "/data";
  config.edit<detail::PersistenceSettings>().appendonly = true;
  config.edit<detail::PersistenceSettings>().appendfsync = FsyncPolicy::no;
  config.edit<detail::ScriptingSettings>().busy_reply_threshold = Millis(100);
  config.edit<detail::ScriptingSettings>().lua_memory_limit = 4 << 20;
  config.notify_keyspace_events.bits = UINT16_MAX;
  // These would reach for another server.
  config.renamed_commands = {{"replicaof", ""}, {"slaveof", ""}, {"migrate", ""}};
  config.loglevel = Verbosity::warning;
  return config;
}

// Only settings of the data may change. Others would open a port, or lift a limit.
bool is_allowed(const Texts& args) {
  if (args.size() < 2 || !is_keyword(args[0], "config")) return true;
  if (!is_keyword(args[1], "set")) return true;
  for (std::size_t i = 2; i < args.size(); i += 2) {
    const std::string name = to_lower(args[i]);
    constexpr std::array kPrefixes = {"hash-", "list-", "set-",      "zset-",  "stream-",
                                      "hll-",  "lfu-",  "maxmemory", "notify-"};
    if (std::ranges::none_of(kPrefixes,
                             [&](const char* start) { return name.starts_with(start); })) {
      return false;
    }
  }
  return true;
}

class Peer final : private test::TestConnection<RespWriter> {
 public:
  explicit Peer(Engine& engine) : TestConnection(engine, kReplyLimit) {
    const CommandScope scope(engine_);
    attach();
  }
  ~Peer() override {
    const CommandScope scope(engine_);
    detach();
  }

  // False if this client can send nothing now.
  bool send(const Texts& args) {
    const CommandScope scope(engine_);
    if (session_.waiting || session_.closing) return false;
    execute(std::vector<std::string_view>(args.begin(), args.end()));
    require(engine_.journals().commit(), "the log takes every write");
    for (NullWriter unread; !output.bytes().empty() && !session_.closing;) {
      const auto size = ReplyReader().read(output.bytes(), unread);
      require(size.has_value(), "every reply is whole");
      output.buffer().consume(size.value_or(0));
    }
    return true;
  }
};

class Trial {
 public:
  Trial(Disk disk, PreciseTime now)
      : engine_(standard_registry(), small_config(),
                {.log = [this](Verbosity, std::string_view) { end_busy_script(); },
                 .files = std::move(disk),
                 .frozen_at = now}) {
    started_ = true;
  }

  void play(std::string_view input) {
    std::array<Peer, 2> peers = {Peer(engine_), Peer(engine_)};
    std::size_t current = 0;
    while (!input.empty() && !script_ended_) {
      const std::string_view line = take_until(input, '\n');
      const Texts args = split_args(line).value_or(Texts());
      if (line == "wait") {
        const CommandScope scope(engine_);
        engine_.clock().set(engine_.clock().precise() + Millis(1000));
        engine_.settle();
      } else if (line == "switch") {
        current ^= 1;
      } else if (!args.empty() && is_allowed(args) && !peers.at(current).send(args)) {
        peers.at(current ^= 1).send(args);
      }
    }
  }

  // The data once all that is due has happened, and the time.
  std::pair<std::string, PreciseTime> outcome() {
    const CommandScope scope(engine_);
    engine_.features().get<detail::Blocking>().pause().end();
    engine_.settle();
    return {dump_keyspace(engine_), engine_.clock().precise()};
  }

  bool was_cut_short() {
    const CommandScope scope(engine_);
    return script_ended_ || engine_.is_stopped();
  }

 private:
  // A script that turns busy says so in the log.
  void end_busy_script() {
    if (!started_) return;
    const CommandScope scope(engine_);
    if (!engine_.admission().is_busy()) return;
    script_ended_ = true;
    engine_.features().get<detail::Scripting>().prepare_to_stop();
  }

  std::atomic<bool> started_ = false;
  std::atomic<bool> script_ended_ = false;
  Engine engine_;
};

void run_commands(std::string_view input) {
  const Disk disk = std::make_shared<test::MemoryFileSystem>();
  make_durable_folder(*disk, "/data");
  Trial trial(disk, kStart);
  trial.play(input);
  if (trial.was_cut_short() || input.find("set_repl") != std::string_view::npos) return;
  const auto [data, now] = trial.outcome();
  const std::string replayed = Trial(disk->after_crash(), now).outcome().first;
  require(replayed == data, "the log replays to the data\n" + data + "but it gives\n" + replayed);
}

Corpus command_corpus() {
  Corpus corpus{.dictionary = {"\nwait\n", "\nswitch\n", "\nmulti\n", "\nexec\n", "\nhello 3\n"}};
  CommandSampler sampler(1);
  for (const RegisteredCommand& command : detail::standard_registry().commands.all()) {
    std::string& seed = corpus.seeds.emplace_back(CommandSampler::setup(command.group));
    for (int i = 0; i < 6; ++i) seed += sampler.line(command);
    seed += "wait\n";
  }
  return corpus;
}

// Puts an edge in place of an argument, or adds a few commands of the family of a line that is
// there.
void mutate_commands(std::string& input, std::uint64_t seed) {
  CommandSampler sampler(seed);
  const std::size_t at = sampler.below(input.size() + 1);
  if (const std::size_t space = input.find(' ', at); space != input.npos && sampler.below(3) == 0) {
    input.replace(space + 1, input.find_first_of(" \n", space + 1) - space - 1, sampler.edge());
    return;
  }
  const std::size_t start = input.rfind('\n', at) + 1;
  const CommandTable& table = detail::standard_registry().commands;
  const RegisteredCommand* neighbour =
      table.named(input.substr(start, input.find(' ', start) - start));
  const bool any_family = neighbour == nullptr || sampler.below(4) == 0;
  for (std::size_t left = 1 + sampler.below(8); left > 0;) {
    const RegisteredCommand& command = table.all()[sampler.below(table.all().size())];
    if (!any_family && command.group != neighbour->group) continue;
    input.insert(start, sampler.line(command));
    --left;
  }
}

}  // namespace

Target command_target() { return {"commands", run_commands, command_corpus, mutate_commands}; }

}  // namespace inlay::fuzz
