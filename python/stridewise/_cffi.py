"""Opens libstridewise_c through cffi, with the declarations of the installed C headers."""

import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import cffi

from stridewise._libraries import C_LIBRARY, INCLUDE


@functools.cache
def load(*headers: str) -> tuple[cffi.FFI, Any]:
    """cffi's `ffi` and `lib` for some headers, such as "compat/v2/dnnl.h"."""
    preprocessor = _Preprocessor()
    ffi = cffi.FFI()
    text = "\n".join(line for header in headers for line in preprocessor.read(INCLUDE / header))
    ffi.cdef(re.sub(r"\bBNNSFilter\w+(?=\()", lambda match: bnns_symbol(match[0]), text))
    return ffi, ffi.dlopen(str(C_LIBRARY))


def bnns_symbol(name: str) -> str:
    """On Apple's systems the plain names are Accelerate's."""
    return f"stridewise_{name}" if sys.platform == "darwin" else name


def last_error() -> str:
    """Why this thread's last failed call failed."""
    ffi, lib = load("stridewise/last_error.h")
    return cast(bytes, ffi.string(lib.stridewise_last_error())).decode(errors="replace")


class _Preprocessor:
    """As much of C's as our headers need, so that no compiler has to be installed.

    It follows quoted includes, honours include guards, drops what is for C++ or Apple alone, and knows
    two kinds of macro: integer constants, and `NAME(x) prefix_##x` for use in the files included later.
    Other directives are skipped.
    """

    def __init__(self) -> None:
        self.guards: set[str] = set()
        self.prefixes: dict[str, str] = {}

    def read(self, header: Path) -> Iterator[str]:
        text = re.sub(
            r"/\*.*?\*/|//[^\n]*|#ifdef __(cplusplus|APPLE__).*?#endif", "", header.read_text(), flags=re.S
        )
        if guard := re.match(r"\s*#ifndef (\w+)", text):
            if guard[1] in self.guards:
                return
            self.guards.add(guard[1])
        for macro, prefix in self.prefixes.items():
            text = re.sub(rf"(?<!#define )\b{macro}\(\s*(\w+)\)", rf"{prefix}\1", text)
        for line in text.replace("\\\n", "").splitlines():
            if match := re.match(r'#include "(.+)"', line):
                yield from self.read(header.parent / match[1])
            elif match := re.match(r"#define (\w+)\(\w+\) (\w+)##", line):
                self.prefixes[match[1]] = match[2]
            elif match := re.fullmatch(r"#define (\w+) +([\w\s()|+<-]+)", line.rstrip()):
                yield f"enum {{ {match[1]} = {match[2]} }};"
            elif not line.startswith("#"):
                yield line
