"""Strings, counters and their conditional forms."""

from comparison import deadline_milliseconds
from family import Family, Rule

FAMILY = Family(
    terms={
        "expiry": "EX <seconds> | PX <milliseconds> | EXAT <unix_seconds>"
        "| PXAT <unix_milliseconds>",
        "ahead": "EX <seconds> | PX <milliseconds> | EXAT (9: <fixed_seconds>|<bad_time>)"
        "| PXAT (9: <fixed_milliseconds>|<bad_time>)",
        "test": "(IFEQ|IFNE) <short> | (IFDEQ|IFDNE) <digest>",
        "short": "a | b | 1 | ''",
        "text": "2: <short> | 2: <value> | <small> | <dna>",
        "dna": lambda rng: "".join(rng.choices("acgt", k=rng.randrange(24))),
        # The digests of "a", in both cases, and of the empty string.
        "digest": "3: e6c632b61e964e1f | E6C632B61E964E1F | 2d06800538d394c2 | zzzzzzzzzzzzzzzz",
        "step": "[BYINT <int>] [LBOUND <int>] [UBOUND <int>]"
        "| BYFLOAT <float> [LBOUND <float>] [UBOUND <float>]",
        "offset": "12: <positive> | 0 | 100 | -1 | 536870912 | 9223372036854775807 | <bad_int>",
    },
    rules=[
        Rule("SET <string> <text>", weight=3),
        Rule("SET <string> <text> ~([NX|XX] [GET] [<expiry>|KEEPTTL])", weight=3),
        # Redis replies twice to GET with a digest of the wrong length, so these are kept apart.
        Rule("SET <string> <text> ~(<test> [GET] [<expiry>|KEEPTTL])", weight=2, garble=False),
        "(SET <string> <text>|DELEX <string>) (IFDEQ|IFDNE) (<digest>|abc|''|0e6c632b61e964e1f)",
        Rule("SET <string> a (NX|XX|GET|KEEPTTL|PERSIST|<expiry>|<test>){2,3}", garble=False),
        "(SETNX|GETSET|APPEND) <string> <text>",
        "SETEX <string> <seconds> <letter>",
        "PSETEX <string> <milliseconds> <letter>",
        Rule("(GET|GET|STRLEN|DIGEST|GETDEL) <string>", weight=3),
        "GETEX <string> (<expiry>|PERSIST){0,2}",
        "DELEX <string> [<test>] (9: |<test>)",
        "(MSET|MSETNX) (<string> <text>){1,3}",
        "MSETEX (9: #(<string> <letter>){1,3} | <int> <string> a) ~([NX|XX] [<ahead>|KEEPTTL])",
        "MSETEX 1 <string> a (NX|XX|GET|KEEPTTL|<ahead>){2,3}",
        # It stores a key that is already due, and when that goes unprompted is left open.
        "MSETEX 1 <string=k> a [NX|XX] (EXAT|PXAT) 1 ; EXISTS $k",
        "MGET <string>{1,4}",
        "(INCR|DECR) <string>",
        Rule("(INCRBY|DECRBY) <string> <int>", weight=2),
        Rule("INCRBYFLOAT <string> <float>", weight=2),
        Rule("INCREX <string> ~(<step> [SATURATE] (2: | PERSIST | 3: <expiry> [ENX]))", weight=5),
        "INCREX <string> (BYINT 1|BYFLOAT 1|LBOUND 1|UBOUND x|SATURATE|PERSIST|ENX|<expiry>){1,3}",
        Rule("SET <string> (<int>|<float>)", weight=2),
        Rule("(GETRANGE|SUBSTR) <string> <int> <int>", weight=2),
        Rule("SETRANGE <string> <offset> <text>", garble=False),
        "LCS <string> <string> ~([LEN|IDX|IDX] [MINMATCHLEN <int>] [WITHMATCHLEN] (9: |LEN))",
        Rule("PEXPIRETIME <string>", deadline_milliseconds),
        "DEL <string>",
    ],
)
