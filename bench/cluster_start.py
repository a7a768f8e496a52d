#!/usr/bin/env python3
"""Times the start of a cluster of three shards with a replica each, embedded and of Redis."""

import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack

from servers import binaries, free_port, micro_benchmark_us, polls, running

ROUNDS = 3
NODES = 6


def redis_us() -> float:
    """Until every node says that the cluster is up."""
    redis = binaries()["Redis"]
    with ExitStack() as stack:
        start = time.perf_counter()
        nodes = []
        for _ in range(NODES):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            flags = ["--cluster-enabled", "yes", "--cluster-port", str(free_port())]
            nodes.append(stack.enter_context(running(redis, folder, *flags, poll_seconds=0.0001)))
        addresses = [f"127.0.0.1:{node.port}" for node in nodes]
        create = ["--cluster", "create", *addresses, "--cluster-replicas", "1", "--cluster-yes"]
        subprocess.run([redis.with_name("redis-cli"), *create], check=True, capture_output=True)
        for _ in polls():
            if all(b"cluster_state:ok" in node.call(b"CLUSTER", b"INFO") for node in nodes):
                break
        elapsed = time.perf_counter() - start
    return elapsed * 1e6


def main() -> None:
    redis = statistics.median(redis_us() for _ in range(ROUNDS))
    inlay = micro_benchmark_us("cluster_start_ping_stop")
    print(f"inlay::Server {inlay:,.0f} µs, six redis-servers {redis:,.0f} µs: {redis / inlay:.0f}x")


if __name__ == "__main__":
    main()
