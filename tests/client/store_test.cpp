#include "inlay/store.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <thread>

#include "client/store/backend.hpp"
#include "tests/client/forked_child.hpp"
#include "tests/client/recipes/backends.hpp"

namespace inlay::test {
namespace {

using testing::HasSubstr;

class StoreTest : public BackendTest {
 protected:
  std::size_t connections() {
    return static_cast<std::size_t>(
        std::ranges::count(other().call("CLIENT", "LIST").string(), '\n'));
  }
};
INLAY_ON_ALL_BACKENDS(StoreTest);

TEST_P(StoreTest, ThreadsShareItAndItsCopies) {
  const Store store = open_store();
  in_threads(8, [copy = store](int) {
    for (int n = 0; n < 100; ++n) copy.call("INCR", "n");
  });
  EXPECT_EQ(store.call("GET", "n").string(), "800");
}

TEST_P(StoreTest, OneThreadUsesOneConnection) {
  const Store store = open_store();
  const Reply id = store.call("CLIENT", "ID");
  store.call("NOSUCH");
  EXPECT_EQ(store.pipeline({{"CLIENT", "ID"}}).at(0), id);
}

TEST_P(StoreTest, ABlockedCallHoldsUpNoOther) {
  const Store store = open_store();
  wait_for([&] { store.call("RPUSH", "q", "a"); },
           [&] { EXPECT_EQ(store.call("BLPOP", "q", 0).to_string(), R"(["q", "a"])"); });
}

TEST_P(StoreTest, KeepsOnlySoManyIdleConnections) {
  const std::size_t before = connections();
  const Store store = open_store();
  {
    const std::jthread callers(in_threads, 50, [&](int) { store.call("BLPOP", "q", 0); });
    await_blocked(50);
    for (int i = 0; i < 50; ++i) client().call("RPUSH", "q", "a");
  }
  const auto end = std::chrono::steady_clock::now() + kLong;
  while (connections() == before + 50 && std::chrono::steady_clock::now() < end) {
    std::this_thread::yield();
  }
  EXPECT_LT(connections(), before + 50);
}

TEST_P(StoreTest, RefusesWhatWouldLeaveStateOnAConnection) {
  const Store store = open_store();
  for (const Strings& args : std::vector<Strings>{{"SELECT", "1"},
                                                  {"multi"},
                                                  {"Watch", "k"},
                                                  {"SUBSCRIBE", "c"},
                                                  {"HELLO", "3"},
                                                  {"WAIT", "0", "1"},
                                                  {"client", "setname", "me"}}) {
    EXPECT_THAT(thrown<UsageError>([&] { store.call(args); }), HasSubstr("connect()")) << args[0];
    EXPECT_THAT(thrown<UsageError>([&] { store.pipeline({args, {"SET", "k", "v"}}); }),
                HasSubstr("connect()"));
  }
  EXPECT_THROW(store.call(Strings{}), UsageError);
  EXPECT_TRUE(store.call("").is_error());
  EXPECT_EQ(store.call("DBSIZE").integer(), 0);
}

TEST_P(StoreTest, APipelineMayHoldAWholeTransaction) {
  const Store store = open_store();
  EXPECT_EQ(store.pipeline({{"MULTI"}, {"INCR", "n"}, {"EXEC"}}).back().to_string(), "[1]");
  EXPECT_TRUE(store.pipeline({{"MULTI"}, {"INCR", "n"}, {"DISCARD", "x"}}).back().is_error());
  EXPECT_EQ(store.call("INCR", "n").integer(), 2);
}

TEST_P(StoreTest, AClientHasItsOwnStateAndKeepsTheStoreOpen) {
  Client own = open_store().connect();
  own.call("SELECT", 1);
  own.call("SET", "k", "v");
  EXPECT_TRUE(open_store().call("GET", "k").is_nil());
  EXPECT_EQ(own.call("GET", "k").string(), "v");
}

TEST_P(StoreTest, CloseEndsBlockedCallsAndLaterOnes) {
  const Store store = open_store();
  wait_for([copy = store] { copy.close(); },
           [&] {
             EXPECT_THAT(thrown<ConnectionError>([&] { store.call("BLPOP", "q", 0); }),
                         HasSubstr("closed"));
           });
  EXPECT_EQ(thrown<ConnectionError>([&] { store.call("PING"); }), "the store is closed");
  EXPECT_THROW(store.connect(), ConnectionError);
  store.close();
}

using StoreFaultTest = BackendTest;
INLAY_ON_OWN_BACKENDS(StoreFaultTest);

TEST_P(StoreFaultTest, AWriteWhoseReplyIsLostIsNotRepeated) {
  const Store store = open_store();
  controls().add_fault({.kind = Fault::Kind::drop_reply, .command = "incr", .times = 1});
  EXPECT_THROW(store.call("INCR", "n"), OutcomeUnknown);
  EXPECT_EQ(store.call("INCR", "n").integer(), 2);
}

using RemoteStoreTest = BackendTest;
INLAY_ON_BACKENDS(RemoteStoreTest, Backend::tcp, Backend::redis, Backend::valkey);

TEST_P(RemoteStoreTest, GivesItsUrlAndLeavesBackupsToTheServer) {
  const Store store = open_store();
  EXPECT_EQ(store.url(), url_of(port()));
  EXPECT_THROW(store.backup(), UsageError);
  EXPECT_THROW(store.restore("backup.rdb"), UsageError);
}

TEST_P(RemoteStoreTest, AForkedChildOpensItAgain) {
  int opened = 0;
  const std::string url = url_of(port());
  std::optional<Store> store = detail::make_store([&] {
    ++opened;
    return detail::make_remote_backend(url, {});
  });
  EXPECT_EQ(opened, 1);
  const Reply id = store->call("CLIENT", "ID");
  EXPECT_TRUE(holds_in_child([&] {
    const bool has_own = store->call("CLIENT", "ID") != id;
    store->call("INCR", "n");
    store.reset();
    return has_own && opened == 2;
  }));
  EXPECT_TRUE(holds_in_child([&] {
    store->close();
    return opened == 1 && thrown<Error>([&] { store->call("PING"); }) == "the store is closed";
  }));
  EXPECT_EQ(store->call("CLIENT", "ID"), id);
  EXPECT_EQ(store->call("GET", "n").string(), "1");
}

}  // namespace
}  // namespace inlay::test
