import pytest

import inlay


def call(node, *command):
    with inlay.open(f"redis://{node.host}:{node.port}") as store:
        return store.call(*command)


@pytest.mark.inlay(topology="sentinel", replicas=1)
@pytest.mark.parametrize(("lose_writes", "left"), [(False, b"v"), (True, None)])
def test_a_lagging_replica_takes_over(server, lose_writes, left):
    nodes = server.topology
    replica = nodes.replica()
    nodes.set_lagging(replica)
    call(nodes.primary(), "SET", "k", "v")
    assert nodes.replica().is_lagging
    assert nodes.replica().offset < nodes.primary().offset
    nodes.fail_over(replica, lose_writes=lose_writes)
    assert nodes.primary().id == replica.id
    assert call(replica, "GET", "k") == left


@pytest.mark.inlay(replicas=1)
@pytest.mark.parametrize("fail_over", [True, False])
def test_a_node_fails_and_recovers(server, fail_over):
    nodes = server.topology
    first = nodes.primary()
    nodes.fail(first, fail_over=fail_over)
    assert nodes.nodes()[0].is_failed
    nodes.recover(first)
    assert nodes.nodes()[0].is_primary is not fail_over
    assert call(first, "PING") == b"PONG"
    with pytest.raises(inlay.UsageError, match="shard 1"):
        nodes.primary(1)


@pytest.mark.inlay(topology="cluster", shards=2)
def test_a_slot_moves_in_two_steps(server):
    nodes = server.topology
    for key in ("b", "x{b}{c}", "{}b", "{b", "}{b}"):
        assert nodes.slot_of(key) == server.call("CLUSTER", "KEYSLOT", key)
    slot = nodes.slot_of("b")
    server.call("SET", "b", "v")
    nodes.move_slot(slot, nodes.primary(1), keys=1)
    with pytest.raises(inlay.ReplyError, match="ASK"):
        server.call("GET", "b")
    nodes.move_slot(slot, nodes.primary(1))
    assert nodes.owner(slot).shard == 1
    assert call(nodes.owner(slot), "GET", "b") == b"v"
