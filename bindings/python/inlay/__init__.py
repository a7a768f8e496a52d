"""A Redis-compatible server inside your process.

`Server` is one server with a port, for a test. `open` gives a `Store`, for an application's data,
locks and queues. `inlay.aio` has the same for asyncio.
"""

from ._library import version
from ._recipe_types import Job, RateDecision
from .client import Client
from .controls import LoggedCommand, MovableClock
from .errors import (
    ConnectionError,
    Error,
    LeaseLost,
    LoginRefused,
    OutcomeUnknown,
    ReplyError,
    SaveError,
    StartError,
    UsageError,
)
from .faults import Fault
from .recipes import (
    BloomFilter,
    Cache,
    DelayQueue,
    Lock,
    Permit,
    RateLimiter,
    Redlock,
    RunOnce,
    Semaphore,
    WorkQueue,
)
from .server import Server, TlsAccess
from .store import Store, open
from .topology import Node, Topology

__all__ = [
    "BloomFilter",
    "Cache",
    "Client",
    "ConnectionError",
    "DelayQueue",
    "Error",
    "Fault",
    "Job",
    "LeaseLost",
    "Lock",
    "LoggedCommand",
    "LoginRefused",
    "MovableClock",
    "Node",
    "OutcomeUnknown",
    "Permit",
    "RateDecision",
    "RateLimiter",
    "Redlock",
    "ReplyError",
    "RunOnce",
    "SaveError",
    "Semaphore",
    "Server",
    "StartError",
    "Store",
    "TlsAccess",
    "Topology",
    "UsageError",
    "WorkQueue",
    "open",
    "version",
]
