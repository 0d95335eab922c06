"""The arrays of a case, which every contender shares."""

from dataclasses import dataclass
from functools import cache
from math import prod, sqrt
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .cases import Case, Sizes

Array = NDArray[Any]

ALIGNMENT = 64
# Inputs repeat one run of noise, which is far quicker than drawing them.
# A prime length lines up with no row or plane.
NOISE_LENGTH = 262_139
NUMPY_NAMES = {
    "f32": "float32",
    "bf16": "bfloat16",
    "f16": "float16",
    "f64": "float64",
    "u8": "uint8",
    "s8": "int8",
    "u16": "uint16",
    "s16": "int16",
    "s32": "int32",
}
RESULTS = {"fwd": "dst", "bwd_d": "diff_src", "bwd_w": "diff_weights"}
# The input that only the forward pass before it reads.
UNREAD = {"fwd": None, "bwd_d": "src", "bwd_w": "weights"}


@dataclass(frozen=True)
class Tensors:
    """Arrays by oneDNN's argument names, with their axes in logical order."""

    inputs: dict[str, Array]
    result: Array


def numpy_type(name: str) -> DTypeLike:
    if name == "bf16":
        import ml_dtypes

        bfloat16: DTypeLike = ml_dtypes.bfloat16
        return bfloat16
    return NUMPY_NAMES[name]


def aligned(shape: Sizes, dtype: DTypeLike, layout: str = "first") -> Array:
    size = prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + ALIGNMENT, np.uint8)
    flat = raw[-raw.ctypes.data % ALIGNMENT :][:size].view(dtype)
    if layout == "first":
        return flat.reshape(shape)
    return np.moveaxis(flat.reshape(shape[0], *shape[2:], shape[1]), -1, 1)


def stored(array: Array, layout: str) -> Array:
    """A C-contiguous view of a data tensor."""
    return array if layout == "first" else np.moveaxis(array, 1, -1)


@cache
def _noise(dtype: str, seed: int) -> Array:
    random = np.random.default_rng(seed)
    if dtype in ("u8", "s8"):
        return random.integers(0, 256, NOISE_LENGTH, np.uint8).view(numpy_type(dtype))
    if dtype in ("u16", "s16"):
        return random.integers(0, 65536, NOISE_LENGTH, np.uint16).view(numpy_type(dtype))
    return random.standard_normal(NOISE_LENGTH, np.float32).astype(numpy_type(dtype))


def _random(shape: Sizes, dtype: str, seed: int, layout: str = "first") -> Array:
    array = aligned(shape, numpy_type(dtype), layout)
    flat = stored(array, layout).reshape(-1)
    for start in range(0, flat.size, NOISE_LENGTH):
        flat[start : start + NOISE_LENGTH] = _noise(dtype, seed)[: flat.size - start]
    return array


def make_tensors(case: Case) -> Tensors:
    inputs = {"src": _random(case.src, case.dtype, 0, case.layout)}
    if case.prop != "fwd":
        inputs["diff_dst"] = _random(case.dst, case.dtype, 1, case.layout)
    if case.post == "add":
        inputs["addend"] = _random(case.dst, case.dtype, 4, case.layout)
    if case.op == "conv":
        inputs["weights"] = _random(case.weights, "s8" if case.dtype == "u8" else case.dtype, 2)
        if case.prop == "fwd":
            inputs["bias"] = _random((case.out_channels,), "f64" if case.dtype == "f64" else "f32", 3)
        if case.dtype == "u8":
            # These put most results inside the range of a byte.
            inputs["scales"] = aligned((case.out_channels,), np.float32)
            inputs["scales"][:] = np.linspace(0.003, 0.006, case.out_channels) / sqrt(prod(case.weights[1:]))
            inputs["bias"] += 128
        if case.zero_point:
            inputs["zero_point"] = np.array([case.zero_point], np.int32)
        if case.is_image_filter:  # OpenCV takes one kernel for all channels.
            for role in inputs.keys() & {"weights", "bias"}:
                inputs[role][1:] = inputs[role][0]
    if case.prop == "bwd_w":
        return Tensors(inputs, aligned(case.weights, numpy_type(case.dtype)))
    return Tensors(
        inputs, aligned(case.dst if case.prop == "fwd" else case.src, numpy_type(case.dtype), case.layout)
    )
