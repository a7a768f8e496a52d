"""The data at one URL, for asyncio."""

from __future__ import annotations

import logging
import os
from collections.abc import Generator, Iterable, Sequence
from typing import Any, TypeVar

from .. import _arguments
from .._arguments import Duration, PathArg, Setting, Timeout
from .._handle import Handle
from .._recipe_types import RecipeSource, store_method
from .._resp import Arg
from ..client import checked_replies
from . import recipes
from ._channel import AsyncHandle, Channel

_Self = TypeVar("_Self", bound="_Commands")


class _Commands:
    """It connects when it is awaited, entered with `async with` or first used."""

    def __init__(self, handle: AsyncHandle) -> None:
        self._handle = handle

    async def call(self, command: str | bytes, /, *args: Arg) -> Any:
        """Cancelling the task ends a blocking command's wait."""
        return await self._handle.wait("call", command, *args)

    async def pipeline(
        self, commands: Iterable[Sequence[Arg]], *, raise_on_error: bool = True
    ) -> list[Any]:
        replies = await self._handle.wait(*_arguments.pipeline(commands))
        return checked_replies(replies, raise_on_error)

    async def close(self) -> None:
        await self._handle.close()

    async def __aenter__(self: _Self) -> _Self:
        await self._handle.get()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __await__(self: _Self) -> Generator[Any, None, _Self]:
        return self.__aenter__().__await__()


class Client(_Commands):
    """A connection with its own database, transaction and subscriptions, from `connect()`."""

    async def receive(self, timeout: Timeout = None) -> Any:
        return await self._handle.wait("receive", _arguments.timeout_milliseconds(timeout))


class Store(_Commands, RecipeSource[AsyncHandle]):
    """From `inlay.aio.open`. Any task may use it, on one event loop at a time."""

    lock = store_method(recipes.Lock)
    semaphore = store_method(recipes.Semaphore)
    rate_limiter = store_method(recipes.RateLimiter)
    run_once = store_method(recipes.RunOnce)
    delay_queue = store_method(recipes.DelayQueue)
    work_queue = store_method(recipes.WorkQueue)
    cache = store_method(recipes.Cache)
    bloom_filter = store_method(recipes.BloomFilter)

    async def url(self) -> str:
        return os.fsdecode(await self._handle.request("url"))

    def connect(self) -> Client:
        return Client(self._handle.child("client", "connect"))

    async def backup(self) -> str:
        return os.fsdecode(await self._handle.request("backup"))

    async def restore(self, path: PathArg) -> None:
        await self._handle.request("restore", os.fsencode(path))

    async def close(self) -> None:
        await self._handle.close(Handle.close)

    def _make(self, kind: str, *args: Arg) -> AsyncHandle:
        return self._handle.child(kind, kind, *args)


def open(
    url: str,
    *directives: str,
    port: int | None = None,
    connect_timeout: Duration | None = None,
    call_timeout: Duration | None = None,
    lazy: bool | None = None,
    logger: logging.Logger | None = None,
    **settings: Setting,
) -> Store:
    """As `inlay.open`. Use it as `await open(url)` or `async with open(url)`."""
    request = _arguments.open_request(url, directives, settings, logger)
    request += _arguments.connection_options(port, connect_timeout, call_timeout, lazy)
    channel = Channel()
    return Store(AsyncHandle(channel, lambda: channel.make("store", *request)))
