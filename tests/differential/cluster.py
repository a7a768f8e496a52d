"""A cluster of three primaries, of Redis or of Inlay, as seen from its first node."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from family import Command, Mode
from resp import REPLY_TIMEOUT_SECONDS, Connection, Reply, Words
from server_process import START_TIMEOUT_SECONDS, Server, free_port

SLOT_RANGES = ((0, 5460), (5461, 10922), (10923, 16383))
# The slots that families/cluster.py opens.
OPENED_SLOTS = (3300, 15495)
WELL_FORMED_READ = re.compile(
    rb"XREAD(GROUP)?( GROUP \S+ \S+| NOACK| (COUNT|BLOCK) \d+)* STREAMS( \S+ \S+)+"
)
COUNT_IS_FIRST = re.compile("[LZ]MPOP|[SZ]INTERCARD|Z(UNION|INTER|DIFF)|MSETEX")
COUNT_IS_SECOND = re.compile("B[LZ]MPOP|Z(UNION|INTER|DIFF)STORE|(EVAL|EVALSHA|FCALL)(_RO)?")


def node_alias(shard: int) -> str:
    """Stands for a node's ID, in requests and in replies."""
    return str(shard) * 40


def has_agreed_keys(command: Command) -> bool:
    """False where Redis routes by keys that a malformed command lacks, or misses a command's keys."""
    words = [word.upper() for word in command.words]
    if command.name in ("XREAD", "XREADGROUP"):
        return WELL_FORMED_READ.fullmatch(b" ".join(word or b"_" for word in words)) is not None
    if command.name == "MSETEX" and command.mode in (Mode.CALL, Mode.PCALL):
        return False
    # It reads a count of keys as C's atoi does.
    counts = words[2:3] if COUNT_IS_SECOND.fullmatch(command.name) else []
    counts += words[1:2] if COUNT_IS_FIRST.fullmatch(command.name) else []
    return all(re.fullmatch(rb"0|[1-9]\d{0,8}", count) for count in counts)


class NodeConnection(Connection):
    """Hides the IDs and ports by which two clusters differ."""

    def __init__(self, port: int, timeout: float, aliases: Mapping[bytes, bytes]) -> None:
        super().__init__(port, timeout)
        self._aliases = aliases

    def send(self, requests: bytes) -> None:
        for own, alias in self._aliases.items():
            if len(own) == len(alias):
                requests = requests.replace(alias, own)
        super().send(requests)

    def read(self) -> Reply:
        reply = super().read()
        for own, alias in self._aliases.items():
            if own in reply.text:
                reply = reply._replace(text=reply.text.replace(own, alias))
        return reply


class FirstNode(Server):
    def __init__(self, binary: Path, flags: Sequence[str]) -> None:
        super().__init__(binary, flags)
        self._aliases: dict[bytes, bytes] = {}

    def connect(self, timeout: float = REPLY_TIMEOUT_SECONDS) -> Connection:
        if not self._aliases:
            for shard, served in enumerate(self.control.call([b"CLUSTER", b"SLOTS"])[0].items):
                host, port, node_id, *_ = served.items[2].items
                self._aliases[node_id.text] = node_alias(shard).encode()
                self._aliases[host.text + b":" + port.text] = b"shard %d" % shard
        return NodeConnection(self.port, timeout, self._aliases)

    def restart(self) -> None:
        raise RuntimeError(f"a node of {self._binary}'s cluster has failed")

    def reset(self, config: Mapping[str, str]) -> None:
        self.control.call(*([b"CLUSTER", b"SETSLOT", b"%d" % s, b"STABLE"] for s in OPENED_SLOTS))
        super().reset(config)


def inlay_cluster(stack: ExitStack, binary: Path) -> Server:
    return stack.enter_context(closing(FirstNode(binary, ["--topology", "cluster"])))


def redis_cluster(stack: ExitStack, binary: Path) -> Server:
    nodes: list[Server] = []
    for shard, slots in enumerate(SLOT_RANGES):
        bus_port = free_port()
        flags = ["--cluster-enabled", "yes", "--cluster-port", str(bus_port)]
        node = stack.enter_context(closing(FirstNode(binary, flags)))
        setup: list[Words] = [
            (b"CLUSTER SET-CONFIG-EPOCH %d" % (shard + 1)).split(),
            (b"CLUSTER ADDSLOTSRANGE %d %d" % slots).split(),
        ]
        node.control.call(*setup)
        for earlier in nodes:
            earlier.control.call((b"CLUSTER MEET 127.0.0.1 %d %d" % (node.port, bus_port)).split())
        nodes.append(node)
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while b"cluster_state:ok" not in nodes[0].control.call([b"CLUSTER", b"INFO"])[0].text:
        if time.monotonic() > deadline:
            raise RuntimeError("Redis's cluster did not form")
        time.sleep(0.05)
    return nodes[0]
