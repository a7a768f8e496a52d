// What the differential test cannot reach: replicas, failures and moves by the controls.

#include "tests/server/features/topology/topology_fixture.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"

namespace inlay::test {
namespace {

// The key "b" is in the first shard, and "a" in the last.
constexpr std::uint16_t kSlotOfB = 3300;

class ClusterTest : public TopologyFixture {
 protected:
  ClusterTest() : TopologyFixture({"topology cluster", "shards 3", "replicas 1"}) {}

  static std::string sent_to(const std::string& how, const NodeInfo& node) {
    return how + " 3300 127.0.0.1:" + std::to_string(node.port);
  }

  const std::vector<NodeInfo> all = nodes.nodes();
  SocketClient owner{all[0].port};
  SocketClient other{all[1].port};
  SocketClient follower{all[3].port};
};

TEST_F(ClusterTest, DescribesItsNodesAndSlots) {
  ASSERT_EQ(all.size(), 6U);
  EXPECT_EQ(TopologyControls::slot_of("{b}x"), kSlotOfB);
  EXPECT_EQ(nodes.owner(kSlotOfB), server.port());
  const auto listed = [](const NodeInfo& node) {
    return "[127.0.0.1, " + std::to_string(node.port) + ", " + node.id + ", []]";
  };
  EXPECT_THAT(other.ask("CLUSTER SLOTS"), StartsWith("[[0, 5460, " + listed(all[0]) + ", " +
                                                     listed(all[3]) + "], [5461, 10922, "));
  EXPECT_THAT(other.ask("CLUSTER NODES"),
              HasSubstr("myself,master - 0 0 2 connected 5461-10922\n"));
  EXPECT_THAT(other.ask("CLUSTER REPLICAS " + all[0].id), HasSubstr("@0 slave " + all[0].id));
  EXPECT_THAT(other.ask("CLUSTER SHARDS"),
              StartsWith("[[slots, [0, 5460], nodes, [[id, " + all[0].id));
  EXPECT_THAT(other.ask("CLUSTER INFO"), StartsWith("cluster_state:ok"));
  EXPECT_EQ(owner.ask("CLUSTER MYSHARDID"), follower.ask("CLUSTER MYSHARDID"));
  EXPECT_EQ(info_field(other, "cluster_enabled"), "1");
  EXPECT_EQ(other.ask("CLUSTER MEET 127.0.0.1 0"), "ERR CLUSTER MEET is not supported by Inlay");
}

TEST_F(ClusterTest, HotkeysCountsTheKeysOfTheSelectedSlots) {
  EXPECT_EQ(owner.ask("HOTKEYS START METRICS 1 NET SLOTS 1 15495"),
            "ERR slot 15495 not handled by this node");
  owner.ask("HOTKEYS START METRICS 1 NET SLOTS 3 3300 2 1");
  owner.ask("SET b 1");
  owner.ask("SET f 1");
  const std::string report = owner.ask("HOTKEYS GET");
  EXPECT_THAT(report, HasSubstr("selected-slots, [[1, 2], [3300]]"));
  EXPECT_THAT(report, HasSubstr("selected-slots, 32, net-bytes-all-commands-all-slots, 64"));
  EXPECT_THAT(report, HasSubstr("by-net-bytes, [b, 32]"));
}

TEST_F(ClusterTest, AReplicaServesReadsOnlyAfterReadonly) {
  owner.ask("SET b v");
  EXPECT_EQ(follower.ask("GET b"), sent_to("MOVED", all[0]));
  follower.ask("READONLY");
  EXPECT_EQ(follower.ask("GET b"), "v");
  EXPECT_EQ(follower.ask("SET b w"), sent_to("MOVED", all[0]));
  EXPECT_THAT(follower.ask("GET a"), StartsWith("MOVED 15495"));
  EXPECT_THAT(follower.ask("FLUSHALL"), StartsWith("READONLY"));
  follower.ask("READWRITE");
  EXPECT_EQ(follower.ask("GET b"), sent_to("MOVED", all[0]));
}

TEST_F(ClusterTest, AHalfMovedSlotAnswersAskAndTryagain) {
  owner.ask("MSET {b}1 one {b}2 two");
  owner.ask("PEXPIRE {b}1 5000");
  nodes.begin_moving_slot(kSlotOfB, all[1].port, 1);

  EXPECT_EQ(owner.ask("GET {b}1"), sent_to("ASK", all[1]));
  EXPECT_EQ(owner.ask("GET {b}2"), "two");
  EXPECT_THAT(owner.ask("MGET {b}1 {b}2"), StartsWith("TRYAGAIN"));
  EXPECT_EQ(other.ask("GET {b}1"), sent_to("MOVED", all[0]));
  other.ask("ASKING");
  EXPECT_EQ(other.ask("PTTL {b}1"), "5000");
  EXPECT_EQ(other.ask("GET {b}1"), sent_to("MOVED", all[0]));
  EXPECT_THROW(nodes.move_slot(kSlotOfB, all[2].port), UsageError);

  nodes.move_slot(kSlotOfB, all[1].port);
  EXPECT_EQ(owner.ask("GET {b}2"), sent_to("MOVED", all[1]));
  EXPECT_EQ(other.ask("MGET {b}1 {b}2"), "[one, two]");
  EXPECT_EQ(follower.ask("DBSIZE"), "0");
  EXPECT_EQ(replica(1).ask("DBSIZE"), "2");

  controls.reset();
  EXPECT_EQ(nodes.owner(kSlotOfB), all[0].port);
  EXPECT_EQ(other.ask("DBSIZE"), "0");
}

TEST_F(ClusterTest, AMovedSlotsWaitersSubscribersAndTransactionsAreSentOn) {
  SocketClient waiter = primary();
  SocketClient bystander = primary();
  SocketClient listener = primary();
  waiter.send({"BLPOP", "b", "0"});
  bystander.send({"BLPOP", "f", "0"});
  listener.ask("SSUBSCRIBE b");
  owner.ask("MULTI");
  owner.ask("SET b v");
  ASSERT_TRUE(controls.wait_for_blocked(2));
  nodes.move_slot(kSlotOfB, all[1].port);

  EXPECT_EQ(plain(waiter.read()), sent_to("MOVED", all[1]));
  EXPECT_EQ(plain(listener.read()), "[sunsubscribe, b, 0]");
  EXPECT_EQ(owner.ask("EXEC"), sent_to("MOVED", all[1]));
  owner.ask("RPUSH f x");
  EXPECT_EQ(plain(bystander.read()), "[f, x]");
}

TEST_F(ClusterTest, MessagesReachEveryNodeOnceAndShardMessagesOnlyTheirShard) {
  follower.ask("SUBSCRIBE news");
  follower.ask("SSUBSCRIBE b");
  EXPECT_EQ(other.ask("SPUBLISH b lost"), sent_to("MOVED", all[0]));
  EXPECT_EQ(other.ask("PUBLISH news 1"), "0");
  owner.ask("PUBLISH news 2");
  owner.ask("SPUBLISH b 3");
  EXPECT_EQ(plain(follower.read()), "[message, news, 1]");
  EXPECT_EQ(plain(follower.read()), "[message, news, 2]");
  EXPECT_EQ(plain(follower.read()), "[smessage, b, 3]");
}

TEST_F(ClusterTest, IsDownWhileAFailedPrimaryHasNoSuccessor) {
  owner.ask("SET b v");
  other.send({"BLPOP", "c", "0"});
  ASSERT_TRUE(controls.wait_for_blocked(1));
  nodes.fail(all[0].port, TopologyControls::Failover::none);
  EXPECT_EQ(plain(other.read()), "CLUSTERDOWN The cluster is down");
  EXPECT_THAT(other.ask("CLUSTER INFO"), StartsWith("cluster_state:fail"));
  other.ask("CONFIG SET cluster-allow-reads-when-down yes");
  EXPECT_EQ(other.ask("GET c"), "nil");
  EXPECT_THAT(other.ask("SET c v"), HasSubstr("only accepts read commands"));
  other.ask("CONFIG SET cluster-require-full-coverage no");
  EXPECT_EQ(other.ask("SET c v"), "OK");

  EXPECT_THAT(follower.ask("CLUSTER FAILOVER"), StartsWith("ERR Master is down"));
  EXPECT_EQ(follower.ask("CLUSTER FAILOVER FORCE"), "OK");
  EXPECT_EQ(follower.ask("GET b"), "v");
  EXPECT_EQ(other.ask("GET b"), sent_to("MOVED", all[3]));
  EXPECT_THAT(other.ask("CLUSTER NODES"), HasSubstr("@0 master,fail - "));
}

TEST_F(ClusterTest, AWriteThatWasHeldThroughAFailoverIsRedirected) {
  owner.ask("CLIENT PAUSE 100 WRITE");
  owner.send({"SET", "b", "v"});
  ASSERT_TRUE(controls.wait_for_blocked(1));
  follower.ask("CLUSTER FAILOVER");
  controls.advance(100ms);
  EXPECT_EQ(plain(owner.read()), sent_to("MOVED", all[3]));
}

TEST_F(ClusterTest, CountsASlotsKeysAsTheyComeAndGo) {
  owner.ask("MSET {b}1 v {b}2 v {b}3 v");
  EXPECT_EQ(owner.ask("CLUSTER COUNTKEYSINSLOT 3300"), "3");
  owner.ask("DEL {b}1");
  owner.ask("XGROUP CREATE {b}4 g $ MKSTREAM");
  owner.ask("EVAL \"redis.call('RENAME', '{b}2', '{b}5')\" 0");
  EXPECT_EQ(owner.ask("CLUSTER GETKEYSINSLOT 3300 9"), "[{b}3, {b}4, {b}5]");
  EXPECT_THAT(other.ask("CLUSTER SETSLOT 3300 NODE " + all[1].id), StartsWith("ERR Can't assign"));
}

TEST_F(ClusterTest, GivesTheEndpointThatIsPreferred) {
  owner.ask("CONFIG SET cluster-announce-hostname localhost");
  other.ask("CONFIG SET cluster-preferred-endpoint-type hostname");
  EXPECT_EQ(other.ask("GET b"), "MOVED 3300 localhost:" + std::to_string(all[0].port));
  other.ask("CONFIG SET cluster-preferred-endpoint-type unknown-endpoint");
  EXPECT_EQ(other.ask("GET b"), "MOVED 3300 :" + std::to_string(all[0].port));
  EXPECT_THAT(other.ask("CLUSTER SLOTS"), HasSubstr("[ip, 127.0.0.1, hostname, localhost]"));
}

TEST_F(ClusterTest, RedisCliChecksAndReshardsIt) {
  const auto cli = reference_program("INLAY_REDIS_BIN", "redis-cli");
  if (!cli) GTEST_SKIP() << "INLAY_REDIS_BIN is not set";
  // This tag is in slot 0.
  owner.ask("MSET {k596}1 one {k596}2 two");
  const std::string entry = "127.0.0.1:" + std::to_string(server.port());
  ChildProcess reshard({*cli, "--cluster", "reshard", entry, "--cluster-from", all[0].id,
                        "--cluster-to", all[1].id, "--cluster-slots", "5", "--cluster-yes"});
  EXPECT_EQ(reshard.wait(), 0) << reshard.output();
  EXPECT_EQ(other.ask("MGET {k596}1 {k596}2"), "[one, two]");
  ChildProcess check({*cli, "--cluster", "check", entry});
  EXPECT_EQ(check.wait(), 0) << check.output();
  EXPECT_THAT(check.output(), HasSubstr("All 16384 slots covered"));
}

TEST(SingleNodeClusterTest, OwnsEverySlotAndKeepsItsData) {
  const ScratchFolder folder;
  Options options = with({"cluster-enabled yes"});
  options.dir = folder.path().string();
  Server(options).connect().call("SET", "a", "v");
  const Server server(options);
  SocketClient client(server.port());
  EXPECT_EQ(client.ask("GET a"), "v");
  EXPECT_THAT(client.ask("MGET a b"), StartsWith("CROSSSLOT"));
  EXPECT_THAT(client.ask("CLUSTER SLOTS"), StartsWith("[[0, 16383, [127.0.0.1, "));
  EXPECT_EQ(client.ask("SELECT 1"), "ERR SELECT is not allowed in cluster mode");
  client.ask("CLUSTER DELSLOTS 3300");
  EXPECT_EQ(client.ask("GET b"), "CLUSTERDOWN Hash slot not served");
  EXPECT_EQ(client.ask("GET a"), "CLUSTERDOWN The cluster is down");
  client.ask("CLUSTER ADDSLOTSRANGE 3300 3300");
  EXPECT_EQ(client.ask("GET a"), "v");
}

}  // namespace
}  // namespace inlay::test
