#!/usr/bin/env python3
"""Fails if an #include goes against the layers, or if folders include each other in a circle."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath

BASE = ("platform", "protocol")
FILES = ("storage/keyspace", "storage/files", "storage/rdb", "storage/aof")
CORE = (*BASE, *FILES, "server/config", "server/core")
SERVER = (*CORE, "storage", "lua", "client", "server", "include")

# What the files under each path may include, besides each other. docs/architecture.md explains it.
LAYERS: dict[str, tuple[str, ...]] = {
    "include": (),
    "platform": (),
    "protocol": (),
    "storage/keyspace": BASE,
    "storage/files": BASE,
    "storage/rdb": (*BASE, *FILES),
    "storage/aof": (*BASE, *FILES),
    "storage/types": (*BASE, *FILES),
    "lua": BASE,
    "client": (*BASE, "include"),
    "server/config": (*BASE, "storage/keyspace", "storage/files"),
    "server/core": CORE,
    "server/commands": (*CORE, "storage/types"),
    "server/features": (*CORE, "lua", "include"),
    "server/net": CORE,
    "server/api": SERVER,
    "server/main.cpp": SERVER,
    "bindings/c": (*BASE, "client", "include"),
}

Include = tuple[PurePosixPath, PurePosixPath]


def includes(root: Path) -> Iterator[Include]:
    for top in sorted({layer.split("/")[0] for layer in LAYERS}):
        for file in sorted((root / top).rglob("*")):
            if file.suffix not in (".cpp", ".hpp", ".h") or "node_modules" in file.parts:
                continue
            source = PurePosixPath(file.relative_to(root).as_posix())
            for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
                yield source, PurePosixPath("include" if name.startswith("inlay/") else "", name)


def against_layers(found: list[Include]) -> Iterator[str]:
    for source, target in found:
        layer = next((layer for layer in LAYERS if source.is_relative_to(layer)), None)
        if layer is None:
            yield f"{source} is in no layer"
        elif not any(target.is_relative_to(allowed) for allowed in (layer, *LAYERS[layer])):
            yield f"{source} may not include {target}"


def circles(found: list[Include]) -> Iterator[str]:
    """Among the entries of each folder. A subfolder counts as one, with all that is in it."""
    graphs: dict[tuple[str, ...], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for source, target in found:
        one, other = source.parts, target.parts
        depth = next(i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
        graphs[one[:depth]]["/".join(one[: depth + 1])].add("/".join(other[: depth + 1]))
    for graph in graphs.values():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            yield "these include each other: " + " -> ".join(reversed(error.args[1]))


def faults(root: Path) -> list[str]:
    found = list(includes(root))
    return [*against_layers(found), *circles(found)]


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent)) or None)
