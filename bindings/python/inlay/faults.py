"""Faults that a test injects."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._arguments import Duration, milliseconds
from ._resp import Arg
from .errors import ReplyError

# Sends the arguments of an INLAY command.
Control = Callable[..., Any]


def wait(control: Control, timeout: Duration, *condition: Arg) -> None:
    try:
        control("WAIT", *condition, "TIMEOUT", milliseconds(timeout))
    except ReplyError as error:
        if error.code == "TIMEOUT":
            raise TimeoutError(str(error).removeprefix("TIMEOUT ")) from None
        raise


class Fault:
    """A fault from `Server.add_fault`. A `with` block removes it at its end."""

    def __init__(self, control: Control, id: int) -> None:
        self._control = control
        self.id = id

    @property
    def hits(self) -> int:
        """How often it has fired, also once it is used up or removed."""
        return int(self._control("FAULT", "HITS", self.id))

    def wait_for_hits(self, count: int = 1, timeout: Duration = 10) -> None:
        """Raises TimeoutError unless it has fired this often in time."""
        wait(self._control, timeout, "HITS", count, "FAULT", self.id)

    def remove(self) -> bool:
        """False if it was already used up or removed."""
        return bool(self._control("FAULT", "REMOVE", self.id))

    def __enter__(self) -> Fault:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def __repr__(self) -> str:
        return f"<inlay.Fault {self.id}>"
