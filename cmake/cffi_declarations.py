"""Preprocesses C headers into declarations for cffi, so that no compiler is needed at run time."""

import argparse
import gzip
import re
import subprocess
import tempfile
from pathlib import Path

#: cffi knows their types itself, and cannot parse the system's copies.
STANDARD_HEADERS = "stdbool.h", "stddef.h", "stdint.h"
#: A public macro whose value is an integer expression.
CONSTANT = re.compile(r"#define ((?:DNNL|MKLDNN|BNNS)_\w+) ([\w\s()|+<-]+)")


def preprocess(compiler: list[str], headers: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        for name in STANDARD_HEADERS:
            Path(folder, name).touch()
        source = Path(folder, "all.c")
        source.write_text("".join(f'#include "{header}"\n' for header in headers), encoding="utf-8")
        # -dD keeps the #define lines.
        flags = ["-x", "c", "-E", "-P", "-dD", "-nostdinc", "-I", folder]
        return subprocess.check_output([*compiler, *flags, source], encoding="utf-8")


def declarations(preprocessed: str) -> str:
    lines = []
    for line in filter(None, map(str.strip, preprocessed.splitlines())):
        if constant := CONSTANT.fullmatch(line):  # cffi evaluates expressions only in enums.
            lines.append(f"enum {{ {constant[1]} = {constant[2]} }};")
        elif not line.startswith("#"):
            lines.append(line)
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--headers", nargs="+", required=True)
    parser.add_argument("--compiler", nargs=argparse.REMAINDER, required=True)
    options = parser.parse_args()
    text = declarations(preprocess(options.compiler, options.headers))
    options.output.write_bytes(gzip.compress(text.encode(), mtime=0))
