"""Pooling arrays."""

from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from stridewise import dnnl
from stridewise._arrays import dtype_of
from stridewise._axes import Padding, PerAxis, integers, layout_of
from stridewise._operands import NUMBERS, Array, Operand, as_array, as_picture, native
from stridewise._plans import Plan, cpu, plan_for, writable
from stridewise._window import window_of

_MAX, _MEAN, _PADDED_MEAN = "max", "avg_exclude_padding", "avg_include_padding"


@overload
def max_pool(
    x: ArrayLike,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    return_indices: Literal[False] = False,
    layout: str | None = None,
    out: Array | None = None,
) -> Array: ...
@overload
def max_pool(
    x: ArrayLike,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    return_indices: Literal[True],
    layout: str | None = None,
    out: Array | None = None,
) -> tuple[Array, Array]: ...
@overload
def max_pool(
    x: ArrayLike,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    return_indices: bool,
    layout: str | None = None,
    out: Array | None = None,
) -> Array | tuple[Array, Array]: ...
def max_pool(
    x: ArrayLike,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    return_indices: bool = False,
    layout: str | None = None,
    out: Array | None = None,
) -> Any:
    """The maximum of each window. The last NaN wins, and among equals the first in row-major order.

    Args:
        kernel: The window's sizes.
        stride: The step between windows; by default, `kernel`.
        padding: A number, one number or (before, after) pair per axis, "valid", "same" or "same_lower".
        dilation: The step between a window's elements.
        ceil_mode: Keeps a last window that overhangs the input.
        return_indices: Also returns each maximum's flat spatial index, as PyTorch does.
        layout: One letter for each axis, such as "hwc". Without it, `x` is purely spatial or N, C, spatial.
        out: Receives the maxima.

    >>> values, indices = max_pool(np.uint8([1, 5, 3, 2]), 2, return_indices=True)
    >>> values.tolist(), indices.tolist()
    ([5, 3], [1, 2])
    """
    return _pool(
        x,
        out,
        (_MAX, kernel, (stride, padding, dilation, ceil_mode), "indices" if return_indices else None, layout),
    )


def avg_pool(
    x: ArrayLike,
    kernel: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    *,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    layout: str | None = None,
    out: Array | None = None,
) -> Array:
    """The mean of each window. Integer means are exact, with ties to even.

    The divisor counts padding unless `count_include_pad` is false, and never what `ceil_mode` overhangs. The
    other arguments are those of `max_pool`.

    >>> avg_pool(np.float32([1, 2, 3, 4, 5]), 2, ceil_mode=True).tolist()
    [1.5, 3.5, 5.0]
    """
    reduction = _PADDED_MEAN if count_include_pad else _MEAN
    result: Array = _pool(x, out, (reduction, kernel, (stride, padding, dilation, ceil_mode), None, layout))
    return result


def adaptive_avg_pool(
    x: ArrayLike, size: PerAxis, *, layout: str | None = None, out: Array | None = None
) -> Array:
    """Means over `size` windows that cover each spatial axis. A size of 1 is global pooling.

    >>> adaptive_avg_pool(np.ones((8, 512, 7, 7), np.float32), 1).shape
    (8, 512, 1, 1)
    """
    result: Array = _pool(x, out, (_MEAN, size, None, None, layout))
    return result


@overload
def adaptive_max_pool(
    x: ArrayLike,
    size: PerAxis,
    *,
    return_indices: Literal[False] = False,
    layout: str | None = None,
    out: Array | None = None,
) -> Array: ...
@overload
def adaptive_max_pool(
    x: ArrayLike,
    size: PerAxis,
    *,
    return_indices: Literal[True],
    layout: str | None = None,
    out: Array | None = None,
) -> tuple[Array, Array]: ...
@overload
def adaptive_max_pool(
    x: ArrayLike, size: PerAxis, *, return_indices: bool, layout: str | None = None, out: Array | None = None
) -> Array | tuple[Array, Array]: ...
def adaptive_max_pool(
    x: ArrayLike,
    size: PerAxis,
    *,
    return_indices: bool = False,
    layout: str | None = None,
    out: Array | None = None,
) -> Any:
    """Maxima over `size` windows that cover each spatial axis. The other arguments are those of `max_pool`.

    >>> adaptive_max_pool(np.int16([3, 1, 4, 1, 5]), 2).tolist()
    [4, 5]
    """
    return _pool(x, out, (_MAX, size, None, "indices" if return_indices else None, layout))


def _pool(x: Any, out: Array | None, options: tuple[Any, ...]) -> Any:
    if type(x) is not np.ndarray:
        # A maximum is one of the values, so it may be a palette index.
        x = as_picture(x, "x")[0] if options[0] == _MAX else as_array(x, "x")
    if out is not None:
        out = writable(out, x=x)
    return plan_for(plan_pool, (x, out), options).run((x,), out)


def plan_pool(
    x: Array,
    out: Array | None,
    reduction: str,
    sizes: Any,
    sliding: tuple[Any, Any, Any, Any] | None,
    record: Literal["indices", "taps"] | None,
    layout: str | None,
) -> Plan:
    """`sizes` is the kernel or, without (stride, padding, dilation, ceil_mode), the size of the result.

    Taps are a smaller record of the maxima's places than indices, and serve only the gradient.
    """
    axes = layout_of(x.shape, layout, sizes, *(sliding or ()))
    dims = axes.logical(x.shape)
    options = dnnl.pooling_options(indices=record == "indices")
    geometry: list[Any] = [options]
    if sliding is None:
        outputs = integers(sizes, len(dims) - 2, "size")
    else:
        stride, padding, dilation, ceil_mode = sliding
        kernel = integers(sizes, len(dims) - 2, "kernel")
        options.ceil_mode = bool(ceil_mode)
        window = window_of(
            dims[2:],
            kernel,
            kernel if stride is None else stride,
            padding,
            dilation,
            ceil_mode=options.ceil_mode,
        )
        outputs = window.outputs
        geometry = [window.strides, kernel, window.gaps, window.before, window.after, options]
    source = Operand.of(x, native(x.dtype, [*NUMBERS, "bool"] if reduction == _MAX else NUMBERS, "x"))
    target = source.result(axes.shape(dims[:2] + outputs), source.dtype, out)
    desc = dnnl.pooling_forward.primitive_desc(
        cpu(),
        dnnl.prop_kind.forward_training if record else dnnl.prop_kind.forward_inference,
        dnnl.algorithm[f"pooling_{reduction}"],
        source.describe(axes),
        target.describe(axes),
        *geometry,
    )
    results = {dnnl.DNNL_ARG_DST: target}
    if record:
        results[dnnl.DNNL_ARG_WORKSPACE] = target.result(
            target.shape, dtype_of(desc.workspace_desc().get_data_type())
        )
    return Plan(desc, axes, {dnnl.DNNL_ARG_SRC: source}, results)
