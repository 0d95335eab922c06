"""Another build is kept apart from ours, and is reported apart from the peers."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stridewise
from benchmarks import against


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A copy of this build. An editable install keeps its sources and its binaries in two places."""
    folder = tmp_path_factory.mktemp("build")
    for module in (stridewise, stridewise._core):
        shutil.copytree(Path(module.__file__).parent, folder / "stridewise", dirs_exist_ok=True)
    return str(folder)


def test_the_other_build_has_its_own_library_and_classes(folder):
    other, threads = against.load(folder), stridewise.get_num_threads()
    other.set_num_threads(threads + 1)
    assert (stridewise.get_num_threads(), other.get_num_threads()) == (threads, threads + 1)
    assert f"lib{other.__name__}.so" in Path("/proc/self/maps").read_text()
    assert other.dnnl.memory is not stridewise.dnnl.memory
    with pytest.raises(other.dnnl.error):
        other.dnnl.memory.desc([-3], other.dnnl.memory.data_type.f32, [1])


def test_what_is_no_build_is_refused(tmp_path):
    with pytest.raises(against.BuildError, match="expected a commit, or a folder"):
        against.load(str(tmp_path))
    (tmp_path / "stridewise").mkdir()
    with pytest.raises(against.BuildError, match="not a built package"):
        against.load(str(tmp_path))


def test_it_runs_under_our_cap_and_is_no_rival(folder, tmp_path):
    (path := tmp_path / "cases.txt").write_text("[s]\nc op=pool alg=max src=1x4x9x9 k=2,3 post=add")
    options = [
        "--workloads",
        path,
        "--against",
        folder,
        "--peers",
        "none",
        "--isa",
        "portable",
        "-s",
        "0.001",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks", *options, "--json"],
        cwd=against.REPOSITORY,
        capture_output=True,
        text=True,
        check=True,
    )
    (suite,) = json.loads(done.stdout)["suites"]
    first, second = (case["against"]["ratio"] for case in suite["cases"])
    assert suite["against"] == pytest.approx({"mean": (first * second) ** 0.5, "lowest": min(first, second)})
    assert suite["mean"] is None
    for case in suite["cases"]:
        assert (case["against"]["kernel"], case["rivals"]) == (case["ours"]["kernel"], [])
    assert f"against {folder}: geometric mean" in done.stderr
