#!/usr/bin/env python3
"""Runs redis-benchmark's own list of tests, with its defaults, on Inlay, Redis and Valkey in turn.

Only the number of requests is cut. The server has one core and the client the other. The ratios are
to the better peer, so above 1 Inlay is ahead.
"""

import argparse
import csv
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from figures import with_spread
from servers import binaries, path_from, running
from throughput import CLIENT_CORE, SERVER_CORE, Figures


def measure(binary: Path, requests: int) -> dict[str, Figures]:
    program = path_from("INLAY_REDIS_BIN") / "redis-benchmark"
    results = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        running(binary, folder, core=SERVER_CORE) as server,
    ):
        flags = ["-p", str(server.port), "-n", str(requests), "--csv"]
        before = server.cpu_seconds()
        # Each row comes as its test ends.
        with subprocess.Popen(
            ["stdbuf", "-oL", program, *flags], stdout=subprocess.PIPE, text=True
        ) as client:
            for row in csv.DictReader(client.stdout or []):
                spent = server.cpu_seconds(settled=False) - before
                before += spent
                results[row["test"]] = Figures(
                    requests / spent, float(row["rps"]), float(row["p99_latency_ms"])
                )
    if client.returncode != 0:
        raise RuntimeError("redis-benchmark failed")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--requests", type=int, default=25_000, help="for each test")
    options = parser.parse_args()
    os.sched_setaffinity(0, {CLIENT_CORE})

    rounds = [
        [measure(binary, options.requests) for binary in binaries().values()]
        for _ in range(options.rounds)
    ]
    print("| Test | For each CPU second | Wall rate |\n|---|---|---|")
    medians = []
    for test in rounds[0][0]:
        runs = [[server[test] for server in each] for each in rounds]
        cpu = [own.per_cpu_second / max(p.per_cpu_second for p in peers) for own, *peers in runs]
        wall = [own.per_second / max(p.per_second for p in peers) for own, *peers in runs]
        medians.append((statistics.median(cpu), statistics.median(wall)))
        print(f"| {test} | {with_spread(cpu)} | {with_spread(wall)} |")
    by_cpu, by_wall = map(statistics.geometric_mean, zip(*medians))
    print(f"\nGeometric means: {by_cpu:.2f} for each CPU second, and {by_wall:.2f} in wall rate.")


if __name__ == "__main__":
    main()
