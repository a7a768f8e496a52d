"""Requests that wait without holding a thread: their results come through the event loop."""

from __future__ import annotations

import asyncio
import functools
import itertools
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

from .._handle import Handle, Undo, free_if_handle, make, make_queue
from .._library import Failure, Result, library
from .._resp import Arg, encode
from ..errors import ConnectionError, Error, UsageError


class _Request(NamedTuple):
    """Keeps its target and its token from being freed before it has ended."""

    result: asyncio.Future[Result]
    target: Handle | None
    token: Handle | None


class Channel:
    """One of the library's queues. It starts requests in the order in which they are sent.

    It is tied to an event loop only while results are due, so loops may use it one after another.
    """

    def __init__(self) -> None:
        self._queue = make_queue()
        failure = Failure()
        self._descriptor: int = library().inlay_descriptor(self._queue.number, failure)
        if self._descriptor < 0:
            raise failure.exception()
        self._tags = itertools.count()
        self._due: dict[int, _Request] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    def send(
        self, target: Handle | None, *args: Arg, token: Handle | None = None
    ) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        if self._loop and self._loop is not loop and self._loop.is_running():
            raise UsageError("this store is in use on another event loop")
        data, tag, failure = encode(args), next(self._tags), Failure()
        request = (target.number if target else 0, data, len(data), token.number if token else 0)
        if not library().inlay_submit(self._queue.number, *request, tag, failure):
            raise failure.exception()
        self._due[tag] = _Request(loop.create_future(), target, token)
        if self._loop is not loop:
            self._watch(loop)
        return self._due[tag].result

    async def wait(self, target: Handle | None, *args: Arg, undo: Undo | None) -> Any:
        token = make("token", "token")
        result = self.send(target, *args, token=token)
        try:
            return (await asyncio.shield(result)).value()
        except asyncio.CancelledError:
            token.request("cancel")
            if undo:
                result.add_done_callback(functools.partial(_undo_late_value, undo))
            raise

    async def make(self, kind: str, *args: Arg) -> Handle:
        """By one of the library's own methods."""
        return Handle(await self.wait(None, *args, undo=free_if_handle), kind)

    def cancel_waits(self, target: Handle) -> None:
        for request in self._due.values():
            if request.target is target and request.token:
                request.token.request("cancel")

    def _watch(self, loop: asyncio.AbstractEventLoop | None) -> None:
        if self._loop:
            self._loop.remove_reader(self._descriptor)
        self._loop = loop
        if loop:
            loop.add_reader(self._descriptor, self._receive)

    def _receive(self) -> None:
        while self._due and (address := library().inlay_next(self._queue.number, 0)):
            result = Result.take(address)
            future = self._due.pop(result.tag).result
            if not future.get_loop().is_closed():
                future.set_result(result)
        if not self._due:
            self._watch(None)


def _undo_late_value(undo: Undo, result: asyncio.Future[Result]) -> None:
    with suppress(Error):
        undo(result.result().value())


def _free_in_background(loop: asyncio.AbstractEventLoop, handle: Handle) -> None:
    # Once the executor has shut down, the handle is freed here, as its last reference goes.
    with suppress(RuntimeError):
        loop.run_in_executor(None, handle.free)


class AsyncHandle:
    """An object of the library that is made at its first use, since making it may have to wait."""

    def __init__(self, channel: Channel, create: Callable[[], Awaitable[Handle]]) -> None:
        self.channel = channel
        self._create = create
        self._made: Handle | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_closed = False

    def __del__(self) -> None:
        # Freeing may take a round trip to the server. A closed loop raises RuntimeError.
        if self._made and not self._made.is_freed and self._loop and self._loop.is_running():
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(_free_in_background, self._loop, self._made)

    async def get(self) -> Handle:
        self._loop = asyncio.get_running_loop()
        if self._made is None and not self._is_closed:
            made = await self._create()
            self._made = self._made or made  # Another task may have been first.
        if self._made is None or self._is_closed:
            raise ConnectionError("the store or client is closed")
        return self._made

    async def request(self, *args: Arg) -> Any:
        """It runs even if the task is cancelled, as a release must."""
        return (await asyncio.shield(self.channel.send(await self.get(), *args))).value()

    async def wait(self, *args: Arg, undo: Undo | None = None) -> Any:
        """Cancelling the task cancels it, and `undo` gets a value that came at that moment."""
        return await self.channel.wait(await self.get(), *args, undo=undo)

    def child(self, kind: str, *args: Arg) -> AsyncHandle:
        encode(args)  # An argument of the wrong type is reported where it is given.

        async def create() -> Handle:
            return Handle(await self.wait(*args, undo=free_if_handle), kind)

        return AsyncHandle(self.channel, create)

    def adopt(self, number: int, kind: str) -> AsyncHandle:
        """For an object that a request to this one has made."""
        adopted = AsyncHandle(self.channel, self._create)
        adopted._made, adopted._loop = Handle(number, kind), self._loop
        return adopted

    async def close(self, how: Callable[[Handle], None] = Handle.free) -> None:
        self._is_closed = True
        if self._made:
            self.channel.cancel_waits(self._made)
            await asyncio.shield(asyncio.to_thread(how, self._made))
