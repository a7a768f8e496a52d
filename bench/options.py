#!/usr/bin/env python3
"""Runs redis-benchmark with the options that people try, beside Redis and Valkey.

The figure is server CPU time. The ratio is to the cheaper peer, so below 1 Inlay is ahead.
"""

import os
import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from figures import print_costs
from servers import TIMEOUT_SECONDS, path_from, running

SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]


@dataclass(frozen=True)
class Workload:
    options: str
    requests: int

    @property
    def name(self) -> str:
        return f"`{self.options} -n {self.requests}`"

    def measure(self, binary: Path) -> float:
        program = path_from("INLAY_REDIS_BIN") / "redis-benchmark"
        with (
            tempfile.TemporaryDirectory() as folder,
            running(binary, folder, core=SERVER_CORE) as server,
        ):
            flags = f"-h 127.0.0.1 -p {server.port} -n {self.requests} -q {self.options}".split()
            before = server.cpu_seconds()
            subprocess.run(
                [program, *flags], check=True, capture_output=True, timeout=TIMEOUT_SECONDS
            )
            return (server.cpu_seconds() - before) * 1000


WORKLOADS = [
    Workload("-t set -c 1", 10_000),
    Workload("-t set -c 1000", 30_000),
    Workload("-t set -k 0", 3000),
    Workload("-t set -P 8", 200_000),
    Workload("-t set -P 1000", 1_000_000),
    Workload("-t set,get -d 1000 -P 16 -r 100000", 100_000),
    Workload("-t set,get -d 100000 -P 16", 3200),
    Workload("-t set -d 100000 -r 100000", 4000),
    Workload("-t mset -d 100000", 400),
    Workload("-t set,get -d 1000000", 400),
    Workload("-t lpush,lpop -d 1000000", 200),
]


def main() -> None:
    os.sched_setaffinity(0, {CLIENT_CORE})
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    print_costs("Options, ms of CPU", WORKLOADS, __doc__)


if __name__ == "__main__":
    main()
