"""Bitmaps. Offsets that are accepted stay small, so that the final contents are cheap to read."""

from random import Random

from family import Family, Rule
from vocabulary import between


def noise(rng: Random) -> bytes:
    size = rng.choice((rng.randrange(5), rng.randrange(300)))
    return rng.choice((rng.randbytes(size), b"\0" * size, b"\xff" * size)) + rng.randbytes(size % 2)


def near_a_limit(rng: Random) -> int:
    power: int = 2 ** rng.choice((1, 3, 4, 7, 8, 15, 16, 31, 32, 61, 62))
    return rng.choice((1, -1)) * power + rng.randint(-2, 2)


FAMILY = Family(
    terms={
        "noise": noise,
        "near_a_limit": near_a_limit,
        "near": between(0, 70),
        "far": between(0, 2500),
        "offset": "9: <near> | 4: <far> | <bad_offset>",
        "bad_offset": "-1 | 4294967296 | 9223372036854775807 | <bad_int>",
        "index": "4: <int> | <wide>",
        "wide": between(-2500, 2500),
        "bit": "9: 0 | 9: 1 | <int>",
        "unit": "6: BIT | 3: BYTE | junk",
        "field": "(19: <width> | <bad_width>) (5: <offset> | <slot>)",
        "width": [s + str(n) for s in "iu" for n in (1, 2, 4, 5, 8, 16, 32, 33, 62, 63)] + ["i64"],
        "bad_width": ["u64", "i65", "i0", "I8", "U8", "i", "", "8", "i-1", "i08"],
        "slot": ["#0", "#1", "#2", "#9", "#-1", "#", "#4294967296"],
        "operand": "4: <small> | 4: <near_a_limit> | <int> | <edge_int>",
        "step": "GET <field> | 2: (SET|INCRBY) <field> <operand> | OVERFLOW (WRAP|3: SAT|2: FAIL)",
    },
    rules=[
        Rule("SET <string> (5: <noise> | <int>)", weight=3, garble=False),
        Rule("SETBIT <string> <offset> <bit>", weight=3),
        "GETBIT <string> <offset>",
        Rule("BITCOUNT <string> (| 5: <index> <index> [<unit>])", weight=3),
        Rule("BITPOS <string> <bit> (| 2: <index> | 5: <index> <index> [<unit>])", weight=4),
        Rule("BITOP (AND|OR|XOR|DIFF|DIFF1|ANDOR|ONE) <string> <string>{1,4}", weight=4),
        "BITOP NOT <string> <string>",
        Rule("BITFIELD <string> <step>{0,5}", weight=6),
        "BITFIELD_RO <string> (9: GET <field> | <step>){0,3}",
        "GET <string>",
        Rule("(DEL <string> | EXPIREAT <string> <fixed_seconds>)", garble=False),
    ],
)
