#!/usr/bin/env python3
"""Runs workloads that leave work for later, or output unread, against Inlay and Redis in turn.

Memory is the peak resident size of a new server. The server has one core and its clients the other.
"""

import argparse
import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from servers import TIMEOUT_SECONDS, Server, binaries, encode, path_from, polls, running

SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]
MEGABYTE = 1_000_000
FLOOD_SECONDS = 5


def info(server: Server, section: bytes, field: bytes) -> bytes:
    """Empty if there is no such field."""
    lines = server.call(b"INFO", section).splitlines()
    return next((line.split(b":")[1] for line in lines if line.startswith(field + b":")), b"")


def peak_megabytes(server: Server) -> float:
    return server.memory("VmHWM") / MEGABYTE


def flood(server: Server, flags: str, command: str) -> None:
    program = path_from("INLAY_REDIS_BIN") / "redis-benchmark"
    words = f"-h 127.0.0.1 -p {server.port} -n 2000000000 -q {flags} {command}".split()
    try:
        subprocess.run(
            [program, *words], stdout=subprocess.DEVNULL, timeout=FLOOD_SECONDS, check=True
        )
    except subprocess.TimeoutExpired:
        return
    raise RuntimeError("redis-benchmark ended early")


def add_members(server: Server) -> None:
    server.load((b"SADD", b"a", b"member:%d" % i) for i in range(5000))


def overwrite_sets(server: Server) -> float:
    add_members(server)
    flood(server, "-c 20", "SUNIONSTORE d a")
    return peak_megabytes(server)


def overwrite_sets_in_a_script(server: Server) -> float:
    add_members(server)
    script = b"for i = 1, 2000 do redis.call('SUNIONSTORE', 'd', 'a') end return 1"
    server.expect(b"1", b"EVAL", script, b"0")
    return peak_megabytes(server)


def set_short_lived_keys(server: Server) -> float:
    flood(server, "-c 50 -P 200 -r 1000000000", "SET key:__rand_int__ v PX 10")
    return peak_megabytes(server)


def read_slowly(server: Server) -> float:
    readers = 200
    server.expect(b"OK", b"SET", b"big", b"v" * 5 * MEGABYTE)
    with ExitStack() as stack:
        for _ in range(readers):
            reader = stack.enter_context(socket.socket())
            reader.settimeout(TIMEOUT_SECONDS)
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            reader.connect(("127.0.0.1", server.port))
            reader.sendall(encode([b"GET", b"big"]))
        for _ in polls():
            if info(server, b"commandstats", b"cmdstat_get").startswith(b"calls=%d," % readers):
                break
        peak = peak_megabytes(server)
    return peak


def evict_beside_field_ttls(policy: bytes, server: Server) -> float:
    fields = (b"EX", b"3600", b"FIELDS", b"1", b"f", b"v")
    server.load((b"HSETEX", b"hash:%d" % i, *fields) for i in range(200_000))
    rest = (b"v" * 10_000, b"EX", b"7200")
    server.load((b"SET", b"old:%d" % i, *rest) for i in range(200))
    limit = info(server, b"memory", b"used_memory")
    server.expect(b"OK", b"CONFIG", b"SET", b"maxmemory-policy", policy, b"maxmemory", limit)
    started = time.perf_counter()
    server.load((b"SET", b"new:%d" % i, *rest) for i in range(1000))
    elapsed = time.perf_counter() - started
    if int(info(server, b"stats", b"evicted_keys")) < 500:
        raise RuntimeError("too few keys were evicted")
    return elapsed * 1000


@dataclass(frozen=True)
class Workload:
    name: str
    unit: str
    run: Callable[[Server], float]


WORKLOADS = [
    Workload("SUNIONSTORE from 20 clients", "MB", overwrite_sets),
    Workload("SUNIONSTORE in a script", "MB", overwrite_sets_in_a_script),
    Workload("SET PX 10 from 50 clients", "MB", set_short_lived_keys),
    Workload("200 slow readers of 5 MB", "MB", read_slowly),
    Workload(
        "1,000 SETs under volatile-lru", "ms", partial(evict_beside_field_ttls, b"volatile-lru")
    ),
    Workload(
        "1,000 SETs under volatile-ttl", "ms", partial(evict_beside_field_ttls, b"volatile-ttl")
    ),
]


def measure(binary: Path, workload: Workload) -> float:
    with (
        tempfile.TemporaryDirectory() as folder,
        running(binary, folder, core=SERVER_CORE) as server,
    ):
        return workload.run(server)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.sched_setaffinity(0, {CLIENT_CORE})
    programs = [binaries()[name] for name in ("Inlay", "Redis")]

    print("| Workload | Inlay | Redis | Ratio |")
    print("|---|---:|---:|---:|")
    for workload in WORKLOADS:
        rounds = [[measure(binary, workload) for binary in programs] for _ in range(options.rounds)]
        inlay, redis = (statistics.median(figures) for figures in zip(*rounds))
        cells = f"{inlay:.1f} | {redis:.1f} | **{inlay / redis:.2f}**"
        print(f"| {workload.name}, {workload.unit} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
