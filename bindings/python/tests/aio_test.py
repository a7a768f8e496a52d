import asyncio
import functools
import os

import pytest

import inlay
import inlay.aio


def on_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 60), debug=True)

    return run


@pytest.fixture
def store(server):
    server.freeze()
    return inlay.aio.open(server.url)


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


@on_a_loop
async def test_commands_and_backups(tmp_path):
    store = await inlay.aio.open(f"file:{tmp_path}", maxmemory="10mb")
    assert await store.pipeline([("INCR", "n"), ("GET", "n")]) == [1, b"1"]
    with pytest.raises(inlay.ReplyError, match="WRONGTYPE"):
        await store.call("LPOP", "n")
    path = await store.backup()
    await store.call("INCR", "n")
    await store.restore(path)
    assert await store.call("GET", "n") == b"1"
    assert (await store.url()).startswith("unix://")
    await store.close()
    with pytest.raises(inlay.ConnectionError):
        await store.call("PING")


@on_a_loop
async def test_waiting_tasks_hold_no_threads():
    async with inlay.aio.open("memory:") as store:
        pops = asyncio.gather(*(store.call("BLPOP", "jobs", 0) for _ in range(100)))
        threads = len(os.listdir("/proc/self/task"))
        while b"blocked_clients:100" not in await store.call("INFO", "clients"):
            pass
        assert len(os.listdir("/proc/self/task")) < threads + 10
        await store.call("RPUSH", "jobs", *range(100))
        assert sorted(int(job) for _, job in await pops) == list(range(100))


@on_a_loop
async def test_a_cancelled_pop_takes_nothing(server, store):
    pop = asyncio.create_task(store.call("BLPOP", "jobs", 0))
    await asyncio.to_thread(server.wait_for_blocked)
    await cancel(pop)
    while b"blocked_clients:0" not in await store.call("INFO", "clients"):
        pass
    await store.call("RPUSH", "jobs", "a")
    assert await store.call("LLEN", "jobs") == 1


@pytest.mark.parametrize("shared", [True, False])
@on_a_loop
async def test_tasks_exclude_each_other(store, shared):
    lock = store.lock("x")

    async def count():
        async with lock if shared else store.lock("x"):
            await store.call("SET", "n", int(await store.call("GET", "n") or 0) + 1)

    async with store:
        await asyncio.gather(*(count() for _ in range(20)))
        assert await store.call("GET", "n") == b"20"
        async with lock:
            assert not await (lock if shared else store.lock("x")).acquire(timeout=0)


@on_a_loop
async def test_a_lock_that_comes_as_its_task_is_cancelled_is_released(server, store):
    lock = store.lock("x")
    assert not await lock.held()
    attempt = asyncio.create_task(lock.acquire())
    await asyncio.sleep(0)
    # The loop does not run meanwhile, so the task cannot learn that it has the lock.
    while not server.call("EXISTS", "inlay:lock:{x}"):
        pass
    await cancel(attempt)
    async with store.lock("x") as other:
        assert await other.held()


@on_a_loop
async def test_a_cancelled_loader_passes_the_load_on(store):
    cache, started = store.cache("x"), asyncio.Event()

    async def never():
        started.set()
        await asyncio.Future()

    first = asyncio.create_task(cache.get("k", never))
    await started.wait()
    second = asyncio.create_task(cache.get("k", lambda: asyncio.sleep(0, "v")))
    await cancel(first)
    assert await second == b"v"


@on_a_loop
async def test_a_client_receives_until_it_is_closed(store):
    async with store.connect() as client:
        await client.call("SUBSCRIBE", "news")
        await store.call("PUBLISH", "news", "hello")
        assert await client.receive() == [b"message", b"news", b"hello"]
        waiting = asyncio.create_task(client.receive())
        await store.call("PING")
    with pytest.raises(inlay.ConnectionError):
        await waiting


def test_loops_use_a_store_one_after_another(store):
    async def leave_a_wait_behind():
        asyncio.create_task(store.call("BLPOP", "jobs", 0))
        return await store.call("INCR", "n")

    assert [asyncio.run(leave_a_wait_behind()) for _ in range(3)] == [1, 2, 3]
