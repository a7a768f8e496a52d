"""What a test can do to a server that production will not do on demand."""

from __future__ import annotations

import math
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any, Protocol

from . import faults
from ._arguments import MILLISECOND, Duration, checked, flags, milliseconds, options, spans
from ._resp import Arg, pairs
from .errors import UsageError
from .faults import Fault
from .topology import Topology

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def _moment(unix_milliseconds: int) -> datetime:
    return _EPOCH + unix_milliseconds * MILLISECOND


def _text(value: bytes) -> str:
    return value.decode(errors="backslashreplace")


class MovableClock(Protocol):
    """The app's clock, as time-machine and freezegun give it."""

    def move_to(self, destination: datetime, /) -> object: ...


@dataclass(frozen=True)
class LoggedCommand:
    args: list[bytes]
    # On one line, such as OK, "text", 12, nil or -ERR text. None while there is none.
    reply: str | None
    time: datetime
    client_id: int
    client_name: str
    db: int
    # The fault that hit it, and its kind, such as DROPREPLY.
    fault_id: int | None
    fault: str | None

    def __str__(self) -> str:
        cut = (arg if len(arg) <= 80 else arg[:77] + b"..." for arg in self.args)
        command = " ".join(repr(arg)[1:] for arg in cut)
        mark = f" [{self.fault}]" if self.fault else ""
        client = self.client_name or self.client_id
        return f"client {client} db{self.db}: {command} -> {self.reply or '...'}{mark}"


class Controls(ABC):
    """The test controls of a Server. A number stands for seconds wherever a span is expected."""

    def __init__(self) -> None:
        self._app_clock: MovableClock | None = None

    @property
    def topology(self) -> Topology:
        """The controls of a server that was started with `topology` or `replicas`."""
        return Topology(self._control)

    def now(self) -> datetime:
        """The server's time, in UTC."""
        return _moment(self._control("CLOCK", "GET"))

    def freeze(self) -> None:
        self._control("CLOCK", "FREEZE")

    def resume(self) -> None:
        """Lets the clock run on from where it is, and ends `link_clock`."""
        self._control("CLOCK", "RESUME")
        self._app_clock = None

    def advance(self, span: Duration) -> None:
        """Moves the clock forwards. When this returns, all that was due has happened."""
        step = milliseconds(span)
        if step < 0:
            raise UsageError("the clock advances only forwards; use set_time to go back")
        if self._app_clock:
            self._move_app_clock(self.now() + step * MILLISECOND)
        self._control("CLOCK", "ADVANCE", step)

    def set_time(self, moment: datetime) -> None:
        """Moves the clock either way. A naive datetime is in local time."""
        unix_milliseconds = math.floor(round(checked(moment, datetime).timestamp() * 1000, 3))
        if unix_milliseconds < 0:
            raise UsageError("the clock cannot go back past 1970")
        self._move_app_clock(_moment(unix_milliseconds))
        self._control("CLOCK", "SET", unix_milliseconds)

    def link_clock(self, app_clock: MovableClock) -> None:
        """Freezes the server at the app's time. Each move of its clock then moves the app's too."""
        if not callable(getattr(app_clock, "move_to", None)):
            raise TypeError("expected what `with freeze_time()` or `with travel()` gives")
        self.freeze()
        self._app_clock = app_clock
        self.set_time(datetime.fromtimestamp(time.time(), timezone.utc))

    def add_fault(
        self,
        *,
        error: str | None = None,
        delay: Duration | None = None,
        disconnect: bool = False,
        black_hole: bool = False,
        delay_reply: Duration | None = None,
        drop_reply: bool = False,
        cut_reply: int | None = None,
        command: str | None = None,
        key: str | bytes | None = None,
        client: str | None = None,
        in_script: bool = False,
        after: int | None = None,
        times: int | None = None,
        probability: float | None = None,
        jitter: Duration | None = None,
        seed: int | None = None,
    ) -> Fault:
        """One of the first seven keywords says what goes wrong, and the rest say when."""
        bare = flags(DISCONNECT=disconnect, BLACKHOLE=black_hole, DROPREPLY=drop_reply)
        valued = options(ERROR=error, CUTREPLY=cut_reply) + spans(
            DELAY=delay, DELAYREPLY=delay_reply
        )
        if len(bare) + len(valued) // 2 != 1:
            raise UsageError(
                "a fault needs exactly one of error, delay, disconnect, black_hole, delay_reply, "
                "drop_reply and cut_reply"
            )
        when = (
            *options(COMMAND=command, KEY=key, CLIENT=client, AFTER=after, TIMES=times),
            *options(PROBABILITY=probability, SEED=seed),
            *spans(JITTER=jitter),
            *flags(INSCRIPT=in_script),
        )
        return Fault(self._control, self._control("FAULT", "ADD", *bare, *valued, *when, "WITHID"))

    def faults(self) -> list[Fault]:
        """Those that are not used up."""
        listed = self._control("FAULT", "LIST", "FULL")
        return [Fault(self._control, pairs(fields)[b"id"]) for fields in listed]

    def clear_faults(self) -> None:
        self._control("FAULT", "CLEAR")

    def begin_outage(self, length: Duration | None = None, *, lose_data: bool = False) -> None:
        """Closes every connection and takes no new one, for `length` or until `end_outage`."""
        if length is None and lose_data:
            raise UsageError("without a length, give lose_data to end_outage")
        how_long: Arg = "BEGIN" if length is None else milliseconds(length)
        self._control("OUTAGE", how_long, *flags(LOSEDATA=lose_data))
        self._forget_connections()

    def end_outage(self, *, lose_data: bool = False) -> None:
        self._control("OUTAGE", "END", *flags(LOSEDATA=lose_data))

    def save_checkpoint(self, name: str) -> None:
        self._control("CHECKPOINT", "SAVE", name)

    def restore_checkpoint(self, name: str) -> None:
        """Goes back to the keys, the functions and the clock of the checkpoint."""
        self._control("CHECKPOINT", "RESTORE", name)
        self._move_app_clock(self.now())

    def reset(self, *, drop_clients: bool = False) -> None:
        """Goes back to the state of a new server, and ends `link_clock`."""
        self._control("RESET", *flags(DROPCLIENTS=drop_clients))
        self._app_clock = None
        self._forget_connections()

    def seed(self, seed: int) -> None:
        """From here on, the same commands make the same random choices."""
        self._control("SEED", seed)

    def wait_for_blocked(self, count: int = 1, timeout: Duration = 10) -> None:
        """Raises TimeoutError unless this many clients are blocked, paused or held in time."""
        faults.wait(self._control, timeout, "BLOCKED", count)

    def wait_for_subscribers(
        self, count: int = 1, timeout: Duration = 10, *, channel: str | bytes | None = None
    ) -> None:
        """Raises TimeoutError unless this many clients have subscribed in time."""
        faults.wait(self._control, timeout, "SUBSCRIBED", count, *options(CHANNEL=channel))

    def command_log(self, *, handshake: bool = False) -> list[LoggedCommand]:
        """The latest thousand commands, oldest first."""
        entries = self._control("LOG", "GET", "FULL", *flags(HANDSHAKE=handshake))
        return [
            LoggedCommand(
                args=entry[b"args"],
                reply=None if entry[b"reply"] is None else _text(entry[b"reply"]),
                time=_moment(entry[b"time"]),
                client_id=entry[b"client-id"],
                client_name=_text(entry[b"client-name"]),
                db=entry[b"db"],
                fault_id=entry[b"fault-id"],
                fault=None if entry[b"fault"] is None else _text(entry[b"fault"]),
            )
            for entry in map(pairs, entries)
        ]

    def clear_command_log(self) -> None:
        self._control("LOG", "CLEAR")

    def dump(self) -> str:
        """Every key on a line, sorted, with its type, its time left and its value."""
        return _text(self._control("DUMP"))

    def _move_app_clock(self, moment: datetime) -> None:
        """Goes before the server's move where it can, so that woken clients see the new time."""
        if self._app_clock:
            # Given UTC itself, time-machine would also change the process's time zone.
            self._app_clock.move_to(moment.astimezone(timezone(timedelta(hours=1))))

    @abstractmethod
    def _control(self, *args: Arg) -> Any:
        """Sends INLAY with these arguments, on a connection that outages and resets leave open."""

    @abstractmethod
    def _forget_connections(self) -> None:
        """The server may have closed the connections that `call` uses."""
