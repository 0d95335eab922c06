"""The build under the flags and folders that packagers choose."""

import platform
import re
import shutil

import pytest

from support.programs import ROOT, output_of


def configure(build, *definitions, **variables):
    output_of("cmake", "-S", ROOT, "-B", build, "-G", "Ninja", *definitions, **variables)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the flags are those of x86-64")
@pytest.mark.parametrize(
    "flags",
    [
        "-march=x86-64-v4",
        *(pytest.param(f"-march={cpu}", marks=pytest.mark.slow) for cpu in ("native", "x86-64-v3")),
    ],
)
def test_each_kernel_is_built_for_its_own_isa_whatever_the_flags(tmp_path, flags):
    configure(tmp_path, CXXFLAGS=flags)
    for isa, widest in {"portable": "xmm", "avx2": "ymm", "avx512": "zmm"}.items():
        kernel = f"CMakeFiles/stridewise_{isa}.dir/csrc/convolution/kernels/overlap_add.cpp.o"
        output_of("cmake", "--build", tmp_path, "--target", kernel)
        assert max(re.findall("%([xyz]mm)", output_of("objdump", "-d", tmp_path / kernel))) == widest


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="pkg-config is not installed")
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (("/opt/libs", "include"), ["-I/opt/sw/include", "-L/opt/libs"]),
        (("/opt/libs", "/opt/headers"), ["-I/opt/headers", "-L/opt/libs"]),
        (("lib", "/opt/headers"), ["-I/opt/headers"]),
    ],
)
def test_pkg_config_names_absolute_folders(tmp_path, given, expected):
    folders = f"-DCMAKE_INSTALL_LIBDIR={given[0]}", f"-DCMAKE_INSTALL_INCLUDEDIR={given[1]}"
    configure(tmp_path, "-DCMAKE_INSTALL_PREFIX=/opt/sw", *folders)
    flags = output_of("pkg-config", "--cflags", "--libs", tmp_path / "stridewise.pc").split()
    assert flags[: len(expected)] == expected
