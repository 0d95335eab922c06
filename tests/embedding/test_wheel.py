"""A release wheel, outside the checkout and on older CPUs. `make check-wheel` builds it and runs this."""

import os
import shutil
import sys
import zipfile

import pytest

from support.programs import ROOT, cmake_build, output_of

pytestmark = pytest.mark.wheel

EVERY_PRIMITIVE = """
import sys
import numpy as np, stridewise as sw
assert not {"torch", "cffi", "ml_dtypes", "PIL", "rich", "matplotlib", "dask"} & set(sys.modules)
from stridewise import _core, bnns, capi, dnnl

def all_equal(y, value):
    assert np.allclose(np.float64(y), value, 1e-2), (y, value)

for layout in "nchw", "nhwc":
    for dtype in "float32", "float16", "bfloat16", "float64", "uint8":
        x = sw.resize(np.ones((1, 16, 16, 16), np.float32), 16, dtype=dtype, layout=layout)
        for method in "nearest", "linear", "lanczos":
            all_equal(sw.resize(x, (9, 21), method=method, antialias=True, layout=layout), 1)
        all_equal(sw.max_pool(x, 3, 2, return_indices=True, layout=layout)[0], 1)
        all_equal(sw.avg_pool(x, 3, 2, layout=layout), 1)
        for algorithm in "direct", "auto":
            layer = sw.Conv(np.ones((16, 16, 3, 3)), algorithm=algorithm, activation="gelu", layout=layout)
            all_equal(layer(x), 144)
        all_equal(sw.conv(x, np.ones((3, 3)), layout=layout), 9)
        all_equal(sw.conv_transpose(x, np.ones((16, 4, 2, 2)), stride=2, layout=layout), 16)

x, w = np.ones((1, 8, 8, 8), np.float32), np.ones((8, 8, 1, 1), np.float32)
of_x, of_w, small = np.empty_like(x), np.empty_like(w), np.ones((1, 8, 4, 4), np.float32)
_core._conv_gradients(x, x, w, of_x, of_w, None, "nchw")
all_equal(of_x, 8), all_equal(of_w, 64)
_core._pool_gradient(small, of_x, dnnl.algorithm.pooling_avg_include_padding, "nchw")
all_equal(of_x, 0.25)
_core._resize_gradient(2 * small, of_x, "nchw")
all_equal(of_x, 0.5)
all_equal(sw.gaussian_blur(sw.min_pool(x, 2, layout="nchw"), 1, layout="nchw"), 1)
from stridewise._cli import main
layer = "conv --src 1x8x8x8 --channels 8 --kernel 3 --dtype u8 --seconds 0.01 -o layer.blob"
assert main(["tune", *layer.split()]) == 0
print(sw.isa())
"""


def installed(folder, requirement):
    output_of(sys.executable, "-m", "venv", folder)
    # pip clones into TMPDIR. With paths relative to that, ccache finds the objects of `make build`.
    output_of(folder / "bin/pip", "install", requirement, cwd=folder, TMPDIR=folder, CCACHE_BASEDIR=folder)
    return folder


@pytest.fixture(scope="module")
def wheel():
    return max((ROOT / "dist").glob("*.whl"), key=os.path.getmtime)


@pytest.fixture(scope="module")
def environment(tmp_path_factory, wheel):
    return installed(tmp_path_factory.mktemp("clean"), wheel)


def test_it_installs_under_10_mb_with_its_types(wheel):
    files = zipfile.ZipFile(wheel).infolist()
    assert sum(file.file_size for file in files) < 10e6
    assert {"stridewise/py.typed", "stridewise/_core.pyi"} <= {file.filename for file in files}


def test_it_works_in_a_clean_environment(environment):
    output_of(environment / "bin/python", "-c", EVERY_PRIMITIVE, cwd=environment)
    info = dict(line.split(": ") for line in output_of(environment / "bin/stridewise", "info").splitlines())
    assert info["CMake directory"].startswith(str(environment))
    output_of(
        cmake_build(ROOT / "examples/c", environment / "c", f"stridewise_DIR={info['CMake directory']}")
        / "resize"
    )


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="qemu-user is not installed")
@pytest.mark.parametrize(("cpu", "isa"), [("Haswell", "avx2"), ("Nehalem", "portable")])
def test_it_runs_on_an_older_cpu(environment, cpu, isa):
    command = "qemu-x86_64", "-cpu", cpu, environment / "bin/python", "-c", EVERY_PRIMITIVE
    # An inherited setting could make NumPy's OpenBLAS use instructions that this CPU lacks.
    output = output_of(*command, cwd=environment, OPENBLAS_CORETYPE=cpu)
    assert output.split()[-1] == isa


@pytest.mark.slow
def test_pip_installs_from_git(tmp_path):
    output_of(installed(tmp_path, f"git+file://{ROOT}") / "bin/python", "-c", EVERY_PRIMITIVE, cwd=tmp_path)
