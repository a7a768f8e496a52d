"""Sends the same seeded random commands to Inlay and to Redis, and reports any difference.

INLAY_REDIS_BIN names the folder that holds redis-server, and INLAY_SERVER Inlay's binary. Inlay
is started with the `redis-version` of that server.
"""

import argparse
import importlib
import os
import re
import signal
import sys
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import count
from pathlib import Path
from random import Random

from cluster import has_agreed_keys, inlay_cluster, redis_cluster
from family import Generator
from older_versions import episode_for, event_classes_in, events_ignored_in
from resp import Version
from server_process import Server
from trial import Trial, describe

HERE = Path(__file__).resolve().parent
FAMILIES = sorted(path.stem for path in (HERE / "families").glob("[a-z]*.py"))
DEFAULT_SERVER = HERE.parents[1] / "build" / "release" / "inlay-server"
EPISODE_LENGTHS = (30, 100, 200, 400)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", type=int, default=50_000, help="how many, in all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--family", action="append", choices=FAMILIES, help="default: all")
    parser.add_argument("--cluster", action="store_true", help="compare clusters of three shards")
    parser.add_argument("--max-faults", type=int, default=10, help="stop after this many")
    parser.add_argument("--skip", help="leave out command names that match")
    parser.add_argument("--events", default="AnocT", help="classes of key events to compare")
    parser.add_argument("--peer", default="INLAY_REDIS_BIN", help="another variable to read")
    return parser.parse_args()


def compare(trial: Trial, version: Version, options: argparse.Namespace) -> int:
    # In a cluster, the family that is made for one gets a third of the sequences.
    names = [name for name in FAMILIES if name != "cluster"]
    names = options.family or names + ["cluster"] * (len(names) // 2 if options.cluster else 0)
    generators = {n: Generator(importlib.import_module(f"families.{n}").FAMILY) for n in names}
    sent: Counter[str] = Counter()
    faults: Counter[str] = Counter()
    episodes: Counter[str] = Counter()
    for index in count():
        if sent.total() >= options.commands or len(faults) >= options.max_faults:
            break
        name = names[index % len(names)]
        number = episodes[name]
        episodes[name] += 1
        # An episode does not depend on which other families run.
        rng = Random(f"{options.seed} {name} {number}")
        episode = episode_for(version, generators[name].episode(rng, rng.choice(EPISODE_LENGTHS)))
        sent[name] += len(episode.commands)
        if options.skip:
            kept = [c for c in episode.commands if not re.fullmatch(options.skip, c.name)]
            episode = replace(episode, commands=kept)
        if options.cluster:
            episode = replace(episode, commands=list(filter(has_agreed_keys, episode.commands)))
        if found := trial.run(episode):
            faults[found.subject] += 1
            if faults[found.subject] == 1:
                print(f"{found.subject} differs (seed {options.seed}, {name}, sequence {number}):")
                print(describe(*trial.shrink(episode, found)), flush=True)

    families = ", ".join(f"{name} {total:,}" for name, total in sent.items())
    print(f"differential: {sent.total():,} commands ({families})")
    if faults:
        print("sequences that differ:", ", ".join(f"{s} {n}" for s, n in faults.most_common()))
        return 1
    print("differential: no difference" + (", skipped commands apart" if options.skip else ""))
    return 0


def main() -> int:
    options = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are ended too.
    if not (folder := os.environ.get(options.peer)):
        print(f"differential: skipped, as {options.peer} does not name a folder with redis-server")
        return 0
    redis_binary = Path(folder, "redis-server").resolve()
    inlay_binary = Path(os.environ.get("INLAY_SERVER", DEFAULT_SERVER)).resolve()
    with ExitStack() as stack:
        if options.cluster:
            reference = redis_cluster(stack, redis_binary)
            inlay = inlay_cluster(stack, inlay_binary)
        else:
            reference = stack.enter_context(closing(Server(redis_binary)))
            profile = ["--redis-version", "{}.{}".format(*reference.version)]
            inlay = stack.enter_context(closing(Server(inlay_binary, profile)))
        events = event_classes_in(reference.version, options.events)
        trial = Trial(reference, inlay, events, events_ignored_in(reference.version))
        return compare(trial, reference.version, options)


if __name__ == "__main__":
    sys.exit(main())
