#!/usr/bin/env python3
"""Runs workloads that a careless design makes slow, beside Redis and Valkey, each on a new server.

The figure is server CPU time. The ratio is to the cheaper peer, so below 1 Inlay is ahead.
"""

import os
import resource
import socket
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from figures import print_costs
from servers import encode, running

SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]

LONG_LIST = """
for i = 1, 1e6 do call('RPUSH', 'k', i) end
for i = 1, 1000 do call('LSET', 'k', i * 997, string.rep('x', 9000)) end"""
GROUPS = """
for i = 1, 2000 do call('XADD', 'k', i, 'f', 'v') end
for i = 1, 1000 do call('XGROUP', 'CREATE', 'k', i, '$') end"""
HYPERLOGLOGS = "for i = 1, 60000 do call('PFADD', 'h' .. i % 3, i) end"
TEXT = "call('SET', 'k', 'text')"
CHURN = """
local s = string.rep('x', 1e6)
for i = 1, 100 do redis.call('LPUSH', 'k', s) redis.call('LTRIM', 'k', 1, 0) end"""
SEARCH = "local s = string.rep('ab ', 1000) for i = 1, 1000 do s:match('z(.)') end"
LIBRARY_CALLS = "for i = 1, 400000 do bit.bxor(i, 3) end"
SHA1 = "local s = string.rep('x', 1000) for i = 1, 10000 do redis.sha1hex(s) end"
SORT = "local t = {} for i = 1, 100000 do t[i] = i * 7919 % 100003 end table.sort(t)"


@dataclass(frozen=True)
class Workload:
    name: str
    setup: str  # Lua.
    command: tuple[str, ...]
    count: int = 1
    idle_clients: int = 0  # Each has sent WATCH k.

    def measure(self, binary: Path) -> float | None:
        """None if the server lacks an option of the command."""
        words = [word.encode() for word in self.command]
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            server = stack.enter_context(running(binary, folder, core=SERVER_CORE))
            server.run_lua(self.setup)
            for _ in range(self.idle_clients):
                idle = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                idle.sendall(encode([b"WATCH", b"k"]))
                idle.recv(16)
            before = server.cpu_seconds()
            last = server.run_unread(encode(words) * self.count)
            milliseconds = (server.cpu_seconds() - before) * 1000
        return None if b"-ERR syntax error" in last else milliseconds


WORKLOADS = [
    Workload("10,000 SETs of a key that 5,000 WATCH", "", ("SET", "k", "v"), 10_000, 5000),
    Workload("200 `INFO clients`, with 5,000 connected", "", ("INFO", "clients"), 200, 5000),
    Workload("2,000 MEMORY USAGE of an uneven list", LONG_LIST, ("MEMORY", "USAGE", "k"), 2000),
    Workload("5,000 LINDEX in it", LONG_LIST, ("LINDEX", "k", "500000"), 5000),
    Workload("5,000 LSET in it", LONG_LIST, ("LSET", "k", "500000", "v"), 5000),
    Workload("XTRIM DELREF, with 1,000 groups", GROUPS, ("XTRIM", "k", "MAXLEN", "0", "DELREF")),
    Workload("1,000 PFMERGE of three", HYPERLOGLOGS, ("PFMERGE", "h0", "h1", "h2"), 1000),
    Workload("1,000 PFCOUNT of three", HYPERLOGLOGS, ("PFCOUNT", "h0", "h1", "h2"), 1000),
    Workload(
        "5,000 HRANDFIELD of 500 fields",
        "for i = 1, 500 do call('HSET', 'k', 'f' .. i, i) end",
        ("HRANDFIELD", "k"),
        5000,
    ),
    Workload(
        "5,000 SINTERCARD of 500 integers",
        "for i = 1, 500 do call('SADD', 'a', i) call('SADD', 'b', 2 * i) end",
        ("SINTERCARD", "2", "a", "b"),
        5000,
    ),
    Workload("20,000 WRONGTYPE errors of GET", "call('SADD', 'k', 1)", ("GET", "k"), 20_000),
    Workload("20,000 of LPUSH", TEXT, ("LPUSH", "k", "v"), 20_000),
    Workload("20,000 errors of INCR on text", TEXT, ("INCR", "k"), 20_000),
    Workload("20,000 BUSYGROUP errors", GROUPS, ("XGROUP", "CREATE", "k", "1", "$"), 20_000),
    Workload("20,000 NOSCRIPT errors", "", ("EVALSHA", "0" * 40, "0"), 20_000),
    Workload("20,000 errors of `SET k v EX 0`", "", ("SET", "k", "v", "EX", "0"), 20_000),
    Workload("20,000 errors of `ZRANGE k x y`", "", ("ZRANGE", "k", "x", "y"), 20_000),
    Workload("100 SETs of 1 MB", "", ("SET", "k", "x" * 10**6), 100),
    Workload("100 items of 1 MB, each pushed and dropped", "", ("EVAL", CHURN, "0")),
    Workload("1,000 INFO", "", ("INFO",), 1000),
    Workload("Lua: 1,000 searches of 3 kB for a pattern", "", ("EVAL", SEARCH, "0")),
    Workload("Lua: 400,000 calls of `bit.bxor`", "", ("EVAL", LIBRARY_CALLS, "0")),
    Workload("10,000 `redis.sha1hex` of 1 kB", "", ("EVAL", SHA1, "0")),
    Workload("`table.sort` of 100,000 numbers", "", ("EVAL", SORT, "0")),
    Workload(
        "SPOP of 970,000 from 1M",
        "for i = 1, 1e6 do call('SADD', 'k', 'm' .. i) end",
        ("SPOP", "k", "970000"),
    ),
]


def main() -> None:
    os.sched_setaffinity(0, {CLIENT_CORE})
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    print_costs("Workload, ms of CPU", WORKLOADS, __doc__)


if __name__ == "__main__":
    main()
