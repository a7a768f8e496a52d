"""What a test can do to the nodes of a cluster, or of a primary with replicas."""

from __future__ import annotations

import binascii
from dataclasses import dataclass
from typing import Any

from ._arguments import checked, flags, options
from ._resp import as_bytes, pairs
from .errors import UsageError
from .faults import Control

_SLOTS = 16384


@dataclass(frozen=True)
class Node:
    """A node that holds data, as it was when it was listed."""

    id: str
    host: str
    port: int
    shard: int
    is_primary: bool
    is_failed: bool
    is_lagging: bool
    # In its shard's stream of writes.
    offset: int


def _node_from(fields: dict[bytes, Any]) -> Node:
    return Node(
        id=fields[b"id"].decode(),
        host=fields[b"host"].decode(),
        port=fields[b"port"],
        shard=fields[b"shard"],
        is_primary=fields[b"role"] == b"primary",
        is_failed=bool(fields[b"failed"]),
        is_lagging=bool(fields[b"lagging"]),
        offset=fields[b"offset"],
    )


class Topology:
    """From `Server.topology`. When a method returns, every node has acted on it."""

    def __init__(self, control: Control) -> None:
        self._control = control

    def nodes(self) -> list[Node]:
        return [_node_from(pairs(fields)) for fields in self._control("NODE", "LIST")]

    def primary(self, shard: int = 0) -> Node:
        return self._first(shard, is_primary=True)

    def replica(self, shard: int = 0) -> Node:
        return self._first(shard, is_primary=False)

    def fail(self, node: Node, *, fail_over: bool = True) -> None:
        """Closes its connections and its port. A primary's best replica takes over."""
        self._on_node("FAIL", node, *flags(NOFAILOVER=not fail_over))

    def recover(self, node: Node) -> None:
        """Brings it back with its data, as a replica if it has been replaced."""
        self._on_node("RECOVER", node)

    def fail_over(self, node: Node, *, lose_writes: bool = False) -> None:
        """Promotes this replica, or this primary's best one."""
        self._on_node("FAILOVER", node, *flags(LOSEWRITES=lose_writes))

    def set_lagging(self, replica: Node, is_lagging: bool = True) -> None:
        """While it lags, a replica receives nothing."""
        self._on_node("LAG", replica, "ON" if is_lagging else "OFF")

    @staticmethod
    def slot_of(key: str | bytes) -> int:
        whole = as_bytes(key)
        tag, closed, _ = whole.partition(b"{")[2].partition(b"}")
        return binascii.crc_hqx(tag if tag and closed else whole, 0) % _SLOTS

    def owner(self, slot: int) -> Node:
        port = self._control("SLOT", "OWNER", slot)
        return next(node for node in self.nodes() if node.port == port)

    def move_slot(self, slot: int, to: Node, *, keys: int | None = None) -> None:
        """With `keys`, it moves only that many, and clients get ASK until it is called without."""
        self._control("SLOT", "MOVE", slot, checked(to, Node).port, *options(PARTIAL=keys))

    def _on_node(self, action: str, node: Node, *args: str) -> None:
        self._control("NODE", action, checked(node, Node).port, *args)

    def _first(self, shard: int, is_primary: bool) -> Node:
        for node in self.nodes():
            if (node.shard, node.is_primary) == (shard, is_primary):
                return node
        raise UsageError(f"shard {shard} has no such node")
