"""What a file in families/ declares, as FAMILY, and the random sequences that come of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from random import Random

import vocabulary
from comparison import Comparison, exact
from grammar import Draft, Expand, Grammar, Term
from resp import Words


class Mode(Enum):
    DIRECT = "direct"
    MULTI = "multi"  # Neighbours in this mode share one transaction.
    CALL = "call"
    PCALL = "pcall"


ANYWHERE = (Mode.DIRECT, Mode.DIRECT, Mode.DIRECT, Mode.MULTI, Mode.CALL, Mode.PCALL)
DIRECT_ONLY = (Mode.DIRECT,)
NO_SCRIPT = (Mode.DIRECT, Mode.MULTI)
NEVER_BLOCKING = (Mode.MULTI, Mode.CALL, Mode.PCALL)

GARBLED_SHARE = 0.08


@dataclass(frozen=True)
class Rule:
    template: str  # See grammar.py.
    compare: Comparison = exact
    weight: int = 1
    modes: Sequence[Mode] = ANYWHERE
    # Whether a word is sometimes dropped, doubled, added or spoilt. Never in a rule of several
    # commands, which rely on each other.
    garble: bool = True


@dataclass(frozen=True)
class Family:
    rules: Sequence[Rule | str]
    terms: Mapping[str, Term] = field(default_factory=dict)  # Added to vocabulary.TERMS.
    setup: Sequence[str] = vocabulary.SETUP  # Templates that open each sequence.
    # Each sequence runs under one of the values of each of these settings.
    config: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Command:
    words: Words
    compare: Comparison = exact
    mode: Mode = Mode.DIRECT
    any_error: bool = False  # Whether any two errors agree.

    @property
    def name(self) -> str:
        return self.words[0].decode("latin-1").upper()


@dataclass(frozen=True)
class Episode:
    """A sequence of commands for one new connection to an empty server."""

    protocol: int
    config: Mapping[str, str]
    commands: Sequence[Command]


class Generator:
    def __init__(self, family: Family) -> None:
        grammar = Grammar({**vocabulary.TERMS, **family.terms})
        self._config = family.config
        self._setup = [grammar.compile(template) for template in family.setup]
        self._rules: list[tuple[Rule, Expand]] = []
        for entry in family.rules:
            rule = Rule(entry) if isinstance(entry, str) else entry
            self._rules += [(rule, grammar.compile(rule.template))] * rule.weight

    def episode(self, rng: Random, length: int) -> Episode:
        commands = [Command(words) for expand in self._setup for words in generate(expand, rng)]
        length += len(commands)
        mode = Mode.DIRECT
        while len(commands) < length:
            rule, expand = rng.choice(self._rules)
            if mode not in rule.modes or rng.random() < 0.4:
                mode = rng.choice(rule.modes)
            drawn = generate(expand, rng)
            if rule.garble and len(drawn) == 1 and rng.random() < GARBLED_SHARE:
                garble(drawn[0], rng)
            commands += [Command(words, rule.compare, mode) for words in drawn]
        config = {name: rng.choice(values) for name, values in self._config.items()}
        return Episode(rng.choice((2, 3)), config, commands)


def generate(expand: Expand, rng: Random) -> list[list[bytes]]:
    draft = Draft(rng)
    expand(draft)
    return [words for words in draft.commands if words]


def garble(words: list[bytes], rng: Random) -> None:
    """Brings in no new number, which could be a short TTL or an endless timeout."""
    at = rng.randrange(len(words))
    kind = rng.randrange(6)
    if kind == 0:
        words[at] = words[at].lower()
    elif kind == 1 or at == 0:
        words.append(b"junk")
    elif kind == 2:
        del words[at]
    elif kind == 3:
        del words[at:]
    elif kind == 4:
        words[at:at] = words[at : at + rng.randint(1, 2)]
    else:
        words[at] = b"junk%d" % rng.randrange(10**6)  # As a key, it is one that no rule shares.
