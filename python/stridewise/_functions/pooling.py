"""Pooling arrays."""

from collections.abc import Callable
from typing import Any, Literal, Protocol, cast, overload

from stridewise._core import _adaptive_pool, _pool, algorithm
from stridewise._functions.types import Array, Input, Output, Padding, PaddingMode, PerAxis

_MAX, _MIN = algorithm.pooling_max, algorithm.pooling_min
_MEAN, _PADDED_MEAN = algorithm.pooling_avg_exclude_padding, algorithm.pooling_avg_include_padding


class _ExtremePool(Protocol):
    @overload
    def __call__(
        self,
        x: Input,
        kernel: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        *,
        ceil_mode: bool = False,
        return_indices: Literal[False] = False,
        padding_mode: PaddingMode | None = None,
        layout: str | None = None,
        out: Output | None = None,
    ) -> Array: ...
    @overload
    def __call__(
        self,
        x: Input,
        kernel: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        *,
        ceil_mode: bool = False,
        return_indices: Literal[True],
        padding_mode: PaddingMode | None = None,
        layout: str | None = None,
        out: Output | None = None,
    ) -> tuple[Array, Array]: ...
    @overload
    def __call__(
        self,
        x: Input,
        kernel: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        *,
        ceil_mode: bool = False,
        return_indices: bool,
        padding_mode: PaddingMode | None = None,
        layout: str | None = None,
        out: Output | None = None,
    ) -> Array | tuple[Array, Array]: ...


def _extreme(function: Callable[..., Any]) -> _ExtremePool:
    """Tells type checkers that the result depends on `return_indices`."""
    return cast(_ExtremePool, function)


@_extreme
def max_pool(
    x: Input,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    return_indices: bool = False,
    padding_mode: PaddingMode | None = None,
    layout: str | None = None,
    out: Output | None = None,
) -> Any:
    """The maximum of each window. The last NaN wins, and among equals the first in row-major order.

    Args:
        kernel: The window's sizes.
        stride: The step between windows; by default, `kernel`.
        padding: A number, one number or (before, after) pair per axis, "valid", "same", "same_lower" or
            "full".
        dilation: The step between a window's elements.
        ceil_mode: Keeps a last window that overhangs the input.
        return_indices: Also returns each maximum's flat spatial index, as PyTorch does.
        padding_mode: "zeros", "reflect", "symmetric", "replicate" or "circular". By default the padding holds
            nothing.
        layout: One letter for each axis, such as "hwc". Without it, `x` is a Pillow image, purely spatial,
            or N, C, spatial.
        out: Receives the maxima.

    >>> import numpy as np
    >>> values, indices = max_pool(np.uint8([1, 5, 3, 2]), 2, return_indices=True)
    >>> values.tolist(), indices.tolist()
    ([5, 3], [1, 2])
    """
    indices = bool(return_indices)
    return _pool(x, _MAX, kernel, stride, padding, dilation, ceil_mode, padding_mode, indices, layout, out)


@_extreme
def min_pool(
    x: Input,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    return_indices: bool = False,
    padding_mode: PaddingMode | None = None,
    layout: str | None = None,
    out: Output | None = None,
) -> Any:
    """The minimum of each window, with the arguments of `max_pool` and its rules for NaN and for ties.

    >>> min_pool([4, 1, 5, 9, 2], 3, 1, "same").tolist()
    [1, 1, 1, 2, 2]
    """
    indices = bool(return_indices)
    return _pool(x, _MIN, kernel, stride, padding, dilation, ceil_mode, padding_mode, indices, layout, out)


def avg_pool(
    x: Input,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    padding_mode: PaddingMode | None = None,
    layout: str | None = None,
    out: Output | None = None,
) -> Array:
    """The mean of each window. Integer means are exact, with ties to even.

    The divisor counts padding unless `count_include_pad` is false, and never what `ceil_mode` overhangs. The
    other arguments are those of `max_pool`.

    >>> avg_pool([1.0, 2, 3, 4, 5], 2, ceil_mode=True).tolist()
    [1.5, 3.5, 5.0]
    """
    mean = _PADDED_MEAN if count_include_pad else _MEAN
    result: Array = _pool(
        x, mean, kernel, stride, padding, dilation, ceil_mode, padding_mode, False, layout, out
    )
    return result


def adaptive_avg_pool(
    x: Input, size: PerAxis, *, layout: str | None = None, out: Output | None = None
) -> Array:
    """Means over `size` windows that cover each spatial axis. A size of 1 is global pooling.

    >>> import numpy as np
    >>> adaptive_avg_pool(np.ones((8, 512, 7, 7), np.float32), 1).shape
    (8, 512, 1, 1)
    """
    result: Array = _adaptive_pool(x, _MEAN, size, False, layout, out)
    return result


@overload
def adaptive_max_pool(
    x: Input,
    size: PerAxis,
    *,
    return_indices: Literal[False] = False,
    layout: str | None = None,
    out: Output | None = None,
) -> Array: ...
@overload
def adaptive_max_pool(
    x: Input,
    size: PerAxis,
    *,
    return_indices: Literal[True],
    layout: str | None = None,
    out: Output | None = None,
) -> tuple[Array, Array]: ...
@overload
def adaptive_max_pool(
    x: Input, size: PerAxis, *, return_indices: bool, layout: str | None = None, out: Output | None = None
) -> Array | tuple[Array, Array]: ...
def adaptive_max_pool(
    x: Input,
    size: PerAxis,
    *,
    return_indices: bool = False,
    layout: str | None = None,
    out: Output | None = None,
) -> Any:
    """Maxima over `size` windows that cover each spatial axis. The other arguments are those of `max_pool`.

    >>> import numpy as np
    >>> adaptive_max_pool(np.int16([3, 1, 4, 1, 5]), 2).tolist()
    [4, 5]
    """
    return _adaptive_pool(x, _MAX, size, bool(return_indices), layout, out)
