import time
from datetime import timedelta

import pytest
import redis


def is_allowed(db, user):
    """One request in each hour, by the app's clock. The server's clock removes old counters."""
    key = f"requests:{user}:{int(time.time() // 3600)}"
    return bool(db.set(key, 1, nx=True, ex=3600))


def test_with_freezegun(inlay_server):
    freezegun = pytest.importorskip("freezegun")
    db = redis.from_url(inlay_server.url)
    with freezegun.freeze_time("2031-05-06 12:00") as clock:
        inlay_server.link_clock(clock)
        assert is_allowed(db, "ada")
        assert not is_allowed(db, "ada")
        inlay_server.advance(timedelta(hours=1))  # Moves time.time() too.
        assert is_allowed(db, "ada")
        assert db.dbsize() == 1


def test_with_time_machine(inlay_server):
    time_machine = pytest.importorskip("time_machine")
    with time_machine.travel(1_900_000_000, tick=False) as clock:
        inlay_server.link_clock(clock)
        inlay_server.advance(60)
        assert redis.from_url(inlay_server.url).time()[0] == time.time() == 1_900_000_060
