"""Starts Inlay and its peers on loopback for the benchmarks, and looks into them. Linux only.

scripts/bench sets the variables that name the programs.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

TIMEOUT_SECONDS = 300
END_MARK = b"the end of the replies"


def path_from(variable: str) -> Path:
    return Path(os.environ.get(variable) or sys.exit(f"{variable} is not set; use scripts/bench"))


def binaries() -> dict[str, Path]:
    """Inlay comes first."""
    return {
        "Inlay": path_from("INLAY_SERVER"),
        "Redis": path_from("INLAY_REDIS_BIN") / "redis-server",
        "Valkey": path_from("INLAY_VALKEY_BIN") / "valkey-server",
    }


def micro_benchmark_us(name: str) -> float:
    """The real time of one of the Google Benchmark cases, which reports in microseconds."""
    bench = binaries()["Inlay"].parent / "bench" / "inlay-bench"
    flags = [f"--benchmark_filter=^{name}", "--benchmark_format=json"]
    report = json.loads(subprocess.run([bench, *flags], check=True, capture_output=True).stdout)
    return float(report["benchmarks"][0]["real_time"])


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def pinned(core: int | None) -> list[str]:
    return [] if core is None else ["taskset", "--cpu-list", str(core)]


def encode(words: Sequence[bytes]) -> bytes:
    body = b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)
    return b"*%d\r\n%b" % (len(words), body)


class Server:
    """A running server, and one connection to it."""

    def __init__(self, pid: int, port: int, connection: socket.socket) -> None:
        self.pid = pid
        self.port = port
        self._connection = connection
        self._replies = connection.makefile("rb")

    def call(self, *words: bytes) -> bytes:
        """A reply's text; an error keeps its leading '-'."""
        self._connection.sendall(encode(words))
        return self._read()

    def load(self, commands: Iterable[Sequence[bytes]]) -> None:
        """Runs many commands, pipelined, none of which may fail."""
        rest = iter(commands)
        while batch := list(islice(rest, 200)):
            self._connection.sendall(b"".join(map(encode, batch)))
            for _ in batch:
                if (reply := self._read()).startswith(b"-"):
                    raise RuntimeError(reply)

    def run_lua(self, source: str) -> None:
        """In it, `call` is `redis.call`."""
        self.expect(b"1", b"EVAL", f"local call = redis.call {source} return 1".encode(), b"0")

    def run_unread(self, requests: bytes) -> bytes:
        """Runs encoded commands without parsing their replies. Gives the end of the last one."""
        self._connection.sendall(requests + encode([b"ECHO", END_MARK]))
        tail = b""
        while not tail.endswith(END_MARK + b"\r\n"):
            if not (chunk := self._replies.read1(1 << 20)):
                raise ConnectionError("the server closed the connection")
            tail = (tail + chunk[-200:])[-200:]
        return tail

    @contextmanager
    def connected(self) -> Iterator["Server"]:
        """Another connection."""
        with socket.create_connection(("127.0.0.1", self.port), TIMEOUT_SECONDS) as connection:
            yield Server(self.pid, self.port, connection)

    def _read(self) -> bytes:
        line = self._replies.readline()
        if not line:
            raise ConnectionError("the server closed the connection")
        if line.startswith((b"*", b"%")):
            count = int(line[1:]) * (2 if line.startswith(b"%") else 1)
            return b" ".join([self._read() for _ in range(count)])
        if line.startswith(b"$") and line != b"$-1\r\n":
            return self._replies.read(int(line[1:]) + 2)[:-2]
        return line[:-2] if line.startswith(b"-") else line[1:-2]

    def expect(self, reply: bytes, *words: bytes) -> None:
        if (actual := self.call(*words)) != reply:
            raise RuntimeError(f"{words[0]!r} got {actual!r}")

    def persistence(self) -> dict[str, str]:
        lines = self.call(b"INFO", b"persistence").decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def cpu_seconds(self, settled: bool = True) -> float:
        """Of all its threads, user and system. Waiting for them to sleep settles the count."""
        for _ in polls(0.0002):
            tasks = list(Path(f"/proc/{self.pid}/task").iterdir())
            if not settled or not any(") R " in (task / "stat").read_text() for task in tasks):
                break
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def memory(self, field: str) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024


def polls(pause_seconds: float = 0.002) -> Iterator[None]:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(pause_seconds)
    raise TimeoutError("the server took too long")


@contextmanager
def running(
    binary: Path, folder: str, *more: str, core: int | None = None, poll_seconds: float = 0.002
) -> Iterator[Server]:
    """Starts a server, and waits until it has loaded its data."""
    port = free_port()
    flags = ["--port", str(port), "--bind", "127.0.0.1", "--save", "", "--dir", folder, *more]
    with subprocess.Popen([*pinned(core), binary, *flags], stdout=subprocess.DEVNULL) as process:
        try:
            for _ in polls(poll_seconds):
                if process.poll() is not None:
                    raise RuntimeError(f"{binary} did not start")
                try:
                    connection = socket.create_connection(("127.0.0.1", port), TIMEOUT_SECONDS)
                except ConnectionRefusedError:
                    continue
                with connection:
                    server = Server(process.pid, port, connection)
                    for _ in polls():
                        if not server.call(b"DBSIZE").startswith(b"-LOADING"):
                            break
                    yield server
                    return
        finally:
            process.kill()
