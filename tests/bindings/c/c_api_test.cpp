// The C API, through the shared library.

#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "inlay/inlay.h"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/socket_client.hpp"

namespace inlay::test {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

using OwnedReply = std::unique_ptr<inlay_reply, decltype(&inlay_reply_free)>;

class CApiTest : public ::testing::Test {
 protected:
  ~CApiTest() override {
    inlay_stop(server_);
    inlay_disconnect(client_);
  }

  OwnedReply call(const std::vector<const char*>& args, const size_t* lengths = nullptr) {
    return {inlay_call(client_, args.size(), args.data(), lengths, &error_), inlay_reply_free};
  }

  inlay_error error_{};
  inlay_server* server_ = inlay_start("maxmemory 1mb\r\nenable-test-commands yes\r\n", &error_);
  inlay_client* client_ = inlay_connect(server_, &error_);
};

TEST_F(CApiTest, DirectivesApplyAndThePortServesTheSameData) {
  call({"SET", "k", "v"});
  SocketClient remote(inlay_port(server_));
  EXPECT_EQ(remote.ask("GET k"), "v");
  EXPECT_EQ(remote.ask("CONFIG GET maxmemory"), "[maxmemory, 1048576]");
}

TEST_F(CApiTest, WordsAndStringsAreBinarySafe) {
  const std::array<size_t, 3> lengths = {3, 0, 4};
  call({"SET", nullptr, "a\0\xff\n"}, lengths.data());
  const OwnedReply reply = call({"GET", ""});
  size_t length = 0;
  const char* text = inlay_reply_string(reply.get(), &length);
  EXPECT_EQ(std::string(text, length), std::string("a\0\xff\n", 4));
}

TEST_F(CApiTest, EveryTypeOfReplyHasItsNumber) {
  const auto type_of = [&](const std::vector<const char*>& args) {
    return inlay_reply_type(call(args).get());
  };
  EXPECT_EQ(type_of({"GET", "none"}), INLAY_REPLY_NIL);
  EXPECT_EQ(type_of({"PING"}), INLAY_REPLY_STATUS);
  EXPECT_EQ(type_of({"NOSUCH"}), INLAY_REPLY_ERROR);
  EXPECT_EQ(type_of({"DBSIZE"}), INLAY_REPLY_INTEGER);
  EXPECT_EQ(type_of({"ECHO", "a"}), INLAY_REPLY_STRING);
  EXPECT_EQ(type_of({"TIME"}), INLAY_REPLY_ARRAY);
  EXPECT_EQ(type_of({"HELLO", "3"}), INLAY_REPLY_MAP);
  EXPECT_EQ(type_of({"ZINCRBY", "z", "1.5", "a"}), INLAY_REPLY_REAL);
  EXPECT_EQ(type_of({"EVAL", "redis.setresp(3) return true", "0"}), INLAY_REPLY_BOOLEAN);
  EXPECT_EQ(type_of({"EVAL", "return {big_number = '1'}", "0"}), INLAY_REPLY_BIG_NUMBER);
  EXPECT_EQ(type_of({"SMEMBERS", "none"}), INLAY_REPLY_SET);
  EXPECT_EQ(type_of({"SUBSCRIBE", "news"}), INLAY_REPLY_PUSH);
}

TEST_F(CApiTest, NestedRepliesAreReadInPlace) {
  const OwnedReply reply = call({"EVAL", "return {-7, {'2.5'}}", "0"});
  EXPECT_EQ(inlay_reply_count(reply.get()), 2U);
  EXPECT_EQ(inlay_reply_integer(inlay_reply_element(reply.get(), 0)), -7);
  EXPECT_EQ(inlay_reply_real(inlay_reply_element(inlay_reply_element(reply.get(), 1), 0)), 2.5);
  EXPECT_EQ(inlay_reply_element(reply.get(), 2), nullptr);
}

TEST_F(CApiTest, ReadingTheWrongTypeGivesNothing) {
  const OwnedReply pong = call({"PING"});
  EXPECT_EQ(inlay_reply_integer(pong.get()), 0);
  EXPECT_EQ(inlay_reply_count(pong.get()), 0U);
  size_t length = 1;
  EXPECT_EQ(inlay_reply_string(call({"DBSIZE"}).get(), &length), nullptr);
  EXPECT_EQ(length, 0U);
  EXPECT_EQ(inlay_reply_type(nullptr), INLAY_REPLY_NIL);
}

TEST_F(CApiTest, AFailedStartSaysWhy) {
  EXPECT_EQ(inlay_start("maxmemroy 1mb", &error_), nullptr);
  EXPECT_EQ(error_.code, INLAY_ERROR_START);
  EXPECT_THAT(error_.message, HasSubstr("maxmemroy"));
  EXPECT_EQ(inlay_start("maxmemroy 1mb", nullptr), nullptr);
}

TEST_F(CApiTest, ALongMessageIsCutToFit) {
  EXPECT_EQ(inlay_start(("include /" + std::string(1000, 'x')).c_str(), &error_), nullptr);
  EXPECT_EQ(std::strlen(error_.message), sizeof error_.message - 1);
}

TEST_F(CApiTest, ADirKeepsTheDataAndCloseSaysWhetherItWasSaved) {
  const ScratchFolder folder;
  const std::string directives = "protected-mode no\ndir " + folder.path().string();
  for (const char* starts : {"1", "2", "3"}) {
    inlay_stop(server_);
    server_ = inlay_start(directives.c_str(), &error_);
    SocketClient client(inlay_port(server_));
    EXPECT_EQ(client.ask("INCR starts"), starts);
    EXPECT_EQ(client.ask("CONFIG GET appendonly"), "[appendonly, yes]");
  }
  EXPECT_EQ(inlay_close(server_, &error_), 1);
  inlay_stop(server_);

  server_ = inlay_start(directives.c_str(), &error_);
  std::filesystem::remove_all(folder.path());
  EXPECT_EQ(inlay_close(server_, &error_), 0);
  EXPECT_EQ(error_.code, INLAY_ERROR_SAVE);
  EXPECT_THAT(error_.message, HasSubstr(folder.path().string()));
  EXPECT_EQ(inlay_close(nullptr, &error_), 0);
  EXPECT_EQ(error_.code, INLAY_ERROR_USAGE);
}

TEST_F(CApiTest, MisuseIsAFailure) {
  EXPECT_EQ(call({}), nullptr);
  EXPECT_EQ(error_.code, INLAY_ERROR_USAGE);
  EXPECT_EQ(call({"GET", nullptr}), nullptr);
  EXPECT_STREQ(error_.message, "a word is null");
  EXPECT_EQ(inlay_call(client_, 1, nullptr, nullptr, &error_), nullptr);
  EXPECT_EQ(inlay_call(nullptr, 0, nullptr, nullptr, &error_), nullptr);
  EXPECT_EQ(inlay_connect(nullptr, &error_), nullptr);
  EXPECT_THAT(error_.message, StartsWith("the server"));
  EXPECT_EQ(inlay_port(nullptr), 0);
}

TEST_F(CApiTest, StoppingFailsABlockedCallAndLaterOnes) {
  auto blocked = std::async(std::launch::async, [&] { return call({"BLPOP", "queue", "0"}); });
  EXPECT_EQ(SocketClient(inlay_port(server_)).ask("INLAY WAIT BLOCKED 1"), "OK");
  inlay_stop(std::exchange(server_, nullptr));
  EXPECT_EQ(blocked.get(), nullptr);
  EXPECT_EQ(error_.code, INLAY_ERROR_CONNECTION);
  EXPECT_EQ(call({"PING"}), nullptr);
}

}  // namespace
}  // namespace inlay::test
