"""The recipes for asyncio. The methods are described on the classes of `inlay.recipes`."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from .. import _recipe_types as base
from .._arguments import Duration, Timeout, checked, milliseconds, several, timeout_milliseconds
from .._handle import Handle, free_if_handle
from .._recipe_types import Job, RateDecision, decision_from, job_args, job_from
from .._resp import Arg, as_bytes
from ._channel import AsyncHandle, Channel

if TYPE_CHECKING:
    from .store import Store

_Lock = TypeVar("_Lock", bound="_Lockable")


class _Lockable(base.Named[AsyncHandle]):
    @cached_property
    def _turn(self) -> asyncio.Lock:
        """The library sees the object as one holder, so the tasks that share it take turns."""
        return asyncio.Lock()

    async def acquire(self, *, timeout: Timeout = None) -> bool:
        wait, clock = timeout_milliseconds(timeout), asyncio.get_running_loop().time
        lock = await self._handle.get()
        if wait < 0 or not self._turn.locked():
            await self._turn.acquire()
        else:
            start = clock()
            try:
                await asyncio.wait_for(self._turn.acquire(), wait / 1000)
            except asyncio.TimeoutError:
                return False
            wait = timeout_milliseconds(wait / 1000 - (clock() - start))

        is_held = False
        try:
            send = self._handle.channel.send
            is_held = await self._handle.wait(
                "acquire", wait, undo=lambda got: got and send(lock, "release")
            )
            return is_held
        finally:
            if not is_held:
                self._turn.release()

    async def release(self) -> bool:
        try:
            return bool(await self._handle.request("release"))
        finally:
            if self._turn.locked():
                self._turn.release()

    async def __aenter__(self: _Lock) -> _Lock:
        await self.acquire()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.release()


class Lock(base.LockBase[AsyncHandle], _Lockable):
    """One holder at a time, with a lease. As with asyncio.Lock, the holder cannot lock again."""

    def __init__(
        self,
        store: Store,
        name: str,
        *,
        lease: Duration | None = None,
        auto_renew: bool | None = None,
        on_lost: Callable[[], object] | None = None,
    ) -> None:
        super().__init__(store, name, lease, auto_renew, on_lost, "object")

    async def acquire(self, *, timeout: Timeout = None) -> bool:
        self._loop = asyncio.get_running_loop()
        return await super().acquire(timeout=timeout)

    async def held(self) -> bool:
        return bool(await self._handle.request("held"))

    async def extend(self, span: Duration | None = None) -> bool:
        given = [] if span is None else [milliseconds(span)]
        return bool(await self._handle.request("extend", *given))

    async def fencing_token(self) -> int:
        return int(await self._handle.request("fencing_token"))

    def _report_loss(self) -> object:
        return self._loop.call_soon_threadsafe(self._on_lost)


class Redlock(_Lockable):
    """A lock held on a majority of independent servers."""

    def __init__(
        self,
        stores: Iterable[Store],
        name: str,
        *,
        lease: Duration | None = None,
        server_timeout: Duration | None = None,
        retry_delay: Duration | None = None,
        clock_drift: float | None = None,
    ) -> None:
        handles = [base.checked_store(store)._handle for store in stores]
        given = base.redlock_options(lease, server_timeout, retry_delay, clock_drift)
        channel = Channel()

        async def create() -> Handle:
            numbers = [(await handle.get()).number for handle in handles]
            return await channel.make("lock", "redlock", name, len(numbers), *numbers, *given)

        self.name = name
        self._handle = AsyncHandle(channel, create)

    async def extend(self) -> bool:
        return bool(await self._handle.request("extend"))

    async def validity(self) -> timedelta:
        return timedelta(milliseconds=await self._handle.request("validity"))


class Permit:
    """One of a Semaphore's permits. An `async with` block releases it at its end."""

    def __init__(self, semaphore: AsyncHandle, number: int) -> None:
        self._handle = semaphore.adopt(number, "permit")

    async def extend(self) -> bool:
        return bool(await self._handle.request("extend"))

    async def release(self) -> bool:
        return bool(await self._handle.request("release"))

    async def __aenter__(self) -> Permit:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.release()


class Semaphore(base.SemaphoreBase[AsyncHandle]):
    """At most `permits` holders at a time, each with a lease."""

    async def acquire(self) -> Permit:
        return Permit(self._handle, await self._handle.wait("acquire", -1, undo=free_if_handle))

    async def try_acquire(self, timeout: Timeout = 0) -> Permit | None:
        wait = timeout_milliseconds(timeout)
        number = await self._handle.wait("acquire", wait, undo=free_if_handle)
        return None if number is None else Permit(self._handle, number)

    async def available(self) -> int:
        return int(await self._handle.request("available"))


class RateLimiter(base.RateLimiterBase[AsyncHandle]):
    """Allows each key at most `limit` in any span of `window`, which is a second by default."""

    async def acquire(self, key: Arg, cost: int = 1) -> None:
        await self.try_acquire(key, cost, None)

    async def try_acquire(self, key: Arg, cost: int = 1, timeout: Timeout = 0) -> RateDecision:
        wait = timeout_milliseconds(timeout)
        return decision_from(await self._handle.wait("acquire", key, cost, wait))


@asynccontextmanager
async def _unfinished(recipe: AsyncHandle, number: int) -> AsyncIterator[AsyncHandle]:
    """A claim, a load or a write. Freed at once, since a traceback would keep others waiting."""
    step = recipe.adopt(number, "step")
    try:
        yield step
    finally:
        await step.close()


class RunOnce(base.RunOnceBase[AsyncHandle]):
    """Runs a piece of work once for each key, and gives its result to all who ask."""

    async def run(self, key: Arg, work: Callable[[], Awaitable[Arg]]) -> bytes:
        found = await self._handle.wait("claim", key, -1, undo=free_if_handle)
        if isinstance(found, bytes):
            return found
        async with _unfinished(self._handle, found) as claim:
            return bytes(await claim.request("finish", await work()))

    async def forget(self, key: Arg) -> None:
        await self._handle.request("forget", key)


class _Queue(base.Named[AsyncHandle]):
    async def take(self, timeout: Timeout = 0) -> Job | None:
        fields = await self._handle.wait("take", timeout_milliseconds(timeout))
        return None if fields is None else job_from(fields)

    async def ack(self, job: Job) -> bool:
        return bool(await self._handle.request("ack", *job_args(job)))

    async def dead_letters(self, limit: int = 100) -> list[Job]:
        return list(map(job_from, await self._handle.request("dead_letters", limit)))


class DelayQueue(base.DelayQueueBase[AsyncHandle], _Queue):
    """Jobs that each go to one consumer when they are due."""

    async def schedule(self, payload: Arg, delay: Duration) -> str:
        return str(await self._handle.request("schedule", payload, milliseconds(delay)), "ascii")

    async def schedule_keyed(self, key: str, payload: Arg, delay: Duration) -> bool:
        return bool(await self._handle.request("schedule_keyed", key, payload, milliseconds(delay)))

    async def reschedule(self, id: str, delay: Duration) -> bool:
        return bool(await self._handle.request("reschedule", id, milliseconds(delay)))

    async def cancel(self, id: str) -> bool:
        return bool(await self._handle.request("cancel", id))

    async def postpone(self, job: Job, delay: Duration) -> bool:
        return bool(await self._handle.request("postpone", *job_args(job), milliseconds(delay)))

    async def size(self) -> int:
        return int(await self._handle.request("size"))


class WorkQueue(base.WorkQueueBase[AsyncHandle], _Queue):
    """Jobs in order. Each group gets every job, and gives it to one of its consumers."""

    async def push(self, payload: Arg) -> str:
        return str(await self._handle.request("push", payload), "ascii")

    async def extend(self, job: Job) -> bool:
        return bool(await self._handle.request("extend", *job_args(job)))

    async def remove_dead_letter(self, id: str) -> bool:
        return bool(await self._handle.request("remove_dead_letter", id))

    async def remove_group(self) -> None:
        await self._handle.request("remove_group")


class Cache(base.CacheBase[AsyncHandle]):
    """A cache in front of a source of truth, with one loader at a time for each key."""

    async def get(self, key: Arg, load: Callable[[], Awaitable[Arg]]) -> bytes:
        found = await self._handle.wait("get", key, undo=free_if_handle)
        if isinstance(found, bytes):
            return found
        async with _unfinished(self._handle, found) as loading:
            value = as_bytes(await load())
            await loading.request("finish", value)
            return value

    @asynccontextmanager
    async def write(self, key: Arg) -> AsyncIterator[None]:
        number = await self._handle.wait("write", key, undo=free_if_handle)
        async with _unfinished(self._handle, number) as writing:
            yield
            await writing.request("finish")

    async def sweep(self, timeout: Timeout = 0) -> int:
        return int(await self._handle.wait("sweep", timeout_milliseconds(timeout)))


class BloomFilter(base.BloomFilterBase[AsyncHandle]):
    """A set that never forgets an item, and is wrong about others at `error_rate` (1%)."""

    async def add(self, item: Arg) -> bool:
        return (await self.add_all([item]))[0]

    async def may_contain(self, item: Arg) -> bool:
        return (await self.may_contain_each([item]))[0]

    async def add_all(self, items: Iterable[Arg]) -> list[bool]:
        return list(await self._handle.request("add", *several(items)))

    async def may_contain_each(self, items: Iterable[Arg]) -> list[bool]:
        return list(await self._handle.request("may_contain", *several(items)))

    async def merge(self, other: BloomFilter) -> None:
        await self._handle.request(
            "merge", (await checked(other, BloomFilter)._handle.get()).number
        )

    async def bit_count(self) -> int:
        return int(await self._handle.request("bit_count"))

    async def hash_count(self) -> int:
        return int(await self._handle.request("hash_count"))
