"""How fast a case could be here: its arithmetic at the peak rate, or its bytes at the streaming rate.

Winograd multiplies less than is counted, and a strided or shrinking case may skip rows: those can beat it.
"""

import os
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from math import prod
from pathlib import Path
from typing import Any

from cffi import FFI

from .cases import Case
from .tensors import ALIGNMENT, UNREAD, Tensors

SOURCE = Path(__file__).with_name("limits.c")
BUILD_DIRECTORY = SOURCE.parents[1] / "build" / "benchmarks"
AVX512 = "-mavx512f -mavx512bw -mfma"
AVX2 = "-mavx2 -mfma"
FLAGS = {"portable": "", "avx2": AVX2, "avx2_vnni": AVX2, "avx512_base": AVX512, "avx512": AVX512}
EXTRAS = {"avx512_vnni": " -mavx512vnni", "avx512_bf16": " -mavx512bf16"}
PEAK_SECONDS, STREAM_SECONDS = 0.03, 0.008

ffi = FFI()
ffi.cdef("""
    double peak_f32(double), peak_bf16(double), peak_u8(double);
    double stream(const uintptr_t*, const size_t*, int, double);
""")


@dataclass(frozen=True)
class Limit:
    seconds: float
    #: "fma" or "mem".
    bound: str


def limit(case: Case, tensors: Tensors, isa: str, threads: int) -> Limit:
    """Overwrites the result."""
    arrays = [*(array for role, array in tensors.inputs.items() if role != UNREAD[case.prop]), tensors.result]
    sizes = [array.nbytes // threads // ALIGNMENT * ALIGNMENT for array in arrays]

    def stream(thread: int) -> float:
        starts = [array.ctypes.data + thread * size for array, size in zip(arrays, sizes, strict=True)]
        return float(_library(isa).stream(starts, sizes, len(arrays) - 1, STREAM_SECONDS))

    arithmetic = multiply_adds(case) / peak(case.dtype, isa, threads)
    memory = max(_on_threads(stream, threads))
    return Limit(arithmetic, "fma") if arithmetic > memory else Limit(memory, "mem")


def multiply_adds(case: Case) -> int:
    """Of a direct convolution that skips the taps in the padding. Other operations have none."""
    if case.op != "conv":
        return 0
    axes = zip(case.src[2:], case.dst[2:], case.kernel, case.stride, case.padding, case.dilation, strict=True)

    def outputs_before(position: int, outputs: int, stride: int) -> int:
        return min(max(-(-position // stride), 0), outputs)

    taps = (
        sum(
            outputs_before(size + p - t * d, outputs, s) - outputs_before(p - t * d, outputs, s)
            for t in range(k)
        )
        for size, outputs, k, s, p, d in axes
    )
    return case.src[0] * prod(case.weights[:2]) * prod(taps)


@cache
def peak(dtype: str, isa: str, threads: int) -> float:
    """Multiply-adds a second."""
    if dtype in ("f16", "u16", "s16"):
        return peak("f32", isa, threads)
    if dtype == "f64":
        return peak("f32", isa, threads) / 2
    function = getattr(_library(isa), f"peak_{dtype}")
    rate = sum(_on_threads(lambda _: function(PEAK_SECONDS), threads))
    return max(rate, peak("f32", isa, threads)) if dtype == "bf16" else rate


def _on_threads(work: Callable[[int], float], threads: int) -> list[float]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, range(threads)))


@cache
def _library(isa: str) -> Any:
    features = Path("/proc/cpuinfo").read_text()
    flags = FLAGS[isa] + "".join(
        flag for name, flag in EXTRAS.items() if isa == "avx512" and name in features
    )
    path = BUILD_DIRECTORY / f"limits-{sha256(SOURCE.read_bytes() + flags.encode()).hexdigest()[:16]}.so"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        command = f"{os.environ.get('CC', 'cc')} -O2 -ffp-contract=fast -shared -fPIC {flags}".split()
        subprocess.run([*command, SOURCE, "-o", partial], check=True)
        partial.replace(path)
    return ffi.dlopen(str(path))
