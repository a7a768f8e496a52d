"""Requests and values as the library takes and gives them: in RESP."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Union

from .errors import ReplyError

Arg = Union[str, bytes, bytearray, memoryview, int, float]


def as_bytes(arg: Arg) -> bytes:
    if isinstance(arg, str):
        return arg.encode()
    if isinstance(arg, (bytes, bytearray, memoryview)):
        return bytes(arg)
    if isinstance(arg, float):
        return b"%r" % float(arg)
    # True has no obvious text: "1" and "True" are both in use.
    if isinstance(arg, int) and not isinstance(arg, bool):
        return b"%d" % arg
    raise TypeError(f"expected str, bytes, int or float, not {type(arg).__name__}")


def encode(args: Sequence[Arg]) -> bytes:
    parts = [b"*%d\r\n" % len(args)]
    for arg in map(as_bytes, args):
        parts += (b"$%d\r\n" % len(arg), arg, b"\r\n")
    return b"".join(parts)


def decode(data: bytes) -> Any:
    """An error comes back as a ReplyError, which is not raised."""
    return _decode_at(data, 0)[0]


def _decode_at(data: bytes, start: int) -> tuple[Any, int]:
    """The value that begins at `start`, and where the next one begins."""
    end = data.index(b"\r\n", start)
    kind, line, rest = data[start : start + 1], data[start + 1 : end], end + 2
    if kind in b"$!":
        end = rest + int(line)
        line, rest = data[rest:end], end + 2
    if kind in b"$+":
        return line, rest
    if kind in b":(":
        return int(line), rest
    if kind == b"_":
        return None, rest
    if kind in b"-!":
        return ReplyError(line.decode(errors="backslashreplace")), rest
    if kind == b",":
        return float(line), rest
    if kind == b"#":
        return line == b"t", rest

    items = []
    for _ in range(int(line) * (2 if kind == b"%" else 1)):
        item, rest = _decode_at(data, rest)
        items.append(item)
    return (pairs(items) if kind == b"%" else items), rest


def pairs(items: list[Any]) -> dict[Any, Any]:
    return dict(zip(items[::2], items[1::2]))
