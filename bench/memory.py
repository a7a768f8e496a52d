#!/usr/bin/env python3
"""Measures how much the resident memory of Inlay, Redis and Valkey grows, in bytes per item."""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from servers import binaries, running


@dataclass(frozen=True)
class Shape:
    name: str
    command: Callable[[int], tuple[bytes, ...]]
    items_per_command: int = 1


def five_fields(i: int) -> tuple[bytes, ...]:
    fields = (word for f in range(5) for word in (b"field%d" % f, b"v%09d" % (i + f)))
    return (b"HSET", b"hsh:%012d" % i, *fields)


SHAPES = [
    Shape("16-byte key and value", lambda i: (b"SET", b"key:%012d" % i, b"val:%012d" % i)),
    Shape(
        "Lock with a 36-byte token and a TTL",
        lambda i: (b"SET", b"lck:%012d" % i, b"token:%030d" % i, b"NX", b"PX", b"3600000"),
    ),
    Shape(
        "16-byte member of a large sorted set",
        lambda i: (b"ZADD", b"zset", b"%d" % (i * 2654435761 % 2**32), b"mem:%012d" % i),
    ),
    Shape("16-byte list item", lambda i: (b"RPUSH", b"list", b"itm:%012d" % i)),
    Shape("Field of a five-field hash", five_fields, 5),
    Shape("16-byte member of a large set", lambda i: (b"SADD", b"set", b"mem:%012d" % i)),
]


def measure(binary: Path, shape: Shape, items: int) -> tuple[float, float]:
    """The growth per item, and the share of it that FLUSHALL leaves."""
    with tempfile.TemporaryDirectory() as folder, running(binary, folder) as server:
        # So that the code's own pages are resident before the first reading.
        server.load(map(shape.command, range(1000)))
        server.expect(b"OK", b"FLUSHALL", b"SYNC")
        before = server.memory("VmRSS")
        server.load(map(shape.command, range(items // shape.items_per_command)))
        growth = server.memory("VmRSS") - before
        server.expect(b"OK", b"FLUSHALL", b"SYNC")
        return growth / items, (server.memory("VmRSS") - before) / growth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=500_000)
    options = parser.parse_args()

    print("| Shape | Inlay | Redis | Valkey | Ratio | Left in Inlay after FLUSHALL |")
    print("|---|---:|---:|---:|---:|---:|")
    ratios = []
    for shape in SHAPES:
        sizes, left = zip(
            *(measure(binary, shape, options.items) for binary in binaries().values())
        )
        ratios.append(sizes[0] / min(sizes[1:]))
        cells = " | ".join(f"{size:.1f}" for size in sizes)
        print(f"| {shape.name} | {cells} | **{ratios[-1]:.2f}** | {left[0]:.0%} |", flush=True)
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
