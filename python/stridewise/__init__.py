"""Resampling, pooling and convolution for CPUs. `stridewise.dnnl` has them as oneDNN's classes."""

from collections.abc import Iterator
from contextlib import contextmanager

from stridewise import _core, dnnl
from stridewise._core import get_num_threads, isa, set_max_isa, set_num_threads, supported_isas

__all__ = [
    "__version__",
    "dnnl",
    "get_num_threads",
    "isa",
    "num_threads",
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
