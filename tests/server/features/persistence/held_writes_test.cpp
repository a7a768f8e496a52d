// Writes to a large value that a running snapshot has not saved yet.

#include <string>
#include <string_view>
#include <vector>

#include "server/core/engine.hpp"
#include "tests/support/disk_server.hpp"
#include "tests/support/stepped_client.hpp"

namespace inlay::test {
namespace {

class HeldWritesTest : public testing::Test {
 protected:
  HeldWritesTest() {
    server_.given(R"x(EVAL "for i = 1, 20000 do redis.call('SADD', 'large', 'm' .. i) end" 0)x");
    server_.given("SADD small a");
  }

  void expect_saved_without_the_writes() {
    server_.settle();
    DiskServer loaded(disk_->after_crash(), "");
    loaded.check("SCARD large", "20000");
    loaded.check("SCARD small", "1");
  }

  Disk disk_ = new_disk();
  DiskServer server_{disk_, ""};
  detail::Engine& engine_ = *server_.engine();
};

TEST_F(HeldWritesTest, OnlyTheWriterWaitsAndItsWriteSurvivesAHangUp) {
  {
    const detail::CommandScope scope(engine_);
    SteppedClient writer(engine_);
    SteppedClient other(engine_);
    ASSERT_TRUE(other.is_answered({"BGSAVE"}));
    EXPECT_FALSE(writer.is_answered({"SADD", "large", "new"}));
    EXPECT_TRUE(other.is_answered({"SCARD", "large"}));
    EXPECT_TRUE(other.is_answered({"SADD", "small", "b"}));
    EXPECT_TRUE(writer.hang_up());
    EXPECT_TRUE(other.is_answered({"SADD", "large", "newer"}));
  }
  server_.check("SCARD large", "20002");
  expect_saved_without_the_writes();
}

TEST_F(HeldWritesTest, ATransactionAndAScriptWaitButADeletionDoesNot) {
  {
    const detail::CommandScope scope(engine_);
    SteppedClient transaction(engine_);
    SteppedClient script(engine_);
    SteppedClient other(engine_);
    ASSERT_TRUE(other.is_answered({"BGSAVE"}));
    EXPECT_TRUE(transaction.is_answered({"MULTI"}));
    EXPECT_TRUE(transaction.is_answered({"SADD", "large", "queued"}));
    EXPECT_FALSE(transaction.is_answered({"EXEC"}));
    EXPECT_FALSE(script.is_answered({"EVAL", "redis.call('SADD', KEYS[1], 'lua')", "1", "large"}));
    EXPECT_TRUE(other.is_answered({"DEL", "large"}));
    EXPECT_TRUE(script.hang_up());
  }
  server_.check("SMEMBERS large", "[queued, lua]");
  expect_saved_without_the_writes();
}

TEST_F(HeldWritesTest, AFieldExpiresOnlyOnceSlicesHaveSavedItsHash) {
  server_.given(R"x(EVAL "for i = 1, 20000 do redis.call('HSET', 'hash', i, i) end" 0)x");
  server_.given("HEXPIRE hash 1000 FIELDS 1 7");
  {
    const detail::CommandScope scope(engine_);
    SteppedClient reader(engine_);
    ASSERT_TRUE(reader.is_answered({"BGSAVE"}));
    engine_.clock().set(engine_.clock().after(std::chrono::seconds(1001)));
    EXPECT_FALSE(reader.is_answered({"HGET", "hash", "7"}));
    engine_.tick();
    EXPECT_EQ(engine_.stats().expired_fields, 0U);
    EXPECT_TRUE(reader.hang_up());
  }
  server_.check("HLEN hash", "19999");
  server_.settle();
  DiskServer(disk_->after_crash(), "").check("HMGET hash 1 20000", "[1, 20000]");
}

TEST_F(HeldWritesTest, AWriteDoesNotWaitForTheDisk) {
  server_.given("SETRANGE bits 30000000 x");
  {
    const FileCreationBlocker stuck(*disk_, "");
    server_.given("BGSAVE");
    server_.check("SETBIT bits 7 1", "0");
    server_.check("SADD large new", "1");
    EXPECT_EQ(server_.info("rdb_bgsave_in_progress"), "1");
  }
  expect_saved_without_the_writes();
  DiskServer(disk_->after_crash(), "").check("GETBIT bits 7", "0");
}

}  // namespace
}  // namespace inlay::test
