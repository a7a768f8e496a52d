#include <gtest/gtest.h>

#include <inlay/server.hpp>
#include <inlay/topology.hpp>

namespace {

// Finds the primary as a Sentinel client does.
inlay::Client connect_to_primary(const inlay::Server& sentinel) {
  const auto address =
      sentinel.connect().call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster").array();
  return inlay::Client::connect("redis://" + address[0].string() + ":" + address[1].string());
}

TEST(Failover, ALockThatTheReplicaNeverGotCanBeTakenTwice) {
  const inlay::Server sentinel(
      {.directives = {"topology sentinel", "replicas 1", "enable-test-commands yes"}});
  inlay::TopologyControls nodes(sentinel.connect());

  nodes.set_lagging(nodes.replica().port, true);
  EXPECT_EQ(connect_to_primary(sentinel).call("SET", "lock", "ada", "NX").string(), "OK");
  nodes.fail(nodes.primary().port);

  EXPECT_EQ(connect_to_primary(sentinel).call("SET", "lock", "bob", "NX").string(), "OK");
}

}  // namespace
