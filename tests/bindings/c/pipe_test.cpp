#include <string>
#include <thread>

#include "tests/bindings/c/c_fixture.hpp"

namespace inlay::test {
namespace {

class CPipeTest : public CFixture {
 protected:
  void write(const std::string& bytes) const { EXPECT_EQ(ask(pipe_, {"write", bytes}), kOk); }
  std::string read() const { return ask(pipe_, {"read"}); }
  // What comes next, or all until the end if that is sooner.
  std::string receive(std::size_t size) const {
    std::string bytes;
    while (bytes.size() < size && ask(pipe_, {"wait", "20000"}) == kTrue) {
      const std::string value = read();
      if (value == kNil) return bytes + "(end)";
      const std::size_t start = value.find('\n') + 1;
      bytes += value.substr(start, value.size() - start - 2);
    }
    return bytes;
  }
  std::string receive_all() const { return receive(SIZE_MAX); }

  inlay_handle server_ = make(0, {"start", "directive", "enable-test-commands yes"});
  inlay_handle other_ = make(server_, {"connect"});
  inlay_handle pipe_ = make(server_, {"pipe"});
};

TEST_F(CPipeTest, RunsEachRequestOnceItIsWhole) {
  write("SET k v\r\n*2\r\n$3\r\nGET\r\n$1\r");
  EXPECT_EQ(ask(other_, {"call", "GET", "k"}), bulk("v"));
  EXPECT_EQ(read(), bulk(kOk));
  EXPECT_EQ(read(), bulk(""));
  EXPECT_EQ(ask(pipe_, {"wait", "0"}), kFalse);
  write("\nk\r\n");
  EXPECT_EQ(read(), bulk(bulk("v")));
}

TEST_F(CPipeTest, CarriesLongPipelinesAndLargeValues) {
  const std::string large(3 << 20, 'x');
  std::string requests = encoded({"SET", "k", large}) + "GET k\r\n";
  std::string replies = kOk + bulk(large);
  for (int i = 1; i <= 1000; ++i) {
    requests += "INCR n\r\n";
    replies += ':' + std::to_string(i) + "\r\n";
  }
  write(requests);
  EXPECT_TRUE(receive(replies.size()) == replies);
}

TEST_F(CPipeTest, HoldsBackRequestsUntilTheirRepliesAreRead) {
  const std::string large(1 << 20, 'x');
  ask(other_, {"call", "SET", "k", large});
  std::string replies;
  for (int i = 1; i <= 10; ++i) {
    write("GET k\r\nINCR n\r\n");
    replies += bulk(large) + ':' + std::to_string(i) + "\r\n";
  }
  EXPECT_EQ(ask(other_, {"call", "GET", "n"}), bulk("3"));
  EXPECT_TRUE(receive(replies.size()) == replies);
}

TEST_F(CPipeTest, RunsWhatWasHeldBackWhenItIsFreed) {
  ask(other_, {"call", "SET", "k", std::string(1 << 20, 'x')});
  for (int i = 0; i < 10; ++i) write("GET k\r\nINCR n\r\n");
  inlay_free(pipe_);
  EXPECT_EQ(ask(other_, {"call", "GET", "n"}), bulk("10"));
}

TEST_F(CPipeTest, ABlockedCommandHoldsBackThoseAfterIt) {
  write("BLMOVE jobs taken LEFT LEFT 0\r\nLLEN taken\r\n");
  EXPECT_EQ(read(), bulk(""));
  const std::jthread producer([&] { ask(other_, {"call", "RPUSH", "jobs", "a"}); });
  EXPECT_EQ(receive(11), bulk("a") + ":1\r\n");
}

TEST_F(CPipeTest, AWaiterThatIsFreedTakesNothing) {
  write("BLPOP jobs 0\r\nSET late 1\r\n");
  inlay_free(pipe_);
  ask(other_, {"call", "RPUSH", "jobs", "a"});
  EXPECT_EQ(ask(other_, {"call", "EXISTS", "jobs", "late"}), ":1\r\n");
}

TEST_F(CPipeTest, EndsAfterTheReplyToQuit) {
  write("QUIT\r\nSET k v\r\n");
  EXPECT_EQ(receive_all(), "+OK\r\n(end)");
  EXPECT_EQ(ask(other_, {"call", "EXISTS", "k"}), ":0\r\n");
}

TEST_F(CPipeTest, EndsWithAnErrorAfterMalformedInput) {
  write("*1\r\n#\r\n");
  EXPECT_EQ(receive_all(), "-ERR Protocol error: expected '$', got '#'\r\n(end)");
}

TEST_F(CPipeTest, EndsWithItsServer) {
  EXPECT_EQ(ask(server_, {"close"}), kOk);
  EXPECT_EQ(receive_all(), "(end)");
  write("PING\r\n");
  EXPECT_EQ(request(server_, {"pipe"}).code, INLAY_ERROR_CONNECTION);
}

TEST_F(CPipeTest, NeedsThePasswordAsASocketDoes) {
  ask(other_, {"call", "CONFIG", "SET", "requirepass", "secret"});
  pipe_ = make(server_, {"pipe"});
  write("GET k\r\nAUTH secret\r\nGET k\r\n");
  EXPECT_EQ(receive(44), "-NOAUTH Authentication required.\r\n+OK\r\n$-1\r\n");
}

}  // namespace
}  // namespace inlay::test
