// Commands of every type under strain: each allocation fails in turn, the reply is cut off, and
// each number goes to the ends of its range. The data must stay what the AOF replays to.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/number.hpp"
#include "protocol/split_words.hpp"
#include "server/engine/engine.hpp"
#include "server/engine/errors.hpp"
#include "server/testing/keyspace_dump.hpp"
#include "tests/persistence/disk_server.hpp"

namespace inlay::test {
namespace {

// Three elements are the most that stay packed, so most commands below change an encoding.
constexpr std::string_view kSettings =
    "appendonly yes\nappendfsync no\nmax-reply-size 1mb\nproto-max-bulk-len 1mb\n"
    "hash-max-listpack-entries 3\nset-max-listpack-entries 3\nset-max-intset-entries 3\n"
    "zset-max-listpack-entries 3\nlist-max-listpack-size 2\nstream-node-max-entries 2\n"
    "hll-sparse-max-bytes 30";

struct Family {
  const char* name;
  Names setup;
  Names commands;  // LONG stands for a long word, and DUMPED for the DUMP of the key `a`.
};

std::vector<Family> families() {
  return {
      {"Strings",
       {"SET a 10", "SET b LONG EX 100"},
       {"SET c LONG EX 5",
        "SET a v PX 5 GET",
        "SET b v KEEPTTL",
        "SET a v EXAT 2000000000",
        "SETNX c v",
        "SETEX a 5 v",
        "PSETEX c 5 v",
        "GETSET a LONG",
        "GETEX a EX 5",
        "GETEX b PERSIST",
        "GETDEL b",
        "MSET a LONG c v b v",
        "MSETNX c v d v",
        "MSETEX 2 a v c LONG EX 5",
        "APPEND a LONG",
        "APPEND b LONG",
        "SETRANGE a 900 v",
        "GETRANGE b 1 2",
        "INCRBY a 990",
        "DECRBY c 1",
        "INCRBYFLOAT a 0.5",
        "SETBIT c 9000 1",
        "GETBIT b 1",
        "BITCOUNT b 1 2 BIT",
        "BITPOS b 1 1 2",
        "BITOP XOR c a b",
        "BITFIELD a SET u8 100 1 INCRBY i64 9000 1"}},
      {"Keys",
       {"HSET a p v q v r v s v", "HEXPIRE a 5 FIELDS 1 p", "RPUSH b 3 1 2", "SET t v EX 9"},
       {"EXPIRE b 5", "PEXPIRE b 5", "EXPIREAT b 2000000000", "PEXPIREAT t 2000000000000",
        "PERSIST t", "RENAME a b", "RENAMENX t c", "COPY a b REPLACE", "COPY b c DB 1", "MOVE a 1",
        "SORT b LIMIT 0 3 STORE c", "RESTORE c 5000 DUMPED",
        "RESTORE b 0 DUMPED REPLACE IDLETIME 1", "DEL a b t", "SWAPDB 0 1", "FLUSHALL",
        "SCAN 0 COUNT 1",
        R"x(EVAL "redis.call('SET', 'c', 1) return redis.call('RPUSH', 'd', 1, 2, 3)" 0)x"}},
      {"Lists",
       {"RPUSH a p q r s t", "RPUSH b p"},
       {"LPUSH c p q LONG", "RPUSH a LONG p q", "RPUSHX b LONG p", "LINSERT a AFTER r LONG",
        "LSET a 2 LONG", "LREM a 1 r", "LTRIM a 1 2", "LPOP a 3", "LMOVE a c LEFT RIGHT",
        "RPOPLPUSH b a", "LMOVE a a LEFT RIGHT", "BLMOVE b c LEFT LEFT 1",
        "LMPOP 2 c a LEFT COUNT 3", "LRANGE a 1 2", "LINDEX a 1",
        "LPOS a p RANK 1 COUNT 1 MAXLEN 1"}},
      {"Sets",
       {"SADD a 1 2 3", "SADD b p q r 1 LONG"},
       {"SADD a 70000 p LONG", "SADD c p q r s", "SREM b p q r", "SMOVE b a LONG", "SMOVE a c 1",
        "SPOP b 3", "SUNIONSTORE c a b", "SINTERSTORE a a b", "SDIFFSTORE b b a", "SRANDMEMBER b 2",
        "SINTERCARD 2 a b LIMIT 1", "SSCAN b 0 COUNT 1"}},
      {"Hashes",
       {"HSET a p 1 q 2 r 3", "HSETEX b EX 5 FIELDS 2 p 1 LONG 2", "HSET b q 3"},
       {"HSET a p LONG s v t v", "HSET b p v LONG v", "HSETNX c p v", "HINCRBY b p 9000",
        "HINCRBYFLOAT a s 0.5", "HDEL b p LONG", "HEXPIRE a 5 FIELDS 2 p q",
        "HPEXPIRE b 5 FIELDS 2 q p", "HEXPIREAT a 2000000000 FIELDS 1 p",
        "HPERSIST b FIELDS 2 p LONG", "HGETEX a PX 5 FIELDS 2 p q", "HGETDEL b FIELDS 2 p LONG",
        "HSETEX c EX 5 FIELDS 2 p v LONG v", "HSETEX a PX 5 FIELDS 2 p v s v",
        "HRANDFIELD b 2 WITHVALUES"}},
      {"SortedSets",
       {"ZADD a 1 p 2 q 3 r", "ZADD b 1 p 2 q 3 r 4 LONG"},
       {"ZADD a 9 p 4 s 5 LONG", "ZADD c 1 p 2 LONG", "ZADD b CH 9 p 0 t", "ZINCRBY a 0.5 s",
        "ZREM b p q", "ZPOPMIN b 2", "ZMPOP 1 b MAX COUNT 2", "ZREMRANGEBYRANK b 1 2",
        "ZREMRANGEBYSCORE a 1 2", "ZUNIONSTORE c 2 a b WEIGHTS 1 2", "ZINTERSTORE a 2 a b",
        "ZDIFFSTORE b 2 b a", "ZRANGESTORE c b 0 3", "ZRANGE b 9 0 BYSCORE REV LIMIT 1 2",
        "ZRANDMEMBER b 2 WITHSCORES", "GEOADD a 1 1 s 2 2 t",
        "GEOSEARCHSTORE c b FROMMEMBER p BYRADIUS 9 km COUNT 4"}},
      {"HyperLogLogs",
       {"PFADD a p q", "PFADD b r s t"},
       {"PFADD a r s t u v w x y", "PFADD c p", "PFMERGE a b", "PFMERGE c a b", "PFCOUNT a"}},
      {"Streams",
       {"XADD a 1 p v", "XADD a 2 p v", "XADD a 3 p v", "XADD a 4 p v", "XGROUP CREATE a g 0",
        "XREADGROUP GROUP g one COUNT 2 STREAMS a >"},
       {"XADD a * p LONG",
        "XADD c 1 p v",
        "XADD a MAXLEN 1 9 p v",
        "XTRIM a MINID 3",
        "XTRIM a MAXLEN ~ 1 LIMIT 9",
        "XDEL a 1 3",
        "XSETID a 9 ENTRIESADDED 9",
        "XGROUP CREATE c g $ MKSTREAM",
        "XGROUP SETID a g 3 ENTRIESREAD 3",
        "XGROUP CREATECONSUMER a g LONG",
        "XGROUP DELCONSUMER a g one",
        "XGROUP DESTROY a g",
        "XREADGROUP GROUP g LONG COUNT 2 STREAMS a >",
        "XACK a g 1 2",
        "XCLAIM a g two 0 1 3 4 FORCE IDLE 1 RETRYCOUNT 1",
        "XAUTOCLAIM a g two 0 0 COUNT 2",
        "XACKDEL a g IDS 2 1 2",
        "XDELEX a DELREF IDS 2 1 3",
        "XPENDING a g IDLE 0 - + 9",
        "XRANGE a 1 3 COUNT 2"}},
  };
}

// A server with a family's keys.
class Trial {
 public:
  explicit Trial(const Family& family) {
    for (const std::string& line : family.setup) EXPECT_FALSE(call(words_of(line)).is_error());
  }

  Names words_of(std::string_view line) {
    Names words = detail::split_words(line).value();
    for (std::string& word : words) {
      if (word == "LONG") word.assign(600, 'l');
      if (word == "DUMPED") word = server_.ask("DUMP a");
    }
    return words;
  }

  Reply call(const Names& words) { return server_.client().call(words); }

  // The reply, and whether the command got as far as that allocation.
  std::pair<Reply, bool> call_failing(const Names& words, std::size_t allocation) {
    with_heap([&](detail::Heap& heap) { heap.fail_after(allocation); });
    Reply reply = call(words);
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
  bool call_with_reply_limit(const Names& words, std::int64_t limit) {
    const auto set_limit = [&](std::int64_t bytes) {
      const detail::Engine::Turn turn(*server_.engine());
      return std::exchange(server_.engine()->config().max_reply_size, bytes);
    };
    const std::int64_t usual = set_limit(limit);
    bool fitted = false;
    try {
      fitted = !server_.connect().call(words).is_error();
    } catch (const ConnectionError&) {
    }
    set_limit(usual);
    return fitted;
  }

  // Now, and once the near deadlines have passed, so that a lost timer shows.
  void expect_the_log_to_match() {
    DiskServer replayed(disk_->after_crash(), kSettings);
    EXPECT_EQ(data_of(server_), data_of(replayed));
    server_.advance(1min);
    replayed.advance(1min);
    EXPECT_EQ(data_of(server_), data_of(replayed));
    server_.check("SET after v", "OK");
  }

 private:
  template <class Use>
  void with_heap(Use use) {
    const detail::Engine::Turn turn(*server_.engine());
    use(server_.engine()->heap());
  }

  static std::string data_of(DiskServer& server) {
    const detail::Engine::Turn turn(*server.engine());
    return detail::dump_keyspace(*server.engine());
  }

  Disk disk_ = new_disk();
  DiskServer server_{disk_, kSettings};
};

class StrainTest : public testing::TestWithParam<Family> {};

TEST_P(StrainTest, AFailedAllocationFailsOnlyItsCommand) {
  std::size_t refusals = 0;
  for (const std::string& line : GetParam().commands) {
    for (std::size_t allocation = 0;; ++allocation) {
      SCOPED_TRACE(line + ", at allocation " + std::to_string(allocation));
      Trial trial(GetParam());
      const auto [reply, reached] = trial.call_failing(trial.words_of(line), allocation);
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
      if (trial.call_with_reply_limit(trial.words_of(line), limit)) break;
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
      const Names words = trial.words_of(line);
      for (std::size_t i = 1; i < words.size(); ++i) {
        if (!detail::parse_integer(words[i])) continue;
        Names changed = words;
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
