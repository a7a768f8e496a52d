#!/usr/bin/env python3
"""Measures a shared folder beside hiredis with Redis, and beside SQLite. See folder/main.cpp."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main() -> int:
    program = Path(os.environ["INLAY_SERVER"]).parent / "bench" / "inlay-folder-bench"
    redis_server = Path(os.environ["INLAY_REDIS_BIN"]) / "redis-server"
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "redis.sock"
        # It keeps its data as a shared folder does.
        settings = ["--dir", folder, "--appendonly", "yes", "--save", ""]
        command = [str(redis_server), "--port", "0", "--unixsocket", str(socket), *settings]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
            try:
                while not socket.exists() and redis.poll() is None:
                    time.sleep(0.01)
                return subprocess.run([program, folder, socket], check=False).returncode
            finally:
                redis.terminate()


if __name__ == "__main__":
    sys.exit(main())
