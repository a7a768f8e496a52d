"""A server of the caller's own."""

from __future__ import annotations

import logging
import os
import threading
from dataclasses import dataclass
from typing import Any

from . import _arguments, _handle
from ._arguments import Setting
from ._resp import Arg, pairs
from .client import Client, Commands
from .controls import Controls
from .errors import ConnectionError, UsageError

# A server's users are often known only by its URL, so one that is no longer referred to runs on.
_running: set[Server] = set()


@dataclass(frozen=True)
class TlsAccess:
    """What a client needs to reach a server that has `tls_test_certificates=True`."""

    url: str
    port: int
    ca_file: str
    cert_file: str
    key_file: str


class Server(Commands, Controls):
    """A server in this process, on a free port of 127.0.0.1 and with no files.

    It serves until it is closed or Python exits. Any thread may use it: each gets a connection of
    its own for `call`, which is opened again after a ConnectionError.
    """

    def __init__(
        self, *directives: str, logger: logging.Logger | None = None, **settings: Setting
    ) -> None:
        """Takes lines of redis.conf, and directives as keywords: `maxmemory_policy="noeviction"`."""
        super().__init__()
        lines = ("enable-test-commands yes", *directives)
        options = _arguments.server_options(lines, settings, logger)
        self._handle = _handle.make("server", "start", *options)
        self._call_connections = threading.local()
        self._control_connections = threading.local()
        _running.add(self)

    @property
    def port(self) -> int:
        return int(self._handle.request("port"))

    @property
    def url(self) -> str:
        """An address for any Redis client, such as "redis://127.0.0.1:40123"."""
        return str(self._handle.request("url"), "utf-8")

    @property
    def tls(self) -> TlsAccess:
        with self.connect() as client:
            config = pairs(client.call("CONFIG", "GET", "tls-*"))
        if config[b"tls-test-certificates"] != b"yes":
            raise UsageError("start the server with tls_test_certificates=True")
        port = int(config[b"tls-port"])
        files = (
            config[b"tls-%b-file" % name] for name in (b"ca-cert", b"client-cert", b"client-key")
        )
        return TlsAccess(f"rediss://127.0.0.1:{port}", port, *map(os.fsdecode, files))

    def connect(self) -> Client:
        """A connection with no socket."""
        return Client(self._handle.make("client", "connect"))

    def redis(self, **options: Any) -> Any:
        """A redis-py client with no socket. It takes the options of `redis.from_url`."""
        from . import _redis_py  # Only this needs redis-py to be installed.

        return _redis_py.client(lambda: self._handle.make("pipe", "pipe"), options)

    def close(self) -> None:
        """Stops the server, and raises SaveError if it keeps files and could not save them."""
        _running.discard(self)
        try:
            self._handle.close()
        finally:
            self._call_connections = threading.local()
            self._control_connections = threading.local()

    def __repr__(self) -> str:
        return "<inlay.Server closed>" if self._handle.is_freed else f"<inlay.Server {self.port}>"

    def _request(self, *args: Arg) -> Any:
        return self._request_on(self._call_connections, *args)

    def _control(self, *args: Arg) -> Any:
        return self._request_on(self._control_connections, "call", "INLAY", *args)

    def _forget_connections(self) -> None:
        self._call_connections = threading.local()

    def _request_on(self, connections: threading.local, *args: Arg) -> Any:
        if getattr(connections, "handle", None) is None:
            connections.handle = self._handle.make("client", "connect")
        try:
            return connections.handle.request(*args)
        except (ConnectionError, KeyboardInterrupt):  # Giving up on a held call closes it too.
            connections.handle = None
            raise
