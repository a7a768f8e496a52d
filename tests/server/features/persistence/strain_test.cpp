// Commands of every type under strain: each allocation fails in turn, the reply is cut off, and
// each number goes to the ends of its range. The data must stay what the AOF replays to.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/number.hpp"
#include "server/core/engine.hpp"
#include "server/core/errors.hpp"
#include "server/features/test_controls/keyspace_dump.hpp"
#include "tests/support/command_families.hpp"

namespace inlay::test {
namespace {

// A server with a family's keys.
class Trial {
 public:
  explicit Trial(const Family& family) {
    for (const std::string& line : family.setup) EXPECT_FALSE(call(args_of(line)).is_error());
  }

  Names args_of(std::string_view line) { return test::args_of(line, server_); }

  Reply call(const Names& args) { return server_.client().call(args); }

  // The reply, and whether the command got as far as that allocation.
  std::pair<Reply, bool> call_failing(const Names& args, std::size_t allocation) {
    with_heap([&](detail::Heap& heap) { heap.fail_after(allocation); });
    Reply reply = call(args);
    bool reached = true;
    with_heap([&](detail::Heap& heap) {
      try {
        for (std::size_t i = 0; i <= allocation; ++i) heap.free(heap.allocate(8), 8);
      } catch (const std::bad_alloc&) {
        reached = false;
      }
      heap.stop_failing();
    });
    return {std::move(reply), reached};
  }

  // Whether the reply fitted. The connection is closed if not even the error does.
  bool call_with_reply_limit(const Names& args, std::int64_t limit) {
    const auto set_limit = [&](std::int64_t bytes) {
      const detail::CommandScope scope(*server_.engine());
      return std::exchange(server_.engine()->config().max_reply_size, bytes);
    };
    const std::int64_t usual = set_limit(limit);
    bool fitted = false;
    try {
      fitted = !server_.connect().call(args).is_error();
    } catch (const ConnectionError&) {
    }
    set_limit(usual);
    return fitted;
  }

  // Now, and once the near deadlines have passed, so that a lost timer shows.
  void expect_the_log_to_match() {
    DiskServer replayed(disk_->after_crash(), kFamilySettings);
    EXPECT_EQ(data_of(server_), data_of(replayed));
    server_.advance(1min);
    replayed.advance(1min);
    EXPECT_EQ(data_of(server_), data_of(replayed));
    server_.check("SET after v", "OK");
  }

 private:
  template <class Use>
  void with_heap(Use use) {
    const detail::CommandScope scope(*server_.engine());
    use(server_.engine()->heap());
  }

  static std::string data_of(DiskServer& server) {
    const detail::CommandScope scope(*server.engine());
    return detail::dump_keyspace(*server.engine());
  }

  Disk disk_ = new_disk();
  DiskServer server_{disk_, kFamilySettings};
};

class StrainTest : public testing::TestWithParam<Family> {};

TEST_P(StrainTest, AFailedAllocationFailsOnlyItsCommand) {
  std::size_t refusals = 0;
  for (const std::string& line : GetParam().commands) {
    for (std::size_t allocation = 0;; ++allocation) {
      SCOPED_TRACE(line + ", at allocation " + std::to_string(allocation));
      Trial trial(GetParam());
      const auto [reply, reached] = trial.call_failing(trial.args_of(line), allocation);
      if (!reached) {
        EXPECT_FALSE(reply.is_error()) << reply;
        break;
      }
      if (reply.is_error()) {
        ++refusals;
        EXPECT_TRUE(reply.string().starts_with(detail::kErrAllocation)) << reply;
      }
      trial.expect_the_log_to_match();
    }
  }
  EXPECT_GT(refusals, 0);
}

TEST_P(StrainTest, AReplyThatIsCutOffLeavesTheLogTrue) {
  for (const std::string& line : GetParam().commands) {
    for (std::int64_t limit = 1; limit < 10'000; limit += limit / 2 + 15) {
      SCOPED_TRACE(line + ", with a limit of " + std::to_string(limit));
      Trial trial(GetParam());
      if (trial.call_with_reply_limit(trial.args_of(line), limit)) break;
      trial.expect_the_log_to_match();
    }
  }
}

// The sanitizer build is what sees an overflow that leaves no trace.
TEST_P(StrainTest, NumbersAtTheEndsOfTheirRangeDoNoHarm) {
  for (const char* edge : {"9223372036854775807", "-9223372036854775808", "-9223372036854775807",
                           "9223372036854775", "4611686018427387904"}) {
    for (const std::string& line : GetParam().commands) {
      if (line.find_first_of("0123456789") == std::string::npos) continue;
      SCOPED_TRACE(line + ", with " + edge);
      Trial trial(GetParam());
      const Names args = trial.args_of(line);
      for (std::size_t i = 1; i < args.size(); ++i) {
        if (!detail::parse_integer(args[i])) continue;
        Names changed = args;
        changed[i] = edge;
        const Reply reply = trial.call(changed);
        EXPECT_FALSE(reply.is_error() && reply.string() == detail::kErrAllocation) << "word " << i;
      }
      trial.expect_the_log_to_match();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, StrainTest, testing::ValuesIn(families()),
                         [](const auto& family) { return family.param.name; });

}  // namespace
}  // namespace inlay::test
