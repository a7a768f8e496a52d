"""The functions of <inlay/inlay.h>. ctypes releases the GIL during each call."""

from __future__ import annotations

import ctypes
import functools
from pathlib import Path
from typing import Any, NamedTuple

from . import errors
from ._resp import decode

PENDING = 100
LOG = 101
LOCK_LOST = 102

# By inlay_error_code. Only closing an object cancels a wait whose result is still wanted.
_EXCEPTIONS: dict[int, type[errors.Error]] = {
    1: errors.StartError,
    2: errors.ConnectionError,
    3: errors.UsageError,
    5: errors.SaveError,
    6: errors.OutcomeUnknown,
    7: errors.ConnectionError,
    8: errors.LoginRefused,
    9: errors.LeaseLost,
}


def _exception(code: int, message: bytes) -> errors.Error:
    return _EXCEPTIONS.get(code, errors.Error)(message.decode(errors="backslashreplace"))


class Failure(ctypes.Structure):
    """An inlay_error."""

    _fields_ = (("code", ctypes.c_int), ("message", ctypes.c_char * 508))

    def exception(self) -> errors.Error:
        return _exception(self.code, self.message)


class _NativeResult(ctypes.Structure):
    _fields_ = (
        ("code", ctypes.c_int32),
        ("level", ctypes.c_int32),
        ("tag", ctypes.c_uint64),
        ("size", ctypes.c_size_t),
        ("data", ctypes.POINTER(ctypes.c_char)),
    )


class Result(NamedTuple):
    """A copy of an inlay_result."""

    code: int
    level: int
    tag: int
    data: bytes

    @classmethod
    def at(cls, address: int) -> Result:
        native = _NativeResult.from_address(address)
        return cls(native.code, native.level, native.tag, native.data[: native.size])

    @classmethod
    def take(cls, address: int) -> Result:
        try:
            return cls.at(address)
        finally:
            library().inlay_result_free(address)

    def value(self) -> Any:
        """Raises a failure, and an error reply too."""
        if self.code:
            raise _exception(self.code, self.data)
        value = decode(self.data)
        if isinstance(value, errors.ReplyError):
            raise value
        return value


@functools.cache
def library() -> ctypes.CDLL:
    """Loaded at its first use, so that a pytest run that does not use Inlay pays nothing."""
    try:
        native = ctypes.CDLL(str(Path(__file__).with_name("libinlay-c.so")))
    except OSError as error:
        raise errors.Error(f"cannot load Inlay's native library: {error}") from error

    handle, address, milliseconds = ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64
    request = (handle, ctypes.c_char_p, ctypes.c_size_t, handle)
    failure = ctypes.POINTER(Failure)
    signatures: dict[str, tuple[Any, ...]] = {
        "inlay_version": (ctypes.c_char_p,),
        "inlay_free": (None, handle),
        "inlay_request": (address, *request, milliseconds),
        "inlay_result_free": (None, address),
        "inlay_queue": (handle, address, address, failure),
        "inlay_submit": (ctypes.c_int, handle, *request, ctypes.c_uint64, failure),
        "inlay_next": (address, handle, milliseconds),
        "inlay_descriptor": (ctypes.c_int, handle, failure),
    }
    for name, (returned, *parameters) in signatures.items():
        function = getattr(native, name)
        function.restype, function.argtypes = returned, parameters
    return native


def version() -> str:
    """Inlay's version, as "major.minor.patch"."""
    return str(library().inlay_version(), "ascii")
