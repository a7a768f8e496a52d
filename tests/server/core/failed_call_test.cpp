// A handler runs on after some errors. These check that it then does no harm.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdint>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "server/api/assembly.hpp"
#include "server/core/engine.hpp"
#include "server/core/registry.hpp"
#include "tests/support/command_sampler.hpp"
#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

class FailedCallTest : public CommandTest {
 protected:
  std::string contents() {
    std::string all = run("DBSIZE").to_string();
    for (const char* key : {"a", "b"}) {
      all += run("DUMP", key).to_string() + run("PTTL", key).to_string();
    }
    return all;
  }
};

// Replaces, drops or adds one argument.
std::string damaged(const std::string& line, CommandSampler& sampler) {
  std::istringstream text(line);
  std::vector<std::string> args(std::istream_iterator<std::string>(text), {});
  args.emplace_back();
  const std::array<std::string, 3> choices = {"", "junk", sampler.edge()};
  args[1 + sampler.below(args.size() - 1)] = choices[sampler.below(choices.size())];
  return fmt::format("{}\n", fmt::join(args, " "));
}

TEST_F(FailedCallTest, NoCommandThatMeetsTheWrongTypeChangesAnything) {
  CommandSampler sampler(1);
  int refusals = 0;
  for (const detail::RegisteredCommand& command : detail::standard_registry().commands.all()) {
    if (!command.flags.any(detail::kReadOnly | detail::kWrite)) continue;
    for (const char* setup :
         {"SET a 1\nSET b 1", "RPUSH a 1\nRPUSH b 1", "SADD a 1\nSET b 1", "SET a 1\nSADD b 1",
          "RPUSH a 1\nZADD b 1 x", "ZADD a 1 x\nSET b 1"}) {
      given("FLUSHALL");
      std::istringstream lines(setup);
      for (std::string line; std::getline(lines, line);) given(line);
      const std::string before = contents();
      const std::uint64_t changes = engine().dirty();

      const std::string line = sampler.line(command);
      Peer client = peer();
      client.send(line);
      if (client.next().find("WRONGTYPE") == std::string::npos) continue;
      ++refusals;
      EXPECT_EQ(client.next(), "none") << line;
      EXPECT_EQ(engine().dirty(), changes) << line;
      EXPECT_EQ(contents(), before) << line;
    }
  }
  EXPECT_GT(refusals, 300);
}

TEST_F(FailedCallTest, NoCommandWithADamagedArgumentFailsAfterAChange) {
  CommandSampler sampler(2);
  int refusals = 0;
  for (const detail::RegisteredCommand& command : detail::standard_registry().commands.all()) {
    if (!command.flags.any(detail::kReadOnly | detail::kWrite)) continue;
    // A script is one argument with spaces in it, which `damaged` would cut.
    if (command.group == detail::Group::scripting) continue;
    for (int sample = 0; sample < 25; ++sample) {
      given("FLUSHALL");
      std::istringstream lines(CommandSampler::setup(command.group));
      for (std::string line; std::getline(lines, line);) given(line);
      const std::string before = contents();
      const std::uint64_t changes = engine().dirty();

      const std::string line = damaged(sampler.line(command), sampler);
      Peer client = peer();
      client.send(line);
      if (!client.next().starts_with("-ERR")) continue;
      ++refusals;
      EXPECT_EQ(client.next(), "none") << line;
      EXPECT_EQ(engine().dirty(), changes) << line;
      EXPECT_EQ(contents(), before) << line;
    }
  }
  EXPECT_GT(refusals, 2000);
}

TEST_F(FailedCallTest, ABitFieldOfNoTypeIsNotRead) {
  check("BITFIELD k GET junk 0", "-ERR Invalid bitfield type...");
}

TEST_F(FailedCallTest, ABadDatabaseSwapsNone) {
  given("SET k v");
  check("SWAPDB 1 x", "-ERR invalid second DB index");
  check("SWAPDB 99999 1", "-ERR DB index is out of range");
  check("EXISTS k", "1");
}

TEST_F(FailedCallTest, ABadArgumentWinsOverTheWrongTypeAndLooksUpNoKey) {
  given("SADD k a");
  given("CONFIG RESETSTAT");
  check("LRANGE k x 1", "-ERR value is not an integer or out of range");
  check("SET k v EX 0 GET", "-ERR invalid expire time in 'set' command");
  check("EXPIRE k x", "-ERR value is not an integer or out of range");
  EXPECT_EQ(engine().stats().keyspace_hits + engine().stats().keyspace_misses, 0U);
  check("TYPE k", "set");
}

TEST_F(FailedCallTest, ABlockingCommandDoesNotWait) {
  given("SET k v");
  Peer client = peer();
  client.check("BLPOP k other 0", "-WRONGTYPE...");
  client.check("XREAD BLOCK 0 STREAMS k $", "-WRONGTYPE...");
  given("RPUSH other a");
  check("LLEN other", "1");
}

TEST_F(FailedCallTest, OnlyItsOwnElementOfATransactionFails) {
  given("SET k v");
  given("MULTI");
  for (const char* line : {"INCR n", "LPOP k", "INCR k", "INCR n"}) given(line);
  const Reply replies = run("EXEC");
  ASSERT_EQ(replies.array().size(), 4U);
  EXPECT_TRUE(replies.array()[1].to_string().starts_with("-WRONGTYPE"));
  EXPECT_TRUE(replies.array()[2].to_string().starts_with("-ERR value is not an integer"));
  EXPECT_EQ(replies.array()[3].to_string(), "2");
}

}  // namespace
}  // namespace inlay::test
