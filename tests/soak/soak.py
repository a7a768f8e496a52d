#!/usr/bin/env python3
"""A long mixed load on loopback, with saves, rewrites, evictions and dropped connections.

It passes if the server's memory stays flat, and its data equals a model's both at the end and after
a kill and a restart. The server is the one that INLAY_SERVER names.
"""

import argparse
import os
import random
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "differential"))
from resp import Connection, Reply, Words, encode  # noqa: E402

ROUND_SECONDS = 0.05
KEYS = 20  # Of each type: few enough to reach their full size early on.
ELEMENTS = 300  # At most, in one key: enough to outgrow the packed encodings.
# Only cache keys have deadlines, so only they are evicted.
SETTINGS = ["--maxmemory", "16mb", "--maxmemory-policy", "volatile-lru", "--appendonly", "yes"]
ALLOWED_GROWTH = 1.10


def words(*parts: object) -> Words:
    return [part if isinstance(part, bytes) else str(part).encode() for part in parts]


def require(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"soak: failed: {claim}")


def texts(reply: Reply) -> list[bytes]:
    return [item.text for item in reply.items]


def cached_value(key: bytes) -> bytes:
    return key * (1 + sum(key) % 400)


class Model:
    """Makes random writes, and knows what they leave."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._counters = [0] * KEYS
        self._lists: list[deque[bytes]] = [deque(maxlen=ELEMENTS) for _ in range(KEYS)]
        self._streams: list[deque[bytes]] = [deque(maxlen=ELEMENTS // 10) for _ in range(KEYS)]
        self._sets: list[set[bytes]] = [set() for _ in range(KEYS)]
        self._hashes: list[dict[bytes, bytes]] = [{} for _ in range(KEYS)]
        self._zsets: list[dict[bytes, bytes]] = [{} for _ in range(KEYS)]

    def write(self) -> list[Words]:
        n = self._chance.randrange(KEYS)
        name = b"m%d" % self._chance.randrange(ELEMENTS)
        value = b"%d" % self._chance.randrange(10**9)
        match self._chance.randrange(7):
            case 0:
                self._counters[n] += 1
                script = f"return redis.call('INCR', KEYS[1]) -- {value.decode()}"
                return [words("EVAL", script, 1, f"counter:{n}")]
            case 1:
                self._lists[n].append(value)
                trim = words("LTRIM", f"list:{n}", -ELEMENTS, -1)
                return [words("MULTI"), words("RPUSH", f"list:{n}", value), trim, words("EXEC")]
            case 2:
                self._streams[n].append(value)
                return [words("XADD", f"stream:{n}", "MAXLEN", ELEMENTS // 10, "*", "f", value)]
            case 3:
                self._sets[n] ^= {name}
                return [words("SADD" if name in self._sets[n] else "SREM", f"set:{n}", name)]
            case 4:
                self._hashes[n][name] = value
                return [words("HSET", f"hash:{n}", name, value)]
            case 5:
                self._zsets[n][name] = value
                return [words("ZADD", f"zset:{n}", value, name)]
            case _:
                return [words("HSETEX", f"brief:{n}", "PX", 500, "FIELDS", 1, name, value)]

    def check(self, client: Connection) -> None:
        for n in range(KEYS):
            counter, items, entries, members, fields, scores = client.call(
                words("GET", f"counter:{n}"),
                words("LRANGE", f"list:{n}", 0, -1),
                words("XRANGE", f"stream:{n}", "-", "+"),
                words("SMEMBERS", f"set:{n}"),
                words("HGETALL", f"hash:{n}"),
                words("ZRANGE", f"zset:{n}", 0, -1, "WITHSCORES"),
            )
            require(int(counter.text or 0) == self._counters[n], f"counter:{n} is right")
            require(texts(items) == list(self._lists[n]), f"list:{n} is right")
            values = [texts(entry.items[1])[1] for entry in entries.items]
            require(values == list(self._streams[n]), f"stream:{n} is right")
            require(set(texts(members)) == self._sets[n], f"set:{n} is right")
            for kind, reply, model in (("hash", fields, self._hashes), ("zset", scores, self._zsets)):
                flat = texts(reply)
                require(dict(zip(flat[::2], flat[1::2])) == model[n], f"{kind}:{n} is right")
        keys = texts(client.call(words("KEYS", "cache:*"))[0])
        require(len(keys) > 0, "some of the cache is left")
        for key, reply in zip(keys, client.call(*(words("GET", key) for key in keys))):
            require(reply.text == cached_value(key), f"{key!r} is right")


@contextmanager
def running(binary: str, folder: str) -> Iterator[tuple[int, int]]:
    """The port and the process id of a server, which is killed at the end."""
    flags = ["--port", "0", "--bind", "127.0.0.1", "--dir", folder, "--logfile", "log", *SETTINGS]
    with subprocess.Popen([binary, *flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            ready = process.stdout.readline()
            require("port=" in ready, "the server starts")
            yield int(ready.split("port=")[1].split()[0]), process.pid
        finally:
            process.kill()


def info(client: Connection) -> dict[str, str]:
    lines = client.call(words("INFO"))[0].text.decode().splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


def drop_a_connection(port: int, chance: random.Random) -> None:
    """Leaves the server in the middle of something that must change no data."""
    request = chance.choice(
        [
            encode([words("SET", "counter:0", "x" * 50_000)])[:-9],
            encode([words("WATCH", "list:0"), words("MULTI"), words("DEL", "list:0")]),
            encode([words("BLPOP", f"empty:{chance.random()}", 0)]),
            encode([words("SUBSCRIBE", chance.random())]),
            encode([words("HELLO", 3), words("CLIENT", "TRACKING", "ON", "BCAST")]),
            encode([words("LRANGE", "list:1", 0, -1)] * 50),
        ]
    )
    with socket.create_connection(("127.0.0.1", port)) as peer:
        peer.sendall(request)
        if chance.random() < 0.5:
            time.sleep(0.002)
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def run_load(port: int, pid: int, model: Model, chance: random.Random, seconds: float) -> None:
    resident: list[int] = []
    done: Counter[str] = Counter()
    end = time.monotonic() + seconds
    with closing(Connection(port)) as client:
        while time.monotonic() < end:
            batch = [command for _ in range(60) for command in model.write()]
            for _ in range(30):
                key = b"cache:%d" % chance.randrange(10**6)
                batch.append(words("SET", key, cached_value(key), "EX", 3600))
            for command, reply in zip(batch, client.call(*batch)):
                require(not reply.is_error, f"{command[0]!r} succeeds, but gave {reply}")
            drop_a_connection(port, chance)
            done.update(commands=len(batch), drops=1)
            if done["drops"] % 100 == 0:
                job = "BGSAVE" if done["drops"] % 200 else "BGREWRITEAOF"
                done[job] += not client.call(words(job))[0].is_error
            pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
            resident.append(pages * os.sysconf("SC_PAGE_SIZE"))
            time.sleep(ROUND_SECONDS)

        model.check(client)
        state = info(client)
    require(state["connected_clients"] == "1", "no dropped connection lingers")
    require(state["rdb_last_bgsave_status"] == "ok" and done["BGSAVE"] > 0, "saves succeed")
    rewritten = state["aof_last_bgrewrite_status"] == "ok" and done["BGREWRITEAOF"] > 0
    require(rewritten, "rewrites succeed")
    require(int(state["evicted_keys"]) > 0, "keys are evicted")

    # The first quarter is for filling up.
    quarter = len(resident) // 4
    early = statistics.median(resident[quarter : 2 * quarter])
    late = statistics.median(resident[-quarter:])
    print(", ".join(f"{count} {what}" for what, count in done.items()), end=", ")
    print(f"{state['evicted_keys']} evictions")
    print(f"resident: {early / 2**20:.1f} MiB in the second quarter, {late / 2**20:.1f} in the last")
    require(late <= early * ALLOWED_GROWTH, "memory is flat")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="a minute or more")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    binary = os.environ.get("INLAY_SERVER") or parser.error("set INLAY_SERVER to the binary")
    chance = random.Random(options.seed)
    model = Model(chance)
    with tempfile.TemporaryDirectory() as folder:
        with running(binary, folder) as (port, pid):
            run_load(port, pid, model, chance, options.seconds)
        with running(binary, folder) as (port, _), closing(Connection(port)) as client:
            model.check(client)
    print("soak: passed")


if __name__ == "__main__":
    main()
