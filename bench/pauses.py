#!/usr/bin/env python3
"""Measures the longest wait of one client's PING while another works on something large.

Each workload runs on a new server. The ratio is to the better peer, so below 1 Inlay is ahead.
"""

import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from figures import print_costs
from servers import Server, encode, polls, running

LARGE_HASH = "for i = 1, 3e6 do call('HSET', 'k', 'f' .. i, i) end"
PENDING = """
for i = 1, 1e6 do call('XADD', 'k', i, 'f', 'v') end
call('XGROUP', 'CREATE', 'k', 'g', 0)
for i = 1, 1000 do call('XREADGROUP', 'GROUP', 'g', 'c', 'COUNT', 1000, 'STREAMS', 'k', '>') end"""
# All fields have one deadline, and so has the key `clock`.
DUE_FIELDS = """
local at = (call('TIME')[1] + 4) * 1000
for i = 1, 1e6 do call('HSETEX', 'k', 'PXAT', at, 'FIELDS', 1, 'f' .. i, i) end
call('HSET', 'k', 'kept', 1)
call('SET', 'clock', 1, 'PXAT', at)"""


def await_jobs(server: Server) -> None:
    for _ in polls():
        info = server.persistence()
        if info["rdb_bgsave_in_progress"] == info["aof_rewrite_in_progress"] == "0":
            return


def send(*commands: str) -> Callable[[Server], None]:
    def work(server: Server) -> None:
        server.load(command.encode().split() for command in commands)
        await_jobs(server)

    return work


def read_when_due(server: Server) -> None:
    for _ in polls():
        if server.call(b"EXISTS", b"clock") == b"0":
            break
    server.expect(b"1", b"HGET", b"k", b"kept")


def track_keys(server: Server) -> None:
    server.call(b"HELLO", b"3")
    server.expect(b"OK", b"CLIENT", b"TRACKING", b"ON")
    for first in range(0, 1_000_000, 1000):
        server.run_unread(encode([b"MGET", *(b"k%d" % (first + i) for i in range(1000))]))


def flush(server: Server) -> None:
    server.run_unread(encode([b"FLUSHALL", b"ASYNC"]))


@dataclass(frozen=True)
class Workload:
    name: str
    setup: str | Callable[[Server], None]  # Lua, or a function.
    work: Callable[[Server], None]

    def measure(self, binary: Path) -> float:
        with tempfile.TemporaryDirectory() as folder, running(binary, folder) as server:
            server.run_lua(self.setup) if isinstance(self.setup, str) else self.setup(server)
            done = threading.Event()
            with server.connected() as other, ThreadPoolExecutor(1) as pool:
                longest = pool.submit(longest_ping, other, done)
                try:
                    self.work(server)
                    time.sleep(0.3)  # For what is freed in the background.
                finally:
                    done.set()
                return longest.result() * 1000


def longest_ping(server: Server, done: threading.Event) -> float:
    longest = 0.0
    while not done.wait(0.0002):
        start = time.perf_counter()
        server.expect(b"PONG", b"PING")
        longest = max(longest, time.perf_counter() - start)
    return longest


WORKLOADS = [
    Workload("HSET on 3M fields, in BGSAVE", LARGE_HASH, send("BGSAVE", "HSET k f v")),
    Workload("EXPIRE on them, in a rewrite", LARGE_HASH, send("BGREWRITEAOF", "EXPIRE k 1000")),
    Workload("XADD with 1M pending, in BGSAVE", PENDING, send("BGSAVE", "XADD k * f v")),
    Workload(
        "SETBIT on 300 MB, in BGSAVE",
        "call('SETRANGE', 'k', 3e8, 'x')",
        send("BGSAVE", "SETBIT k 1 1"),
    ),
    Workload("HGET as 1M fields fall due", DUE_FIELDS, read_when_due),
    Workload("FLUSHALL ASYNC with 1M tracked keys", track_keys, flush),
    Workload(
        "UNLINK of a trimmed stream with 1M pending",
        PENDING + " call('XTRIM', 'k', 'MAXLEN', 0)",
        send("UNLINK k"),
    ),
]


def main() -> None:
    print_costs("Longest wait while, ms", WORKLOADS, __doc__)


if __name__ == "__main__":
    main()
