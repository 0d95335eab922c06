"""Resampling, pooling and convolution for CPUs, as functions of NumPy arrays.

`stridewise.dnnl` has them as oneDNN's classes, `.capi` and `.bnns` as C interfaces, and `.torch` for PyTorch.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stridewise import _core, dnnl
from stridewise._conv import Conv, conv, conv_transpose
from stridewise._core import (
    get_convolution_policy,
    get_num_threads,
    isa,
    set_convolution_policy,
    set_max_isa,
    set_num_threads,
    supported_isas,
)
from stridewise._plans import clear_cache
from stridewise._pool import adaptive_avg_pool, adaptive_max_pool, avg_pool, max_pool
from stridewise._resize import resize

__all__ = [
    "Conv",
    "__version__",
    "adaptive_avg_pool",
    "adaptive_max_pool",
    "avg_pool",
    "clear_cache",
    "conv",
    "conv_transpose",
    "dnnl",
    "get_cmake_dir",
    "get_convolution_policy",
    "get_include",
    "get_num_threads",
    "isa",
    "max_pool",
    "num_threads",
    "resize",
    "set_convolution_policy",
    "set_max_isa",
    "set_num_threads",
    "supported_isas",
]
__version__ = "0.1.0"


@contextmanager
def num_threads(count: int) -> Iterator[None]:
    """Overrides `set_num_threads` on this thread, for the length of a `with` block."""
    override = _core._override_threads(count)
    try:
        yield
    finally:
        del override


def get_cmake_dir() -> str:
    """The value of `stridewise_DIR` with which CMake's `find_package(stridewise)` finds this installation."""
    return str(Path(_core.__file__).parent / "lib" / "cmake" / "stridewise")


def get_include() -> str:
    """The folder of the C and C++ headers."""
    return str(Path(_core.__file__).parent / "include")
