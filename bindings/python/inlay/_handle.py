"""The library's objects, and requests to them that run on the calling thread."""

from __future__ import annotations

import atexit
from collections.abc import Callable
from itertools import starmap
from typing import Any, NoReturn

from ._library import PENDING, Failure, Result, library
from ._resp import Arg, encode
from .errors import ConnectionError

# How soon a waiting request notices a signal.
_PATIENCE_MS = 100
_WAIT = encode(["wait"])
_CANCEL = encode(["cancel"])

# Gives back what a request got, when its caller has been interrupted and will never see it.
Undo = Callable[[Any], object]

# The handles that have yet to be freed, oldest first.
_unfreed: dict[int, None] = {}


class Handle:
    """Owns one object of the library. Any thread may use it."""

    def __init__(self, number: int, kind: str) -> None:
        self._number: int | None = number
        self._kind = kind
        self._free = library().inlay_free
        _unfreed[number] = None

    # The table is bound here because a module's names may be gone when Python exits.
    def free(self, unfreed: dict[int, None] = _unfreed) -> None:
        number, self._number = self._number, None
        if number is not None:
            self._free(number)
            unfreed.pop(number, None)

    __del__ = free

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {self._kind} cannot be copied or pickled; pass its URL or name instead")

    @property
    def is_freed(self) -> bool:
        return self._number is None

    @property
    def number(self) -> int:
        number = self._number
        if number is None:
            raise ConnectionError(f"the {self._kind} is closed")
        return number

    def request(self, *args: Arg, undo: Undo | None = None) -> Any:
        return _request(self, encode(args), undo)

    def make(self, kind: str, *args: Arg) -> Handle:
        return Handle(self.request(*args, undo=free_if_handle), kind)

    def close(self) -> None:
        """For a server or a store, which closes even if other objects still use it."""
        try:
            if not self.is_freed:
                self.request("close")
        finally:
            self.free()


def make(kind: str, *args: Arg) -> Handle:
    """By one of the library's own methods."""
    return Handle(_request(None, encode(args), free_if_handle), kind)


def make_queue() -> Handle:
    failure = Failure()
    number = library().inlay_queue(None, None, failure)
    if not number:
        raise failure.exception()
    return Handle(number, "queue")


def free_if_handle(value: object) -> None:
    if isinstance(value, int):
        library().inlay_free(value)


def _request(target: Handle | None, request: bytes, undo: Undo | None) -> Any:
    native = library()
    number = target.number if target else 0
    addresses: list[int] = []
    try:
        while True:
            # Python raises KeyboardInterrupt as soon as a call returns, before an assignment could
            # keep its result. `extend` keeps it first.
            call = (number, request, len(request), 0, _PATIENCE_MS)
            addresses.extend(starmap(native.inlay_request, [call]))
            result = Result.at(addresses[-1])
            if len(addresses) > 1:
                native.inlay_result_free(addresses.pop(0))
            if result.code != PENDING:
                break
            number, request = result.tag, _CANCEL if target and target.is_freed else _WAIT
    except BaseException:
        if addresses:
            _abandon(Result.at(addresses[-1]), undo)
        raise
    finally:
        for address in addresses:
            native.inlay_result_free(address)
    return result.value()


def _abandon(result: Result, undo: Undo | None) -> None:
    if result.code == PENDING:
        result = Result.take(library().inlay_request(result.tag, _CANCEL, len(_CANCEL), 0, -1))
    if undo and result.code == 0:
        undo(result.value())


@atexit.register
def _free_all() -> None:
    """Releases locks and then stops servers, while their threads can still be joined."""
    while _unfreed:
        library().inlay_free(_unfreed.popitem()[0])
