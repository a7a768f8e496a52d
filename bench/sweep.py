#!/usr/bin/env python3
"""Runs every data command on small, medium and large values, beside Redis and Valkey.

The figure is server CPU time for one case, pipelined. The ratio is to the cheaper peer that has the
command, so below 1 Inlay is ahead. The worst ratios are listed first.
"""

import argparse
import os
import re
import statistics
import tempfile
from contextlib import ExitStack

from figures import cost_heading, cost_row
from servers import Server, binaries, encode, running
from sweep_cases import CASES, SETUP

SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]
SIZES = (8, 100, 20_000)
SECONDS_PER_ROUND = 0.008
TARGET = 1.25


def commands_of(case: str, size: int) -> list[list[bytes]]:
    text = case.format(n=size, mid=size // 2, last=size - 1)
    return [command.encode().split() for command in text.split(";")]


def can_run(server: Server, commands: list[list[bytes]]) -> bool:
    errors = [reply for words in commands if (reply := server.call(*words)).startswith(b"-ERR")]
    if any(b"unknown command" not in error for error in errors):
        raise RuntimeError(f"{commands} got {errors}")
    return not errors


def nanoseconds(server: Server, requests: bytes, count: int) -> float:
    before = server.cpu_seconds()
    for done in range(0, count, 200):
        server.run_unread(requests * min(200, count - done))
    return (server.cpu_seconds() - before) / count * 1e9


def compare(servers: list[Server], case: str, size: int, rounds: int) -> tuple[float, str]:
    commands = commands_of(case, size)
    able = [server for server in servers if can_run(server, commands)]
    if able[:2] != servers[:2]:
        raise RuntimeError(f"Inlay or Redis cannot run {case}")
    requests = b"".join(map(encode, commands))
    count = 1
    while count * nanoseconds(servers[1], requests, count) < SECONDS_PER_ROUND * 1e9 / 2:
        count *= 4
    costs = [
        [nanoseconds(server, requests, count) if server in able else None for server in servers]
        for _ in range(rounds)
    ]
    return cost_row(f"`{case.format(n=size, mid=size // 2, last=size - 1)}`, {size:,}", costs)


def print_worst(what: str, rows: list[tuple[float, str]], count: int) -> None:
    rows.sort(reverse=True)
    print(cost_heading(what))
    print(*(row for _, row in rows[:count] + rows[-1:]), sep="\n")
    ratios = [ratio for ratio, _ in rows]
    print(
        f"\n{len(rows)} cases. Geometric mean {statistics.geometric_mean(ratios):.2f};",
        f"{sum(ratio > 1 for ratio in ratios)} over 1,",
        f"and {sum(ratio > TARGET for ratio in ratios)} over {TARGET}.",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--only", default="", help="the cases that match this")
    parser.add_argument("--rows", type=int, default=15, help="how many of the worst to list")
    options = parser.parse_args()
    os.sched_setaffinity(0, {CLIENT_CORE})

    rows = []
    for size in SIZES:
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            servers = [
                stack.enter_context(running(binary, folder, core=SERVER_CORE))
                for binary in binaries().values()
            ]
            for server in servers:
                server.expect(b"1", b"EVAL", SETUP.encode(), b"0", b"%d" % size)
            chosen = [case for case in CASES if re.search(options.only, case)]
            rows += [compare(servers, case, size, options.rounds) for case in chosen]
    print_worst("Case and size, ns of CPU", rows, options.rows)


if __name__ == "__main__":
    main()
