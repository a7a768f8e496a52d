"""Locks, queues and the other recipes, for threads. docs/recipes.md states their guarantees."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Literal, TypeVar

from . import _handle
from . import _recipe_types as base
from ._arguments import Duration, Timeout, checked, milliseconds, several, timeout_milliseconds
from ._handle import Handle, free_if_handle
from ._recipe_types import Job, RateDecision, decision_from, job_args, job_from
from ._resp import Arg, as_bytes

if TYPE_CHECKING:
    from .store import Store

_Lock = TypeVar("_Lock", bound="_Lockable")


class _Lockable(base.Named[Handle]):
    def acquire(self, *, timeout: Timeout = None) -> bool:
        """False if the lock does not come free in time."""
        wait = timeout_milliseconds(timeout)
        return bool(self._handle.request("acquire", wait, undo=lambda got: got and self.release()))

    def release(self) -> bool:
        """False unless the lease is known to have lasted until now."""
        return bool(self._handle.request("release"))

    def __enter__(self: _Lock) -> _Lock:
        self.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


class Lock(base.LockBase[Handle], _Lockable):
    """One holder at a time, with a lease. As with an RLock, the holder's thread may lock again."""

    def __init__(
        self,
        store: Store,
        name: str,
        *,
        lease: Duration | None = None,
        auto_renew: bool | None = None,
        on_lost: Callable[[], object] | None = None,
        owner: Literal["thread", "object"] = "thread",
    ) -> None:
        super().__init__(store, name, lease, auto_renew, on_lost, owner)

    def held(self) -> bool:
        """Asks the server."""
        return bool(self._handle.request("held"))

    def extend(self, span: Duration | None = None) -> bool:
        """Leaves at least `span`, or one lease, from now. False if the lock is not held."""
        return bool(self._handle.request("extend", *([] if span is None else [milliseconds(span)])))

    def fencing_token(self) -> int:
        """Greater than that of every earlier holder."""
        return int(self._handle.request("fencing_token"))


class Redlock(_Lockable):
    """A lock held on a majority of independent servers. One thread at a time may use it."""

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
        numbers = [handle.number for handle in handles]
        given = base.redlock_options(lease, server_timeout, retry_delay, clock_drift)
        self.name = name
        self._handle = _handle.make("lock", "redlock", name, len(numbers), *numbers, *given)

    def extend(self) -> bool:
        """Starts the lease again. False unless a majority agrees while the lock is still valid."""
        return bool(self._handle.request("extend"))

    def validity(self) -> timedelta:
        """How much longer the lock may be relied on."""
        return timedelta(milliseconds=self._handle.request("validity"))


class Permit:
    """One of a Semaphore's permits. A `with` block releases it at its end."""

    def __init__(self, number: int) -> None:
        self._handle = Handle(number, "permit")

    def extend(self) -> bool:
        return bool(self._handle.request("extend"))

    def release(self) -> bool:
        return bool(self._handle.request("release"))

    def __enter__(self) -> Permit:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


class Semaphore(base.SemaphoreBase[Handle]):
    """At most `permits` holders at a time, each with a lease."""

    def acquire(self) -> Permit:
        return Permit(self._handle.request("acquire", -1, undo=free_if_handle))

    def try_acquire(self, timeout: Timeout = 0) -> Permit | None:
        wait = timeout_milliseconds(timeout)
        number = self._handle.request("acquire", wait, undo=free_if_handle)
        return None if number is None else Permit(number)

    def available(self) -> int:
        return int(self._handle.request("available"))


class RateLimiter(base.RateLimiterBase[Handle]):
    """Allows each key at most `limit` in any span of `window`, which is a second by default."""

    def acquire(self, key: Arg, cost: int = 1) -> None:
        """Waits until the cost fits."""
        self.try_acquire(key, cost, None)

    def try_acquire(self, key: Arg, cost: int = 1, timeout: Timeout = 0) -> RateDecision:
        wait = timeout_milliseconds(timeout)
        return decision_from(self._handle.request("acquire", key, cost, wait))


@contextmanager
def _unfinished(number: int) -> Iterator[Handle]:
    """A claim, a load or a write. Freed at once, since a traceback would keep others waiting."""
    step = Handle(number, "step")
    try:
        yield step
    finally:
        step.free()


class RunOnce(base.RunOnceBase[Handle]):
    """Runs a piece of work once for each key, and gives its result to all who ask."""

    def run(self, key: Arg, work: Callable[[], Arg]) -> bytes:
        """If `work` raises, the next caller runs it."""
        found = self._handle.request("claim", key, -1, undo=free_if_handle)
        if isinstance(found, bytes):
            return found
        with _unfinished(found) as claim:
            return bytes(claim.request("finish", work()))

    def forget(self, key: Arg) -> None:
        self._handle.request("forget", key)


class _Queue(base.Named[Handle]):
    def take(self, timeout: Timeout = 0) -> Job | None:
        """Claims a job, waiting up to `timeout` for one."""
        fields = self._handle.request("take", timeout_milliseconds(timeout))
        return None if fields is None else job_from(fields)

    def ack(self, job: Job) -> bool:
        """Marks a job as done. False if it is gone, or has been delivered again."""
        return bool(self._handle.request("ack", *job_args(job)))

    def dead_letters(self, limit: int = 100) -> list[Job]:
        """The jobs that have used up their attempts, oldest first."""
        return list(map(job_from, self._handle.request("dead_letters", limit)))


class DelayQueue(base.DelayQueueBase[Handle], _Queue):
    """Jobs that each go to one consumer when they are due."""

    def schedule(self, payload: Arg, delay: Duration) -> str:
        """Gives the new job's id."""
        return str(self._handle.request("schedule", payload, milliseconds(delay)), "ascii")

    def schedule_keyed(self, key: str, payload: Arg, delay: Duration) -> bool:
        """With `key` as the id. False if it has replaced a job."""
        return bool(self._handle.request("schedule_keyed", key, payload, milliseconds(delay)))

    def reschedule(self, id: str, delay: Duration) -> bool:
        return bool(self._handle.request("reschedule", id, milliseconds(delay)))

    def cancel(self, id: str) -> bool:
        return bool(self._handle.request("cancel", id))

    def postpone(self, job: Job, delay: Duration) -> bool:
        """Makes a taken job due `delay` from now."""
        return bool(self._handle.request("postpone", *job_args(job), milliseconds(delay)))

    def size(self) -> int:
        """The jobs that are waiting or taken."""
        return int(self._handle.request("size"))


class WorkQueue(base.WorkQueueBase[Handle], _Queue):
    """Jobs in order. Each group gets every job, and gives it to one of its consumers."""

    def push(self, payload: Arg) -> str:
        """Gives the new job's id."""
        return str(self._handle.request("push", payload), "ascii")

    def extend(self, job: Job) -> bool:
        """Starts a taken job's visibility timeout again."""
        return bool(self._handle.request("extend", *job_args(job)))

    def remove_dead_letter(self, id: str) -> bool:
        return bool(self._handle.request("remove_dead_letter", id))

    def remove_group(self) -> None:
        self._handle.request("remove_group")


class Cache(base.CacheBase[Handle]):
    """A cache in front of a source of truth, with one loader at a time for each key."""

    def get(self, key: Arg, load: Callable[[], Arg]) -> bytes:
        """The entry; on a miss, what `load` returns."""
        found = self._handle.request("get", key, undo=free_if_handle)
        if isinstance(found, bytes):
            return found
        with _unfinished(found) as loading:
            value = as_bytes(load())
            loading.request("finish", value)
            return value

    @contextmanager
    def write(self, key: Arg) -> Iterator[None]:
        """Change the source inside the `with` block. The entry is deleted after it."""
        with _unfinished(self._handle.request("write", key, undo=free_if_handle)) as writing:
            yield
            writing.request("finish")

    def sweep(self, timeout: Timeout = 0) -> int:
        """Carries out the second deletes that are due, and counts them."""
        return int(self._handle.request("sweep", timeout_milliseconds(timeout)))


class BloomFilter(base.BloomFilterBase[Handle]):
    """A set that never forgets an item, and is wrong about others at `error_rate` (1%)."""

    def add(self, item: Arg) -> bool:
        """True if the item is new, to one caller only."""
        return self.add_all([item])[0]

    def may_contain(self, item: Arg) -> bool:
        return self.may_contain_each([item])[0]

    __contains__ = may_contain

    def add_all(self, items: Iterable[Arg]) -> list[bool]:
        return list(self._handle.request("add", *several(items)))

    def may_contain_each(self, items: Iterable[Arg]) -> list[bool]:
        return list(self._handle.request("may_contain", *several(items)))

    def merge(self, other: BloomFilter) -> None:
        """Adds all that is in a filter with the same options."""
        self._handle.request("merge", checked(other, BloomFilter)._handle.number)

    def bit_count(self) -> int:
        return int(self._handle.request("bit_count"))

    def hash_count(self) -> int:
        return int(self._handle.request("hash_count"))
