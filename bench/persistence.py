#!/usr/bin/env python3
"""Times saving and loading small keys in Inlay, Redis and Valkey, in one run. Linux only.

Each figure is the median of the rounds.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from servers import Server, binaries, polls, running

KEYS_PER_COMMAND = 1000


def fill(server: Server, keys: int) -> None:
    for first in range(0, keys, KEYS_PER_COMMAND):
        numbers = range(first, min(first + KEYS_PER_COMMAND, keys))
        pairs = [word for i in numbers for word in (b"key:%012d" % i, b"value:%010d" % i)]
        server.expect(b"OK", b"MSET", *pairs)


def save_in_background(server: Server) -> dict[str, float]:
    resident = server.memory("VmRSS")
    Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # Resets the peak.
    start = time.perf_counter()
    server.expect(b"Background saving started", b"BGSAVE")
    longest_wait = time.perf_counter() - start
    for _ in polls():
        asked = time.perf_counter()
        info = server.persistence()
        longest_wait = max(longest_wait, time.perf_counter() - asked)
        if info["rdb_bgsave_in_progress"] == "0":
            break
    elapsed = time.perf_counter() - start
    if info["rdb_last_bgsave_status"] != "ok":
        raise RuntimeError("BGSAVE failed")
    # A forked child's own pages are not in its parent's figures.
    extra = server.memory("VmHWM") - resident + int(info.get("rdb_last_cow_size", 0))
    return {
        "BGSAVE, s": elapsed,
        "Longest wait for a reply, ms": longest_wait * 1000,
        "Extra memory, %": 100 * extra / resident,
    }


def measure(binary: Path, keys: int, rounds: int) -> dict[str, float]:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        with running(binary, folder) as server:
            fill(server, keys)
            for _ in range(rounds):
                results.append(save_in_background(server))
                start = time.perf_counter()
                server.expect(b"OK", b"SAVE")
                results[-1]["SAVE, s"] = time.perf_counter() - start
        for result in results:
            start = time.perf_counter()
            with running(binary, folder) as server:
                result["Start and load, s"] = time.perf_counter() - start
                server.expect(b"%d" % keys, b"DBSIZE")
            result["File, MB"] = Path(folder, "dump.rdb").stat().st_size / 1e6
    return {name: statistics.median(result[name] for result in results) for name in results[0]}


def longest_slice_ms(bench: Path, keys: int) -> float:
    """A thread's CPU time is too coarse when read from outside, so inlay-bench measures this."""
    flags = [f"--benchmark_filter=^snapshot_small_keys/{keys}/", "--benchmark_format=json"]
    report = json.loads(subprocess.run([bench, *flags], check=True, capture_output=True).stdout)
    return float(report["benchmarks"][0]["longest_slice_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = [100_000, 1_000_000, 5_000_000]
    parser.add_argument("--keys", type=int, choices=sizes, default=sizes[-1])
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--bench", type=Path, help="inlay-bench, if not in the server's build")
    options = parser.parse_args()

    servers = binaries()
    bench = options.bench or servers["Inlay"].parent / "bench" / "inlay-bench"
    if not bench.is_file():
        sys.exit(f"{bench} does not exist")

    table = {name: measure(path, options.keys, options.rounds) for name, path in servers.items()}
    print(f"{options.keys:,} keys, each of 16 bytes with a 16-byte value\n")
    print(f"| | {' | '.join(table)} |\n|---|{'---:|' * len(table)}")
    for row in table["Inlay"]:
        print(f"| {row} | {' | '.join(f'{figures[row]:.2f}' for figures in table.values())} |")
    print(f"\nInlay's longest slice: {longest_slice_ms(bench, options.keys):.2f} ms of CPU")


if __name__ == "__main__":
    main()
