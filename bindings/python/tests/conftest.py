import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

import inlay

pytest_plugins = ["pytester"]


@pytest.fixture
def server(inlay_server):
    return inlay_server


@pytest.fixture
def store(server):
    """On a server whose clock stands still."""
    server.freeze()
    with inlay.open(server.url) as opened:
        yield opened


@pytest.fixture
def in_thread():
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)


@pytest.fixture
def start_python(tmp_path):
    """Starts a program in a Python of its own, in the test's folder."""
    started = []

    def start(code, *args):
        command = [sys.executable, "-u", "-X", "dev", "-c", textwrap.dedent(code), *args]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def run_python(start_python):
    """Gives all that a program prints. It must end with status 0."""

    def run(code, *args):
        process = start_python(code, *args)
        output, _ = process.communicate(timeout=60)
        assert process.returncode == 0, output
        return output

    return run
