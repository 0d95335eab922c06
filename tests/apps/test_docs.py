"""The manual and the docstrings tell the truth, and the stubs match the module."""

import doctest
import importlib
import importlib.metadata
import re

import pytest

import stridewise as sw
from support.programs import INCLUDE, ROOT, STRICT, linking, output_of, python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def samples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


COMPILERS = {"c": ["cc"], "cpp": ["c++", "-std=c++17"]}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if samples(page, "(?:python|c|cpp)")], ids=lambda page: page.name
)
def test_a_pages_samples_run(page, tmp_path, monkeypatch):
    """Its Python is one program, which may leave files for its C and C++."""
    monkeypatch.chdir(tmp_path)
    code = "".join(samples(page, "python"))
    if "import torch" in code:
        pytest.importorskip("torch")
    done = python("-c", code, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for language, compiler in COMPILERS.items():
        for program in samples(page, language):
            (source := tmp_path / f"main.{language}").write_text(program)
            flags = *STRICT, f"-I{INCLUDE}", f"-I{INCLUDE}/compat/bnns"
            output_of(*compiler, *flags, source, *linking("stridewise_c"), "-lstridewise", "-o", "main")
            output_of("./main")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "module", ["stridewise", "stridewise.bnns", "stridewise.torch._modules", "stridewise.torch"]
)
def test_docstring_examples(module):
    if "torch" in module:
        pytest.importorskip("torch")
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted and not failed


def test_the_stubs_are_current():
    pytest.importorskip("pybind11_stubgen")
    pytest.importorskip("ruff")
    done = python(ROOT / "tools/stubs.py", "--check")
    assert done.returncode == 0, done.stderr


def test_the_version_is_the_distributions():
    assert sw.__version__ == importlib.metadata.version("stridewise")
    assert f"VERSION {sw.__version__} " in (ROOT / "CMakeLists.txt").read_text()
