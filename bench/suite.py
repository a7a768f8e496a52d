#!/usr/bin/env python3
"""Times a suite of 200 tests on Inlay's packages, on the mocks and on a redis-server for each test.

scripts/bench runs it in a Python that has the wheel, redis-py and fakeredis.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

BENCH = Path(__file__).resolve().parent
STARTS = 500


def pytest_seconds(contender: str) -> float:
    """From the first test's set-up to the last one's tear-down, without start-up and imports."""
    with tempfile.NamedTemporaryFile() as report:
        flags = ["-q", "-p", "no:cacheprovider", f"--junit-xml={report.name}"]
        subprocess.run(
            [sys.executable, "-m", "pytest", *flags, BENCH / "suite" / "redis_py_test.py"],
            env={**os.environ, "CONTENDER": contender, "PYTHONPATH": str(BENCH)},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        cases = ElementTree.parse(report.name).iter("testcase")
        return sum(float(case.attrib["time"]) for case in cases)


def python_medians(rounds: int) -> dict[str, float]:
    names = ("Inlay", "Inlay, on its port", "fakeredis", "redis-server")
    results = [{name: pytest_seconds(name) for name in names} for _ in range(rounds)]
    return {name: statistics.median(result[name] for result in results) for name in names}


def node_medians() -> dict[str, float]:
    output = subprocess.check_output(["node", BENCH / "suite" / "node.mjs"])
    return dict(json.loads(output))


def print_rows(language: str, medians: dict[str, float]) -> None:
    """Inlay is the first contender."""
    inlay = next(iter(medians.values()))
    for name, seconds in medians.items():
        print(f"| {language} | {name} | {seconds:.3f} | {seconds / inlay:.2f} |")


def print_start_times() -> None:
    inlay = importlib.import_module("inlay")
    starts, cycles = [], []
    for _ in range(STARTS):
        begin = time.perf_counter()
        with inlay.Server() as server:
            starts.append(time.perf_counter() - begin)
            server.call("PING")
        cycles.append(time.perf_counter() - begin)
    start, cycle = (statistics.median(times) * 1e6 for times in (starts, cycles))
    print(f"\ninlay.Server() takes {start:,.0f} µs, or {cycle:,.0f} µs with a PING and the stop.")
    print(f"The first, which loads the library, takes {starts[0] * 1e6:,.0f} µs.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="of the Python suite")
    rounds = parser.parse_args().rounds
    print("| Language | Server | Seconds | Times Inlay's |\n|---|---|---:|---:|")
    print_rows("Python", python_medians(rounds))
    print_rows("Node", node_medians())
    print_start_times()


if __name__ == "__main__":
    main()
