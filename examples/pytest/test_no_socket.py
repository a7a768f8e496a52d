from concurrent.futures import ThreadPoolExecutor

import pytest
import redis


@pytest.fixture
def db(inlay_server):
    with inlay_server.redis(decode_responses=True) as client:
        yield client


def test_commands_transactions_and_scripts(db):
    large = "é" * 1_500_000
    assert db.pipeline().set("page", large).incr("visits").execute() == [True, 1]
    assert db.get("page") == large
    with db.lock("report"):
        assert not db.lock("report").acquire(blocking=False)
    with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
        db.lpush("page", "x")


def test_a_waiting_worker_gets_the_job(inlay_server, db):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(db.blpop, "jobs")
        inlay_server.wait_for_blocked(1)
        db.rpush("jobs", "resize")
        assert job.result() == ("jobs", "resize")


def test_a_subscriber_gets_the_message(db):
    with db.pubsub() as news:
        news.subscribe("news")
        assert news.get_message(timeout=30)["type"] == "subscribe"
        assert news.get_message() is None
        db.publish("news", "hello")
        assert news.get_message(timeout=30)["data"] == "hello"


def test_a_call_times_out(inlay_server):
    with pytest.raises(redis.TimeoutError):
        inlay_server.redis(socket_timeout=0.001).blpop("jobs")


def test_faults_and_outages_apply(inlay_server, db):
    inlay_server.add_fault(drop_reply=True, command="incrby", times=1)
    with pytest.raises(redis.ConnectionError):
        db.incr("visits")
    assert db.get("visits") == "1"
    inlay_server.begin_outage()
    with pytest.raises(redis.ConnectionError):
        db.get("visits")
    inlay_server.end_outage(lose_data=True)
    assert db.get("visits") is None


def test_a_closed_server_refuses(inlay_server, db):
    assert db.ping()
    inlay_server.close()
    with pytest.raises(redis.ConnectionError):
        db.ping()
