"""The data at one URL."""

from __future__ import annotations

import logging
import os
from typing import Any

from . import _arguments, _handle, recipes
from ._arguments import Duration, PathArg, Setting
from ._handle import Handle
from ._recipe_types import RecipeSource, store_method
from ._resp import Arg
from .client import Client, Commands


class Store(Commands, RecipeSource[Handle]):
    """A pool of connections, from `open`. Any thread may use it, and so may a forked child.

    It is open until `close`, or until it and all its recipes and clients are gone.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    lock = store_method(recipes.Lock)
    semaphore = store_method(recipes.Semaphore)
    rate_limiter = store_method(recipes.RateLimiter)
    run_once = store_method(recipes.RunOnce)
    delay_queue = store_method(recipes.DelayQueue)
    work_queue = store_method(recipes.WorkQueue)
    cache = store_method(recipes.Cache)
    bloom_filter = store_method(recipes.BloomFilter)

    @property
    def url(self) -> str:
        """An address for any Redis client. For "memory:" this opens a port on 127.0.0.1."""
        return os.fsdecode(self._request("url"))

    @property
    def port(self) -> int | None:
        """The port in `url`. None for a folder or a Unix socket, a cluster or sentinels."""
        return _arguments.port_of(self.url)

    def connect(self) -> Client:
        """A connection of the caller's own, for WATCH, SUBSCRIBE or SELECT."""
        return Client(self._handle.make("client", "connect"))

    def backup(self) -> str:
        """Makes a backup now, and gives its path."""
        return os.fsdecode(self._request("backup"))

    def restore(self, path: PathArg) -> None:
        """Replaces all the data with that of a backup."""
        self._request("restore", os.fsencode(path))

    def close(self) -> None:
        """Calls that wait, and later ones, raise ConnectionError. It may raise SaveError."""
        self._handle.close()

    def _request(self, *args: Arg) -> Any:
        return self._handle.request(*args)

    def _make(self, kind: str, *args: Arg) -> Handle:
        return self._handle.make(kind, kind, *args)


def open(
    url: str,
    *directives: str,
    port: int | None = None,
    connect_timeout: Duration | None = None,
    call_timeout: Duration | None = None,
    lazy: bool | None = None,
    logger: logging.Logger | None = None,
    **settings: Setting,
) -> Store:
    """Opens "memory:", "file:<folder>" or a server's URL.

    `directives`, `settings`, `port` and `logger` are for a server that runs in this process, as for
    a Server. The timeouts and `lazy` are for calls that go to another process.
    """
    request = _arguments.open_request(url, directives, settings, logger)
    request += _arguments.connection_options(port, connect_timeout, call_timeout, lazy)
    return Store(_handle.make("store", *request))
