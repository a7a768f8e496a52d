#include "tests/support/command_test.hpp"

namespace inlay::test {
namespace {

// The figures here are Redis's own answers.
class GeoTest : public CommandTest {
 protected:
  GeoTest() {
    given("GEOADD map 10.7522 59.9139 Oslo 5.3221 60.3913 Bergen 18.0686 59.3293 Sthlm");
  }
};

TEST_F(GeoTest, APlaceIsAMemberWithAGeohashForAScore) {
  check("ZSCORE map Oslo", R"("3684363714920782")");
  check("GEOPOS map Oslo nowhere", R"([["10.752200782299042", "59.91389982425302"], nil])");
  check("GEOHASH map Bergen nowhere", R"(["u4ez91gkvf0", nil])");
}

TEST_F(GeoTest, AddObeysItsConditions) {
  check("GEOADD map NX CH 0 0 Oslo 1 1 new", "1");
  check("GEOADD map XX CH 2 2 new 3 3 absent", "1");
  check("GEOADD map NX XX 0 0 a", "-ERR syntax error");
  check("ZCARD map", "4");
}

TEST_F(GeoTest, OnePointOffTheMapAddsNothing) {
  check("GEOADD map 1 1 fine 0 86 pole", "-ERR invalid longitude,latitude pair 0.000000,86.000000");
  check("ZCARD map", "3");
}

TEST_F(GeoTest, DistancesHaveFourDecimalsInAnyUnit) {
  check("GEODIST map Oslo Bergen", R"("305152.7797")");
  check("GEODIST map Oslo Bergen MI", R"("189.6136")");
  check("GEODIST map Oslo Oslo ft", R"("0.0000")");
  check("GEODIST map Oslo nowhere", "nil");
  check("GEODIST map Oslo Bergen yd", "-ERR unsupported unit provided. please use M, KM, FT, MI");
}

TEST_F(GeoTest, ACircleIsSearchedAroundAPointOrAMember) {
  check("GEOSEARCH map FROMMEMBER Oslo BYRADIUS 400 km DESC WITHDIST",
        R"([["Bergen", "305.1528"], ["Oslo", "0.0000"]])");
  check("GEORADIUS map 18 59 50 km WITHHASH", R"([["Sthlm", 3692276754812027]])");
  check("GEORADIUSBYMEMBER_RO map Bergen 0 m WITHCOORD",
        R"([["Bergen", ["5.322100818157196", "60.39129934628755"]]])");
  check("GEORADIUSBYMEMBER map nowhere 1 m", "-ERR could not decode requested zset member");
}

TEST_F(GeoTest, ABoxHasItsOwnWidthAndHeight) {
  check("GEOSEARCH map FROMMEMBER Oslo BYBOX 700 100 km ASC", R"(["Oslo"])");
  check("GEOSEARCH map FROMMEMBER Oslo BYBOX 700 900 km ASC", R"(["Oslo", "Bergen"])");
}

TEST_F(GeoTest, CountTakesTheNearestUnlessAnyWillDo) {
  check("GEOSEARCH map FROMLONLAT 19 59 BYRADIUS 2000 km COUNT 1", R"(["Sthlm"])");
  check("GEOSEARCH map FROMLONLAT 19 59 BYRADIUS 2000 km COUNT 1 ANY", R"(["Bergen"])");
  check("GEORADIUS map 19 59 1 km ANY", "-ERR the ANY argument requires COUNT argument");
}

TEST_F(GeoTest, ASearchCrossesTheDateLine) {
  given("GEOADD map 179.99 0 west -179.98 0 east");
  check("GEOSEARCH map FROMMEMBER west BYRADIUS 5 km ASC", R"(["west", "east"])");
}

TEST_F(GeoTest, PlacesOrTheirDistancesCanBeStored) {
  check("GEOSEARCHSTORE near map FROMMEMBER Oslo BYRADIUS 400 km STOREDIST", "2");
  check("ZRANGEBYSCORE near 305 306", R"(["Bergen"])");
  check("GEORADIUSBYMEMBER map Oslo 1 km STORE near", "1");
  check("ZRANGE near 0 -1 WITHSCORES", R"(["Oslo", "3684363714920782"])");
  check("GEORADIUS none 0 0 1 km STORE near", "0");
  check("EXISTS near", "0");
}

TEST_F(GeoTest, ASearchNeedsOneCenterAndOneShape) {
  check("GEOSEARCH map FROMMEMBER Oslo FROMLONLAT 0 0 BYRADIUS 1 m", "-ERR syntax error");
  check("GEOSEARCH map FROMMEMBER Oslo ASC WITHDIST WITHHASH",
        "-ERR exactly one of BYRADIUS and BYBOX can be specified for GEOSEARCH");
  check("GEOSEARCH map FROMMEMBER Oslo BYBOX 1 -1 m", "-ERR height or width cannot be negative");
  check("GEORADIUS_RO map 0 0 1 m STORE out", "-ERR syntax error");
}

TEST_F(GeoTest, AnyScoreAndAnyRadiusAreSafe) {
  given("ZADD odd -inf a inf b -5 c 1e19 d");
  EXPECT_EQ(run("GEOPOS", "odd", "a", "b", "c", "d").array().size(), 4U);
  check("GEORADIUS map 0 0 inf km ASC", R"(["Oslo", "Bergen", "Sthlm"])");
  check("GEORADIUS map 180 85.05112878 5e-324 m", "[]");
}

TEST_F(GeoTest, TheKeyThatIsWrittenIsTheOneThatIsDeclared) {
  check("COMMAND GETKEYS GEORADIUS map 0 0 1 m STORE a STOREDIST b", R"(["map", "b"])");
}

class SortTest : public CommandTest {
 protected:
  SortTest() {
    given("RPUSH ids 3 10 1 2");
    given("MSET rank_1 30 rank_2 20 rank_3 20 name_1 zoe name_2 amy name_3 max");
  }
};

TEST_F(SortTest, SortsByNumberOrWithAlphaByBytes) {
  check("SORT ids", R"(["1", "2", "3", "10"])");
  check("SORT_RO ids ALPHA DESC", R"(["3", "2", "10", "1"])");
  given("RPUSH ids word");
  check("SORT ids", "-ERR One or more scores can't be converted into double");
}

TEST_F(SortTest, TakesSetsAndSortedSetsButNoOtherType) {
  given("SADD set 2 -1.5");
  given("ZADD zset 1 9 2 8");
  check("SORT set", R"(["-1.5", "2"])");
  check("SORT zset", R"(["8", "9"])");
  check("SORT none", "[]");
  check("SORT name_1", "-WRONGTYPE...");
}

TEST_F(SortTest, LimitIsClamped) {
  check("SORT ids LIMIT 1 2", R"(["2", "3"])");
  check("SORT ids LIMIT -5 1", R"(["1"])");
  check("SORT ids LIMIT 3 -1", R"(["10"])");
  check("SORT ids LIMIT 9223372036854775807 9223372036854775807", "[]");
}

TEST_F(SortTest, AMissingWeightComesFirstAndEqualOnesGoByElement) {
  check("SORT ids BY rank_*", R"(["10", "2", "3", "1"])");
  check("SORT ids BY name_* ALPHA", R"(["10", "2", "3", "1"])");
}

TEST_F(SortTest, GetLooksUpStringsFieldsAndTheElement) {
  given("HSET user_1 age 40");
  check("SORT ids LIMIT 0 2 GET # GET name_* GET user_*->age",
        R"(["1", "zoe", "40", "2", "amy", nil])");
  check("SORT ids BY user_*->age DESC LIMIT 0 1 GET user_*", "[nil]");
}

TEST_F(SortTest, AnExpiredKeyIsNotLookedUp) {
  given("PEXPIRE name_1 10");
  advance(11ms);
  check("SORT ids LIMIT 0 1 GET name_*", "[nil]");
}

TEST_F(SortTest, APatternWithoutAStarKeepsTheOwnOrder) {
  check("SORT ids BY nosort DESC LIMIT 1 2", R"(["1", "10"])");
  given("ZADD zset 1 z 2 y 3 x");
  check("SORT zset BY nosort LIMIT 0 2", R"(["z", "y"])");
}

TEST_F(SortTest, AnUnsortedSetIsStoredInTheOrderOfItsNames) {
  given("SADD set pear fig apple");
  check("SORT set BY nosort STORE out", "3");
  check("LRANGE out 0 -1", R"(["apple", "fig", "pear"])");
}

TEST_F(SortTest, StoreMakesAListOrRemovesTheKey) {
  check("SORT ids GET name_* STORE ids", "4");
  check("LRANGE ids 0 -1", R"(["zoe", "amy", "max", ""])");
  check("SORT none STORE ids", "0");
  check("EXISTS ids", "0");
  check("SORT_RO ids STORE out", "-ERR syntax error");
}

TEST_F(SortTest, PatternsNeedTheRightToReadEveryKey) {
  given("ACL SETUSER narrow on nopass +@all ~ids");
  given("AUTH narrow any");
  check("SORT ids BY nosort LIMIT 0 1", R"(["3"])");
  check("SORT ids BY rank_*", "-ERR BY option of SORT denied due to insufficient ACL permissions.");
  check("SORT ids GET name_*", "-ERR GET option of SORT denied...");
  check("SORT ids STORE ids STORE other", "-NOPERM...");
}

}  // namespace
}  // namespace inlay::test
