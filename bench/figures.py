"""How the benchmarks print a ratio to a peer."""

import argparse
import re
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from servers import binaries


def with_spread(ratios: Sequence[float]) -> str:
    """The median of the rounds' ratios, with the lowest and the highest."""
    return f"**{statistics.median(ratios):.2f}** ({min(ratios):.2f} to {max(ratios):.2f})"


def cost_row(name: str, rounds: Sequence[Sequence[float | None]]) -> tuple[float, str]:
    """Each round has the costs of Inlay and its peers, with None where a peer cannot do the work.

    Gives the median ratio to the cheaper peer, and a row of a Markdown table.
    """
    known = [[cost for cost in costs if cost is not None] for costs in rounds]
    ratios = [inlay / min(peers) for inlay, *peers in known]
    cells = [
        "" if None in costs else f"{statistics.median(filter(None, costs)):,.1f}"
        for costs in zip(*rounds)
    ]
    return statistics.median(ratios), f"| {name} | {' | '.join(cells)} | {with_spread(ratios)} |"


def cost_heading(what: str) -> str:
    return f"| {what} | Inlay | Redis | Valkey | Ratio |\n|---|---:|---:|---:|---|"


class Workload(Protocol):
    @property
    def name(self) -> str: ...
    def measure(self, binary: Path) -> float | None: ...


def print_costs(what: str, workloads: Sequence[Workload], description: str | None) -> None:
    """Reads the command line, and prints a table of the workloads that it chooses."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--only", default="", help="the workloads whose names match this")
    options = parser.parse_args()

    print(cost_heading(what))
    for workload in workloads:
        if not re.search(options.only, workload.name):
            continue
        programs = binaries().values()
        rounds = [[workload.measure(each) for each in programs] for _ in range(options.rounds)]
        print(cost_row(workload.name, rounds)[1], flush=True)
