"""A server process on a free loopback port, with a scratch folder."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from resp import REPLY_TIMEOUT_SECONDS, Connection, Version, Words

START_TIMEOUT_SECONDS = 30


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Server:
    def __init__(self, binary: Path, flags: Sequence[str] = ()) -> None:
        self._binary = binary
        self._flags = flags
        self._start()
        [hello] = self.control.call([b"HELLO", b"2"])
        major, minor, _ = map(int, hello.items[3].text.split(b"."))
        self.version: Version = (major, minor)

    def _start(self) -> None:
        self.port = free_port()
        self._folder = tempfile.TemporaryDirectory()
        self._defaults: dict[str, str] = {}
        flags = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self._process = subprocess.Popen(
            [self._binary, *flags, *self._flags], cwd=self._folder.name, stdout=subprocess.DEVNULL
        )
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                self.control = Connection(self.port)
                return
            except ConnectionRefusedError:
                time.sleep(0.01)
        self._end_process()
        raise RuntimeError(f"{self._binary} did not start")

    def connect(self, timeout: float = REPLY_TIMEOUT_SECONDS) -> Connection:
        return Connection(self.port, timeout)

    def _end_process(self) -> None:
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()

    def close(self) -> None:
        self.control.close()
        self._end_process()

    def restart(self) -> None:
        self.close()
        self._start()

    def reset(self, config: Mapping[str, str]) -> None:
        """Empties the server, and gives it `config` with every other setting at its default."""
        for name in config.keys() - self._defaults.keys():
            [reply] = self.control.call([b"CONFIG", b"GET", name.encode()])
            if not reply.items:
                raise RuntimeError(f"{self._binary} has no setting {name}")
            self._defaults[name] = reply.items[1].text.decode()
        commands: list[Words] = [[b"FLUSHALL"], [b"SCRIPT", b"FLUSH"]]
        if self.version >= (7, 0):
            commands.append([b"FUNCTION", b"FLUSH"])
        for name, value in {**self._defaults, **config}.items():
            commands.append([b"CONFIG", b"SET", name.encode(), value.encode()])
        for words, reply in zip(commands, self.control.call(*commands), strict=True):
            if reply.is_error:
                raise RuntimeError(f"{self._binary} answers {b' '.join(words)!r} with {reply}")
