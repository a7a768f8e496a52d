#!/usr/bin/env python3
"""Makes each command of the sweep fail in up to three ways, beside Redis and Valkey.

A key is replaced by one of another type, a number by a letter, or nonsense is added. The figure is
server CPU time for one error, pipelined. The ratio is to the cheaper peer, so below 1 Inlay is ahead.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack

from figures import cost_row
from servers import Server, binaries, encode, running
from sweep import CLIENT_CORE, SERVER_CORE, commands_of, nanoseconds, print_worst
from sweep_cases import CASES, SETUP

SIZE = 8
REQUESTS = 2000
Words = tuple[bytes, ...]


def damaged(server: Server, words: list[bytes]) -> Iterator[Words]:
    def replaced(index: int, word: bytes) -> Words:
        return (*words[:index], word, *words[index + 1 :])

    places = range(1, len(words))
    types = {index: server.call(b"TYPE", words[index]) for index in places}
    for index in [index for index in places if b"none" not in types[index]][:1]:
        yield replaced(index, b"list" if b"string" in types[index] else b"num")
    for index in [index for index in places if words[index].lstrip(b"-").isdigit()][:1]:
        yield replaced(index, b"x")
    yield (*words, b"junk", b"junk", b"junk")


def set_up(servers: list[Server]) -> None:
    for server in servers:
        server.expect(b"OK", b"FLUSHALL")
        server.expect(b"1", b"EVAL", SETUP.encode(), b"0", b"%d" % SIZE)


def compare(servers: list[Server], words: Words, rounds: int) -> tuple[float, str] | None:
    """None if the command works all the same."""
    replies = [server.call(*words) for server in servers]
    if not replies[1].startswith(b"-"):
        set_up(servers)
        return None
    if replies[0] != replies[1]:
        raise RuntimeError(f"{words} got {replies}")
    costs = [
        [
            nanoseconds(server, encode(words), REQUESTS) if reply == replies[0] else None
            for server, reply in zip(servers, replies)
        ]
        for _ in range(rounds)
    ]
    return cost_row(f"`{b' '.join(words).decode()}`", costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--rows", type=int, default=5, help="how many of the worst to list")
    options = parser.parse_args()
    os.sched_setaffinity(0, {CLIENT_CORE})

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        servers = [
            stack.enter_context(running(binary, folder, core=SERVER_CORE))
            for binary in binaries().values()
        ]
        set_up(servers)
        commands = [words for case in CASES for words in commands_of(case, SIZE)]
        mistakes = sorted({each for words in commands for each in damaged(servers[1], words)})
        rows = [row for words in mistakes if (row := compare(servers, words, options.rounds))]
    print_worst("Command that fails, ns of CPU", rows, options.rows)


if __name__ == "__main__":
    main()
