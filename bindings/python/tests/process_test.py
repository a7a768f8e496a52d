"""The package as a guest of its process: signals, exit, fork, and the installed files."""

import ctypes
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import inlay

PACKAGE = Path(inlay.__file__).parent


@pytest.mark.parametrize(
    "wait", ["store.call('BLPOP', 'jobs', 0)", "store.lock('x').acquire()", "queue.take(None)"]
)
def test_ctrl_c_ends_a_wait(server, store, start_python, wait):
    code = f"""
        import signal, sys, inlay
        signal.signal(signal.SIGINT, signal.default_int_handler)
        store = inlay.open(sys.argv[1])
        queue = store.work_queue("x")
        try:
            {wait}
        except KeyboardInterrupt:
            while b"blocked_clients:0" not in store.call("INFO", "clients"):
                pass
            print("interrupted")
    """
    with store.lock("x", lease=3600):
        process = start_python(code, server.url)
        server.wait_for_blocked(timeout=60)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "interrupted\n"


@pytest.mark.parametrize("wait", ["server.call('GET', 'k')", "server.wait_for_blocked(2, 3600)"])
def test_ctrl_c_ends_a_call_that_the_server_holds(run_python, wait):
    printed = run_python(f"""
        import os, signal, threading, inlay
        signal.signal(signal.SIGINT, signal.default_int_handler)
        server = inlay.Server()
        server.add_fault(black_hole=True, command="get")
        try:
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            {wait}
        except KeyboardInterrupt:
            print(server.call("PING"), len(server.faults()))
    """)
    assert printed == "b'PONG' 1\n"


def test_a_lock_that_comes_with_a_signal_is_released(run_python):
    printed = run_python("""
        import inlay

        store = inlay.open("memory:")
        lock = store.lock("x")
        at = inlay._library.Result.at

        def interrupt(address):
            inlay._library.Result.at = at
            raise KeyboardInterrupt

        inlay._library.Result.at = interrupt
        try:
            lock.acquire()
        except KeyboardInterrupt:
            print(store.call("EXISTS", "inlay:lock:{x}"), store.call("EXISTS", "inlay:lock:fence"))
    """)
    assert printed == "0 1\n"


def test_exit_with_everything_open_is_clean_and_saves(server, run_python, tmp_path):
    code = """
        import asyncio, logging, sys, threading, inlay, inlay.aio

        def wait_for_ever():
            try:
                server.call("BLPOP", "jobs", 0)
            except inlay.Error:
                pass

        server = inlay.Server(dir="data", save=(3600, 1), logger=logging.getLogger("server"))
        server.call("SET", "k", "v")
        threading.Thread(target=wait_for_ever, daemon=True).start()
        server.wait_for_blocked()
        folder = inlay.aio.open("file:folder")
        asyncio.run(folder.call("SET", "k", "v"))
        lock = inlay.open(sys.argv[1]).lock("x", on_lost=print)
        lock.acquire()
    """
    assert run_python(code, server.url) == ""
    assert server.call("EXISTS", "inlay:lock:{x}") == 0
    with inlay.Server(dir=tmp_path / "data", save=(3600, 1)) as saved:
        assert saved.call("GET", "k") == b"v"


def test_forked_workers_share_a_folder(run_python):
    printed = run_python("""
        import multiprocessing, warnings, inlay
        warnings.filterwarnings("ignore", ".*use of fork")

        def work():
            for _ in range(20):
                with store.lock("x"):
                    store.call("SET", "n", int(store.call("GET", "n") or 0) + 1)
            try:
                server.call("PING")
            except inlay.UsageError:
                store.call("INCR", "refusals")

        with inlay.open("file:data") as store, inlay.Server() as server:
            workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(3)]
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join()
            print(store.call("MGET", "n", "refusals"), server.call("PING"))
    """)
    assert printed == "[b'60', b'3'] b'PONG'\n"


def test_a_missing_library_raises(run_python, tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "inlay", ignore=shutil.ignore_patterns("*.so"))
    printed = run_python("""
        import inlay
        try:
            inlay.Server()
        except inlay.Error as error:
            print(error)
    """)
    assert printed.startswith("cannot load Inlay's native library")
    assert "libinlay-c.so" in printed


@pytest.mark.parametrize("symbol", ["lua_newstate", "luaL_newstate"])
def test_the_library_hides_what_it_is_built_with(symbol):
    library = ctypes.CDLL(str(PACKAGE / "libinlay-c.so"))
    assert hasattr(library, "inlay_request")
    assert not hasattr(library, symbol)


def test_the_command_serves(tmp_path):
    command = [Path(sys.executable).with_name("inlay-server"), "--port", "0", "--bind", "127.0.0.1"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            ready = next(line for line in process.stdout if line.startswith("inlay-server ready"))
            port = ready.split()[2].removeprefix("port=")
            with inlay.open(f"redis://127.0.0.1:{port}") as store:
                assert store.call("EVAL", "return 6 * 7", 0) == 42
        finally:
            process.terminate()
        assert process.wait(60) == 0
