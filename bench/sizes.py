#!/usr/bin/env python3
"""Compares the sizes of RDB files and DUMP payloads with those of Redis and Valkey.

The ratio is to the smaller peer's, so below 1 Inlay is ahead.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from figures import print_costs
from servers import running

DOCUMENT = """'{"id":' .. i .. ',"type":"email","state":"queued","retries":0,"queue":"default"}'"""
JSON_LIST = f"for i = 1, 5e5 do call('RPUSH', 'k', {DOCUMENT}) end"
SMALL_HASHES = "for i = 1, 1e5 do call('HSET', 'k' .. i, 'name', 'user' .. i, 'visits', i) end"
SORTED_SET = "for i = 1, 5e5 do call('ZADD', 'k', i, 'member' .. i) end"
STREAM = f"for i = 1, 1e5 do call('XADD', 'k', i, 'job', {DOCUMENT}) end"


@dataclass(frozen=True)
class Workload:
    name: str
    setup: str  # Lua.
    is_dump: bool = False

    def measure(self, binary: Path) -> float:
        with tempfile.TemporaryDirectory() as folder, running(binary, folder) as server:
            server.run_lua(self.setup)
            if self.is_dump:
                return len(server.call(b"DUMP", b"k")) / 1000
            server.expect(b"OK", b"SAVE")
            return (Path(folder) / "dump.rdb").stat().st_size / 1000


WORKLOADS = [
    Workload("RDB of 500,000 JSON strings in a list", JSON_LIST),
    Workload("DUMP of that list", JSON_LIST, is_dump=True),
    Workload("RDB of 100,000 small hashes", SMALL_HASHES),
    Workload("RDB of a sorted set of 500,000", SORTED_SET),
    Workload("RDB of a stream of 100,000 JSON strings", STREAM),
]


def main() -> None:
    print_costs("Size, kB", WORKLOADS, __doc__)


if __name__ == "__main__":
    main()
