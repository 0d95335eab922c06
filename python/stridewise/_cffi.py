"""Opens libstridewise_c through cffi, with declarations that the build made from the C headers."""

import functools
import gzip
import sys
from typing import Any, cast

import cffi

from stridewise._libraries import C_LIBRARY, LIB


@functools.cache
def load(name: str) -> tuple[cffi.FFI, Any]:
    """cffi's `ffi` and `lib` for one of the sets of headers in cmake/python.cmake."""
    ffi = cffi.FFI()
    ffi.cdef(gzip.decompress((LIB / f"{name}.cdef.gz").read_bytes()).decode())
    return ffi, ffi.dlopen(str(C_LIBRARY))


def bnns_symbol(name: str) -> str:
    """On Apple's systems the plain names are Accelerate's."""
    return f"stridewise_{name}" if sys.platform == "darwin" else name


def last_error() -> str:
    """Why this thread's last failed call failed."""
    ffi, lib = load("last_error")
    return cast(bytes, ffi.string(lib.stridewise_last_error())).decode(errors="replace")
