"""A redis-py client whose connections are pipes to a server in this process."""

from __future__ import annotations

import errno
import socket
import time
from collections.abc import Callable
from typing import Any

import redis  # type: ignore[import]  # Debian's has no types.

from ._handle import Handle
from .errors import Error

# Otherwise redis-py 7 reads its version from the disk for each connection.
_DEFAULTS = {"driver_info": redis.DriverInfo()} if hasattr(redis, "DriverInfo") else {}


class _PipeSocket:
    """As much of a socket as redis-py uses."""

    def __init__(self, pipe: Handle, timeout: float | None) -> None:
        self._pipe = pipe
        self._timeout = timeout
        self._unread = memoryview(b"")

    def gettimeout(self) -> float | None:
        return self._timeout

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def getsockname(self) -> tuple[str, int]:
        return "127.0.0.1", 0

    getpeername = getsockname

    def sendall(self, data: bytes) -> None:
        self._request("write", data)

    def recv(self, size: int) -> bytes:
        unread = self._unread or memoryview(self._read())
        self._unread = unread[size:]
        return bytes(unread[:size])

    def recv_into(self, buffer: bytearray) -> int:
        data = self.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def shutdown(self, _how: int) -> None:
        """`close` follows."""

    def close(self) -> None:
        self._pipe.free()

    def _read(self) -> bytes:
        """Empty at the end."""
        patience = self._timeout
        while (data := self._request("read")) == b"":
            if self._timeout == 0:
                raise BlockingIOError(errno.EAGAIN, "nothing has arrived")
            if patience is None:
                self._request("wait", -1)
                continue
            started = time.monotonic()
            if not self._request("wait", max(0, round(patience * 1000))):
                raise socket.timeout("timed out")
            patience -= time.monotonic() - started
        return data or b""

    def _request(self, *args: str | bytes | int) -> Any:
        try:
            return self._pipe.request(*args)
        except Error as error:
            raise ConnectionResetError(errno.ECONNRESET, str(error)) from error


class _PipeConnection(redis.Connection):  # type: ignore[misc]
    def __init__(self, open_pipe: Callable[[], Handle], **options: Any) -> None:
        self._open_pipe = open_pipe
        super().__init__(**options)

    def _connect(self) -> _PipeSocket:
        try:
            return _PipeSocket(self._open_pipe(), self.socket_timeout)
        except Error as error:
            raise ConnectionRefusedError(errno.ECONNREFUSED, str(error)) from error


def client(open_pipe: Callable[[], Handle], options: dict[str, Any]) -> Any:
    given = {**_DEFAULTS, **options, "connection_class": _PipeConnection, "open_pipe": open_pipe}
    return redis.Redis.from_url("redis://127.0.0.1", **given)
