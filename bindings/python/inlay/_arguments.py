"""Python's values as the arguments of the library's methods."""

from __future__ import annotations

import logging
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Optional, TypeVar, Union
from urllib.parse import urlsplit

from . import _events
from ._resp import Arg, as_bytes
from .errors import UsageError

# A timedelta, or seconds.
Duration = Union[timedelta, float]
# None waits for as long as it takes.
Timeout = Optional[Duration]
PathArg = Union[str, bytes, "os.PathLike[str]"]
Setting = Union[Arg, PathArg, Sequence[Union[Arg, PathArg]], None]

_T = TypeVar("_T")

MILLISECOND = timedelta(milliseconds=1)


def milliseconds(span: Duration) -> int:
    """Rounds up, so that a short span does not become none."""
    if not isinstance(span, timedelta):
        if isinstance(span, bool) or not isinstance(span, (int, float)):
            raise TypeError(f"expected a timedelta or seconds, not {type(span).__name__}")
        span = timedelta(seconds=span)
    return -(-span // MILLISECOND)


def optional_milliseconds(span: Duration | None) -> int | None:
    return None if span is None else milliseconds(span)


def timeout_milliseconds(timeout: Timeout) -> int:
    return -1 if timeout is None or timeout == math.inf else max(milliseconds(timeout), 0)


def checked(value: object, expected: type[_T]) -> _T:
    if not isinstance(value, expected):
        raise TypeError(f"expected a {expected.__name__}, not {type(value).__name__}")
    return value


def options(**given: Arg | None) -> list[Arg]:
    """Names and values in turn, without those that are None."""
    flat: list[Arg] = []
    for name, value in given.items():
        if value is not None:
            flat += (name, int(value) if isinstance(value, bool) else value)
    return flat


def flags(**given: bool) -> list[str]:
    return [name for name, is_set in given.items() if is_set]


def spans(**given: Duration | None) -> list[Arg]:
    return options(**{name: optional_milliseconds(span) for name, span in given.items()})


def pipeline(commands: Iterable[Sequence[Arg]]) -> list[Arg]:
    flat: list[Arg] = ["pipeline"]
    for command in commands:
        if isinstance(command, (str, bytes)) or not command:
            raise TypeError('a command in a pipeline is a list or tuple, such as ("GET", "k")')
        flat += (len(command), *command)
    return flat


def several(items: Iterable[Arg]) -> list[Arg]:
    if isinstance(items, (str, bytes)):
        raise TypeError("expected several items, not one string")
    return list(items)


def _quoted(value: Arg | PathArg) -> bytes:
    """One argument of a line of redis.conf, whatever it holds."""
    if isinstance(value, bool):
        return b"yes" if value else b"no"
    text = os.fsencode(value) if isinstance(value, os.PathLike) else as_bytes(value)
    return b'"%b"' % re.sub(rb'[\x00-\x1f"\\]', lambda found: b"\\x%02x" % found[0][0], text)


def server_options(
    lines: Iterable[str], settings: Mapping[str, Setting], logger: logging.Logger | None
) -> list[Arg]:
    flat: list[Arg] = []
    for line in lines:
        if not isinstance(line, str):
            raise TypeError(f"expected a line of redis.conf, not {type(line).__name__}")
        flat += ("directive", line)
    for name, setting in settings.items():
        if not re.fullmatch(r"[\w-]+", name):
            raise UsageError(f"{name!r} is not the name of a directive")
        if setting is None:
            continue
        values: Sequence[Any] = setting if isinstance(setting, (list, tuple)) else [setting]
        args = b" ".join(map(_quoted, values)) or b'""'
        flat += ("directive", b"%b %b" % (name.replace("_", "-").encode(), args))
    if logger is not None:
        flat += (
            "log",
            _events.queue(),
            "tag",
            _events.tag_for_logger(checked(logger, logging.Logger)),
        )
    return flat


def open_request(
    url: str, lines: Iterable[str], settings: Mapping[str, Setting], logger: logging.Logger | None
) -> list[Arg]:
    if not isinstance(url, str):
        raise TypeError(f'expected a URL such as "file:data", not {type(url).__name__}')
    return ["open", os.fsencode(url), *server_options(lines, settings, logger)]


def connection_options(
    port: int | None, connect: Duration | None, call: Duration | None, lazy: bool | None
) -> list[Arg]:
    return options(port=port, lazy=lazy) + spans(connect_timeout=connect, call_timeout=call)


def port_of(url: str) -> int | None:
    is_one_server = re.match(r"(redis|valkey)s?://", url, re.IGNORECASE)
    return (urlsplit(url).port or 6379) if is_one_server else None
