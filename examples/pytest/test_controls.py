from concurrent.futures import ThreadPoolExecutor

import pytest
import redis


def test_a_lock_is_free_once_its_holder_has_been_silent(db):
    db.execute_command("INLAY CLOCK FREEZE")
    assert db.lock("report", timeout=30).acquire(blocking=False)
    assert not db.lock("report").acquire(blocking=False)
    db.execute_command("INLAY CLOCK ADVANCE", 30_000)
    assert db.lock("report").acquire(blocking=False)


def test_a_replica_refuses_the_second_write(db):
    db.execute_command("INLAY FAULT ADD ERROR", "READONLY a replica", "COMMAND", "SET", "AFTER", 1)
    db.set("k", "first")
    with pytest.raises(redis.ReadOnlyError):
        db.set("k", "second")
    assert db.get("k") == "first"


def test_a_waiting_worker_gets_the_job(db):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(db.blpop, "jobs", 30)
        db.execute_command("INLAY WAIT BLOCKED", 1)
        db.rpush("jobs", "resize")
        assert job.result() == ("jobs", "resize")


def test_a_seeded_draw_repeats(db):
    db.sadd("tickets", *range(100))
    db.execute_command("INLAY SEED", 7)
    winners = db.srandmember("tickets", 3)
    db.execute_command("INLAY SEED", 7)
    assert db.srandmember("tickets", 3) == winners
