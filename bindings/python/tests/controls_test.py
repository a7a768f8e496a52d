import socket
import time
from datetime import datetime, timedelta, timezone

import pytest

import inlay

NOON = datetime(2031, 5, 6, 12, tzinfo=timezone.utc)


@pytest.fixture
def connection(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as opened:
        yield opened


def test_a_key_expires_when_the_clock_reaches_its_deadline(server):
    server.freeze()
    server.call("SET", "k", "v", "EX", 60)
    server.advance(timedelta(seconds=59))
    server.advance(0.999)
    assert server.call("PTTL", "k") == 1
    server.advance(timedelta(microseconds=1))
    assert server.call("GET", "k") is None


def test_the_clock_is_set_and_runs_on(server):
    server.freeze()
    server.set_time(NOON + timedelta(milliseconds=1))
    assert server.now() == NOON + timedelta(milliseconds=1)
    server.resume()
    assert server.call("BLPOP", "nothing", 0.002) is None
    assert server.now() > NOON + timedelta(milliseconds=1)


def test_a_bad_move_is_refused(server):
    with pytest.raises(TypeError, match="timedelta or seconds"):
        server.advance("1")
    with pytest.raises(ValueError, match="forwards"):
        server.advance(-1)
    with pytest.raises(TypeError, match="datetime"):
        server.set_time(5)
    with pytest.raises(TypeError, match="freeze_time"):
        server.link_clock(NOON)


def test_the_controls_need_no_password():
    with inlay.Server(requirepass="secret") as server:
        server.freeze()
        before = server.now()
        server.advance(1)
        assert server.now() - before == timedelta(seconds=1)


@pytest.mark.parametrize("library", ["time_machine", "freezegun"])
def test_a_linked_clock_follows_every_move(server, library):
    module = pytest.importorskip(library)
    frozen = module.freeze_time(NOON) if library == "freezegun" else module.travel(NOON, tick=False)
    with frozen as clock:
        server.link_clock(clock)
        server.save_checkpoint("noon")
        for move, seconds in [
            (lambda: None, 0),
            (lambda: server.advance(90), 90),
            (lambda: server.set_time(NOON - timedelta(days=1)), -86400),
            (lambda: server.restore_checkpoint("noon"), 0),
        ]:
            move()
            assert time.time() == server.now().timestamp() == NOON.timestamp() + seconds
        server.reset()
        server.advance(5)
        assert time.time() == NOON.timestamp()


def test_a_linked_clock_leaves_the_time_zone_alone(run_python):
    pytest.importorskip("time_machine")
    printed = run_python("""
        import os, time, inlay, time_machine
        os.environ["TZ"] = "JST-9"
        time.tzset()
        with inlay.Server() as server, time_machine.travel(0, tick=False) as clock:
            server.link_clock(clock)
            server.advance(3600)
            print(time.localtime().tm_hour)
    """)
    assert printed == "10\n"


def test_a_fault_fires_for_what_matches_and_counts_it(server):
    fault = server.add_fault(error="OOM full", command="@write", key="a*", after=1, times=1)
    assert [listed.id for listed in server.faults()] == [fault.id]
    for key in ("b", "a1"):
        server.call("SET", key, 1)
    assert fault.hits == 0
    with pytest.raises(inlay.ReplyError, match="OOM full"):
        server.call("SET", "a2", 1)
    assert (fault.hits, server.faults(), fault.remove()) == (1, [], False)


def test_a_fault_ends_with_its_block_or_when_cleared(server):
    with server.add_fault(error="ERR no"), pytest.raises(inlay.ReplyError):
        server.call("PING")
    assert server.call("PING") == b"PONG"
    server.add_fault(error="ERR no")
    server.clear_faults()
    assert server.call("PING") == b"PONG"


@pytest.mark.parametrize("kinds", [{}, {"error": "ERR no", "disconnect": True}])
def test_a_fault_has_one_kind(server, kinds):
    with pytest.raises(inlay.UsageError, match="exactly one"):
        server.add_fault(command="get", **kinds)


@pytest.mark.parametrize(("kind", "count"), [("disconnect", 1), ("drop_reply", 2)])
def test_a_call_connects_again_after_a_fault(server, kind, count):
    server.add_fault(**{kind: True}, times=1)
    with pytest.raises(inlay.ConnectionError):
        server.call("INCR", "n")
    assert server.call("INCR", "n") == count


@pytest.mark.parametrize(
    ("kind", "stored"),
    [
        ({"delay": 3600, "jitter": 1}, None),
        ({"black_hole": True}, None),
        ({"delay_reply": timedelta(hours=1)}, b"1"),
    ],
)
def test_a_held_command_has_run_only_if_its_reply_is_held(server, connection, kind, stored):
    fault = server.add_fault(**kind, command="incr")
    connection.sendall(b"INCR n\r\n")
    fault.wait_for_hits()
    assert server.call("GET", "n") == stored


def test_a_reply_is_cut_short(server, connection):
    server.add_fault(cut_reply=3)
    connection.sendall(b"PING\r\n")
    assert connection.recv(100, socket.MSG_WAITALL) == b"+PO"


def test_a_fault_picks_a_client_or_a_scripts_calls(server):
    server.add_fault(error="ERR inner", command="get", in_script=True)
    server.add_fault(error="ERR named", command="get", client="worker")
    assert server.call("GET", "k") is None
    with pytest.raises(inlay.ReplyError, match="inner"):
        server.call("EVAL", "return redis.call('GET', 'k')", 0)
    server.call("CLIENT", "SETNAME", "worker")
    with pytest.raises(inlay.ReplyError, match="named"):
        server.call("GET", "k")


def test_a_seed_repeats_a_faults_hits_and_the_servers_choices(server):
    def hits():
        with server.add_fault(error="ERR unlucky", probability=0.5, seed=7):
            replies = server.pipeline([["PING"]] * 50, raise_on_error=False)
        return [reply != b"PONG" for reply in replies]

    def draw():
        server.seed(7)
        return server.call("SRANDMEMBER", "s", 10)

    assert hits() == hits()
    assert 0 < sum(hits()) < 50
    server.call("SADD", "s", *range(1000))
    assert draw() == draw()


@pytest.mark.parametrize("length", [None, timedelta(hours=1)])
@pytest.mark.parametrize(("lose_data", "left"), [(False, b"v"), (True, None)])
def test_an_outage_lasts_until_it_is_ended(server, length, lose_data, left):
    server.call("SET", "k", "v")
    server.begin_outage(length)
    with pytest.raises(inlay.ConnectionError):
        server.call("PING")
    server.end_outage(lose_data=lose_data)
    assert server.call("GET", "k") == left


def test_a_reset_can_drop_the_clients(server, connection):
    connection.sendall(b"SET k v\r\n")
    assert connection.recv(100) == b"+OK\r\n"
    assert server.dump() == 'db0 "k" string = "v"\n'
    server.reset(drop_clients=True)
    assert connection.recv(100) == b""
    assert server.call("DBSIZE") == 0


def test_a_wait_that_runs_out_raises(server):
    with server.connect() as client:
        client.call("SUBSCRIBE", "news")
        server.wait_for_subscribers(channel="news")
        for wait in (
            lambda: server.wait_for_subscribers(timeout=0.001, channel="other"),
            lambda: server.wait_for_subscribers(2, 0.001),
            lambda: server.wait_for_blocked(timeout=0.001),
        ):
            with pytest.raises(TimeoutError):
                wait()


def test_the_command_log(server):
    server.freeze()
    server.set_time(NOON)
    server.call("CLIENT", "SETNAME", "app")
    fault = server.add_fault(drop_reply=True, command="incr")
    client_id = server.call("CLIENT", "ID")
    with pytest.raises(inlay.ConnectionError):
        server.call("INCR", "n")

    [logged] = server.command_log()
    assert logged == inlay.LoggedCommand(
        [b"INCR", b"n"], "1", NOON, client_id, "app", 0, fault.id, "DROPREPLY"
    )
    assert str(logged) == "client app db0: 'INCR' 'n' -> 1 [DROPREPLY]"
    assert len(server.command_log(handshake=True)) == 3
    server.clear_command_log()
    assert server.command_log() == []
