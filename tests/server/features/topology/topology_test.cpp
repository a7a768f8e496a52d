// A primary and its replicas in one process, and the controls that span them.

#include "tests/server/features/topology/topology_fixture.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tests/support/server_process.hpp"

namespace inlay::test {
namespace {

class ReplicaNodesTest : public TopologyFixture {
 protected:
  ReplicaNodesTest() : TopologyFixture({"replicas 2"}) {}

  const std::vector<NodeInfo> all = nodes.nodes();
  SocketClient first{all[0].port};
  SocketClient second{all[1].port};
  SocketClient third{all[2].port};
};

TEST_F(ReplicaNodesTest, AReplicaHasAWriteBeforeItsReplyLeaves) {
  EXPECT_EQ(all[0].port, server.port());
  first.ask("SELECT 3");
  first.ask("RPUSH list a b");
  second.ask("SELECT 3");
  EXPECT_EQ(second.ask("LRANGE list 0 -1"), "[a, b]");
  EXPECT_EQ(first.ask("WAIT 2 0"), "2");
  EXPECT_EQ(info_field(first, "connected_slaves"), "2");
  EXPECT_EQ(info_field(second, "master_link_status"), "up");
  EXPECT_EQ(info_field(second, "master_repl_offset"), info_field(first, "master_repl_offset"));
  EXPECT_THAT(second.ask("ROLE"), StartsWith("[slave, 127.0.0.1, " + std::to_string(all[0].port)));
  EXPECT_THAT(second.ask("HELLO"), HasSubstr("role, replica"));
}

TEST_F(ReplicaNodesTest, AReplicaRefusesWritesFromClientsScriptsAndTransactions) {
  EXPECT_THAT(second.ask("SET k v"), StartsWith("READONLY"));
  EXPECT_THAT(second.ask("EVAL \"return redis.call('SET', 'k', 'v')\" 0"), StartsWith("READONLY"));
  second.ask("MULTI");
  EXPECT_THAT(second.ask("SET k v"), StartsWith("READONLY"));
  EXPECT_THAT(second.ask("EXEC"), StartsWith("EXECABORT"));
  second.ask("CONFIG SET replica-read-only no");
  EXPECT_EQ(second.ask("SET k v"), "OK");
}

TEST_F(ReplicaNodesTest, AReplicaHidesADueKeyAndLeavesItsFateToThePrimary) {
  first.ask("SET kept v PX 100");
  first.ask("SET gone v PX 100");
  first.ask("HSETEX hash PX 100 FIELDS 1 f v");
  nodes.set_lagging(all[1].port, true);
  first.ask("PERSIST kept");
  first.ask("HPERSIST hash FIELDS 1 f");
  controls.advance(200ms);
  EXPECT_EQ(second.ask("MGET kept gone"), "[nil, nil]");
  second.ask("HGETALL hash");
  EXPECT_EQ(second.ask("DBSIZE"), "3");
  EXPECT_EQ(third.ask("DBSIZE"), "2");

  nodes.set_lagging(all[1].port, false);
  EXPECT_EQ(second.ask("MGET kept gone"), "[v, nil]");
  EXPECT_EQ(second.ask("HGET hash f"), "v");
  EXPECT_EQ(info_field(first, "sync_full"), "2");
}

TEST_F(ReplicaNodesTest, AWritableReplicaRemovesADueKeyBeforeItWritesIt) {
  second.ask("CONFIG SET replica-read-only no");
  second.ask("SET own 5 PX 100");
  controls.advance(200ms);
  EXPECT_EQ(second.ask("INCR own"), "1");
  EXPECT_EQ(second.ask("KEYS *"), "[own]");
}

TEST_F(ReplicaNodesTest, MessagesAndStreamEntriesReachAReplicasClients) {
  second.ask("SUBSCRIBE news");
  third.send({"XREAD", "BLOCK", "0", "STREAMS", "s", "$"});
  ASSERT_TRUE(controls.wait_for_blocked(1));
  EXPECT_EQ(first.ask("PUBLISH news hello"), "0");
  first.ask("XADD s 1 f v");
  EXPECT_EQ(plain(second.read()), "[message, news, hello]");
  EXPECT_EQ(plain(third.read()), "[[s, [[1-0, [f, v]]]]]");
}

TEST_F(ReplicaNodesTest, WaitEndsWhenALaggingReplicaCatchesUpOrAtItsTimeout) {
  nodes.set_lagging(all[1].port, true);
  first.ask("SET k 1");
  first.send({"WAIT", "2", "500"});
  ASSERT_TRUE(controls.wait_for_blocked(1));
  controls.advance(500ms);
  EXPECT_EQ(plain(first.read()), "1");

  first.send({"WAIT", "2", "0"});
  ASSERT_TRUE(controls.wait_for_blocked(1));
  nodes.set_lagging(all[1].port, false);
  EXPECT_EQ(plain(first.read()), "2");
}

TEST_F(ReplicaNodesTest, TooFewGoodReplicasStopWrites) {
  first.ask("CONFIG SET min-replicas-to-write 2 min-replicas-max-lag 5");
  nodes.set_lagging(all[1].port, true);
  EXPECT_EQ(first.ask("SET k 1"), "OK");
  controls.advance(6s);
  EXPECT_THAT(first.ask("SET k 2"), StartsWith("NOREPLICAS"));
  EXPECT_THAT(first.ask("EVAL \"return redis.call('DEL', 'k')\" 0"), StartsWith("NOREPLICAS"));
  EXPECT_EQ(first.ask("GET k"), "1");
}

TEST_F(ReplicaNodesTest, AReplicaThatLagsPastTheBacklogGetsAFullCopy) {
  first.ask("CONFIG SET repl-backlog-size 100");
  nodes.set_lagging(all[1].port, true);
  first.call({"SET", "k", std::string(500, 'x')});
  first.ask(R"x(FUNCTION LOAD "#!lua name=l\nredis.register_function('f', function() end)")x");
  nodes.set_lagging(all[1].port, false);
  EXPECT_EQ(second.ask("STRLEN k"), "500");
  EXPECT_THAT(second.ask("FUNCTION LIST"), HasSubstr("library_name, l"));
  EXPECT_EQ(info_field(first, "sync_full"), "3");
}

TEST_F(ReplicaNodesTest, AFailedPrimaryIsReplacedByTheReplicaThatHasMost) {
  nodes.set_lagging(all[1].port, true);
  first.ask("SET k 1");
  nodes.set_lagging(all[2].port, true);
  first.ask("SET k 2");
  nodes.fail(all[0].port);

  EXPECT_THROW(first.ask("PING"), ConnectionClosed);
  EXPECT_THROW(SocketClient{all[0].port}, std::system_error);
  EXPECT_THROW(server.connect().call("GET", "k"), ConnectionError);
  EXPECT_EQ(nodes.primary().port, all[2].port);
  EXPECT_EQ(third.ask("INCRBY k 10"), "11");

  nodes.recover(all[0].port);
  SocketClient former(all[0].port);
  EXPECT_EQ(info_field(former, "role"), "slave");
  EXPECT_EQ(former.ask("GET k"), "11");
}

TEST_F(ReplicaNodesTest, AFailoverKeepsUnreceivedWritesUnlessToldToLoseThem) {
  nodes.set_lagging(all[1].port, true);
  first.ask("SET k kept");
  nodes.fail_over(all[1].port);
  EXPECT_EQ(second.ask("GET k"), "kept");
  EXPECT_EQ(info_field(second, "sync_full"), "0");

  nodes.set_lagging(all[2].port, true);
  second.ask("SET k lost");
  nodes.fail_over(all[2].port, TopologyControls::Writes::lost);
  for (SocketClient* node : {&first, &second, &third}) EXPECT_EQ(node->ask("GET k"), "kept");
}

TEST_F(ReplicaNodesTest, ADemotedPrimaryDisconnectsItsBlockedClients) {
  first.send({"BLPOP", "list", "0"});
  ASSERT_TRUE(controls.wait_for_blocked(1));
  nodes.fail_over(all[0].port);
  EXPECT_THAT(first.read_to_end(), StartsWith("-UNBLOCKED force unblock"));
}

TEST_F(ReplicaNodesTest, AStaleReplicaCanRefuseReads) {
  second.ask("CONFIG SET replica-serve-stale-data no");
  nodes.fail(all[0].port, TopologyControls::Failover::none);
  EXPECT_EQ(info_field(second, "master_link_status"), "down");
  EXPECT_THAT(second.ask("GET k"), StartsWith("MASTERDOWN"));
  EXPECT_THAT(second.ask("EVAL 'return 1' 0"), StartsWith("MASTERDOWN"));
  EXPECT_EQ(second.ask(R"(EVAL "#!lua flags=no-writes,allow-stale\nreturn 1" 0)"), "1");
  EXPECT_EQ(third.ask("GET k"), "nil");
  nodes.recover(all[0].port);
  EXPECT_EQ(second.ask("GET k"), "nil");
}

TEST_F(ReplicaNodesTest, FailoverHoldsWritesUntilTheTargetHasCaughtUp) {
  nodes.set_lagging(all[1].port, true);
  first.ask("SET k 1");
  EXPECT_EQ(first.ask("FAILOVER TIMEOUT 100 TO " + at_port(all[1].port)), "OK");
  EXPECT_EQ(info_field(first, "master_failover_state"), "waiting-for-sync");
  controls.advance(100ms);
  EXPECT_EQ(first.ask("SET k 2"), "OK");

  first.ask("FAILOVER TO " + at_port(all[1].port));
  first.send({"SET", "k", "3"});
  ASSERT_TRUE(controls.wait_for_blocked(1));
  nodes.set_lagging(all[1].port, false);
  EXPECT_THAT(plain(first.read()), StartsWith("READONLY"));
  EXPECT_EQ(second.ask("INCR k"), "3");
  EXPECT_EQ(third.ask("GET k"), "3");
}

TEST_F(ReplicaNodesTest, FaultsTheLogAndCheckpointsSpanTheNodes) {
  third.ask("INLAY FAULT ADD ERROR 'LOADING wait' COMMAND get TIMES 2");
  EXPECT_EQ(first.ask("GET k"), "LOADING wait");
  EXPECT_EQ(second.ask("GET k"), "LOADING wait");
  EXPECT_EQ(third.ask("GET k"), "nil");
  EXPECT_EQ(controls.command_log().size(), 3U);

  first.ask("SET k saved");
  controls.save_checkpoint("c");
  nodes.fail_over(all[1].port);
  second.ask("SET k later");
  controls.restore_checkpoint("c");
  for (SocketClient* node : {&first, &second, &third}) EXPECT_EQ(node->ask("GET k"), "saved");
}

TEST_F(ReplicaNodesTest, ResetRestoresEveryNodeAndItsRole) {
  first.ask("SET k v");
  nodes.set_lagging(all[2].port, true);
  nodes.fail(all[0].port);
  second.ask("SET other v");
  controls.reset();

  for (const NodeInfo& node : nodes.nodes()) {
    EXPECT_EQ(node.is_primary, node.port == server.port());
    EXPECT_FALSE(node.is_failed || node.is_lagging);
    EXPECT_EQ(SocketClient(node.port).ask("DBSIZE"), "0");
  }
  primary().ask("SET k again");
  EXPECT_EQ(second.ask("GET k"), "again");
  EXPECT_EQ(third.ask("CONFIG GET replicaof"), "[replicaof, " + at_port(server.port()) + "]");
}

TEST_F(ReplicaNodesTest, AnOutageTakesEveryNodeDown) {
  first.ask("SET k v");
  controls.begin_outage();
  EXPECT_THROW(SocketClient{all[1].port}, std::system_error);
  controls.end_outage(DataFate::lost);
  SocketClient(all[0].port).ask("SET other v");
  EXPECT_EQ(SocketClient(all[1].port).ask("KEYS *"), "[other]");
}

TEST_F(ReplicaNodesTest, MisuseNamesItsCause) {
  EXPECT_THAT(first.ask("INLAY NODE FAIL 1"), HasSubstr("no node that holds data has the port 1"));
  EXPECT_THROW(nodes.recover(all[1].port), UsageError);
  EXPECT_THROW(nodes.set_lagging(all[0].port, true), UsageError);
  EXPECT_THROW(nodes.owner(0), UsageError);
  nodes.fail(all[1].port);
  EXPECT_THROW(nodes.fail(all[1].port), UsageError);
  EXPECT_THROW(nodes.fail_over(all[1].port), UsageError);
  const Server alone(with({}));
  EXPECT_THROW(TopologyControls(alone.connect()).nodes(), UsageError);
}

TEST_F(ReplicaNodesTest, ClosingTheServerClosesEveryNode) {
  server.close();
  EXPECT_THROW(second.ask("PING"), ConnectionClosed);
  EXPECT_THROW(SocketClient{all[2].port}, std::system_error);
}

TEST(TopologyStartTest, SettingsThatCannotHoldAreRefused) {
  const ScratchFolder folder;
  const std::pair<std::string, std::string> cases[] = {
      {"shards 2", "needs 'topology cluster'"},
      {"topology cluster\nshards 65", "shards"},
      {"topology sentinel\ncluster-enabled yes", "exclude each other"},
      {"topology cluster\nlisten-tcp no", "needs TCP"},
      {"topology cluster\nappendonly yes", "keeps no files"},
      {"replicas 1\ndir " + folder.path().string(), "keeps no files"},
      {"cluster-enabled yes\nreplicaof 127.0.0.1 0", "cannot have 'replicaof'"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { const Server server(with({each.first})); },
                ::testing::ThrowsMessage<StartError>(HasSubstr(each.second)));
  }
}

TEST(TopologyStartTest, ATakenPortStartsNothing) {
  const Server holder;
  Options options = with({"topology cluster", "replicas 1"});
  options.port = holder.port();
  EXPECT_THROW(Server{options}, StartError);
}

TEST(TopologyStartTest, TheBinaryEndsWhenAnyNodeIsShutDown) {
  ServerProcess process({"--topology", "cluster", "--enable-test-commands", "yes"});
  TopologyControls nodes(Client::connect("redis://127.0.0.1:" + std::to_string(process.port())));
  SocketClient last_node(nodes.primary(2).port);
  last_node.send({"SHUTDOWN"});
  EXPECT_EQ(process.wait(), 0) << process.output();
}

}  // namespace
}  // namespace inlay::test
