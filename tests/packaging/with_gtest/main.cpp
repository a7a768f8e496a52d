#include <inlay/gtest.hpp>

using FixtureTest = inlay::ServerTest;

TEST_F(FixtureTest, Answers) { EXPECT_THAT(call("PING"), inlay::IsStatus("PONG")); }
