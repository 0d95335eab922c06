"""Resampling, pooling and convolution for CPUs, as functions of NumPy arrays.

`stridewise.dnnl` has them as oneDNN's classes, `.capi` and `.bnns` as C interfaces, and `.torch` for PyTorch.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from stridewise import _libraries  # isort: skip
from stridewise import _core, dnnl
from stridewise._core import (
    clear_cache,
    forget_plans,
    get_convolution_policy,
    get_num_threads,
    isa,
    set_convolution_policy,
    set_max_isa,
    set_num_threads,
    supported_isas,
)
from stridewise._functions import convolution as _conv
from stridewise._functions import pooling as _pool
from stridewise._functions import resizing as _resize
from stridewise._functions.convolution import Conv, conv, conv_transpose
from stridewise._functions.filtering import gaussian_blur, separable_conv
from stridewise._functions.pooling import adaptive_avg_pool, adaptive_max_pool, avg_pool, max_pool, min_pool
from stridewise._functions.resizing import resize
from stridewise._tuning import load_plans, save_plans, stored_plans, tuning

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
    "forget_plans",
    "gaussian_blur",
    "get_cmake_dir",
    "get_convolution_policy",
    "get_dnnl_prefix",
    "get_include",
    "get_num_threads",
    "isa",
    "load_plans",
    "max_pool",
    "min_pool",
    "num_threads",
    "resize",
    "save_plans",
    "separable_conv",
    "set_convolution_policy",
    "set_max_isa",
    "set_num_threads",
    "stored_plans",
    "supported_isas",
    "tuning",
]
__version__ = "0.1.0"

# Pickles refer to `stridewise.<name>`. Older ones, and those of `Conv`, need the module aliases below.
for _member in list(globals().values()):
    if getattr(_member, "__module__", "").startswith(("stridewise._functions.", "stridewise._tuning")):
        _member.__module__ = __name__
for _name, _module in {"_conv": _conv, "_pool": _pool, "_resize": _resize, "_plans": _core}.items():
    sys.modules[f"{__name__}.{_name}"] = _module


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
    return str(_libraries.LIB / "cmake" / "stridewise")


def get_dnnl_prefix(major: Literal[2, 3] = 3) -> str:
    """A folder for `CMAKE_PREFIX_PATH`, in which CMake finds this library as that version of oneDNN."""
    if major not in (2, 3):
        raise ValueError(f"major: got {major!r}; expected 2 or 3")
    return str(_libraries.LIB / "stridewise" / f"dnnl{major}")


def get_include() -> str:
    """The folder of the C and C++ headers."""
    return str(_libraries.INCLUDE)
