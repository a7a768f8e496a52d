// Commands on a hash of which very many fields have fallen due together.

#include "server/core/engine.hpp"
#include "tests/support/command_test.hpp"
#include "tests/support/stepped_client.hpp"

namespace inlay::test {
namespace {

class DueFieldsTest : public CommandTest {
 protected:
  static constexpr std::size_t kFields = 5000;

  DueFieldsTest() {
    run("EVAL", "for i = 1, ARGV[1] do redis.call('HSETEX', 'h', 'PX', 10, 'FIELDS', 1, i, i) end",
        0, kFields);
    given("HSET h kept 1");
  }

  // Under the command lock, and with no tick.
  void let_them_fall_due() { engine().clock().set(engine().clock().after(10ms)); }
};

TEST_F(DueFieldsTest, OnlyTheHashsOwnClientWaitsWhileTheyGoInSlices) {
  given("EXPIRE h 100");
  const detail::CommandScope scope(engine());
  SteppedClient reader(engine());
  SteppedClient other(engine());
  let_them_fall_due();
  EXPECT_FALSE(reader.is_answered({"HGET", "h", "kept"}));
  EXPECT_TRUE(other.is_answered({"SET", "k", "v"}));
  EXPECT_LT(engine().stats().expired_fields, kFields / 2);
  for (int tick = 0; tick < 30 && reader.is_waiting(); ++tick) engine().tick();
  EXPECT_FALSE(reader.is_waiting());
  EXPECT_EQ(engine().stats().expired_fields, kFields);
}

TEST_F(DueFieldsTest, AWaitingWriteSurvivesAHangUpAndSeesNoneOfThem) {
  {
    const detail::CommandScope scope(engine());
    SteppedClient writer(engine());
    let_them_fall_due();
    EXPECT_FALSE(writer.is_answered({"HINCRBY", "h", "5000", "1"}));
    EXPECT_TRUE(writer.hang_up());
  }
  check("HMGET h kept 5000", R"(["1", "1"])");
  check("HLEN h", "2");
}

}  // namespace
}  // namespace inlay::test
