import copy
import enum
import gc
import importlib.metadata
import logging
import pickle
import queue
import socket
import ssl

import pytest

import inlay


def test_the_library_has_the_version_of_the_package():
    assert inlay.version() == importlib.metadata.version("inlay")


def test_it_serves_on_its_port_until_the_block_ends():
    with inlay.Server() as server:
        port = server.port
        assert server.url == f"redis://127.0.0.1:{port}"
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(b"PING\r\n")
            assert connection.recv(100) == b"+PONG\r\n"
            server.close()
            assert connection.recv(100) == b""


def test_a_server_that_is_known_only_by_its_url_runs_on():
    url = inlay.Server().url
    gc.collect()
    with inlay.open(url) as store:
        assert store.call("PING") == b"PONG"


def test_replies_are_bytes_integers_lists_and_none(server):
    assert server.call("SET", "k", b"\0\r\n\xff") == b"OK"
    assert server.call("GET", "k") == b"\0\r\n\xff"
    assert server.call("DECRBY", "n", 2**63 - 1) == 1 - 2**63
    assert server.call("GET", "missing") is None
    assert server.call("EVAL", "return {1, {'', {}}, false}", 0) == [1, [b"", []], None]


def test_resp3_adds_floats_booleans_and_dicts(server):
    server.call("HELLO", 3)
    server.call("ZADD", "z", 1.5, "a", float("-inf"), "b")
    server.call("HSET", "h", "f", "v")
    server.call("SADD", "s", "m")
    assert server.call("ZMSCORE", "z", "a", "b") == [1.5, float("-inf")]
    assert server.call("HGETALL", "h") == {b"f": b"v"}
    assert server.call("SMEMBERS", "s") == [b"m"]
    assert server.call("INFO", "server").startswith(b"# Server")
    assert server.call("EVAL", "redis.setresp(3) return true", 0) is True
    assert server.call("EVAL", f"return {{big_number='{10**30}'}}", 0) == 10**30


@pytest.mark.parametrize(
    ("arg", "stored"),
    [
        ("é", "é".encode()),
        (bytearray(b"a"), b"a"),
        (memoryview(b"abcd").cast("H"), b"abcd"),
        (enum.IntEnum("Level", "LOW").LOW, b"1"),
        (0.1, b"0.1"),
        pytest.param(b"x" * 5_000_000, b"x" * 5_000_000, id="large"),
    ],
)
def test_an_argument_is_sent_as_its_bytes(server, arg, stored):
    assert server.call("ECHO", arg) == stored


@pytest.mark.parametrize("arg", [None, True, ["a"], object()])
def test_an_argument_of_another_type_is_refused(server, arg):
    with pytest.raises(TypeError, match=type(arg).__name__):
        server.call("SET", "k", arg)
    assert server.call("DBSIZE") == 0


def test_an_error_reply_raises(server):
    server.call("SET", "k", "v")
    with pytest.raises(inlay.ReplyError, match="wrong kind of value") as raised:
        server.call("LPOP", "k")
    assert raised.value.code == "WRONGTYPE"


def test_an_error_inside_a_reply_is_an_element(server):
    commands = [["MULTI"], ["SET", "k", "v"], ["INCR", "k"], ["EXEC"]]
    stored, refused = server.pipeline(commands)[-1]
    assert stored == b"OK"
    assert isinstance(refused, inlay.ReplyError)


def test_a_pipeline_runs_to_its_end_before_it_raises(server):
    commands = [("NONSENSE",), ("INCR", "n")]
    with pytest.raises(inlay.ReplyError, match="unknown command"):
        server.pipeline(commands)
    assert server.pipeline(commands, raise_on_error=False)[1] == 2
    with pytest.raises(TypeError):
        server.pipeline(["PING"])


def test_keywords_and_lines_are_directives():
    settings = {"maxmemory_policy": "allkeys-lru", "databases": 2, "lazyfree_lazy_expire": True}
    with inlay.Server("maxmemory 1mb", bind=["127.0.0.1"], dir=None, **settings) as server:
        for name, value in [
            ("maxmemory", b"1048576"),
            ("maxmemory-policy", b"allkeys-lru"),
            ("databases", b"2"),
            ("lazyfree-lazy-expire", b"yes"),
        ]:
            assert server.call("CONFIG", "GET", name)[1] == value


@pytest.mark.parametrize("save", ["60 1", (60, 1)])
def test_a_directive_takes_several_values_in_either_form(save, tmp_path):
    with inlay.Server(dir=tmp_path, save=save) as server:
        assert server.call("CONFIG", "GET", "save")[1] == b"60 1"


def test_a_keywords_text_stays_one_value(tmp_path):
    folder = tmp_path / 'é "a" \\n\nport 1'
    with inlay.Server(dir=folder) as server:
        server.call("SET", "k", "v")
    with inlay.Server(dir=str(folder)) as server:
        assert server.call("GET", "k") == b"v"
    assert list(tmp_path.iterdir()) == [folder]


def test_tls_works_beside_pythons_own_openssl(server):
    with pytest.raises(inlay.UsageError, match="tls_test_certificates"):
        print(server.tls)
    with inlay.Server(tls_test_certificates=True) as secure:
        context = ssl.create_default_context(cafile=secure.tls.ca_file)
        context.load_cert_chain(secure.tls.cert_file, secure.tls.key_file)
        with context.wrap_socket(socket.socket(), server_hostname="localhost") as connection:
            connection.connect(("127.0.0.1", secure.tls.port))
            connection.sendall(b"PING\r\n")
            assert connection.recv(100) == b"+PONG\r\n"


def test_a_start_that_fails_names_the_cause(server):
    with pytest.raises(inlay.StartError, match="no-such-thing"):
        inlay.Server(no_such_thing=1)
    with pytest.raises(inlay.StartError, match=str(server.port)):
        inlay.Server(port=server.port)
    with pytest.raises(TypeError):
        inlay.Server(6379)


def test_a_closed_server_raises():
    server = inlay.Server()
    client = server.connect()
    server.close()
    server.close()
    for use in (
        lambda: server.port,
        lambda: server.call("PING"),
        lambda: server.advance(1),
        lambda: client.call("PING"),
    ):
        with pytest.raises(inlay.ConnectionError):
            use()


def test_a_waiting_call_holds_up_no_other_thread(server, in_thread):
    popped = in_thread(server.call, "BLPOP", "jobs", 0)
    server.wait_for_blocked()
    server.call("RPUSH", "jobs", "a")
    assert popped.result(30) == [b"jobs", b"a"]


@pytest.mark.parametrize("closed", ["server", "client"])
def test_closing_ends_a_waiting_call(server, in_thread, closed):
    client = server.connect()
    popped = in_thread(client.call, "BLPOP", "jobs", 0)
    server.wait_for_blocked()
    (server if closed == "server" else client).close()
    with pytest.raises(inlay.ConnectionError):
        popped.result(30)


def test_a_client_receives_messages(server):
    with server.connect() as client:
        client.call("SUBSCRIBE", "news")
        assert client.receive(0) is None
        server.call("PUBLISH", "news", "hello")
        assert client.receive() == [b"message", b"news", b"hello"]


def test_the_log_goes_to_a_logger():
    records = queue.Queue()
    logger = logging.Logger("server")
    logger.addFilter(records.put)
    with inlay.Server(logger=logger) as server:
        server.call("EVAL", "redis.log(redis.LOG_WARNING, '100%s sure')", 0)
        while "100%s sure" not in (record := records.get(timeout=30)).getMessage():
            pass
    assert record.levelno == logging.WARNING


@pytest.mark.parametrize("duplicate", [pickle.dumps, copy.deepcopy])
def test_a_server_cannot_be_copied(server, duplicate):
    with pytest.raises(TypeError, match="URL"):
        duplicate(server)
