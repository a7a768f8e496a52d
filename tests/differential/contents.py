"""The commands that read all that a server holds."""

from comparison import (
    Comparison,
    deadline_milliseconds,
    exact,
    ttl_milliseconds,
    unordered,
    unordered_pairs,
)
from family import Command
from resp import Connection, Words

DATABASES = 16

READERS: dict[bytes, list[tuple[bytes, Comparison]]] = {
    b"string": [(b"GET key", exact)],
    b"list": [(b"LRANGE key 0 -1", exact)],
    b"set": [(b"SMEMBERS key", unordered)],
    b"zset": [(b"ZRANGE key 0 -1 WITHSCORES", exact)],
    b"hash": [(b"HGETALL key", unordered_pairs)],
    b"stream": [(b"XRANGE key - +", exact), (b"XINFO GROUPS key", exact)],
    b"array": [(b"ARSCAN key 0 18446744073709551614", exact), (b"ARNEXT key", exact)],
}


def select(database: int) -> Words:
    return [b"SELECT", b"%d" % database]


def readers(reference: Connection) -> list[Command]:
    listings = reference.call(*(c for n in range(DATABASES) for c in (select(n), [b"KEYS", b"*"])))
    commands = []
    for database, listing in enumerate(listings[1::2]):
        if listings[2 * database].is_error:  # A cluster has one database.
            break
        commands += [Command(select(database)), Command([b"KEYS", b"*"], unordered)]
        if listing.items:
            reference.call(select(database))
            commands += key_readers(reference, sorted(item.text for item in listing.items))
    return commands


def key_readers(reference: Connection, keys: list[bytes]) -> list[Command]:
    commands = []
    for key, kind in zip(keys, reference.call(*([b"TYPE", key] for key in keys)), strict=True):
        if kind.is_error:  # The key is in a slot that a cluster's node is importing.
            continue
        commands.append(Command([b"PEXPIRETIME", key], deadline_milliseconds))
        commands.append(Command([b"PTTL", key], ttl_milliseconds))  # For Redis 6.
        for template, compare in READERS[kind.text]:
            commands.append(Command([key if w == b"key" else w for w in template.split()], compare))
        if kind.text == b"hash":
            fields = sorted(item.text for item in reference.call([b"HKEYS", key])[0].items)
            words = [b"HPEXPIRETIME", key, b"FIELDS", b"%d" % len(fields), *fields]
            commands.append(Command(words, deadline_milliseconds))
    return commands
