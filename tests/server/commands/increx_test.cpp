#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

using IncrexTest = CommandTest;

TEST_F(IncrexTest, AStepPastABoundIsRefusedOrCutShort) {
  check("INCREX n BYINT 4 UBOUND 6", "[4, 4]");
  check("INCREX n BYINT 4 UBOUND 6 EX 9", "[4, 0]");
  check("TTL n", "-1");
  check("INCREX n BYINT 4 UBOUND 6 SATURATE", "[6, 2]");
  check("INCREX n BYFLOAT -7.5 LBOUND 0.25 SATURATE", R"(["0.25", "-5.75"])");
  check("INCREX missing UBOUND 0", "[0, 0]");
  check("EXISTS missing", "0");
}

TEST_F(IncrexTest, TheTypesOwnLimitsAreBoundsToo) {
  given("SET n 9223372036854775806");
  check("INCREX n BYINT 5", "[9223372036854775806, 0]");
  check("INCREX n BYINT 5 SATURATE", "[9223372036854775807, 1]");
  check("INCREX n UBOUND -5 SATURATE", "-ERR applied increment would overflow");
}

TEST_F(IncrexTest, AResultTooLargeForADoubleReadsAsInfinity) {
  check(R"x(EVAL "redis.setresp(3) return tostring(redis.call(unpack(ARGV))[1].double)" 0 )x"
        "INCREX a BYFLOAT 1e999",
        R"("inf")");
  given("HELLO 3");
  EXPECT_GT(run("INCREX", "b", "BYFLOAT", "1e999").array()[0].real(), 1.7e308);
}

TEST_F(IncrexTest, EnxOpensAWindowOnlyOnce) {
  check("INCREX hits EX 10 ENX", "[1, 1]");
  advance(6s);
  check("INCREX hits EX 10 ENX", "[2, 1]");
  advance(4s);
  check("INCREX hits EX 10 ENX", "[1, 1]");
  check("INCREX hits PERSIST", "[2, 1]");
  check("TTL hits", "-1");
}

}  // namespace
}  // namespace inlay::test
