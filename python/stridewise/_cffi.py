"""Opens libstridewise_c through cffi, with the declarations of the installed C headers."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cffi

from stridewise import _core

_PACKAGE = Path(_core.__file__).parent
_INCLUDE = _PACKAGE / "include"


def load(*headers: str) -> tuple[cffi.FFI, Any]:
    """cffi's `ffi` and `lib` for some headers, such as "compat/v2/dnnl.h"."""
    preprocessor = _Preprocessor()
    ffi = cffi.FFI()
    ffi.cdef("\n".join(line for header in headers for line in preprocessor.read(_INCLUDE / header)))
    return ffi, ffi.dlopen(str(_PACKAGE / "lib" / "libstridewise_c.so"))


class _Preprocessor:
    """As much of C's as our headers need, so that no compiler has to be installed.

    It follows quoted includes, honours include guards, drops what is for C++ alone, and knows two kinds of
    macro: integer constants, and `NAME(x) prefix_##x`. Other directives are skipped.
    """

    def __init__(self) -> None:
        self.guards: set[str] = set()
        self.prefixes: dict[str, str] = {}

    def read(self, header: Path) -> Iterator[str]:
        text = re.sub(r"/\*.*?\*/|//[^\n]*|#ifdef __cplusplus.*?#endif", "", header.read_text(), flags=re.S)
        if guard := re.match(r"\s*#ifndef (\w+)", text):
            if guard[1] in self.guards:
                return
            self.guards.add(guard[1])
        for line in text.splitlines():
            if match := re.match(r'#include "(.+)"', line):
                beside = header.parent / match[1]
                yield from self.read((beside if beside.exists() else _INCLUDE / match[1]).resolve())
            elif match := re.match(r"#define (\w+)\(\w+\) (\w+)##", line):
                self.prefixes[match[1]] = match[2]
            elif match := re.fullmatch(r"#define (\w+) +([\w\s()|+<-]+)", line.rstrip()):
                yield f"enum {{ {match[1]} = {match[2]} }};"
            elif not line.startswith("#"):
                for macro, prefix in self.prefixes.items():
                    line = re.sub(rf"\b{macro}\((\w+)\)", rf"{prefix}\1", line)
                yield line
