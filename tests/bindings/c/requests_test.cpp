// Stores, clients, tokens and queues, through the C API.

#include <poll.h>

#include <array>
#include <future>

#include "inlay/version.hpp"
#include "tests/bindings/c/c_fixture.hpp"
#include "tests/client/forked_child.hpp"
#include "tests/support/scratch_folder.hpp"

namespace inlay::test {
namespace {

using ::testing::HasSubstr;
using CRequestTest = CFixture;

bool is_readable(int descriptor, int timeout) {
  pollfd wanted{descriptor, POLLIN, 0};
  return poll(&wanted, 1, timeout) == 1;
}

TEST_F(CRequestTest, CStringsAndRepliesReachAStore) {
  const std::array<const char*, 3> options = {"directive", "maxmemory 1mb", nullptr};
  const inlay_handle store = handles_.emplace_back(inlay_open("memory:", options.data(), nullptr));
  const std::array<const char*, 4> args = {"call", "CONFIG", "GET", "maxmemory"};
  inlay_reply* const reply = inlay_invoke(store, args.size(), args.data(), nullptr, 0, nullptr);
  EXPECT_EQ(inlay_reply_real(inlay_reply_element(reply, 1)), 1048576);
  inlay_reply_free(reply);
  EXPECT_EQ(inlay_version(), version());
}

TEST_F(CRequestTest, ValuesComeAsResp3AndCanBeReadAsReplies) {
  const inlay_handle client = make(store_, {"connect"});
  ask(client, {"call", "HELLO", "3"});
  EXPECT_EQ(ask(client,
                {"pipeline", "4", "HSET", "h", "f", "v",   "2",    "HGETALL", "h",        "4",
                 "ZINCRBY",  "z", "1.5",  "m", "2", "GET", "none", "2",       "SMEMBERS", "none"}),
            "*5\r\n:1\r\n%1\r\n$1\r\nf\r\n$1\r\nv\r\n,1.5\r\n_\r\n~0\r\n");
  const std::string bytes = encoded({"call", "HLEN", "h"});
  inlay_result* const result = inlay_request(store_, bytes.data(), bytes.size(), 0, -1);
  inlay_reply* const reply = inlay_result_reply(result, nullptr);
  EXPECT_EQ(inlay_reply_integer(reply), 1);
  inlay_reply_free(reply);
  inlay_result_free(result);
}

TEST_F(CRequestTest, MisuseIsAnError) {
  const inlay_handle stale = make(store_, {"connect"});
  inlay_free(stale);
  for (const auto& [object, args] : std::vector<std::pair<inlay_handle, Strings>>{
           {stale, {"call", "PING"}},
           {7, {"call", "PING"}},
           {store_, {}},
           {store_, {"call"}},
           {store_, {"nosuch"}},
           {store_, {"url", "extra"}},
           {store_, {"call", "MULTI"}},
           {store_, {"pipeline", "3", "GET", "k"}},
           {store_, {"pipeline", "-1"}},
           {store_, {"lock", "a", "lease"}},
           {store_, {"lock", "a", "lease", "soon"}},
           {store_, {"lock", "a", "leash", "1"}},
           {0, {"open", "memory:", "log", std::to_string(store_)}},
           {0, {"open", "memory:", "port", "65536"}},
           {0, {"redlock", "a", "2", std::to_string(store_)}}}) {
    EXPECT_EQ(request(object, args).code, INLAY_ERROR_USAGE) << encoded(args);
  }
  for (const std::string bytes : {"", "url\r\n", "*1\r\n$3\r\nur", "*1\r\n:1\r\n",
                                  "*1\r\n$3\r\nurl\r\nx", "*999999999\r\n"}) {
    EXPECT_EQ(taken(inlay_request(store_, bytes.data(), bytes.size(), 0, -1)).code,
              INLAY_ERROR_USAGE);
  }
  EXPECT_EQ(taken(inlay_request(store_, nullptr, 9, 0, -1)).code, INLAY_ERROR_USAGE);
  EXPECT_EQ(request(store_, {"url"}, store_).code, INLAY_ERROR_USAGE);
  EXPECT_EQ(taken(inlay_next(store_, 0)).code, INLAY_ERROR_USAGE);
  EXPECT_EQ(inlay_descriptor(stale, nullptr), -1);
}

TEST_F(CRequestTest, EachKindOfFailureHasItsCode) {
  const inlay_handle server = make(0, {"start", "directive", "enable-test-commands yes"});
  const std::string port = std::to_string(std::stoi(ask(server, {"port"}).substr(1)));
  const inlay_handle client = make(0, {"connect", "redis://127.0.0.1:" + port});
  EXPECT_EQ(ask(client, {"call", "INLAY", "FAULT", "ADD", "DROPREPLY", "COMMAND", "incr"}), kOk);
  EXPECT_EQ(request(client, {"call", "INCR", "n"}).code, INLAY_ERROR_OUTCOME_UNKNOWN);
  EXPECT_EQ(request(0, {"open", "redis://no:body@127.0.0.1:" + port}).code,
            INLAY_ERROR_LOGIN_REFUSED);
  EXPECT_EQ(request(0, {"start", "directive", "nosuch 1"}).code, INLAY_ERROR_START);
  ask(store_, {"call", "SET", "inlay:work:{q}:stream", "text"});
  EXPECT_EQ(request(make(store_, {"work_queue", "q"}), {"push", "a"}).code, INLAY_ERROR_FAILED);

  EXPECT_EQ(ask(server, {"begin_outage"}), kOk);
  EXPECT_EQ(request(0, {"connect", "redis://127.0.0.1:" + port}).code, INLAY_ERROR_CONNECTION);
  EXPECT_EQ(ask(server, {"end_outage", "lost"}), kOk);
  EXPECT_EQ(ask(make(server, {"connect"}), {"call", "GET", "n"}), kNil);
}

TEST_F(CRequestTest, AFolderIsBackedUpRestoredAndUsedByAChild) {
  const ScratchFolder folder;
  const inlay_handle store = make(0, {"open", "file:" + folder.path().string()});
  const inlay_handle queue = make_queue();
  submit(queue, store, {"call", "SET", "n", "1"}, 1);
  EXPECT_EQ(next(queue).shown(), kOk);
  const std::string backup = ask(store, {"backup"});
  EXPECT_TRUE(holds_in_child([&] {
    const bool is_refused = next(queue).code == INLAY_ERROR_USAGE;
    inlay_free(queue);
    return is_refused && ask(store, {"call", "INCR", "n"}) == ":2\r\n";
  }));
  const std::size_t start = backup.find('/');
  EXPECT_EQ(ask(store, {"restore", backup.substr(start, backup.size() - start - 2)}), kOk);
  EXPECT_EQ(ask(store, {"call", "GET", "n"}), bulk("1"));
  EXPECT_EQ(ask(store, {"close"}), kOk);
  EXPECT_EQ(request(store, {"call", "PING"}).code, INLAY_ERROR_CONNECTION);
}

TEST_F(CRequestTest, AnyThreadCancelsThroughAToken) {
  const inlay_handle token = make(0, {"token"});
  auto blocked = std::async([&] { return request(store_, {"call", "BLPOP", "q", "0"}, token); });
  await_blocked();
  EXPECT_EQ(ask(token, {"cancel"}), kOk);
  EXPECT_EQ(blocked.get().code, INLAY_ERROR_CANCELLED);
  EXPECT_EQ(request(store_, {"call", "RPUSH", "q", "a"}, token).code, INLAY_ERROR_CANCELLED);
  EXPECT_EQ(ask(store_, {"call", "RPUSH", "q", "a"}), ":1\r\n");
}

TEST_F(CRequestTest, AWaitGoesOnInSlices) {
  const Result first = request(store_, {"call", "BLPOP", "q", "0"}, 0, 1);
  ASSERT_EQ(first.code, INLAY_RESULT_PENDING);
  EXPECT_EQ(request(first.tag, {"wait"}, 0, 0).tag, first.tag);
  ask(store_, {"call", "RPUSH", "q", "a"});
  EXPECT_EQ(ask(first.tag, {"cancel"}), encoded({"q", "a"}));
  EXPECT_EQ(request(first.tag, {"wait"}).code, INLAY_ERROR_USAGE);

  const Result second = request(store_, {"call", "BLPOP", "q", "0"}, 0, 0);
  EXPECT_EQ(request(second.tag, {"cancel"}).code, INLAY_ERROR_CANCELLED);
  inlay_free(request(store_, {"call", "BLPOP", "q", "0"}, 0, 0).tag);
  EXPECT_THAT(ask(store_, {"call", "INFO", "clients"}), HasSubstr("blocked_clients:0"));
}

TEST_F(CRequestTest, WaitsDoNotHoldUpAQueue) {
  const inlay_handle queue = make_queue();
  const int descriptor = inlay_descriptor(queue, nullptr);
  const inlay_handle token = make(0, {"token"});
  submit(queue, store_, {"call", "BLPOP", "a", "0"}, 1);
  submit(queue, store_, {"call", "BLPOP", "b", "0"}, 2, token);
  submit(queue, store_, {"call", "BLPOP", "c", "0"}, 3);
  await_blocked(3);
  EXPECT_FALSE(is_readable(descriptor, 0));
  EXPECT_EQ(inlay_next(queue, 0), nullptr);

  submit(queue, store_, {"call", "RPUSH", "a", "x"}, 4);
  EXPECT_TRUE(is_readable(descriptor, 20'000));
  EXPECT_EQ(next(queue).tag, 4U);
  EXPECT_EQ(next(queue).shown(), encoded({"a", "x"}));
  ask(token, {"cancel"});
  const Result cancelled = next(queue);
  EXPECT_EQ(cancelled.code, INLAY_ERROR_CANCELLED);
  EXPECT_EQ(cancelled.tag, 2U);
  EXPECT_FALSE(is_readable(descriptor, 0));

  submit(queue, store_, {"pipeline", "3", "BLPOP", "a", "0"}, 5);
  EXPECT_EQ(next(queue).code, INLAY_ERROR_USAGE);
  auto reader = std::async([&] { return taken(inlay_next(queue, -1)).code; });
  inlay_free(queue);
  EXPECT_EQ(reader.get(), INLAY_ERROR_USAGE);
  EXPECT_THAT(ask(store_, {"call", "INFO", "clients"}), HasSubstr("blocked_clients:0"));
}

TEST_F(CRequestTest, AClientsCallsTakeTurnsAndOverlapAReceive) {
  const std::string url = ask(store_, {"url"});
  const std::size_t start = url.find("redis:");
  const inlay_handle queue = make_queue();
  for (const inlay_handle client :
       {make(store_, {"connect"}),
        make(0, {"connect", url.substr(start, url.size() - start - 2)})}) {
    submit(queue, client, {"receive", "-1"}, 1);
    submit(queue, client, {"call", "BLPOP", "q", "0"}, 2);
    submit(queue, client, {"call", "SUBSCRIBE", "news"}, 3);
    await_blocked();
    ask(store_, {"call", "RPUSH", "q", "a"});
    EXPECT_EQ(next(queue).tag, 2U);
    EXPECT_EQ(next(queue).tag, 3U);
    ask(client, {"call", "SUBSCRIBE", "sport"});
    ask(store_, {"call", "PUBLISH", "sport", "goal"});
    EXPECT_EQ(next(queue).shown(), encoded({"message", "sport", "goal"}));
    EXPECT_EQ(ask(client, {"receive"}), kNil);
  }
}

TEST_F(CRequestTest, TheLogComesToAPolledQueue) {
  const inlay_handle queue = make_queue();
  const inlay_handle store = make(0, {"open", "memory:", "log", std::to_string(queue), "tag", "9"});
  while (taken(inlay_next(queue, 0)).code == INLAY_RESULT_LOG) {
  }
  ask(store, {"call", "EVAL", "redis.log(redis.LOG_WARNING, 'hello')", "0"});
  const Result line = next(queue);
  EXPECT_EQ(line.code, INLAY_RESULT_LOG);
  EXPECT_EQ(line.level, 3);
  EXPECT_EQ(line.tag, 9U);
  EXPECT_EQ(line.data, "hello");
}

TEST_F(CRequestTest, ALogCallbackMayCallTheServerAndFreeItsQueue) {
  struct Context {
    inlay_handle queue = 0;
    inlay_handle store = 0;
    std::promise<std::string> answer{};
  } context;
  const auto on_result = [](void* pointer, const inlay_result* result) {
    auto& own = *static_cast<Context*>(pointer);
    if (std::string(result->data) != "hello") return;
    inlay_free(own.queue);
    std::promise<std::string> answer = std::move(own.answer);
    answer.set_value(ask(own.store, {"call", "PING"}));
  };
  std::future<std::string> answer = context.answer.get_future();
  context.queue = make_queue(on_result, &context);
  context.store = make(0, {"open", "memory:", "log", std::to_string(context.queue)});
  ask(context.store, {"call", "EVAL", "for i = 1, 2 do redis.log(3, 'hello') end", "0"});
  EXPECT_EQ(answer.get(), "+PONG\r\n");
}

}  // namespace
}  // namespace inlay::test
