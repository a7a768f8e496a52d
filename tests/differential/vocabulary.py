"""The terms that every family may use, and override."""

from collections.abc import Callable
from random import Random

from comparison import FIXED_DEADLINES_MS
from grammar import Term

FIXED_MS = FIXED_DEADLINES_MS.start
TYPES = ("string", "list", "set", "zset", "hash", "stream")

# Gives the first key of each type's pool that type, so that wrong types come up.
SETUP = (
    "SET string:0 <value>",
    "RPUSH list:0 <member>{1,4}",
    "SADD set:0 <member>{1,4}",
    "ZADD zset:0 (1 <member>){1,4}",
    "HSET hash:0 (<member> <value>){1,3}",
)


def between(low: int, high: int, step: int = 1) -> Callable[[Random], int]:
    return lambda rng: rng.randrange(low, high + 1, step)


TERMS: dict[str, Term] = {
    # <list> is usually a key of the lists' pool, and sometimes any key.
    **{name: f"3: {name}:0 | 5: {name}:1 | 4: {name}:2 | <key>" for name in TYPES},
    "key": [f"{name}:{index}" for name in TYPES for index in range(3)] + ["", "k\0\r\n\xff"],
    "member": "12: <letter> | 3: <small> | <odd_text>",
    "value": "3: <member> | <int> | <float>",
    "letter": list("abcdefghij"),
    "odd_text": ["", "A", "aa", "ab", "a\0b", "\xff\xfe", "a b", "007", "x" * 70, "y" * 300],
    "pattern": ["*", "*", "a*", "?", "[a-d]", "[^a]*", "*:1", "s*", "\\a", "[", "[]", "*[0-9]", ""],
    # Numbers are usually plain, and sometimes at an edge or malformed.
    "int": "12: <small> | 2: <edge_int> | <bad_int>",
    "count": "12: <positive> | 2: 0 | -1 | <edge_int> | <bad_int>",
    "float": "8: <small> | 4: <fraction> | 2: <edge_float> | <bad_float>",
    "small": between(-6, 10),
    "positive": between(1, 6),
    "fraction": lambda rng: round(rng.uniform(-10, 10), rng.randint(1, 17)),
    "edge_int": [
        str(sign * (2**bits + offset))
        for sign in (1, -1)
        for bits in (31, 32, 62, 63)
        for offset in (-1, 0, 1)
    ],
    "bad_int": ["", "x", "1.5", "+1", "01", "-0", " 1", "1 ", "1e2", "0x10", "-", "9" * 20],
    "edge_float": (
        "inf | -inf | +inf | Infinity | -0 | -0.0 | .5 | 5. | +3 | 1e3 | 1E-5 | 1e15 | 1e17 | 1e21"
        "| 1e22 | 1.7976931348623157e308 | -1.7976931348623157e308 | 5e-324 | 9007199254740993"
        "| 0.1 | 0.30000000000000004 | 123456789.123456789 | 0x10 | <edge_int>"
    ),
    "bad_float": ["", "x", "nan", " 1", "1 ", "1e", "1e999", "-1e999", "1e-999", "1,5", "--1", "."],
    # Nothing may expire while a sequence runs, so a deadline is either past or far away. Relative
    # ones come from a wide range, so that GT and LT do not compare two that differ by timing alone.
    "seconds": "12: <far_seconds> | <bad_time>",
    "milliseconds": "12: <far_milliseconds> | <bad_time>",
    "unix_seconds": "10: <fixed_seconds> | 1 | 1000000000 | <bad_time>",
    "unix_milliseconds": "10: <fixed_milliseconds> | 1 | 1000000000000 | <bad_time>",
    "far_seconds": between(10**4, 10**9, 100),
    "far_milliseconds": between(10**7, 10**12, 10**5),
    "fixed_seconds": between(FIXED_MS // 1000, FIXED_MS // 1000 + 3),
    "fixed_milliseconds": between(FIXED_MS, FIXED_MS + 3000, 250),
    "bad_time": "0 | -1 | -100000 | 9223372036854775807 | -9223372036854775808 | <bad_int>",
    # For blocking commands. None of these waits for long.
    "timeout": "9: 0.01 | 1e-2 | -1 | x | '' | nan | inf | 1e19",
}
