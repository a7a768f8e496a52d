"""Ways to compare two replies that differ in their bytes, for what Redis leaves unspecified.

A comparison is asked only when neither reply is an error.
"""

from collections.abc import Callable
from typing import NamedTuple

from resp import Reply, Words

# Absolute deadlines are generated in this range, where no relative one lands.
FIXED_DEADLINES_MS = range(4_100_000_000_000, 4_200_000_000_000)


class Context(NamedTuple):
    words: Words
    elapsed_ms: int  # Since the sequence began: the most that the servers' timing can differ by.


# Takes Redis's reply, then Inlay's.
Comparison = Callable[[Reply, Reply, Context], bool]


def exact(expected: Reply, actual: Reply, _: Context) -> bool:
    return expected == actual


def after(normalise: Callable[[Reply], object]) -> Comparison:
    return lambda expected, actual, _: normalise(expected) == normalise(actual)


def sort_items(reply: Reply) -> Reply:
    return reply._replace(items=tuple(sorted(reply.items)))


def sort_pairs(reply: Reply) -> Reply:
    """Sorts a map, an array of pairs, or a flat array in which names and values alternate."""
    is_nested = reply.kind != b"%" and any(item.items for item in reply.items[::2])
    if is_nested or len(reply.items) % 2:
        return sort_items(reply)
    pairs = sorted(zip(reply.items[::2], reply.items[1::2], strict=True))
    return reply._replace(items=tuple(item for pair in pairs for item in pair))


def shape_of(reply: Reply) -> Reply:
    return Reply(reply.kind, b"", tuple(map(shape_of, reply.items)))


unordered = after(sort_items)
unordered_pairs = after(sort_pairs)
same_shape = after(shape_of)  # Types and sizes alone, for random picks.


def scanned(sort: Callable[[Reply], Reply]) -> Comparison:
    """For a scan whose COUNT is large enough to finish it in one call."""
    return after(lambda reply: (reply.kind, reply.items[:1], [*map(sort, reply.items[1:])]))


def _timed(unit_ms: int, is_exact: Callable[[int], bool]) -> Comparison:
    def compare(expected: Reply, actual: Reply, context: Context) -> bool:
        if expected.kind != actual.kind or len(expected.items) != len(actual.items):
            return False
        if expected.kind != b":":
            pairs = zip(expected.items, actual.items, strict=True)
            return expected.text == actual.text and all(compare(a, b, context) for a, b in pairs)
        a, b = int(expected.text), int(actual.text)
        if min(a, b) <= 0 or is_exact(a * unit_ms):
            return a == b
        return abs(a - b) <= context.elapsed_ms // unit_ms + 1

    return compare


# For a time, or an array of times, that depends on when each server ran a command.
ttl_seconds = _timed(1000, lambda _: False)
ttl_milliseconds = _timed(1, lambda _: False)
deadline_seconds = _timed(1000, lambda ms: ms in FIXED_DEADLINES_MS)
deadline_milliseconds = _timed(1, lambda ms: ms in FIXED_DEADLINES_MS)
