package inlay;

import java.util.List;

/** The nodes of a server that has {@code topology} or {@code replicas}, each known by its port. */
public final class Nodes {
  private final TestControls server;

  Nodes(TestControls server) {
    this.server = server;
  }

  /** Always in the same order, with the nodes that start as primaries first. */
  public List<Node> list() {
    return server.control("NODE", "LIST").asList().stream().map(Node::of).toList();
  }

  public Node primary(int shard) {
    return first(shard, true);
  }

  public Node replica(int shard) {
    return first(shard, false);
  }

  /** Closes its connections and its port. A primary's best replica takes over. */
  public void fail(int port) {
    server.dropping("NODE", "FAIL", port);
  }

  public void failWithoutFailover(int port) {
    server.dropping("NODE", "FAIL", port, "NOFAILOVER");
  }

  /** Brings it back with its data: as a replica, if it has been replaced. */
  public void recover(int port) {
    server.control("NODE", "RECOVER", port);
  }

  /** Promotes this replica, or this primary's best, once it has caught up. */
  public void failOver(int port) {
    server.dropping("NODE", "FAILOVER", port);
  }

  public void failOverLosingWrites(int port) {
    server.dropping("NODE", "FAILOVER", port, "LOSEWRITES");
  }

  /** While it lags, a replica receives nothing. */
  public void setLagging(int port, boolean lagging) {
    server.control("NODE", "LAG", port, lagging ? "ON" : "OFF");
  }

  /** The port of the primary that owns a cluster's slot. */
  public int slotOwner(int slot) {
    return (int) server.control("SLOT", "OWNER", slot).asLong();
  }

  /** Moves the slot and its keys to the node's shard. It also finishes a move that was begun. */
  public void moveSlot(int slot, int port) {
    server.control("SLOT", "MOVE", slot, port);
  }

  /** Moves so many of the slot's keys, and leaves it half moved. */
  public void beginMovingSlot(int slot, int port, int keys) {
    server.control("SLOT", "MOVE", slot, port, "PARTIAL", keys);
  }

  private Node first(int shard, boolean primary) {
    for (Node node : list()) {
      if (node.shard() == shard && node.primary() == primary) return node;
    }
    String role = primary ? "primary" : "replica";
    throw new IllegalArgumentException("shard " + shard + " has no " + role);
  }
}
