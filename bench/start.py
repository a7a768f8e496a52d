#!/usr/bin/env python3
"""Times the start, first reply and stop of an embedded server, and of a redis-server process."""

import statistics
import tempfile
import time

from servers import binaries, micro_benchmark_us, running

ROUNDS = 50


def process_us() -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        with running(binaries()["Redis"], folder, poll_seconds=0.0001):
            pass
        return (time.perf_counter() - start) * 1e6


def main() -> None:
    process = statistics.median(process_us() for _ in range(ROUNDS))
    embedded = micro_benchmark_us("start_ping_stop")
    print(
        f"inlay::Server {embedded:,.0f} µs, redis-server {process:,.0f} µs: {process / embedded:.0f}x"
    )


if __name__ == "__main__":
    main()
