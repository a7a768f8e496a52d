"""200 small tests through redis-py, each on a new server of the kind that CONTENDER names."""

import os
import tempfile

import fakeredis
import pytest
import redis
from servers import path_from, running

pytestmark = pytest.mark.parametrize("n", range(25))


@pytest.fixture
def db(request):
    contender = os.environ["CONTENDER"]
    if contender == "fakeredis":
        with fakeredis.FakeRedis(server=fakeredis.FakeServer()) as client:
            yield client
    elif contender == "Inlay":
        with request.getfixturevalue("inlay_server").redis() as client:
            yield client
    elif contender == "Inlay, on its port":
        with redis.Redis("127.0.0.1", request.getfixturevalue("inlay_server").port) as client:
            yield client
    else:
        binary = path_from("INLAY_REDIS_BIN") / "redis-server"
        with (
            tempfile.TemporaryDirectory() as folder,
            running(binary, folder, poll_seconds=0.0002) as server,
            redis.Redis("127.0.0.1", server.port) as client,
        ):
            yield client


def test_a_cache_entry(db, n):
    assert db.get("page") is None
    db.set("page", n, ex=60)
    assert int(db.get("page")) == n
    assert 0 < db.ttl("page") <= 60
    assert db.delete("page") == 1


def test_a_counter(db, n):
    assert [db.incrby("visits", n) for _ in range(10)][-1] == 10 * n


def test_a_session(db, n):
    db.hset("session", mapping={"user": "ada", "visits": n})
    assert db.hincrby("session", "visits") == n + 1
    db.expire("session", 1800)
    assert db.hgetall("session")[b"user"] == b"ada"


def test_a_queue(db, n):
    for job in range(5):
        db.rpush("jobs", n + job)
    assert [int(db.lpop("jobs")) for _ in range(5)] == list(range(n, n + 5))


def test_a_leaderboard(db, n):
    db.zadd("scores", {f"player{score}": score for score in range(n + 3)})
    db.zincrby("scores", 100, "player0")
    assert db.zrevrange("scores", 0, 0) == [b"player0"]
    assert db.zrank("scores", "player1") == 0


def test_a_transaction(db, n):
    replies = db.pipeline().set("from", 100).decrby("from", n).incrby("to", n).execute()
    assert replies[1:] == [100 - n, n]


def test_a_stream(db, n):
    db.xgroup_create("events", "workers", mkstream=True)
    id = db.xadd("events", {"n": n})
    assert db.xreadgroup("workers", "one", {"events": ">"})[0][1][0][0] == id
    assert db.xack("events", "workers", id) == 1


def test_a_lock(db, n):
    with db.lock(f"report{n}", timeout=30):
        assert not db.lock(f"report{n}").acquire(blocking=False)
    assert db.exists(f"report{n}") == 0
