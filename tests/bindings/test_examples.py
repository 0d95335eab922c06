"""The examples and the manual's samples run, and the stubs match the module."""

import importlib.metadata
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import stridewise as sw

ROOT = Path(__file__).parents[2]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120)


@pytest.fixture
def demo(tmp_path):
    """A copy, which writes beside itself and leaves the checkout's picture alone."""
    (tmp_path / "examples").mkdir()
    return shutil.copy(ROOT / "examples/demo.py", tmp_path / "examples")


@pytest.mark.parametrize("own_image", [False, True])
def test_the_demo_restores_the_same_bits(demo, tmp_path, own_image):
    Image.new("L", (2000, 1), 128).save(tmp_path / "line.png")
    done = python(demo, *[tmp_path / "line.png"] * own_image)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("restored, same bits") == 3
    written = {path.name for path in (tmp_path / "build/demo").iterdir()}
    assert written == {"resize.blob", "filter.blob", "pool.blob", "stages.png"}


def test_the_demo_explains_a_bad_image(demo):
    done = python(demo, demo)
    assert done.returncode == 1 and done.stderr.startswith("cannot read the image")


def test_the_java_style_example():
    done = python(ROOT / "examples/java_style.py")
    values = [0.0, 1.0, 3.0, 4.0, 8.0, 9.0, 11.0, 12.0]
    expected = [f" default: {values}", *[f"restored: {values}"] * 3, "allocations left after the scope: 0"]
    assert done.stdout.splitlines() == expected, done.stderr


def test_the_samples_in_the_manual():
    samples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/classes.md").read_text(), re.DOTALL)
    assert samples
    exec("".join(samples), {})


def test_the_stubs_are_current():
    pytest.importorskip("pybind11_stubgen")
    pytest.importorskip("ruff")
    done = python(ROOT / "tools/stubs.py", "--check")
    assert done.returncode == 0, done.stderr


def test_the_version_is_the_distributions():
    assert sw.__version__ == importlib.metadata.version("stridewise")
