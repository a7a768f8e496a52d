import asyncio

import inlay
import inlay.aio


def test_a_server_without_pytests_fixture():
    with inlay.Server(maxmemory="64mb") as server:
        assert server.call("RPUSH", "jobs", "resize", 7) == 2
        assert server.call("LRANGE", "jobs", 0, -1) == [b"resize", b"7"]


def test_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with inlay.open("file:coord") as store:  # Or "memory:", or "redis://host:6379".
        with store.lock("nightly-report"):
            store.call("INCR", "reports")

        emails = store.work_queue("emails")
        emails.push("ada@example.com")
        job = emails.take(timeout=5)
        assert job.payload == b"ada@example.com"
        emails.ack(job)


def test_asyncio():
    async def main():
        async with inlay.aio.open("memory:") as store, store.lock("nightly-report"):
            return await store.call("INCR", "reports")

    assert asyncio.run(main()) == 1
