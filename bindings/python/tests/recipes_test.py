"""Each test runs on the blocking recipes, and on those of inlay.aio through `Blocking`."""

import asyncio
import contextlib
import inspect
import threading
from datetime import timedelta

import pytest

import inlay
import inlay.aio


class Blocking:
    """Makes an object of inlay.aio look like its blocking twin."""

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def __getattr__(self, name):
        def method(*args, **kwargs):
            call = self._call(name, [self._argument(arg) for arg in args], kwargs)
            value = asyncio.run_coroutine_threadsafe(call, self._loop).result(30)
            is_async = type(value).__module__.startswith(("inlay.aio", "contextlib"))
            return Blocking(value, self._loop) if is_async else value

        return method

    def __enter__(self):
        return self.__getattr__("__aenter__")()

    def __exit__(self, *failure):
        return self.__getattr__("__aexit__")(None, None, None) if not any(failure) else None

    async def _call(self, name, args, kwargs):
        value = getattr(self._target, name)(*args, **kwargs)
        return await value if inspect.iscoroutine(value) else value

    @staticmethod
    def _argument(arg):
        if isinstance(arg, Blocking):
            return arg._target
        return (lambda: asyncio.to_thread(arg)) if inspect.isfunction(arg) else arg


@pytest.fixture(params=["blocking", "asyncio"])
def flavour(request):
    """The module, and what makes its objects block."""
    if request.param == "blocking":
        yield inlay, lambda target: target
        return
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        yield inlay.aio, lambda target: Blocking(target, loop)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


@pytest.fixture
def store(server, flavour):
    module, blocking = flavour
    server.freeze()
    with blocking(module.open(server.url)) as opened:
        yield opened


@pytest.fixture
def rival(server):
    with inlay.open(server.url) as opened:
        yield opened


def fail():
    raise KeyError("from the callback")


def test_a_lock_is_held_for_its_block(store, rival):
    other = rival.lock("x")
    with store.lock("x") as lock:
        assert lock.held()
        assert not other.acquire(timeout=0)
        token = lock.fencing_token()
    assert other.acquire(timeout=0)
    assert other.fencing_token() > token


def test_a_lease_is_extended_and_runs_out(server, store, rival, in_thread):
    lock = store.lock("x", lease=10)
    assert lock.acquire()
    assert lock.extend()
    assert lock.extend(timedelta(minutes=1))
    other = rival.lock("x", lease=10)
    waiter = in_thread(other.acquire)
    server.wait_for_blocked()
    server.advance(59)
    assert lock.held()
    server.advance(1.001)  # A waiter looks just after the lease's last millisecond, as Redis needs.
    assert waiter.result(30)
    assert not lock.release()


def test_a_wait_for_a_lock_gives_up_by_the_servers_clock(server, store, rival, in_thread):
    with rival.lock("x", lease=3600):
        waiter = in_thread(store.lock("x").acquire, timeout=600)
        server.wait_for_blocked()
        server.advance(600)
        assert waiter.result(30) is False


def test_the_loss_of_a_lock_is_reported(server, store):
    lost = threading.Event()
    with store.lock("x", lease=30, auto_renew=True, on_lost=lost.set):
        server.wait_for_blocked()
        server.call("FLUSHALL")
        server.advance(10)
        assert lost.wait(30)


def test_a_thread_enters_its_own_lock_again_unless_the_object_owns_it(rival):
    with rival.lock("x"), rival.lock("x") as inner:
        assert inner.held()
    with rival.lock("x", owner="object"):
        assert not rival.lock("x", owner="object").acquire(timeout=0)


def test_a_redlock_needs_a_majority(flavour):
    module, blocking = flavour
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(inlay.Server()) for _ in range(3)]
        stores = [module.open(server.url) for server in servers]
        lock = blocking(module.Redlock(stores, "x", lease=600, server_timeout=30))
        with lock:
            servers[0].close()
            assert lock.extend()
            assert timedelta(minutes=9) < lock.validity() < timedelta(minutes=10)
        servers[1].close()
        assert not lock.acquire(timeout=0)


def test_a_semaphore(store):
    semaphore = store.semaphore("x", permits=2, lease=60)
    with semaphore.acquire() as first, semaphore.try_acquire():
        assert first.extend()
        assert (semaphore.available(), semaphore.try_acquire()) == (0, None)
    assert semaphore.available() == 2


def test_a_rate_limiter(server, store):
    limiter = store.rate_limiter("x", limit=3, window=60)
    limiter.acquire("ada", 2)
    server.advance(20)
    refusal = limiter.try_acquire("ada", cost=2)
    assert not refusal
    assert refusal == inlay.RateDecision(False, 1, timedelta(seconds=40))
    assert limiter.try_acquire("bob").allowed is True


def test_work_runs_once_unless_it_fails(server, store):
    once = store.run_once("x", retention=60)
    with pytest.raises(KeyError):
        once.run("k", fail)
    assert once.run("k", lambda: 1) == b"1"
    assert once.run("k", fail) == b"1"
    once.forget("k")
    assert once.run("k", lambda: "2") == b"2"
    server.advance(60)
    assert once.run("k", lambda: b"") == b""


def test_a_delay_queue(server, store):
    queue = store.delay_queue("x", visibility_timeout=5, max_attempts=2)
    id = queue.schedule("payload", timedelta(minutes=30))
    assert (queue.take(), queue.size()) == (None, 1)
    server.advance(1800)
    job = queue.take()
    assert (job.id, job.payload, job.attempt) == (id, b"payload", 1)
    assert queue.postpone(job, 1)
    server.advance(1)
    assert queue.take(None).attempt == 2
    assert not queue.ack(job)
    server.advance(5)
    assert queue.take() is None
    assert [dead.id for dead in queue.dead_letters()] == [id]
    assert queue.cancel(id)


def test_a_keyed_job_is_replaced_and_rescheduled(store):
    queue = store.delay_queue("x")
    assert queue.schedule_keyed("é", "old", 60)
    assert not queue.schedule_keyed("é", "new", 60)
    assert queue.reschedule("é", 0)
    job = queue.take()
    assert (job.id, job.payload) == ("é", b"new")
    assert queue.ack(job)


def test_a_work_queue(server, store):
    queue = store.work_queue("x", group="billing", visibility_timeout=5, max_attempts=1)
    ids = [store.work_queue("x").push(payload) for payload in ("done", "dropped")]
    done, dropped = queue.take(), queue.take()
    assert [done.id, dropped.id] == ids
    assert queue.extend(done)
    assert queue.ack(done)
    server.advance(5)
    assert queue.take() is None
    [dead] = queue.dead_letters()
    assert dead.payload == b"dropped"
    assert queue.remove_dead_letter(dead.id)
    queue.remove_group()
    assert server.call("XINFO", "GROUPS", "inlay:work:{x}:stream") == []


def test_a_cache(server, store):
    cache = store.cache("x", ttl=60, second_delete_delay=2)
    with pytest.raises(KeyError):
        cache.get("k", fail)
    assert cache.get("k", lambda: "old") == b"old"
    assert cache.get("k", fail) == b"old"
    with cache.write("k"):
        pass
    assert cache.get("k", lambda: "lagging") == b"lagging"
    server.advance(2)
    assert cache.sweep() == 1
    assert cache.get("k", lambda: "new") == b"new"


def test_a_bloom_filter(store):
    seen, other = (store.bloom_filter(name, 1000, error_rate=0.001) for name in "xy")
    assert (seen.add(1), seen.add("1")) == (True, False)
    assert other.add_all(["a", "b"]) == [True, True]
    seen.merge(other)
    assert seen.may_contain("a")
    assert seen.may_contain_each(["b", "c"]) == [True, False]
    assert seen.add_all([]) == []
    assert (seen.hash_count(), seen.bit_count() // 1000) == (10, 14)


def test_misuse_raises(store):
    with pytest.raises(inlay.UsageError):
        store.semaphore("x", permits=0).available()
    with pytest.raises(TypeError):
        store.lock(None)
    with pytest.raises(TypeError, match="Job"):
        store.delay_queue("x").ack("1")
    with pytest.raises(TypeError, match="several"):
        store.bloom_filter("x", 10).add_all("abc")
    with pytest.raises(TypeError, match="BloomFilter"):
        store.bloom_filter("x", 10).merge("y")
    with pytest.raises(TypeError, match="Store"):
        inlay.Redlock(["redis://127.0.0.1"], "x")
    queue = store.work_queue("x")
    store.close()
    with pytest.raises(inlay.ConnectionError):
        queue.push("late")
