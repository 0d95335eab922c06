"""Our kernels for the operators behind PyTorch's `interpolate`."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from stridewise import _core
from stridewise.torch._tensors import OperatorKernel, are_floats, array_of, empty, format_of, layout_of

#: With fewer inputs and outputs, our Python overhead exceeds the time of PyTorch's kernel.
LEAST_ELEMENTS = 1 << 13


class Filter(NamedTuple):
    """What an operator does, in the terms of `interpolate`."""

    mode: str
    rank: int
    antialias: bool = False

    @property
    def is_nearest(self) -> bool:
        return self.mode.startswith("nearest")


OPERATORS = {
    **{Filter("nearest", rank): f"upsample_nearest{rank}d" for rank in (1, 2, 3)},
    **{Filter("nearest-exact", rank): f"_upsample_nearest_exact{rank}d" for rank in (1, 2, 3)},
    Filter("linear", 1): "upsample_linear1d",
    Filter("bilinear", 2): "upsample_bilinear2d",
    Filter("trilinear", 3): "upsample_trilinear3d",
    Filter("bicubic", 2): "upsample_bicubic2d",
    **{Filter(mode, 2, True): f"_upsample_{mode}2d_aa" for mode in ("bilinear", "bicubic", "lanczos")},
}


#: Arguments of the compiled functions, by name.
Conventions = dict[str, Any]


def _conventions(filter: Filter, scales: Sequence[float] | None, align_corners: bool) -> Conventions:
    """Without `scales`, the sizes set the coordinates."""
    return {
        "scale": scales,
        "method": filter.mode.removesuffix("-exact"),
        "antialias": filter.antialias,
        "coordinates": "align_corners" if align_corners else None,
        "match": None if align_corners or filter.mode == "nearest-exact" else "torch",
        "layout": layout_of(filter.rank + 2, filter.rank),
    }


def _picks_alike(mode: str, old: int, new: int, given: float | None, ours: float | None, wide: bool) -> bool:
    """Whether we take the pixel that PyTorch takes on each of its code paths, along one axis.

    Which path it takes depends on the layout, the sizes and the direction. Some find the step in float32 and
    some in the tensor's type, and some round the position to float32 before they drop its fraction.
    """
    if max(old, new) > 1 << 23:
        return False
    places = np.arange(new) + (0.5 if mode == "nearest-exact" else 0.0)
    step = 1 / given if given else old / new
    single = np.float32(step) if given else np.float32(old) / np.float32(new)
    positions = [(places * np.float64(single)).astype(np.float32)]
    if wide:
        positions += [places * step, (places * step).astype(np.float32)]
    if mode == "nearest-exact":
        # This path subtracts a half and adds it again.
        positions.append((places * np.float64(single) - 0.5).astype(np.float32) + np.float32(0.5))
    line = np.arange(old, dtype=np.float64 if wide else np.float32).reshape(1, 1, old)
    conventions = _conventions(Filter(mode, 1), (ours,) if ours else None, False)
    picks = _core._resize(line, None if ours else new, **conventions).ravel()
    return all(np.array_equal(np.minimum(np.floor(each), old - 1), picks) for each in positions)


@functools.lru_cache(maxsize=1024)
def resizing(
    filter: Filter, inputs: tuple[int, ...], sizes: tuple[int, ...], dtype: torch.dtype, *options: Any
) -> Conventions | None:
    """Our arguments for the operator's trailing `options`. None if PyTorch would refuse or differ."""
    align_corners, *given = (False, *options) if filter.is_nearest else options
    given = [*([] if align_corners else given), *[None] * filter.rank][: filter.rank]
    if filter.antialias and (align_corners or sizes[-1] == 1 or dtype.itemsize == 2):
        return None
    fractional = False
    for old, new, scale in zip(inputs, sizes, given, strict=True):
        if scale is not None and not math.isclose(old * scale, new, rel_tol=1e-15):
            # PyTorch takes shortcuts when a fraction keeps or doubles a size, and we round near-integers.
            if new in (old, 2 * old) or not 2**-8 < old * scale - new < 1 - 2**-8:
                return None
            fractional = True
    scales = [scale or new / old for old, new, scale in zip(inputs, sizes, given, strict=True)]
    if filter.is_nearest and not all(
        _picks_alike(filter.mode, old, new, theirs, ours if fractional else None, dtype is torch.float64)
        for old, new, theirs, ours in zip(inputs, sizes, given, scales, strict=True)
    ):
        return None
    return _conventions(filter, scales if fractional else None, align_corners)


def _problem(
    filter: Filter, tensor: Tensor, shape: Sequence[int], sizes: Sequence[int], options: Sequence[Any]
) -> Conventions | None:
    """The conventions for an input of that `shape`, or None to leave the call to PyTorch."""
    if not are_floats(tensor) or not len(shape) - 2 == len(sizes) == filter.rank or min(*shape, *sizes) < 1:
        return None
    if math.prod(shape) + math.prod((*shape[:2], *sizes)) < LEAST_ELEMENTS:
        return None
    return resizing(filter, tuple(shape[2:]), tuple(sizes), tensor.dtype, *options)


def _forward(filter: Filter, x: Tensor, sizes: Sequence[int], *options: Any) -> Tensor | None:
    if not (request := _problem(filter, x, x.shape, sizes, options)):
        return None
    result = empty((*x.shape[:2], *sizes), x.dtype, format_of(x))
    _core._resize(array_of(x), None if request["scale"] else sizes, out=array_of(result), **request)
    return result


def _backward(
    filter: Filter, gradient: Tensor, sizes: Sequence[int], shape: Sequence[int], *options: Any
) -> Tensor | None:
    request = _problem(filter, gradient, shape, sizes, options)
    if not request or gradient.shape != (*shape[:2], *sizes):
        return None
    # Only some of PyTorch's kernels keep the gradient's format.
    keeps_format = filter.mode in ("bilinear", "trilinear") or (filter.is_nearest and filter.rank == 2)
    order = format_of(gradient) if keeps_format else torch.contiguous_format
    result = empty(shape, gradient.dtype, order)
    _core._resize_gradient(array_of(gradient), array_of(result), **request)
    return result


KERNELS: dict[str, OperatorKernel] = {
    name + suffix: functools.partial(kernel, filter)
    for filter, name in OPERATORS.items()
    for suffix, kernel in (("", _forward), ("_backward", _backward))
}
