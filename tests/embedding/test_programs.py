"""C and C++ programs built against the installed package."""

import ctypes.util
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import stridewise as sw
from support.programs import INCLUDE, LIB, ROOT, STRICT, call, cmake_build, linking, output_of, script_output

HERE = Path(__file__).parent
DOUBLED = "0 1 3 4\n2 3 5 6\n6 7 9 10\n8 9 11 12\n"
V3_OUTPUT = "18 18 36 36 90 90 108 108 4 4 9 9 22 22 27 27 0133 invalid_arguments 20"


def compiled(folder, source, *flags):
    output_of("c++", "-std=c++17", *STRICT, source, *flags, "-pthread", "-o", folder / "program")
    return folder / "program"


def check_examples(folder, *definitions):
    assert output_of(cmake_build(ROOT / "examples/c", folder / "c", *definitions) / "resize") == DOUBLED
    program = cmake_build(ROOT / "examples/cpp", folder / "cpp", *definitions) / "run_layer"
    assert output_of(sys.executable, ROOT / "examples/cpp/export_layer.py", folder).endswith("tuned\n")
    assert output_of(program, folder).endswith("restored, same bits\n")
    assert "python" not in output_of("readelf", "--dynamic", program).replace(str(LIB), "")
    (folder / "layer.blob").write_bytes(b"SWCB")
    assert "cache_blob" in call(program, folder).stderr


def test_the_examples_find_the_package_and_get_pythons_bits(tmp_path):
    check_examples(tmp_path, f"stridewise_DIR={sw.get_cmake_dir()}")


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="pkg-config is not installed")
def test_pkg_config(tmp_path):
    flags = output_of(
        "pkg-config", "--cflags", "--libs", "stridewise-dnnl_v2", PKG_CONFIG_PATH=LIB / "pkgconfig"
    )
    output_of("cc", ROOT / "examples/c/resize.c", *flags.split(), "-o", tmp_path / "resize")
    assert output_of(tmp_path / "resize", LD_LIBRARY_PATH=LIB) == DOUBLED


def test_a_program_for_onednn_v3_compiles_unchanged(tmp_path):
    program = compiled(tmp_path, HERE / "v3_program.cpp", f"-I{INCLUDE}/compat/v3", *linking("stridewise"))
    assert output_of(program) == V3_OUTPUT


@pytest.mark.skipif(
    "ONEDNN_DIR" not in os.environ, reason="ONEDNN_DIR does not name an installation of oneDNN v3"
)
def test_that_program_does_the_same_with_onednn(tmp_path):
    root = os.environ["ONEDNN_DIR"]
    flags = f"-I{root}/include", f"-L{root}/lib", "-ldnnl", f"-Wl,-rpath,{root}/lib"
    assert output_of(compiled(tmp_path, HERE / "v3_program.cpp", *flags)) == V3_OUTPUT


def test_the_one_line_calls(tmp_path):
    program = compiled(tmp_path, HERE / "arrays.cpp", f"-I{INCLUDE}", *linking("stridewise"))
    assert [line.strip() for line in output_of(program).splitlines()] == [
        *["0 8 2 10", "200 100 120 20"],
        *["40 140 120 220", "1 1 3 3", "0 100 80 180", "20 120 100 200"],
        *["10 110 90 190", "1 2 3 4", "3 5 7 4", "1 2 2"],
        "out kernel out layout x out",
    ]


def test_a_stream_runs_on_the_applications_threads(tmp_path):
    program = compiled(tmp_path, HERE / "own_threads.cpp", f"-I{INCLUDE}", *linking("stridewise"))
    assert output_of(program, STRIDEWISE_NUM_THREADS=4) == "1 1 0"


@pytest.mark.parametrize("threads", [1, 3])
def test_primitives_run_while_a_thread_or_the_program_ends(tmp_path, threads):
    program = compiled(tmp_path, HERE / "at_exit.cpp", f"-I{INCLUDE}", *linking("stridewise"))
    # glibc overwrites what is freed, so that using it again shows.
    freed = {"MALLOC_PERTURB_": 165, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    stages = output_of(program, STRIDEWISE_NUM_THREADS=threads, **freed).split()
    assert stages == ["thread", "thread_local", "main", "atexit", "static"]


def test_only_public_symbols_are_exported():
    listing = output_of("nm", "--dynamic", "--defined-only", "--demangle", LIB / "libstridewise.so")
    names = [line.split(" ", 2)[2] for line in listing.splitlines()]
    assert len(names) > 100 and all("stridewise::" in name for name in names)
    inner = {match[1] for name in names if (match := re.search(r"stridewise::impl::(\w+)[<(]", name))}
    # The headers' inline code calls the first three, and the Python module the others.
    assert inner == {"share", "create", "refuse_empty_handle", "conv_then", "map_elements"}
    assert [
        line.split()[-1]
        for line in output_of("nm", "-D", "--defined-only", "-g", sw._core.__file__).splitlines()
        if " T " in line
    ] == ["PyInit__core"]


@pytest.mark.skipif(not ctypes.util.find_library("dnnl"), reason="oneDNN is not installed")
@pytest.mark.parametrize("ours_first", [False, True])
def test_one_process_holds_us_pytorch_and_onednn(ours_first):
    pytest.importorskip("torch")
    imports = [
        "import stridewise as sw, stridewise.capi as capi",
        "import torch; real = ctypes.CDLL(ctypes.util.find_library('dnnl'))",
    ]
    code = f"""import ctypes.util; {"; ".join(imports[:: 1 if ours_first else -1])}
x, w = torch.randn(2, 16, 40, 40), torch.randn(16, 16, 3, 3)
print(torch.allclose(torch.from_numpy(sw.conv(x, w)), torch.nn.functional.conv2d(x, w), atol=1e-3))
real.dnnl_version.restype = ctypes.c_size_t
for version in capi.lib.dnnl_version(), capi.ffi.cast("dnnl_version_t*", real.dnnl_version()):
    print(capi.ffi.string(version.hash) == b"stridewise")
"""
    assert script_output(code).split() == ["True", "True", "False"]


@pytest.mark.slow
def test_add_subdirectory_and_then_an_installation_without_python(tmp_path):
    def project(name, get_library):
        (tmp_path / name).mkdir()
        (tmp_path / name / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.22)
            project(app C CXX)
            {get_library}
            add_executable(static_c {ROOT}/examples/c/resize.c)
            target_link_libraries(static_c PRIVATE stridewise::c_static)
            target_include_directories(static_c PRIVATE {ROOT}/csrc/include/compat/v2)
            add_executable(v3 {HERE}/v3_program.cpp)
            target_link_libraries(v3 PRIVATE stridewise::dnnl_v3)""")
        build = cmake_build(
            tmp_path / name, tmp_path / name / "build", f"CMAKE_PREFIX_PATH={tmp_path}/prefix"
        )
        assert (output_of(build / "static_c"), output_of(build / "v3")) == (DOUBLED, V3_OUTPUT)
        assert "libstridewise" not in output_of("readelf", "--dynamic", build / "static_c")
        return build

    output_of(
        "cmake",
        "--install",
        project("inside", f"add_subdirectory({ROOT} stridewise)"),
        "--prefix",
        tmp_path / "prefix",
    )
    project("outside", "find_package(stridewise 0.1 REQUIRED)")
    check_examples(tmp_path, f"CMAKE_PREFIX_PATH={tmp_path}/prefix")
