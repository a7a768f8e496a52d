#!/usr/bin/env python3
"""Measures the server CPU time of JSON and Bloom filter commands, each beside a baseline.

No package of Redis has these modules, so the baselines are Inlay's own.
"""

import argparse
import json
import random
import statistics
import tempfile
from collections.abc import Callable

from servers import Server, binaries, running

Commands = Callable[[random.Random], list[bytes]]
ROUNDS = 5
ITEMS = 1_000_000


def document(size: int) -> bytes:
    """One object with about `size` bytes of members, of which the benchmark uses the last."""
    members = {f"user{i:06}": {"name": "Ada", "visits": i} for i in range(size // 40)}
    return json.dumps({**members, "last": {"visits": 0}}, separators=(",", ":")).encode()


def field(command: bytes, key: bytes, *value: bytes) -> Commands:
    return lambda _: [command, key, b"$.last.visits", *value]


CASES: dict[str, tuple[Commands, Commands]] = {
    "JSON.GET of one field: in 1 MB, and in 1 KB": (
        field(b"JSON.GET", b"large"),
        field(b"JSON.GET", b"small"),
    ),
    "JSON.SET of one field: in 1 MB, and in 1 KB": (
        field(b"JSON.SET", b"large", b"7"),
        field(b"JSON.SET", b"small", b"7"),
    ),
    "BF.ADD at 1%, and SETBIT on as many bits": (
        lambda rng: [b"BF.ADD", b"filter", b"item:%d" % rng.getrandbits(40)],
        lambda rng: [b"SETBIT", b"bits", b"%d" % rng.randrange(11 * ITEMS), b"1"],
    ),
}


def nanoseconds(server: Server, commands: Commands, rng: random.Random, count: int) -> float:
    before = server.cpu_seconds()
    server.load(commands(rng) for _ in range(count))
    return (server.cpu_seconds() - before) / count * 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", type=int, default=ITEMS // ROUNDS, help="in each round")
    count = parser.parse_args().commands
    rng = random.Random(1)
    print("| ns of CPU, pipelined | Command | Baseline | Ratio |\n|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder, running(binaries()["Inlay"], folder) as server:
        server.expect(b"OK", b"JSON.SET", b"large", b"$", document(1 << 20))
        server.expect(b"OK", b"JSON.SET", b"small", b"$", document(1 << 10))
        server.expect(b"OK", b"BF.RESERVE", b"filter", b"0.01", b"%d" % ITEMS)
        for name, pair in CASES.items():
            rounds = [
                [nanoseconds(server, each, rng, count) for each in pair] for _ in range(ROUNDS)
            ]
            measured, baseline = (statistics.median(row[i] for row in rounds) for i in (0, 1))
            print(f"| {name} | {measured:.0f} | {baseline:.0f} | {measured / baseline:.2f} |")


if __name__ == "__main__":
    main()
