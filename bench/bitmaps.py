#!/usr/bin/env python3
"""Measures the server CPU time of commands on 64 MB bitmaps, in Inlay, Redis and Valkey."""

import random
import statistics
import tempfile
from pathlib import Path

from servers import binaries, running

SIZE = 64 << 20
ROUNDS = 15
COMMANDS = ["BITCOUNT a", "BITPOS sparse 1", "BITOP AND result a b", "BITOP NOT result a"]


def measure(binary: Path, bits: bytes) -> list[float]:
    with tempfile.TemporaryDirectory() as folder, running(binary, folder) as server:
        server.expect(b"OK", b"MSET", b"a", bits, b"b", bits[::-1])
        server.expect(b"OK", b"SET", b"sparse", bytes(SIZE - 1) + b"\1")

        def once(command: str) -> float:
            before = server.cpu_seconds()
            server.load([command.encode().split()])
            # A thread's time is brought up to date when it goes back to sleep.
            server.expect(b"PONG", b"PING")
            return (server.cpu_seconds() - before) * 1000

        return [statistics.median(once(command) for _ in range(ROUNDS)) for command in COMMANDS]


def main() -> None:
    bits = random.Random(1).randbytes(SIZE)
    columns = [measure(binary, bits) for binary in binaries().values()]
    print("| Command, ms of CPU | Inlay | Redis | Valkey |\n|---|---:|---:|---:|")
    for command, times in zip(COMMANDS, zip(*columns)):
        print(f"| {command} | {' | '.join(f'{time:.1f}' for time in times)} |")


if __name__ == "__main__":
    main()
