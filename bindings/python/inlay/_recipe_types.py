"""What the blocking recipes and those for asyncio share: their options and their values.

An option that is None has the default that docs/recipes.md gives.
"""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _events
from ._arguments import Duration, checked, options, spans
from ._resp import Arg

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec

    _Options = ParamSpec("_Options")

_Handle = TypeVar("_Handle")
_Recipe = TypeVar("_Recipe")
_Store = TypeVar("_Store")


@dataclass(frozen=True)
class Job:
    """One delivery of a job. A job may be delivered again, so make its work safe to repeat."""

    id: str
    payload: bytes
    # 1 at the first delivery.
    attempt: int
    version: int


def job_from(fields: list[Any]) -> Job:
    id, *rest = fields
    return Job(id.decode(errors="backslashreplace"), *rest)


def job_args(job: Job) -> tuple[Arg, ...]:
    return checked(job, Job).id, job.attempt, job.version


@dataclass(frozen=True)
class RateDecision:
    """It is true if the request is allowed."""

    allowed: bool
    remaining: int
    # After a refusal: how long until the same cost fits, if nobody else takes it.
    retry_after: timedelta

    def __bool__(self) -> bool:
        return self.allowed


def decision_from(fields: list[int]) -> RateDecision:
    allowed, remaining, retry_after = fields
    return RateDecision(bool(allowed), remaining, timedelta(milliseconds=retry_after))


class RecipeSource(ABC, Generic[_Handle]):
    """A store, as its recipes see it."""

    @abstractmethod
    def _make(self, kind: str, *args: Arg) -> _Handle: ...


def checked_store(store: _Store) -> _Store:
    is_store = isinstance(store, RecipeSource)
    if not is_store:
        raise TypeError(f"expected a Store, not {type(store).__name__}")
    return store


def store_method(
    recipe: Callable[Concatenate[_Store, _Options], _Recipe],
) -> Callable[Concatenate[Any, _Options], _Recipe]:
    """A recipe's constructor as a method: `store.lock("x")` is `Lock(store, "x")`."""

    def method(store: Any, /, *args: _Options.args, **kwargs: _Options.kwargs) -> _Recipe:
        return recipe(store, *args, **kwargs)

    method.__doc__ = recipe.__doc__
    return method


class Named(Generic[_Handle]):
    name: str
    _handle: _Handle


class Recipe(Named[_Handle]):
    def __init__(self, store: RecipeSource[_Handle], kind: str, name: str, *given: Arg) -> None:
        self.name = name
        self._handle = checked_store(store)._make(kind, name, *given)


class LockBase(Recipe[_Handle]):
    def __init__(
        self,
        store: RecipeSource[_Handle],
        name: str,
        lease: Duration | None,
        auto_renew: bool | None,
        on_lost: Callable[[], object] | None,
        owner: str,
    ) -> None:
        given = spans(lease=lease) + options(auto_renew=auto_renew, owner=owner)
        if on_lost is not None:
            if not callable(on_lost):
                raise TypeError(f"on_lost must be callable, not {type(on_lost).__name__}")
            # Kept by the lock alone, so that a method of the lock's owner keeps neither alive.
            self._on_lost = on_lost
            report = weakref.WeakMethod(self._report_loss)
            tag = _events.listen(lambda _: (method := report()) and method())
            weakref.finalize(self, _events.forget, tag)
            given += options(on_lost=_events.queue(), tag=tag)
        super().__init__(store, "lock", name, *given)

    def _report_loss(self) -> object:
        return self._on_lost()


def redlock_options(
    lease: Duration | None,
    server_timeout: Duration | None,
    retry_delay: Duration | None,
    clock_drift: float | None,
) -> list[Arg]:
    times = spans(lease=lease, server_timeout=server_timeout, retry_delay=retry_delay)
    return times + options(clock_drift=clock_drift)


class SemaphoreBase(Recipe[_Handle]):
    def __init__(
        self,
        store: RecipeSource[_Handle],
        name: str,
        permits: int,
        *,
        lease: Duration | None = None,
        auto_renew: bool | None = None,
    ) -> None:
        given = spans(lease=lease) + options(permits=permits, auto_renew=auto_renew)
        super().__init__(store, "semaphore", name, *given)


class RateLimiterBase(Recipe[_Handle]):
    def __init__(
        self, store: RecipeSource[_Handle], name: str, limit: int, window: Duration | None = None
    ) -> None:
        super().__init__(store, "rate_limiter", name, *options(limit=limit), *spans(window=window))


class RunOnceBase(Recipe[_Handle]):
    def __init__(
        self,
        store: RecipeSource[_Handle],
        name: str,
        *,
        retention: Duration | None = None,
        lease: Duration | None = None,
        auto_renew: bool | None = None,
    ) -> None:
        given = spans(retention=retention, lease=lease) + options(auto_renew=auto_renew)
        super().__init__(store, "run_once", name, *given)


class DelayQueueBase(Recipe[_Handle]):
    def __init__(
        self,
        store: RecipeSource[_Handle],
        name: str,
        *,
        visibility_timeout: Duration | None = None,
        max_attempts: int | None = None,
    ) -> None:
        given = spans(visibility_timeout=visibility_timeout) + options(max_attempts=max_attempts)
        super().__init__(store, "delay_queue", name, *given)


class WorkQueueBase(Recipe[_Handle]):
    def __init__(
        self,
        store: RecipeSource[_Handle],
        name: str,
        *,
        group: str | None = None,
        visibility_timeout: Duration | None = None,
        max_attempts: int | None = None,
        retention: Duration | None = None,
        max_retained_jobs: int | None = None,
        max_retained_bytes: int | None = None,
    ) -> None:
        given = spans(visibility_timeout=visibility_timeout, retention=retention) + options(
            group=group,
            max_attempts=max_attempts,
            max_retained_jobs=max_retained_jobs,
            max_retained_bytes=max_retained_bytes,
        )
        super().__init__(store, "work_queue", name, *given)


class CacheBase(Recipe[_Handle]):
    def __init__(
        self,
        store: RecipeSource[_Handle],
        name: str,
        *,
        ttl: Duration | None = None,
        source_timeout: Duration | None = None,
        second_delete_delay: Duration | None = None,
        delete_before_write: bool | None = None,
    ) -> None:
        given = spans(
            ttl=ttl, source_timeout=source_timeout, second_delete_delay=second_delete_delay
        )
        given += options(delete_before_write=delete_before_write)
        super().__init__(store, "cache", name, *given)


class BloomFilterBase(Recipe[_Handle]):
    def __init__(
        self,
        store: RecipeSource[_Handle],
        name: str,
        capacity: int,
        error_rate: float | None = None,
    ) -> None:
        given = options(capacity=capacity, error_rate=error_rate)
        super().__init__(store, "bloom_filter", name, *given)
