from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry


@pytest.fixture
def db(inlay_server):
    """A client that tries each command twice."""
    retries = {"retry": Retry(NoBackoff(), 1), "retry_on_error": [redis.ConnectionError]}
    client = redis.from_url(inlay_server.url, decode_responses=True, **retries)
    yield client
    client.connection_pool.disconnect()


def test_a_lock_is_free_once_its_holder_has_been_silent(inlay_server, db):
    inlay_server.freeze()
    assert db.lock("report", timeout=30).acquire(blocking=False)
    assert not db.lock("report").acquire(blocking=False)
    inlay_server.advance(30)
    assert db.lock("report").acquire(blocking=False)


def test_a_replica_refuses_the_second_write(inlay_server, db):
    inlay_server.add_fault(error="READONLY a replica", command="@write", after=1)
    db.set("k", "first")
    with pytest.raises(redis.ReadOnlyError):
        db.set("k", "second")
    assert db.get("k") == "first"


def test_a_retry_counts_a_visit_twice(inlay_server, db):
    fault = inlay_server.add_fault(drop_reply=True, key="visits:*", times=1)
    assert db.incr("visits:ada") == 2
    assert fault.hits == 1
    assert [command.reply for command in inlay_server.command_log()] == ["1", "2"]


def test_a_restart_without_the_data(inlay_server, db):
    db.set("session", "ada")
    inlay_server.begin_outage()
    with pytest.raises(redis.ConnectionError):
        db.get("session")
    inlay_server.end_outage(lose_data=True)
    assert db.get("session") is None


def test_a_waiting_worker_gets_the_job(inlay_server, db):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(db.blpop, "jobs", 30)
        inlay_server.wait_for_blocked(1)
        db.rpush("jobs", "resize")
        assert job.result() == ("jobs", "resize")


@pytest.mark.inlay(maxmemory=1)
def test_a_full_server_refuses_writes(db):
    with pytest.raises(redis.ResponseError, match="maxmemory"):
        db.set("k", "v")
