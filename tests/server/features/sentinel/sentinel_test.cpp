#include "tests/server/features/topology/topology_fixture.hpp"

namespace inlay::test {
namespace {

class SentinelTest : public TopologyFixture {
 protected:
  SentinelTest() : TopologyFixture({"topology sentinel", "replicas 1"}) {}

  std::string address() { return sentinel.ask("SENTINEL GET-MASTER-ADDR-BY-NAME mymaster"); }
  static std::string listed(std::uint16_t port) {
    return "[127.0.0.1, " + std::to_string(port) + "]";
  }

  SocketClient sentinel{server.port()};
  const std::uint16_t original = nodes.primary().port;
  const std::uint16_t standby = nodes.replica().port;
};

TEST_F(SentinelTest, NamesItsPrimaryAndItsReplicas) {
  EXPECT_EQ(address(), listed(original));
  EXPECT_EQ(sentinel.call({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", "other"}), "*-1\r\n");
  EXPECT_THAT(sentinel.ask("SENTINEL MASTERS"),
              StartsWith("[[name, mymaster, ip, 127.0.0.1, port"));
  EXPECT_THAT(sentinel.ask("SENTINEL MASTER mymaster"), HasSubstr("flags, master, "));
  EXPECT_THAT(sentinel.ask("SENTINEL REPLICAS mymaster"), HasSubstr("master-link-status, ok"));
  EXPECT_EQ(sentinel.ask("SENTINEL SENTINELS mymaster"), "[]");
  EXPECT_EQ(sentinel.ask("SENTINEL MASTER other"), "ERR No such master with that name");
}

TEST_F(SentinelTest, HoldsNoDataAndSaysWhatItIs) {
  EXPECT_THAT(sentinel.ask("GET k"), StartsWith("ERR unknown command 'GET'"));
  EXPECT_THAT(sentinel.ask("CONFIG GET port"), StartsWith("ERR unknown command 'CONFIG'"));
  EXPECT_THAT(sentinel.ask("PUBLISH +switch-master x"), StartsWith("ERR Only HELLO"));
  EXPECT_EQ(sentinel.ask("ROLE"), "[sentinel, [mymaster]]");
  EXPECT_THAT(sentinel.ask("HELLO"), HasSubstr("mode, sentinel, modules"));
  EXPECT_EQ(info_field(sentinel, "redis_mode"), "sentinel");
  EXPECT_THAT(info_field(sentinel, "master0"), StartsWith("name=mymaster,status=ok,"));
  EXPECT_EQ(info_field(sentinel, "role"), "");
  EXPECT_THAT(primary().ask("SENTINEL MASTERS"), StartsWith("ERR unknown command"));
}

TEST_F(SentinelTest, FailoverSwitchesTellsSubscribersAndDropsTheNodesClients) {
  SocketClient listener(server.port());
  listener.ask("SUBSCRIBE +switch-master");
  SocketClient writer = primary();
  writer.ask("SET k v");

  EXPECT_EQ(sentinel.ask("SENTINEL FAILOVER mymaster"), "OK");
  EXPECT_EQ(address(), listed(standby));
  EXPECT_EQ(plain(listener.read()), "[message, +switch-master, mymaster " + at_port(original) +
                                        " " + at_port(standby) + "]");
  EXPECT_THROW(writer.ask("PING"), ConnectionClosed);
  EXPECT_EQ(SocketClient(standby).ask("APPEND k w"), "2");
  EXPECT_EQ(SocketClient(original).ask("GET k"), "vw");
  EXPECT_THAT(SocketClient(original).ask("DEL k"), StartsWith("READONLY"));
}

TEST_F(SentinelTest, AFailedPrimaryIsReportedDownAndComesBackAsAReplica) {
  SocketClient listener(server.port());
  listener.ask("SUBSCRIBE +sdown");
  nodes.fail(original, TopologyControls::Failover::none);
  EXPECT_EQ(plain(listener.read()), "[message, +sdown, master mymaster " + at_port(original) + "]");
  EXPECT_THAT(sentinel.ask("SENTINEL MASTER mymaster"), HasSubstr("flags, s_down,o_down,master"));
  EXPECT_EQ(sentinel.ask("SENTINEL IS-MASTER-DOWN-BY-ADDR " + at_port(original) + " 0 *"),
            "[1, *, 0]");

  sentinel.ask("SENTINEL FAILOVER mymaster");
  EXPECT_THAT(sentinel.ask("SENTINEL REPLICAS mymaster"), HasSubstr("flags, s_down,slave"));
  EXPECT_THAT(sentinel.ask("SENTINEL FAILOVER mymaster"), StartsWith("NOGOODSLAVE"));
  nodes.recover(original);
  EXPECT_THAT(sentinel.ask("SENTINEL REPLICAS mymaster"), HasSubstr("flags, slave, "));
  EXPECT_THAT(SocketClient(original).ask("ROLE"), StartsWith("[slave"));

  controls.reset();
  EXPECT_EQ(address(), listed(original));
}

TEST_F(SentinelTest, NeverPromotesAReplicaOfPriorityZero) {
  replica().ask("CONFIG SET replica-priority 0");
  nodes.fail(original);
  EXPECT_EQ(address(), listed(original));
}

TEST(SentinelSettingsTest, TheNameAndThePasswordApply) {
  const Server server(with({"topology sentinel", "sentinel-master-name orders", "requirepass s3"}));
  SocketClient sentinel(server.port());
  EXPECT_THAT(sentinel.ask("SENTINEL MASTERS"), StartsWith("NOAUTH"));
  sentinel.ask("AUTH s3");
  EXPECT_THAT(sentinel.ask("SENTINEL CKQUORUM orders"), StartsWith("OK 1 usable"));
  const NodeInfo primary = TopologyControls(server.connect()).primary();
  EXPECT_THAT(SocketClient(primary.port).ask("GET k"), StartsWith("NOAUTH"));
}

}  // namespace
}  // namespace inlay::test
