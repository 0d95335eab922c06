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


@pytest.mark.parametrize(
    "page", [page for page in PAGES if samples(page, "python")], ids=lambda page: page.name
)
def test_a_pages_python_samples_run_as_one_program(page, tmp_path):
    code = "".join(samples(page, "python"))
    if "import torch" in code:
        pytest.importorskip("torch")
    done = python("-c", code, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("language", "compiler"), [("c", ["cc"]), ("cpp", ["c++", "-std=c++17"])])
def test_the_c_and_cpp_samples_run(tmp_path, language, compiler):
    programs = [sample for page in PAGES for sample in samples(page, language)]
    assert programs
    for program in programs:
        (source := tmp_path / f"main.{language}").write_text(program)
        headers = f"-I{INCLUDE}", f"-I{INCLUDE}/compat/bnns"
        output_of(
            *compiler,
            *STRICT,
            *headers,
            source,
            *linking("stridewise_c"),
            "-lstridewise",
            "-o",
            tmp_path / "main",
        )
        output_of(tmp_path / "main")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("module", ["stridewise", "stridewise.bnns", "stridewise.torch._modules"])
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
