import pytest
import redis


@pytest.mark.inlay(tls_test_certificates=True)
def test_tls(inlay_server):
    tls = inlay_server.tls
    db = redis.from_url(
        tls.url, ssl_ca_certs=tls.ca_file, ssl_certfile=tls.cert_file, ssl_keyfile=tls.key_file
    )
    assert db.ping()


@pytest.mark.inlay(topology="sentinel", replicas=1)
def test_a_failover_loses_a_write(inlay_server):
    sentinel = redis.Sentinel([("127.0.0.1", inlay_server.port)])
    db = sentinel.master_for("mymaster", retry_on_error=[redis.ConnectionError])
    nodes = inlay_server.topology
    nodes.set_lagging(nodes.replica())
    db.set("lock", "ada")
    nodes.fail(nodes.primary())
    assert db.get("lock") is None


@pytest.mark.inlay(topology="cluster")
def test_a_client_follows_a_slot(inlay_server):
    db = redis.RedisCluster("127.0.0.1", inlay_server.port)
    db.set("cart", "full")
    nodes = inlay_server.topology
    slot = nodes.slot_of("cart")
    nodes.move_slot(slot, nodes.primary((nodes.owner(slot).shard + 1) % 3))
    assert db.get("cart") == b"full"


@pytest.mark.inlay(redis_version="6.2")
def test_a_command_that_production_lacks(inlay_server):
    with pytest.raises(redis.ResponseError, match="unknown command"):
        redis.from_url(inlay_server.url).execute_command("LMPOP", 1, "jobs", "LEFT")
