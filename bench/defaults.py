#!/usr/bin/env python3
"""Runs redis-benchmark's own list of tests, with its defaults, on Inlay, Redis and Valkey in turn.

Only the number of requests is cut. The server has one core and the client the other. The ratios are
to the better peer, so above 1 Inlay is ahead.
"""

import argparse
import csv
import os
import resource
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass

from figures import with_spread
from servers import Server, binaries, path_from, running
from throughput import CLIENT_CORE, SERVER_CORE

TESTS = """ping_inline ping_mbulk set get incr lpush rpush lpop rpop sadd hset spop zadd zpopmin
lrange_100 lrange_300 lrange_500 lrange_600 mset xadd""".split()


@dataclass(frozen=True)
class Figures:
    per_cpu_second: float
    per_second: float
    client_load: float  # The share of the time for which the client's core was busy.


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(server: Server, test: str, requests: int) -> Figures:
    program = path_from("INLAY_REDIS_BIN") / "redis-benchmark"
    flags = ["-p", str(server.port), "-t", test, "-n", str(requests), "--csv"]
    marks = [server.cpu_seconds()]
    started, client_before = time.monotonic(), children_cpu_seconds()
    # Each row comes as its test ends. An LRANGE test first has one that fills the list.
    with subprocess.Popen(
        ["stdbuf", "-oL", program, *flags], stdout=subprocess.PIPE, text=True
    ) as client:
        for row in csv.DictReader(client.stdout or []):
            marks.append(server.cpu_seconds(settled=False))
            wall = float(row["rps"])
    if client.returncode != 0:
        raise RuntimeError("redis-benchmark failed")
    client_load = (children_cpu_seconds() - client_before) / (time.monotonic() - started)
    return Figures(requests / (marks[-1] - marks[-2]), wall, client_load)


def run_round(requests: int) -> dict[str, list[Figures]]:
    """The servers take turns at each test, so that a change in the machine's speed hits them all."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        servers = [
            stack.enter_context(running(binary, folder, core=SERVER_CORE))
            for binary in binaries().values()
        ]
        results = {test: [measure(server, test, requests) for server in servers] for test in TESTS}
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--requests", type=int, default=20_000, help="for each test")
    options = parser.parse_args()
    os.sched_setaffinity(0, {CLIENT_CORE})

    rounds = [run_round(options.requests) for _ in range(options.rounds)]
    print("| Test | For each CPU second | Wall rate | Client's core in use |\n|---|---|---|---:|")
    medians = []
    for test in TESTS:
        runs = [each[test] for each in rounds]
        cpu = [own.per_cpu_second / max(p.per_cpu_second for p in peers) for own, *peers in runs]
        wall = [own.per_second / max(p.per_second for p in peers) for own, *peers in runs]
        medians.append((statistics.median(cpu), statistics.median(wall)))
        load = statistics.median(own.client_load for own, *_ in runs)
        print(f"| {test.upper()} | {with_spread(cpu)} | {with_spread(wall)} | {load:.0%} |")
    by_cpu, by_wall = map(statistics.geometric_mean, zip(*medians))
    print(f"\nGeometric means: {by_cpu:.2f} for each CPU second, and {by_wall:.2f} in wall rate.")


if __name__ == "__main__":
    main()
