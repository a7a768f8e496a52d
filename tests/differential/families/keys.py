"""Commands on keys of any type: expiry, renaming, copying, listing and databases."""

from comparison import (
    deadline_milliseconds,
    deadline_seconds,
    same_shape,
    scanned,
    sort_items,
    ttl_milliseconds,
    ttl_seconds,
    unordered,
)
from family import Family, Rule

FAMILY = Family(
    terms={
        "k": "3: string:0 | list:0 | set:0 | zset:0 | hash:0 | stream:0 | 2: string:1 | <key>",
        "db": "9: 0 | 4: 1 | 15 | 16 | -1 | <edge_int> | <bad_int>",
        "when": "9: [NX|XX|GT|LT] | (NX|XX|GT|LT){2}",
        "type": "string | list | set | zset | hash | stream | ZSET | nothing",
    },
    rules=[
        Rule("SET <k> <value> [PXAT <fixed_milliseconds>]", weight=3),
        Rule("RPUSH <k> a | SADD <k> a | ZADD <k> 1 a | HSET <k> a b", weight=3),
        Rule("XADD <k> 1-* a b", garble=False),
        Rule("HPEXPIREAT <k> <fixed_milliseconds> FIELDS 1 a", garble=False),
        "(DEL|UNLINK) <k>{1,2}",
        "(EXISTS|TOUCH) <k>{1,4}",
        "TYPE <k>",
        Rule("(RENAME|RENAMENX) <k> <k>", weight=2),
        Rule("COPY <k> <k> ~([DB <db>] [REPLACE])", weight=2),
        "MOVE <k> <db>",
        "SELECT <db>",
        "4: DBSIZE | SWAPDB <db> <db>",
        "30: DBSIZE | (FLUSHDB|FLUSHALL) [SYNC|ASYNC|NOW]",
        "EXPIRE <k> <seconds> <when>",
        "PEXPIRE <k> <milliseconds> <when>",
        "EXPIREAT <k> <unix_seconds> <when>",
        "PEXPIREAT <k> <unix_milliseconds> <when>",
        "PERSIST <k>",
        Rule("TTL <k>", ttl_seconds),
        Rule("PTTL <k>", ttl_milliseconds),
        Rule("EXPIRETIME <k>", deadline_seconds),
        Rule("PEXPIRETIME <k>", deadline_milliseconds),
        Rule("KEYS <pattern>", unordered),
        Rule("RANDOMKEY", same_shape),
        Rule(
            "SCAN (19: 0|x) ~([MATCH <pattern>] [TYPE <type>] (COUNT (19: 1000|0|x))) (19: |MATCH)",
            scanned(sort_items),
            garble=False,
        ),
        Rule("OBJECT (ENCODING|REFCOUNT|IDLETIME|FREQ|NOTHING) <k>", same_shape),
    ],
)
