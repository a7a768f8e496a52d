"""Runs one episode on both servers, finds their first difference, and shrinks it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest

import contents
from comparison import Context, sort_items, sort_pairs
from family import Command, Episode, Mode
from resp import REPLY_TIMEOUT_SECONDS, Connection, Reply, Words, encode, quote
from server_process import Server

# A reply that never ends is waited for again at each step of shrinking.
SHRINK_TIMEOUT_SECONDS = 1


@dataclass(frozen=True)
class Request:
    """What is sent, and the commands whose replies come back: one, or a transaction's."""

    words: Words
    answers: Sequence[Command] = ()
    is_exec: bool = False


@dataclass(frozen=True)
class Difference:
    subject: str  # Differences with the same subject are taken to be the same fault.
    where: str
    expected: str
    actual: str


def show(words: Words) -> str:
    return " ".join(map(quote, words))


def requests(commands: Sequence[Command], protocol: int) -> Iterator[Request]:
    for mode, group in groupby(commands, lambda command: command.mode):
        run = list(group)
        if mode is Mode.DIRECT:
            yield from (Request(command.words, [command]) for command in run)
        elif mode is Mode.MULTI:
            yield Request([b"MULTI"])
            yield from (Request(command.words) for command in run)
            yield Request([b"EXEC"], run, is_exec=True)
        else:
            script = f"redis.setresp({protocol}) return redis.{mode.value}(unpack(ARGV))".encode()
            yield from (Request([b"EVAL", script, b"0", *c.words], [c]) for c in run)


def without_table_order(reply: Reply) -> Reply:
    """A map or a set that has been a Lua table has lost its order."""
    reply = reply._replace(items=tuple(map(without_table_order, reply.items)))
    if reply.kind == b"%":
        return sort_pairs(reply)
    return sort_items(reply) if reply.kind == b"~" else reply


def agree(command: Command, expected: Reply, actual: Reply, elapsed_ms: int) -> bool:
    if command.mode in (Mode.CALL, Mode.PCALL):
        expected, actual = without_table_order(expected), without_table_order(actual)
    if expected == actual:
        return True
    if expected.is_error or actual.is_error:
        return command.any_error and expected.is_error and actual.is_error
    return command.compare(expected, actual, Context(command.words, elapsed_ms))


def difference(request: Request, expected: Reply, actual: Reply, ms: int) -> Difference | None:
    if request.is_exec and len(expected.items) == len(actual.items) == len(request.answers):
        cases = list(zip(request.answers, expected.items, actual.items, strict=True))
    elif request.answers and not request.is_exec:
        cases = [(request.answers[0], expected, actual)]
    else:
        cases = [(Command(request.words), expected, actual)]
    for command, theirs, ours in cases:
        if not agree(command, theirs, ours, ms):
            return Difference(command.name, show(command.words), str(theirs), str(ours))
    return None


def read_events(listener: Connection, ignored: Sequence[str]) -> list[str]:
    listener.send(encode([[b"PING"]]))
    events = []
    while (message := listener.read().items)[0].text == b"pmessage":
        if message[2].text.decode("latin-1").partition(":")[2] not in ignored:
            events.append(show([item.text for item in message[2:]]))
    return events


class Trial:
    def __init__(
        self, reference: Server, inlay: Server, events: str, ignored: Sequence[str]
    ) -> None:
        self._servers = (reference, inlay)
        self._events = events  # Classes, as notify-keyspace-events names them.
        self._ignored_events = ignored
        self._started = 0.0

    def run(self, episode: Episode, timeout: float = REPLY_TIMEOUT_SECONDS) -> Difference | None:
        """Compares the replies, then the key events, then the contents."""
        stack = ExitStack()
        try:
            return self._run(episode, timeout, stack)
        except OSError as error:
            for server in self._servers:
                server.restart()
            return Difference("connection", "a server failed", "", repr(error))
        finally:
            stack.close()

    def _run(self, episode: Episode, timeout: float, stack: ExitStack) -> Difference | None:
        def connect(greeting: Words) -> list[Connection]:
            pair = []
            for server in self._servers:
                pair.append(stack.enter_context(closing(server.connect(timeout))))
                pair[-1].call(greeting)
            return pair

        events = {"notify-keyspace-events": f"E{self._events}"} if self._events else {}
        for server in self._servers:
            server.reset({**episode.config, **events})
        listeners = connect([b"PSUBSCRIBE", b"__*keyevent@*"]) if self._events else []
        clients = connect([b"HELLO", b"%d" % episode.protocol])

        self._started = time.monotonic()
        if found := self._exchange(clients, list(requests(episode.commands, episode.protocol))):
            return found
        if listeners:
            expected, actual = (read_events(each, self._ignored_events) for each in listeners)
            for theirs, ours in zip_longest(expected, actual, fillvalue="(none)"):
                if theirs != ours:
                    subject = "event " + theirs.split()[0].rpartition(":")[2]
                    return Difference(subject, "key events", ", ".join(expected), ", ".join(actual))

        controls = [server.control for server in self._servers]
        found = self._exchange(controls, list(requests(contents.readers(controls[0]), 2)))
        return found and replace(found, subject=f"contents by {found.subject}")

    def _exchange(self, pair: list[Connection], batch: list[Request]) -> Difference | None:
        # The closing PING shows up a reply too many.
        batch = [*batch, Request([b"PING"])]
        data = encode(request.words for request in batch)
        for connection in pair:
            connection.send(data)
        expected, actual = ([connection.read() for _ in batch] for connection in pair)
        elapsed_ms = int((time.monotonic() - self._started) * 1000) + 1
        for request, theirs, ours in zip(batch, expected, actual, strict=True):
            if theirs != ours and (found := difference(request, theirs, ours, elapsed_ms)):
                return found
        return None

    def shrink(self, episode: Episode, found: Difference) -> tuple[Episode, Difference]:
        """Drops ever shorter runs of commands, as long as the same fault shows."""
        size = len(episode.commands)
        while size > 1:
            size = (size + 1) // 2
            for start in reversed(range(0, len(episode.commands), size)):
                kept = [*episode.commands[:start], *episode.commands[start + size :]]
                again = self.run(shorter := replace(episode, commands=kept), SHRINK_TIMEOUT_SECONDS)
                if again and again.subject == found.subject:
                    episode, found = shorter, again
        return episode, found


def describe(episode: Episode, found: Difference) -> str:
    """The sequence as redis-cli takes it, and what differs."""
    lines = [f"CONFIG SET {name} {value}" for name, value in episode.config.items()]
    lines.append(f"HELLO {episode.protocol}")
    lines += [show(request.words) for request in requests(episode.commands, episode.protocol)]
    lines = [f"    {line}" for line in lines]
    lines += [f"  at:    {found.where}", f"  Redis: {found.expected}", f"  Inlay: {found.actual}"]
    return "\n".join(lines)
