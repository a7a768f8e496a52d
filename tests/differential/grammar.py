"""Turns a template such as `ZADD <zset> [NX|XX] (<score> <member>){1,4}` into random words.

    WORD  'a b'     a literal; quote one that is empty, or holds spaces or any of ()[]{}<>|#~$;
    <name>          a term of the vocabulary
    <name=x>  $x    the same, remembered as x; and what was remembered
    (a b|c)         one of the alternatives
    (9: a|b)        an alternative nine times as likely as one without a weight
    [a b|c]         one of the alternatives, or, half of the time, nothing
    item{1,4}       one to four times
    #item{1,4}      the same, after the number of times
    item{#}         as many times as the last # said
    ~(a [b] (c d))  the items in any order
    a ; b           two commands

A term is a template, a list of words to choose from, or a function from a Random to a word.
Characters stand for their Latin-1 bytes.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

Term = str | Sequence[str] | Callable[[Random], object]

TOKEN = re.compile(r"'[^']*'|<\w+(?:=\w+)?>|\$\w+|\{[^}]*\}|\d+:(?=\s)|[^\s()\[\]{}<>|#~$;]+|\S")


@dataclass
class Draft:
    """One expansion in progress."""

    rng: Random
    commands: list[list[bytes]] = field(default_factory=lambda: [[]])
    remembered: dict[str, list[bytes]] = field(default_factory=dict)
    count: int = 0

    def add(self, word: object) -> None:
        self.commands[-1].append(word if isinstance(word, bytes) else str(word).encode("latin-1"))


Expand = Callable[[Draft], None]


def sequence(items: list[Expand]) -> Expand:
    def expand(draft: Draft) -> None:
        for item in items:
            item(draft)

    return items[0] if len(items) == 1 else expand


def choice(options: list[Expand]) -> Expand:
    return options[0] if len(options) == 1 else lambda draft: draft.rng.choice(options)(draft)


def optional(item: Expand) -> Expand:
    return lambda draft: item(draft) if draft.rng.random() < 0.5 else None


def shuffled(items: list[Expand]) -> Expand:
    return lambda draft: sequence(draft.rng.sample(items, len(items)))(draft)


def repeated(item: Expand, bounds: str, counted: bool) -> Expand:
    limits = [] if bounds == "#" else [int(limit) for limit in bounds.split(",")]

    def expand(draft: Draft) -> None:
        times = draft.rng.randint(limits[0], limits[-1]) if limits else draft.count
        if counted:
            draft.count = times
            draft.add(times)
        for _ in range(times):
            item(draft)

    return expand


def remembered(item: Expand, name: str) -> Expand:
    def expand(draft: Draft) -> None:
        start = len(draft.commands[-1])
        item(draft)
        draft.remembered[name] = draft.commands[-1][start:]

    return expand


class Grammar:
    def __init__(self, terms: Mapping[str, Term]) -> None:
        self._terms = terms
        self._compiled: dict[str, Expand] = {}

    def compile(self, template: str) -> Expand:
        tokens = ["", *reversed(TOKEN.findall(template))]
        try:
            return self._alternatives(tokens, "")
        except ValueError as error:
            raise ValueError(f"{error} in {template!r}") from None

    def _term(self, name: str) -> Expand:
        if name not in self._terms:
            raise ValueError(f"unknown term <{name}>")
        term = self._terms[name]
        if callable(term):
            draw = term
            return lambda draft: draft.add(draw(draft.rng))
        if not isinstance(term, str):
            words = term
            return lambda draft: draft.add(draft.rng.choice(words))
        if name not in self._compiled:
            # A term that mentions itself finds this entry.
            self._compiled[name] = lambda draft: self._compiled[name](draft)
            self._compiled[name] = self.compile(term)
        return self._compiled[name]

    def _alternatives(self, tokens: list[str], closer: str) -> Expand:
        options: list[Expand] = []
        while True:
            weight = int(tokens.pop()[:-1]) if re.fullmatch(r"\d+:", tokens[-1]) else 1
            options += [sequence(self._items(tokens))] * weight
            if tokens[-1] != "|":
                expect(tokens, closer)
                return choice(options)
            tokens.pop()

    def _items(self, tokens: list[str]) -> list[Expand]:
        items = []
        while tokens[-1] not in ("", "|", ")", "]"):
            counted = tokens[-1] == "#"
            if counted:
                tokens.pop()
            item = self._atom(tokens)
            if tokens[-1].startswith("{"):
                item = repeated(item, tokens.pop()[1:-1], counted)
            elif counted:
                raise ValueError("# without a repetition")
            items.append(item)
        return items

    def _atom(self, tokens: list[str]) -> Expand:
        token = tokens.pop()
        if token == "(":
            return self._alternatives(tokens, ")")
        if token == "[":
            return optional(self._alternatives(tokens, "]"))
        if token == "~":
            expect(tokens, "(")
            items = self._items(tokens)
            expect(tokens, ")")
            return shuffled(items)
        if token == ";":
            return lambda draft: draft.commands.append([])
        if token in "<>{}$#":
            raise ValueError(f"stray {token!r}")
        if token.startswith("<"):
            name, _, alias = token[1:-1].partition("=")
            return remembered(self._term(name), alias) if alias else self._term(name)
        if token.startswith("$"):
            return lambda draft: draft.commands[-1].extend(draft.remembered[token[1:]])
        word = (token[1:-1] if token.startswith("'") else token).encode("latin-1")
        return lambda draft: draft.commands[-1].append(word)


def expect(tokens: list[str], token: str) -> None:
    if tokens.pop() != token:
        raise ValueError(f"expected {token or 'the end'!r}")
