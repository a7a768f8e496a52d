#!/usr/bin/env python3
"""Times the start, first reply and stop of an embedded server, and of a redis-server process."""

import json
import statistics
import subprocess
import tempfile
import time

from servers import binaries, running

ROUNDS = 50


def process_us() -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        with running(binaries()["Redis"], folder, poll_seconds=0.0001):
            pass
        return (time.perf_counter() - start) * 1e6


def embedded_us() -> float:
    bench = binaries()["Inlay"].parent / "bench" / "inlay-bench"
    flags = ["--benchmark_filter=^start_ping_stop", "--benchmark_format=json"]
    report = json.loads(subprocess.run([bench, *flags], check=True, capture_output=True).stdout)
    return float(report["benchmarks"][0]["real_time"])


def main() -> None:
    process, embedded = statistics.median(process_us() for _ in range(ROUNDS)), embedded_us()
    print(
        f"inlay::Server {embedded:,.0f} µs, redis-server {process:,.0f} µs: {process / embedded:.0f}x"
    )


if __name__ == "__main__":
    main()
