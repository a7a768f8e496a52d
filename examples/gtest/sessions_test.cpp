#include "sessions.hpp"

#include <csignal>
#include <future>
#include <inlay/gtest.hpp>

namespace {

using namespace std::chrono_literals;
using inlay::Fault;
using inlay::IsArray;
using inlay::IsInteger;
using inlay::IsNil;
using inlay::IsString;
using testing::ElementsAre;

// hiredis raises SIGPIPE when it writes to a closed connection.
[[maybe_unused]] const auto kPreviousHandler = std::signal(SIGPIPE, SIG_IGN);

class SessionsTest : public inlay::ServerTest {
 protected:
  Sessions sessions_{port()};
};

TEST_F(SessionsTest, ASessionLastsHalfAnHour) {
  controls().freeze();
  sessions_.log_in("ada");
  controls().advance(29min);
  EXPECT_THAT(call("TTL", "session:ada"), IsInteger(60));
  controls().advance(1min);
  EXPECT_FALSE(sessions_.is_logged_in("ada"));
}

TEST_F(SessionsTest, OneRefusalIsRetried) {
  controls().add_fault({.text = "LOADING not yet", .command = "set", .times = 1});
  sessions_.log_in("ada");
  EXPECT_THAT(call("MGET", "session:ada", "session:bob"),
              IsArray(ElementsAre(IsString("1"), IsNil())));
}

// This is a flaw in Sessions, which a real server would show only now and then.
TEST_F(SessionsTest, ALostReplyCountsAVisitTwice) {
  controls().add_fault({.kind = Fault::Kind::drop_reply, .key = "visits:*", .times = 1});
  EXPECT_EQ(sessions_.count_visit("ada"), 2);
}

TEST_F(SessionsTest, ARestartWithoutTheDataLogsEveryoneOut) {
  sessions_.log_in("ada");
  controls().begin_outage();
  EXPECT_THROW(sessions_.is_logged_in("ada"), std::runtime_error);
  controls().end_outage(inlay::DataFate::lost);
  EXPECT_FALSE(sessions_.is_logged_in("ada"));
}

TEST_F(SessionsTest, WaitingForANoticeGivesUp) {
  auto notice = std::async(std::launch::async, [&] { return sessions_.await_notice("ada"); });
  ASSERT_TRUE(controls().wait_for_blocked(1));
  controls().advance(31s);
  EXPECT_EQ(notice.get(), "");
}

TEST_F(SessionsTest, EachCaseStartsFromTheSameData) {
  sessions_.count_visit("ada");
  controls().save_checkpoint("one visit");
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(sessions_.count_visit("ada"), 2);
    controls().restore_checkpoint("one visit");
  }
}

TEST_F(SessionsTest, AVisitIsOneCommandAndOneKey) {
  sessions_.count_visit("ada");
  ASSERT_EQ(controls().command_log().size(), 1U);
  EXPECT_THAT(controls().command_log()[0].words, ElementsAre("INCR", "visits:ada"));
  EXPECT_EQ(controls().dump(), "db0 \"visits:ada\" string = \"1\"\n");
}

}  // namespace
