import pytest

import inlay


def test_a_folder_keeps_its_data_and_is_shared(tmp_path):
    url = f"file:{tmp_path}/data"
    with inlay.open(url) as owner, inlay.open(url) as joined:
        assert owner.call("INCR", "n") == 1
        assert joined.call("INCR", "n") == 2
        assert (owner.url, owner.port) == (f"unix://{tmp_path}/data/inlay.sock", None)
    with inlay.open(url) as store:
        assert store.call("GET", "n") == b"2"


def test_memory_takes_directives_and_opens_a_port():
    with inlay.open("memory:", "databases 3", maxmemory=10**7) as store:
        assert store.url == f"redis://127.0.0.1:{store.port}"
        with inlay.open(store.url) as remote:
            commands = [("CONFIG", "GET", "databases"), ("CONFIG", "GET", "maxmemory")]
            assert [reply[1] for reply in remote.pipeline(commands)] == [b"3", b"10000000"]


def test_a_backup_is_restored(tmp_path):
    with inlay.open(f"file:{tmp_path}") as store:
        store.call("SET", "k", "old")
        path = store.backup()
        store.call("SET", "k", "new")
        store.restore(path)
        assert store.call("GET", "k") == b"old"


def test_connection_state_needs_a_client(store):
    with pytest.raises(inlay.UsageError):
        store.call("SELECT", 1)
    with store.connect() as client:
        client.call("SELECT", 1)
        client.call("SET", "k", "v")
    assert store.call("GET", "k") is None


def test_each_failure_has_its_exception(server, tmp_path):
    with pytest.raises(inlay.UsageError):
        inlay.open("nonsense:")
    with pytest.raises(TypeError, match="file:"):
        inlay.open(tmp_path)
    with pytest.raises(inlay.LoginRefused):
        inlay.open(f"redis://nobody:wrong@127.0.0.1:{server.port}")

    with inlay.open(server.url, call_timeout=0.05, lazy=True) as store:
        server.add_fault(black_hole=True, command="incr")
        with pytest.raises(inlay.OutcomeUnknown):
            store.call("INCR", "n")
    with pytest.raises(ConnectionError, match="closed"):
        store.call("PING")
