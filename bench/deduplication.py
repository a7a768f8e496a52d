#!/usr/bin/env python3
"""Measures the memory that each way of remembering which ids have been seen takes."""

import argparse
import math
import tempfile
from collections.abc import Iterator
from itertools import islice

from servers import binaries, running

Commands = Iterator[list[bytes]]
KEY = b"seen"
SPARSENESS = 100


def batches(count: int) -> Iterator[list[bytes]]:
    ids = (b"order:%010d" % number for number in range(count))
    while batch := list(islice(ids, 500)):
        yield batch


def sorted_set(count: int) -> Commands:
    for second, batch in enumerate(batches(count), start=1_800_000_000):
        yield [b"ZADD", KEY, *(word for item in batch for word in (b"%d" % second, item))]


def bitmap(bits: int) -> Commands:
    """Its size depends only on its highest bit."""
    yield [b"SETBIT", KEY, b"%d" % (bits - 1), b"1"]


def bloom_filter(count: int, error_rate: float) -> Commands:
    """A BloomFilter takes its whole bitmap when it is made; docs/recipes.md has the formula."""
    hashes = max(1, round(-math.log2(error_rate)))
    return bitmap(256 + math.ceil(-hashes * count / math.log1p(-(error_rate ** (1 / hashes)))))


def structures(count: int) -> dict[str, Commands]:
    return {
        "Set": ([b"SADD", KEY, *batch] for batch in batches(count)),
        "Sorted set": sorted_set(count),
        "Bitmap, every number used": bitmap(count),
        f"Bitmap, 1 number in {SPARSENESS} used": bitmap(SPARSENESS * count),
        "HyperLogLog": ([b"PFADD", KEY, *batch] for batch in batches(count)),
        "Bloom filter, 1%": bloom_filter(count, 0.01),
        "Bloom filter, 0.01%": bloom_filter(count, 0.0001),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ids", type=int, choices=[10_000, 100_000, 1_000_000], default=1_000_000)
    count = parser.parse_args().ids

    servers = binaries()
    table: dict[str, list[str]] = {}
    for binary in servers.values():
        with tempfile.TemporaryDirectory() as folder, running(binary, folder) as server:
            for name, commands in structures(count).items():
                server.load(commands)
                size = int(server.call(b"MEMORY", b"USAGE", KEY, b"SAMPLES", b"0"))
                table.setdefault(name, []).append(f"{size / 1024:,.0f}")
                server.expect(b"1", b"DEL", KEY)

    print(f"KiB for {count:,} ids of 16 bytes, by MEMORY USAGE\n")
    print(f"| | {' | '.join(servers)} |\n|---|{'---:|' * len(servers)}")
    for name, sizes in table.items():
        print(f"| {name} | {' | '.join(sizes)} |")


if __name__ == "__main__":
    main()
