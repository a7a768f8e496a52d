"""A pipelining RESP connection whose replies are equal exactly when their bytes are."""

import socket
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Words = Sequence[bytes]
Version = tuple[int, int]  # Of Redis: major and minor.

REPLY_TIMEOUT_SECONDS = 15


class Reply(NamedTuple):
    kind: bytes  # The type byte; the whole line for RESP2's two nulls.
    text: bytes = b""
    items: tuple["Reply", ...] = ()  # A map's keys and values alternate.

    @property
    def is_error(self) -> bool:
        return self.kind == b"-"

    def __str__(self) -> str:
        if self.kind in b"*%~>":
            return f"{self.kind.decode()}[{', '.join(map(str, self.items))}]"
        return self.kind.decode() + (quote(self.text) if self.kind in b"$=" else escape(self.text))


def escape(text: bytes) -> str:
    return "".join(chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\x{c:02x}" for c in text)


def quote(word: bytes) -> str:
    """The word as redis-cli reads it."""
    text = escape(word)
    return text if word and not set(text) & set(" '\\") else f'"{text}"'


def encode(commands: Iterable[Words]) -> bytes:
    parts = []
    for words in commands:
        parts.append(b"*%d\r\n" % len(words))
        parts += [b"$%d\r\n%b\r\n" % (len(word), word) for word in words]
    return b"".join(parts)


class Connection:
    """Raises OSError when the server goes away, stays silent or breaks the framing."""

    def __init__(self, port: int, timeout: float = REPLY_TIMEOUT_SECONDS) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), timeout)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self._socket.makefile("rb")

    def close(self) -> None:
        self._input.close()
        self._socket.close()

    def send(self, requests: bytes) -> None:
        self._socket.sendall(requests)

    def call(self, *commands: Words) -> list[Reply]:
        self.send(encode(commands))
        return [self.read() for _ in commands]

    def read(self) -> Reply:
        line = self._input.readline()
        kind, text = line[:1], line[1:-2]
        if not line.endswith(b"\r\n"):
            raise ConnectionError(f"the replies end at {line!r}")
        if kind in b"+-:,_#(":
            return Reply(kind, text)
        if text == b"-1":
            return Reply(kind + text)
        if kind not in b"$=*%~>" or not text.isdigit():
            raise ConnectionError(f"not RESP: {line!r}")
        if kind in b"$=":
            body = self._input.read(int(text) + 2)
            if not body.endswith(b"\r\n"):
                raise ConnectionError(f"{line!r} is followed by {body!r}")
            return Reply(kind, body[:-2])
        count = int(text) * (2 if kind == b"%" else 1)
        return Reply(kind, b"", tuple([self.read() for _ in range(count)]))
