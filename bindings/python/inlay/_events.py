"""Delivers log lines and lost locks, on one thread that starts with the first listener.

The library never calls into Python: this thread fetches from a queue.
"""

from __future__ import annotations

import functools
import itertools
import logging
import os
import threading
from collections.abc import Callable

from ._handle import Handle, make_queue
from ._library import LOCK_LOST, LOG, Result, library

_LEVELS = (logging.DEBUG, logging.DEBUG, logging.INFO, logging.WARNING)

_tags = itertools.count(1)
_listeners: dict[int, Callable[[Result], object]] = {}
# By process id, since a forked child has neither its parent's queue nor its thread.
_queues: dict[int, Handle] = {}


def queue() -> int:
    process = os.getpid()
    if process not in _queues:
        made = make_queue()
        if _queues.setdefault(process, made) is made:
            threading.Thread(target=_deliver, args=[made.number], name="inlay", daemon=True).start()
    return _queues[process].number


def listen(listener: Callable[[Result], object]) -> int:
    tag = next(_tags)
    _listeners[tag] = listener
    return tag


def forget(tag: int) -> None:
    _listeners.pop(tag, None)


@functools.cache
def tag_for_logger(logger: logging.Logger) -> int:
    log = logger.log
    return listen(lambda line: log(_LEVELS[line.level], "%s", line.data.decode(errors="replace")))


def _deliver(number: int) -> None:
    while (event := Result.take(library().inlay_next(number, -1))).code in (LOG, LOCK_LOST):
        try:
            _listeners.get(event.tag, lambda _: None)(event)
        except Exception:
            logging.getLogger("inlay").exception("A callback failed")
