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


@pytest.mark.parametrize(
    "flags", ["-fno-exceptions -fno-rtti -D_GLIBCXX_USE_CXX11_ABI=0", "-D_GLIBCXX_DEBUG"]
)
def test_the_headers_suit_old_and_unusual_builds(tmp_path, flags):
    flags = "-std=c++11", *flags.split(), f"-I{INCLUDE}/compat/v3", *linking("stridewise")
    assert output_of(
        compiled(tmp_path, HERE / "cpp11.cpp", *flags), STRIDEWISE_NUM_THREADS=1
    ).splitlines() == [
        "f32 [1, 1, 2] abc, 3 axes",
        "0 1 3 4 restored",
        "0 0 4 4",
        "portable exact",
        "f32 abcd eltwise_relu cpu_isa_sse41 3",
        "1 1",
    ]


def test_no_exported_name_depends_on_how_the_standard_library_is_configured():
    listing = output_of("nm", "--dynamic", "--defined-only", "--demangle", LIB / "libstridewise.so")
    # The Python module alone uses those of `impl` that take vectors.
    public = [
        line for line in listing.splitlines() if not re.search(r"conv_then|map_elements|Sequence", line)
    ]
    assert not [
        line
        for line in public
        if " T " in line and re.search("std::vector|cxx11|unordered_map|optional", line)
    ]


@pytest.mark.parametrize("ours_first", [False, True])
def test_our_header_may_stand_beside_onednns(tmp_path, ours_first):
    root = Path(os.environ.get("ONEDNN_DIR", "/usr"), "include")
    if not (root / "dnnl.hpp").exists():
        pytest.skip("oneDNN is not installed")
    includes = ["#include <stridewise/stridewise.hpp>\n", "#include <dnnl.hpp>\n"][:: 1 if ours_first else -1]
    (tmp_path / "both.cpp").write_text("".join(includes) + "dnnl::memory theirs; stridewise::memory ours;\n")
    output_of("c++", *STRICT, "-fsyntax-only", f"-I{INCLUDE}", f"-I{root}", tmp_path / "both.cpp")


FIND_PACKAGE = "find_package(dnnl {major} CONFIG REQUIRED)\ntarget_link_libraries(app DNNL::dnnl)"
FIND_FILES = """find_path(headers dnnl.h REQUIRED)
    find_library(library dnnl REQUIRED)
    target_include_directories(app PRIVATE ${{headers}})
    target_link_libraries(app ${{library}})"""


@pytest.mark.parametrize("finding", [FIND_PACKAGE, FIND_FILES], ids=["package", "files"])
@pytest.mark.parametrize("major", [2, 3])
def test_a_build_file_for_onednn_finds_us_in_the_prefix(tmp_path, finding, major):
    (tmp_path / "app.c").write_text("""#include <oneapi/dnnl/dnnl.h>
        #include <stdio.h>
        int main(void) {
          printf("%d %s %s", dnnl_version()->major, dnnl_version()->hash,
                 dnnl_status2str(dnnl_set_verbose(0)));
        }""")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(app C)\n"
        "add_executable(app app.c)\n" + finding.format(major=major)
    )
    build = cmake_build(tmp_path, tmp_path / "build", f"CMAKE_PREFIX_PATH={sw.get_dnnl_prefix(major)}")
    assert output_of(build / "app") == f"{major} stridewise success"


def test_the_one_line_calls(tmp_path):
    program = compiled(tmp_path, HERE / "arrays.cpp", f"-I{INCLUDE}", *linking("stridewise"))
    assert [line.strip() for line in output_of(program).splitlines()] == [
        *["0 8 2 10", "200 100 120 20"],
        *["40 140 120 220", "1 1 3 3", "0 100 80 180", "20 120 100 200"],
        *["10 110 90 190", "1 2 3 4", "3 5 7 4", "7 10 7 4", "1 2 2"],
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
    assert len(names) > 100 and all("stridewise::" in name or "stridewise_v3_" in name for name in names)
    inner = {match[1] for name in names if (match := re.search(r"stridewise::impl::(\w+)[<(]", name))}
    for_headers = {
        "share",
        "create",
        "refuse_empty_handle",
        "throw_error",
        "isa_name",
        "supported_isa_names",
        "policy_name",
    }
    assert inner == for_headers | {"conv_then", "map_elements"}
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
