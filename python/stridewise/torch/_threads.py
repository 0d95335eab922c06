"""Running on PyTorch's threads."""

import ctypes
import os

import torch

from stridewise import _core

_MOST_THREADS = 1024


def _find_openmp() -> list[int]:
    """The addresses of the functions that start a team and place a thread in it, if PyTorch has them."""
    library, names = (
        ctypes.CDLL(torch._C.__file__),
        ("GOMP_parallel", "omp_get_thread_num", "omp_get_num_threads"),
    )
    if not torch._C.has_openmp or not all(hasattr(library, name) for name in names):
        return []
    return [ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in names]


_openmp = _find_openmp()
if _openmp and hasattr(os, "register_at_fork"):  # GNU OpenMP hangs in a forked child.
    os.register_at_fork(after_in_child=_openmp.clear)


class following_torchs_threads:
    """Within it our calls use PyTorch's threads, or as many, unless the user has set another count."""

    def __enter__(self) -> None:
        count = min(torch.get_num_threads(), _MOST_THREADS)
        self._scope = None
        if not _core._threads_were_chosen() or _core.get_num_threads() == count:
            self._scope = _core._borrow_threads(_openmp, count) if _openmp else _core._override_threads(count)

    def __exit__(self, *exception: object) -> None:
        del self._scope
