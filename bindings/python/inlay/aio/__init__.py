"""Stores and recipes for asyncio. They are those of `inlay`, with methods to await."""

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
from .store import Client, Store, open

__all__ = [
    "BloomFilter",
    "Cache",
    "Client",
    "DelayQueue",
    "Lock",
    "Permit",
    "RateLimiter",
    "Redlock",
    "RunOnce",
    "Semaphore",
    "Store",
    "WorkQueue",
    "open",
]
