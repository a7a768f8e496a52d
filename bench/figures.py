"""How the benchmarks print a ratio to a peer."""

import statistics
from collections.abc import Sequence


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
