"""One connection, and what it has in common with a server and a store."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from . import _arguments
from ._arguments import Timeout
from ._handle import Handle
from ._resp import Arg
from .errors import ReplyError

_Self = TypeVar("_Self")


def checked_replies(replies: list[Any], raise_on_error: bool) -> list[Any]:
    for reply in replies:
        if raise_on_error and isinstance(reply, ReplyError):
            raise reply
    return replies


class Commands(ABC):
    """Runs commands, and closes at the end of a `with` block."""

    def call(self, command: str | bytes, /, *args: Arg) -> Any:
        """Runs a command. Gives bytes, an int, a list or None; an error raises ReplyError."""
        return self._request("call", command, *args)

    def pipeline(
        self, commands: Iterable[Sequence[Arg]], *, raise_on_error: bool = True
    ) -> list[Any]:
        """Runs all the commands on one connection. An error is raised then, or left in the list."""
        return checked_replies(self._request(*_arguments.pipeline(commands)), raise_on_error)

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _request(self, *args: Arg) -> Any: ...


class Client(Commands):
    """A connection with its own database, transaction and subscriptions, from `connect()`."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def receive(self, timeout: Timeout = None) -> Any:
        """The next message, invalidation or MONITOR line; None if none comes in time."""
        return self._request("receive", _arguments.timeout_milliseconds(timeout))

    def close(self) -> None:
        """A call that waits on another thread then raises ConnectionError."""
        self._handle.free()

    def _request(self, *args: Arg) -> Any:
        return self._handle.request(*args)
