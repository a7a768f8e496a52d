from datetime import timedelta

import redis


def test_a_code_expires(inlay_server):
    db = redis.from_url(inlay_server.url)
    db.set("code", "4711", ex=300)
    inlay_server.advance(timedelta(minutes=5, seconds=1))
    assert db.get("code") is None
