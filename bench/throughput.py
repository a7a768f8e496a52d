#!/usr/bin/env python3
"""Runs redis-benchmark against Inlay, Redis and Valkey in turn, each on one core.

The client has the other core and caps the wall rate, so the main figure is requests per second of
the server's CPU time. Each figure is the median of the rounds, and each round starts a new server.
"""

import argparse
import csv
import os
import re
import selectors
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from chart import ratio_chart
from figures import with_spread
from servers import TIMEOUT_SECONDS, Server, binaries, encode, path_from, running

SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]
KEYS = 1_000_000
VALUE = "0123456789abcdef"
TOKEN = "3f2b8c1e-7a54-4d09-9b6e-5c1d2e8f4a70"
RELEASE = (
    "if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) else return 0 end"
)

Words = tuple[str, ...]
SET: Words = ("SET", "key:__rand_int__", VALUE)
GET: Words = ("GET", "key:__rand_int__")
LOCK: Words = ("SET", "lock:__rand_int__", TOKEN, "NX", "PX", "300000")
ZADD: Words = ("ZADD", "zset", "__rand_int__", "mem:__rand_int__")
LPUSH: Words = ("LPUSH", "list", VALUE)


@dataclass(frozen=True)
class Figures:
    per_cpu_second: float
    per_second: float
    p99_ms: float


def start_client(server: Server, words: Words, requests: int, depth: int) -> subprocess.Popen[str]:
    program = path_from("INLAY_REDIS_BIN") / "redis-benchmark"
    flags = f"-h 127.0.0.1 -p {server.port} -c 50 -P {depth} -r {KEYS} -n {requests} --csv".split()
    return subprocess.Popen([program, *flags, *words], stdout=subprocess.PIPE, text=True)


def finish_client(client: subprocess.Popen[str]) -> tuple[float, float]:
    """Its wall rate and its p99."""
    try:
        output, _ = client.communicate(timeout=TIMEOUT_SECONDS)
    finally:
        client.kill()
    if client.returncode != 0:
        raise RuntimeError(f"redis-benchmark failed: {output}")
    row = next(csv.DictReader(output.splitlines()))
    return float(row["rps"]), float(row["p99_latency_ms"])


def drive(server: Server, words: Words, requests: int, depth: int) -> tuple[float, float]:
    return finish_client(start_client(server, words, requests, depth))


def drive_with_waiters(
    server: Server, words: Words, requests: int, depth: int
) -> tuple[float, float]:
    waiters = start_client(server, ("BRPOP", "list", "0"), requests, 1)
    try:
        result = drive(server, words, requests, depth)
        # redis-benchmark stops counting at its last reply, and a few waiters may still be blocked.
        server.load([(b"LPUSH", b"list", b"last")] * 50)
    finally:
        finish_client(waiters)
    return result


def drive_with_subscribers(
    server: Server, words: Words, requests: int, depth: int
) -> tuple[float, float]:
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for _ in range(50):
            peer = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            peer.sendall(encode((b"SUBSCRIBE", b"news")))
            peer.recv(1024)
            selector.register(peer, selectors.EVENT_READ, peer)
        client = start_client(server, words, requests, depth)
        buffer = bytearray(1 << 20)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while client.poll() is None and time.monotonic() < deadline:
            for key, _ in selector.select(0.01):
                if key.data.recv_into(buffer) == 0:
                    raise RuntimeError("a subscriber was dropped")
        result = finish_client(client)
    return result


@dataclass(frozen=True)
class Workload:
    name: str
    words: Words
    requests: int = 2 * KEYS
    prepare: Words = ()  # Sent as many times, before the measurement.
    depth: int = 32
    flags: Words = ()
    repeats: int = 1  # For each round. Many short runs even out a shared host.
    driver: Callable[[Server, Words, int, int], tuple[float, float]] = drive

    def measure(self, binary: Path) -> Figures:
        with (
            tempfile.TemporaryDirectory() as folder,
            running(binary, folder, *self.flags, core=SERVER_CORE) as server,
        ):
            if self.prepare:
                drive(server, self.prepare, max(self.requests, 200_000), 32)
            before = server.cpu_seconds()
            per_second, p99_ms = self.driver(server, self.words, self.requests, self.depth)
            return Figures(self.requests / (server.cpu_seconds() - before), per_second, p99_ms)


PIPELINED = [
    Workload("SET", SET),
    Workload("GET", GET, prepare=SET),
    Workload("SET NX PX", LOCK, KEYS),
    Workload("EVAL", ("EVAL", RELEASE, "1", "lock:__rand_int__", TOKEN), KEYS, prepare=LOCK),
    Workload("ZADD", ZADD, KEYS),
    Workload(
        "ZRANGEBYSCORE",
        ("ZRANGEBYSCORE", "zset", "__rand_int__", "+inf", "LIMIT", "0", "10"),
        KEYS // 2,
        prepare=ZADD,
    ),
    Workload("LPUSH", LPUSH),
    Workload("RPOP", ("RPOP", "list"), prepare=LPUSH),
    Workload("SETBIT", ("SETBIT", "bits:__rand_int__", "100", "1")),
]
LOGGED: Words = (
    "--appendonly",
    "yes",
    "--appendfsync",
    "everysec",
    "--auto-aof-rewrite-percentage",
    "0",
)
UNPIPELINED_SET = Workload("SET, unpipelined", SET, 50_000, depth=1, repeats=4)
OTHERS = [
    Workload("SET, AOF everysec", SET, flags=LOGGED),
    UNPIPELINED_SET,
    Workload("GET, unpipelined", GET, 50_000, prepare=SET, depth=1, repeats=4),
    Workload("PUBLISH to 50", ("PUBLISH", "news", VALUE), 200_000, driver=drive_with_subscribers),
    Workload("BRPOP hand-off", LPUSH, 100_000, depth=1, driver=drive_with_waiters),
]


def compare(workload: Workload, rounds: int) -> float:
    """Prints the workload's row, and gives Inlay's rate over the better peer's."""
    runs = [
        [workload.measure(binary) for binary in binaries().values()]
        for _ in range(rounds * workload.repeats)
    ]

    def medians(figure: Callable[[Figures], float]) -> list[float]:
        return [statistics.median(map(figure, server)) for server in zip(*runs)]

    rates = medians(lambda run: run.per_cpu_second / 1000)
    ratios = [
        inlay.per_cpu_second / max(peer.per_cpu_second for peer in peers) for inlay, *peers in runs
    ]
    cells = [
        workload.name,
        *(f"{rate:,.0f}" for rate in rates),
        with_spread(ratios),
        " / ".join(f"{rate:,.0f}" for rate in medians(lambda run: run.per_second / 1000)),
        " / ".join(f"{p99:.2f}" for p99 in medians(lambda run: run.p99_ms)),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return statistics.median(ratios)


def compare_with_bare_server(rounds: int) -> None:
    """Prints the share of the kernel's limit that each server reaches, unpipelined."""
    inlay = binaries()["Inlay"]
    cases = {name: (UNPIPELINED_SET, binary) for name, binary in binaries().items()}
    cases["Inlay, with PING for SET"] = (replace(UNPIPELINED_SET, words=("PING",)), inlay)
    bare = (UNPIPELINED_SET, inlay.parent / "bench" / "inlay-bare-server")
    runs = [
        [workload.measure(binary) for workload, binary in (*cases.values(), bare)]
        for _ in range(rounds * UNPIPELINED_SET.repeats)
    ]
    print(
        "\n| Unpipelined SET, to a bare server's | For each CPU second | Wall rate |\n|---|---|---|"
    )
    for index, name in enumerate(cases):
        cpu = [run[index].per_cpu_second / run[-1].per_cpu_second for run in runs]
        wall = [run[index].per_second / run[-1].per_second for run in runs]
        print(f"| {name} | {with_spread(cpu)} | {with_spread(wall)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--only", default="", help="the workloads whose names match this")
    parser.add_argument("--chart", type=Path, help="where to draw the ratios, as SVG")
    options = parser.parse_args()
    os.sched_setaffinity(0, {CLIENT_CORE})

    print("| Workload | Inlay | Redis | Valkey | Ratio | Wall rates | p99, ms |")
    print("|---|---:|---:|---:|---|---:|---:|")
    chosen = [each for each in PIPELINED + OTHERS if re.search(options.only, each.name)]
    ratios = {each.name: compare(each, options.rounds) for each in chosen}
    if all(each in chosen for each in PIPELINED):
        mean = statistics.geometric_mean(ratios[each.name] for each in PIPELINED)
        print(f"\nGeometric mean of the first nine ratios: {mean:.2f}")
    if UNPIPELINED_SET in chosen:
        compare_with_bare_server(options.rounds)
    if options.chart:
        title = "Requests per second of server CPU, as a multiple of the better peer's"
        options.chart.write_text(ratio_chart(title, ratios))


if __name__ == "__main__":
    main()
