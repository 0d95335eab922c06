"""Builds and runs native.cpp. CXXFLAGS=-fsanitize=thread, or address, checks it with a sanitizer."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("native.cpp")
CSRC = Path(__file__).parents[2] / "csrc"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("native") / "checks"
    compiler = shlex.split(f"{os.environ.get('CXX', 'c++')} {os.environ.get('CXXFLAGS', '')}")
    flags = ["-std=c++20", "-pthread", f"-I{CSRC}", f"-I{CSRC / 'include'}"]
    subprocess.run([*compiler, *flags, SOURCE, *CSRC.glob("base/*.cpp"), "-ldl", "-o", path], check=True)
    return path


@pytest.mark.parametrize("check", re.findall(r"NAMED\((\w+_\w+)\)", SOURCE.read_text()))
def test_native(program, check):
    result = subprocess.run([program, check], capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
