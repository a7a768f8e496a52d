"""MULTI, EXEC, DISCARD and WATCH in any order, around writes that do and do not change a key."""

from family import DIRECT_ONLY, Family, Rule

TEMPLATES = {
    "MULTI": 4,
    "EXEC": 5,
    "DISCARD": 1,
    "WATCH <k>{1,3}": 4,
    "UNWATCH": 1,
    "SET <k> (a|1) [NX|XX] | INCR <k> | APPEND <k> '' | SETRANGE <k> 0 '' | GETEX <k> [PERSIST]": 2,
    "GET <k> | EXISTS <k> | PING | ECHO a": 2,
    "DEL <k> | RENAME <k> <k> | COPY <k> <k> [REPLACE] | MOVE <k> (0|1) | SORT <k> STORE <k>": 1,
    "PEXPIREAT <k> (1|<fixed_milliseconds>) [GT] | PERSIST <k>": 1,
    "RPUSH <k> a | LPOP <k> [0] | LREM <k> 0 b | LTRIM <k> 0 -1 | LSET <k> 0 a": 1,
    "SADD <k> a | SREM <k> (a|b) | HSET <k> a b | HSETNX <k> a b | HDEL <k> (a|b)": 1,
    "ZADD <k> [XX] (1|2) a | ZINCRBY <k> 0 a | ZREM <k> b | ZUNIONSTORE <k> 1 <k>": 1,
    "3: SELECT (0|0|1|99) | SWAPDB 0 1 | FLUSHDB | FLUSHALL": 1,
    "6: EVAL 'return redis.call(unpack(ARGV))' 0 (SET <k> a|GET <k>|MULTI) | NOTHING | GET": 1,
}

FAMILY = Family(
    terms={"k": "3: string:0 | 2: string:1 | list:0 | set:0 | zset:0 | hash:0"},
    rules=[Rule(text, weight=weight, modes=DIRECT_ONLY) for text, weight in TEMPLATES.items()],
)
