"""Hashes. Only those that stay packed in Redis have an order, so they have keys of their own."""

from comparison import (
    deadline_milliseconds,
    deadline_seconds,
    same_shape,
    scanned,
    sort_items,
    sort_pairs,
    ttl_milliseconds,
    ttl_seconds,
    unordered,
    unordered_pairs,
)
from family import Family, Rule
from vocabulary import between

FAMILY = Family(
    terms={
        "field": "9: <member> | <any_field>",
        "any_field": lambda rng: f"f{rng.randrange(900)}",
        "fields": "FIELDS (19: #<field>{1,4} | <int> <field>{1,2})",
        "pairs": "FIELDS (19: #(<field> <value>){1,3} | <int> <field>{2,3})",
        "condition": "NX | XX | GT | LT",
        "expiry": (
            "EX <seconds> | PX <milliseconds> | EXAT <unix_seconds> | PXAT <unix_milliseconds>"
        ),
        "wide": between(-300, 300),
        "picks": "6: <small> | <wide> | 4611686018427387904 | -9223372036854775808 | <bad_int>",
        "packed": "packed:1 | packed:2",
    },
    rules=[
        Rule("(4: HSET|HMSET) <hash> (<field> <value>){1,5}", weight=6),
        "HSET <hash> (19: (<letter> <small>){9} | (<any_field> <small>){700,900})",
        "HSETNX <hash> <field> <value>",
        "(HGET|HEXISTS|HSTRLEN) <hash> <field>",
        "HMGET <hash> <field>{1,4}",
        "HDEL <hash> <field>{1,4}",
        "HLEN <hash>",
        "HINCRBY <hash> <field> <int>",
        "HINCRBYFLOAT <hash> <field> <float>",
        Rule("(HKEYS|HVALS) <hash>", unordered),
        Rule("HGETALL <hash>", unordered_pairs),
        Rule("HRANDFIELD <hash> [<picks> [9: WITHVALUES|x]]", same_shape, garble=False),
        Rule(
            "HSCAN <hash> (19: 0|x) ~([MATCH <pattern>] (COUNT (19: 10000|0|x))) (19: |TYPE a|a)",
            scanned(sort_pairs),
            garble=False,
        ),
        Rule(
            "HSCAN <hash> 0 ~([MATCH <pattern>] (COUNT 10000) NOVALUES)",
            scanned(sort_items),
            garble=False,
        ),
        Rule(
            "(HEXPIRE <hash> <seconds> | HPEXPIRE <hash> <milliseconds>"
            "| HEXPIREAT <hash> <unix_seconds> | HPEXPIREAT <hash> <unix_milliseconds>)"
            "~([<condition>] <fields> (19: |<condition>|<fields>))",
            weight=5,
        ),
        Rule("HTTL <hash> <fields>", ttl_seconds),
        Rule("HPTTL <hash> <fields>", ttl_milliseconds),
        Rule("HEXPIRETIME <hash> <fields>", deadline_seconds),
        Rule("HPEXPIRETIME <hash> <fields>", deadline_milliseconds),
        "HPERSIST <hash> <fields>",
        "HGETDEL <hash> <fields>",
        Rule("HGETEX <hash> ~([3: <expiry>|PERSIST] <fields> (19: |<expiry>|KEEPTTL))", weight=2),
        Rule(
            "HSETEX <hash> ~([FNX|FXX] [3: <expiry>|KEEPTTL] <pairs> (19: |FNX|<expiry>|PERSIST))",
            weight=3,
        ),
        Rule(
            "HSET <packed=p> (<letter> <small>){1,3} ;"
            "(HDEL $p <letter> | HINCRBY $p <letter> 1 | HPERSIST $p FIELDS #<letter>{1,3}"
            "| 2: HPEXPIREAT $p <fixed_milliseconds> FIELDS #<letter>{1,3}"
            "| HSETEX $p [KEEPTTL|EXAT <fixed_seconds>] FIELDS #(<letter> 1){1,3}) ;"
            "((HGETALL|HKEYS|HVALS) $p | HSCAN $p 0 | HRANDFIELD $p 99 [WITHVALUES])",
            weight=3,
            garble=False,
        ),
    ],
)
