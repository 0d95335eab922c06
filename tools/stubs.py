"""Writes the type stubs of the installed extension module. With --check, fails if they are out of date."""

import argparse
import ast
import enum
import logging
import operator
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pybind11_stubgen

from stridewise import _core

STUBS = Path(__file__).resolve().parents[1] / "python/stridewise/_core.pyi"

# Overloads overlap, and subclasses redefine `put` and `equals`, just as they do in Java.
HEADER = """\
# Written by tools/stubs.py from the compiled module.
# ruff: noqa: E501
# mypy: disable-error-code="overload-cannot-match, override"
import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsFloat, SupportsIndex, overload
from numpy.typing import NDArray
from typing_extensions import Buffer, Self
from stridewise import _core
from stridewise._javacpp.options import pooling_options, resampling_options
"""

REPLACEMENTS = {
    r"(?m)^(from \S+ )?import .*\n": "",
    r"\b(typing|typing_extensions|collections\.abc)\.": "",
    r"SupportsInt \| SupportsIndex": "SupportsIndex",
    r"SupportsFloat \| SupportsIndex": "SupportsFloat",
    r"\(self: [\w.]+( \| None)?": "(self",
    r"(\*args|\*\*kwargs)\)": r"\1: Any)",
    r"numpy\.ndarray": "NDArray[Any]",
    r"Callable(?=[,)])": "Callable[..., Any]",
    r"__all__: list": "__all__",
    r"-> list:": "-> list[Any]:",
    r"(->|\w:) tuple(?=[:,)])": r"\1 tuple[Any, ...]",
    # Inside a class, the bare name would mean the nested class itself.
    r"\(primitive_desc\):": "(_core.primitive_desc):",
}


def prepare(scope: Any) -> None:
    """Makes the classes of `scope` look like those that pybind11-stubgen expects."""
    for cls in vars(scope).values():
        if not isinstance(cls, type) or cls.__module__ != "stridewise.dnnl":
            continue
        cls.__module__ = _core.__name__
        prepare(cls)
        if issubclass(cls, _core.Pointer) and "__init__" in vars(cls):

            def constructor(*args, **kwargs): ...  # Bare, so that the docstring is read instead.

            constructor.__doc__ = str(cls.__init__.__doc__).replace(f"{cls.__name__}(", "__init__(")
            cls.__init__ = constructor


def tidy(scope: ast.Module | ast.ClassDef, path: str = "") -> None:
    """Spells enums as type checkers want them, and drops `__new__`."""
    scope.body = [node for node in scope.body if getattr(node, "name", None) != "__new__"]
    for node in scope.body:
        if not isinstance(node, ast.ClassDef):
            continue
        cls = operator.attrgetter(path + node.name)(_core)
        if issubclass(cls, enum.Enum):
            members = "\n".join(f"{name} = {member.value}" for name, member in cls.__members__.items())
            node.body = ast.parse(members).body
        else:
            tidy(node, f"{path}{node.name}.")


def generate() -> str:
    prepare(_core)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        pybind11_stubgen.main([_core.__name__, "--output-dir", folder, "--ignore-unresolved-names", ".*"])
        tree = ast.parse(Path(folder, "stridewise/_core.pyi").read_text())
    del tree.body[0]  # The docstring.
    tidy(tree)
    text = re.sub(r'"""\n\s*(.*)\n\s*"""', r'"""\1"""', ast.unparse(tree))
    for pattern, replacement in REPLACEMENTS.items():
        text = re.sub(pattern, replacement, text)
    text = HEADER + text
    for command in (["check", "--fix-only"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", "--stdin-filename", str(STUBS)]
        text = subprocess.run(ruff, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout
    return text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if not parser.parse_args().check:
        STUBS.write_text(generate())
    elif STUBS.read_text() != generate():
        sys.exit(f"{STUBS} is out of date; run tools/stubs.py")
