"""Filtering arrays an axis at a time."""

from collections.abc import Sequence

from numpy.typing import DTypeLike

from stridewise._core import _gaussian_blur, _separable_conv
from stridewise._functions.types import Array, Input, Output, Padding, PaddingMode, PerAxis, Reals


def separable_conv(
    x: Input,
    kernels: Sequence[Input | None] | Array,
    stride: PerAxis = 1,
    padding: Padding = "same",
    *,
    padding_mode: PaddingMode = "zeros",
    dtype: DTypeLike | None = None,
    layout: str | None = None,
    out: Output | None = None,
) -> Array:
    """Correlates every channel with one 1-D kernel, or None, along each spatial axis.

    The result has the type of `x` unless `dtype` says otherwise; integers are rounded and saturated. The
    other arguments are those of `conv`.

    >>> import numpy as np
    >>> separable_conv(np.uint8([[0, 40, 0, 0]]), [None, [0.25, 0.5, 0.25]]).tolist()
    [[10, 20, 10, 0]]
    """
    result: Array = _separable_conv(x, kernels, stride, padding, padding_mode, dtype, layout, out)
    return result


def gaussian_blur(
    x: Input,
    sigma: Reals,
    *,
    radius: PerAxis | None = None,
    padding_mode: PaddingMode = "symmetric",
    dtype: DTypeLike | None = None,
    layout: str | None = None,
    out: Output | None = None,
) -> Array:
    """Blurs the spatial axes, by default with the kernel and the border of `scipy.ndimage.gaussian_filter`.

    Args:
        sigma: In pixels: a number, or one for each spatial axis. 0 leaves an axis as it is.
        radius: The taps on each side of the centre; by default 4 sigma, rounded.
        dtype: The result's type, if not that of `x`.

    >>> import numpy as np
    >>> gaussian_blur(np.uint8([0, 0, 200, 0, 0]), 0.8).tolist()
    [4, 46, 100, 46, 4]
    """
    result: Array = _gaussian_blur(x, sigma, radius, padding_mode, dtype, layout, out)
    return result
