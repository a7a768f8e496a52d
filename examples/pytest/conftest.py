"""A Redis for each test, inside the Python process. The loader must find libinlay-c.so.0."""

import ctypes
from collections.abc import Iterator

import pytest
import redis


class Error(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int), ("message", ctypes.c_char * 508))


inlay = ctypes.CDLL("libinlay-c.so.0")
inlay.inlay_start.argtypes = [ctypes.c_char_p, ctypes.POINTER(Error)]
inlay.inlay_start.restype = ctypes.c_void_p
inlay.inlay_port.argtypes = inlay.inlay_stop.argtypes = [ctypes.c_void_p]
inlay.inlay_port.restype = ctypes.c_uint16
inlay.inlay_stop.restype = None


@pytest.fixture
def db() -> Iterator[redis.Redis]:
    error = Error()
    server = inlay.inlay_start(b"enable-test-commands yes", error)
    if not server:
        raise RuntimeError(error.message.decode(errors="replace"))
    with redis.Redis("127.0.0.1", inlay.inlay_port(server), decode_responses=True) as client:
        yield client
    inlay.inlay_stop(server)
