// Every command of the table, with each of its calls of `operator new` failing in turn. The
// failures of the server's own heap are in tests/server/features/persistence/strain_test.cpp.

#include <gtest/gtest.h>

#include <cstdlib>
#include <list>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "protocol/reply_reader.hpp"
#include "protocol/resp_writer.hpp"
#include "server/api/assembly.hpp"
#include "server/core/command_table.hpp"
#include "server/core/engine.hpp"
#include "server/core/null_writer.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/test_controls/keyspace_dump.hpp"
#include "tests/allocation/shortage.hpp"
#include "tests/support/command_families.hpp"
#include "tests/support/command_sampler.hpp"
#include "tests/support/test_connection.hpp"

namespace inlay::test {
namespace {

using detail::Engine;
using Length = Shortage::Length;

// A connection that never waits, and whose output is bytes, as a socket's is.
class Wire final : private TestConnection<detail::RespWriter> {
 public:
  explicit Wire(Engine& engine) : TestConnection(engine, 64 << 10) {
    const detail::CommandScope scope(engine_);
    attach();
  }
  ~Wire() override {
    const detail::CommandScope scope(engine_);
    detach();
  }

  void send(detail::Args args) {
    const detail::CommandScope scope(engine_);
    execute(args);
    static_cast<void>(engine_.journals().commit());
  }

  bool got_only_whole_replies() {
    const detail::CommandScope scope(engine_);
    detail::NullWriter unread;
    for (std::string_view rest = output.bytes(); !rest.empty() && !session_.drop_output;) {
      const auto size = detail::ReplyReader().read(rest, unread);
      if (!size) return false;
      rest.remove_prefix(*size);
    }
    return true;
  }
};

std::vector<std::string_view> views_of(const Names& args) { return {args.begin(), args.end()}; }

std::string data_of(DiskServer& server) {
  const detail::CommandScope scope(*server.engine());
  return detail::dump_keyspace(*server.engine());
}

// Runs `line` after the lines of `setup`, among clients that hear of every change. False if it
// needed no more than the allocations allowed.
bool survives(const std::string& setup, const std::string& line, std::int64_t allowed,
              Length length) {
  const std::string settings =
      std::string(kFamilySettings) +
      "\ndatabases 2\nnotify-keyspace-events KEA\nslowlog-log-slower-than 0";
  const Disk disk = new_disk();
  DiskServer server(disk, settings);
  Engine& engine = *server.engine();
  {
    std::list<Wire> wires;
    for (const char* lines : {setup.c_str(), "PSUBSCRIBE *", "HELLO 3\nCLIENT TRACKING ON BCAST",
                              "MONITOR", "HELLO 3\nCLIENT TRACKING ON\nEXISTS a b c\nWATCH a b c",
                              "BLMOVE c d LEFT LEFT 0", "BZPOPMIN c 0"}) {
      Wire& wire = wires.emplace_back(engine);
      std::istringstream rest(lines);
      for (std::string next; std::getline(rest, next);) wire.send(views_of(args_of(next, server)));
    }
    const Names args = args_of(line, server);
    const std::vector<std::string_view> views = views_of(args);
    {
      const Shortage shortage(allowed, length, Shortage::Threads::this_one);
      wires.front().send(views);
    }
    for (Wire& wire : wires) EXPECT_TRUE(wire.got_only_whole_replies());
  }
  if (!Shortage::has_struck()) return false;
  {
    const detail::CommandScope scope(engine);
    if (engine.is_stopped()) return true;
    engine.features().get<detail::Blocking>().pause().end();
  }

  // If the log missed a change, it has said so, and a rewrite mends it within this time.
  constexpr auto kMended = 10s;
  server.advance(kMended);
  DiskServer replayed(disk->after_crash(), settings, {.later = kMended});
  replayed.settle();
  EXPECT_EQ(data_of(server), data_of(replayed));
  return true;
}

std::uint64_t number_from(const char* variable, std::uint64_t usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : usual;
}

class EveryCommand : public testing::TestWithParam<Length> {
 protected:
  void sweep(std::string setup, std::string line) {
    if (sampler.below(4) == 0) setup += "MULTI\n" + std::exchange(line, "EXEC");
    // A sanitizer has time for a few only.
    if (!detail::Heap::is_pooled() && sampler.below(40) != 0) return;
    // A long run is of like allocations, so the steps widen.
    for (std::int64_t allowed = 0;; allowed += 1 + allowed / 32 * (allowed / 8)) {
      SCOPED_TRACE(setup + line + " at allocation " + std::to_string(allowed));
      if (!survives(setup, line, allowed, GetParam())) return;
      ++failures_;
    }
  }

  void TearDown() override { EXPECT_GT(failures_, 20); }

  CommandSampler sampler{static_cast<std::uint64_t>(GetParam())};

 private:
  std::size_t failures_ = 0;
};

// INLAY_SHORTAGE_ROUNDS asks for more samples of each command.
TEST_P(EveryCommand, SampledFromItsSyntaxLeavesWholeRepliesAndATrueLog) {
  for (std::uint64_t round = number_from("INLAY_SHORTAGE_ROUNDS", 1); round > 0; --round) {
    for (const detail::RegisteredCommand& command : detail::standard_registry().commands.all()) {
      sweep(CommandSampler::setup(command.group), sampler.line(command));
    }
  }
}

TEST_P(EveryCommand, ThatChangesALayoutLeavesWholeRepliesAndATrueLog) {
  for (const Family& family : families()) {
    std::string setup;
    for (const std::string& line : family.setup) setup += line + "\n";
    for (const std::string& line : family.commands) sweep(setup, line);
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryCommand, testing::Values(Length::one_allocation, Length::lasting));

}  // namespace
}  // namespace inlay::test
