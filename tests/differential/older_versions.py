"""What is not compared with an older Redis. docs/versions.md lists the same for users.

Each row holds for the releases before its version. Its pattern matches the start of a command, as
redis-cli takes it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from family import Command, Episode
from resp import Version, quote

# These are not sent.
LEFT_OUT: list[tuple[Version, str]] = [
    # Faults that Redis has fixed since.
    ((7, 0), r"(ZRANGESTORE|XSETID) "),
    ((7, 0), r"([LR]POP|ZPOPMIN|ZPOPMAX) (\S+|\".*\") \S"),
    ((7, 0), r"(P?EXPIRE(AT)?|P?SETEX|SET|GETEX|SETRANGE|LPOS) .* -?922337203685477580\d"),
    ((7, 0), r"Z\w+ .*( -0(\.0)?( |$)|WEIGHTS.* (0|-))"),
    ((8, 8), r"XAUTOCLAIM .* COUNT \d{10}"),
    ((7, 2), r"[SHZ]RAND\w+ .* (4611686018427387904|-9223372036854775808)"),
    ((8, 8), r"(SET w_|HSET h_).* -?(1e999|1e-999|5e-324)"),
    ((8, 0), r"X\w+ .* ENTRIESREAD"),
    # Bad arguments beside a missing key or an empty range.
    ((7, 0), r"BIT(COUNT|POS) .* (BIT|BYTE)$"),
    ((7, 4), r"BITCOUNT (\S+|\".*\") (?!-?\d{1,9} -?\d{1,9}( BIT| BYTE)?$)"),
    ((7, 4), r"BITPOS (\S+|\".*\") \S+ (?!-?\d{1,9}( -?\d{1,9}( BIT| BYTE)?)?$)"),
    ((7, 4), r"[HSZ]SCAN .* (?!COUNT 10000\b)(COUNT|NOVALUES|a$)"),
    # Claims of deleted entries, and consumers that have been given nothing.
    ((7, 2), r"(XCLAIM|XAUTOCLAIM|XREADGROUP) "),
    # Encodings, and the order of a small set.
    ((7, 2), r"OBJECT ENCODING |\w+ packed:"),
    # A deadline in the past.
    ((8, 0), r"SET .* [EP]XAT (1|1000000000|1000000000000)\b"),
    # The scripts' libraries and their messages.
    ((7, 0), r"(EVAL|SCRIPT LOAD) (?!\"return (1|redis\.call|{KEYS))"),
]

# Where both servers refuse one of these, the texts may differ.
WORDED_DIFFERENTLY: list[tuple[Version, str]] = [
    ((7, 0), r"(XINFO|XGROUP|GEOSEARCHSTORE|HINCRBYFLOAT) "),
    ((7, 2), r"B\w+ .*\b(1e19|inf)\b"),
    ((7, 4), r"XREAD(GROUP)? .*BLOCK"),
    ((8, 4), r"HP?EXPIRE(AT)? "),
    ((8, 8), r"H[GS]ETEX "),
]

# Events that are not compared: Redis 6 also raises these when nothing has changed.
IGNORED_EVENTS: list[tuple[Version, str]] = [((7, 0), "setbit"), ((7, 0), "xgroup-delconsumer")]

# By the release that brought them: how the names of settings start, and classes of key events.
SETTINGS: dict[Version, str] = {(8, 6): "stream-idmp-", (8, 8): "array-"}
EVENT_CLASSES: dict[Version, str] = {(7, 0): "n", (8, 2): "oc", (8, 8): "aSTIV"}


def settings_in(version: Version, config: Mapping[str, str]) -> dict[str, str]:
    lacking = tuple(prefix for since, prefix in SETTINGS.items() if version < since)
    packing = "ziplist" if version < (7, 0) else "listpack"
    return {
        n.replace("listpack", packing): v for n, v in config.items() if not n.startswith(lacking)
    }


def with_explicit_ids(commands: Sequence[Command]) -> Iterator[Command]:
    """Redis 6 refuses an ID such as 1-*, so without this its streams would stay empty."""
    sequence = count(1)
    for command in commands:
        if command.name == "XADD" and (number := next(sequence)) % 10:
            words = [re.sub(rb"(?<=\d-)\*$", b"%d" % number, word) for word in command.words]
            yield replace(command, words=words)
        else:
            yield command


def episode_for(version: Version, episode: Episode) -> Episode:
    left_out, reworded = (
        [re.compile(text, re.IGNORECASE) for since, text in rows if version < since]
        for rows in (LEFT_OUT, WORDED_DIFFERENTLY)
    )
    commands = []
    for command in with_explicit_ids(episode.commands) if version < (7, 0) else episode.commands:
        line = " ".join(map(quote, command.words)) if left_out or reworded else ""
        if not any(pattern.match(line) for pattern in left_out):
            commands.append(replace(command, any_error=any(p.match(line) for p in reworded)))
    return replace(episode, config=settings_in(version, episode.config), commands=commands)


def events_ignored_in(version: Version) -> list[str]:
    return [name for since, name in IGNORED_EVENTS if version < since]


def event_classes_in(version: Version, wanted: str) -> str:
    lacking = "".join(letters for since, letters in EVENT_CLASSES.items() if version < since)
    return "".join(letter for letter in wanted if letter not in lacking)
