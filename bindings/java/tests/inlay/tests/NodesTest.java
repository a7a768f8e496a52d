package inlay.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import inlay.Nodes;
import inlay.ReplyException;
import inlay.Server;
import org.junit.jupiter.api.Test;

class NodesTest {
  @Test
  void aLaggingReplicaTakesOverWithoutTheLastWrite() {
    try (Server server = Server.start("replicas 1")) {
      Nodes nodes = server.nodes();
      int replica = nodes.replica(0).port();
      nodes.setLagging(replica, true);
      assertTrue(nodes.replica(0).lagging());
      server.call("SET", "k", "v");
      nodes.fail(server.port());
      assertEquals(replica, nodes.primary(0).port());
      assertTrue(nodes.replica(0).failed());
      nodes.recover(server.port());
      nodes.failOver(server.port());
      assertEquals(server.port(), nodes.primary(0).port());
      assertTrue(server.call("GET", "k").isNil());
    }
  }

  @Test
  void aSlotIsMovedInTwoSteps() {
    try (Server server = Server.start("topology cluster", "shards 2")) {
      Nodes nodes = server.nodes();
      int slot = (int) server.call("CLUSTER", "KEYSLOT", "b").asLong();
      int other = nodes.primary(1).port();
      server.call("SET", "b", "v");
      nodes.beginMovingSlot(slot, other, 1);
      var redirection = assertThrows(ReplyException.class, () -> server.call("GET", "b"));
      assertTrue(redirection.getMessage().startsWith("ASK"));
      nodes.moveSlot(slot, other);
      assertEquals(other, nodes.slotOwner(slot));
      assertFalse(nodes.primary(1).failed());
      assertThrows(IllegalArgumentException.class, () -> nodes.replica(0));
    }
  }
}
