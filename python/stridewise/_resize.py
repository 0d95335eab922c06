"""Resizing arrays."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from stridewise import _pillow, dnnl
from stridewise._axes import Layout, PerAxis, choice, integers, layout_of, per_axis, real
from stridewise._errors import refusal
from stridewise._operands import NUMBERS, Array, Operand, as_picture, native
from stridewise._plans import Plan, cpu, plan_for, writable

Option = TypeVar("Option", bound=Enum)

_FILTERS = {
    name: dnnl.algorithm[f"resampling_{name}"] for name in ("nearest", "linear", "cubic", "lanczos", "area")
}
METHODS = _FILTERS | {
    "bilinear": _FILTERS["linear"],
    "trilinear": _FILTERS["linear"],
    "bicubic": _FILTERS["cubic"],
}
_MATCHES = {mode.name: mode for mode in dnnl.match_mode if mode is not dnnl.match_mode.none}


def resize(
    x: ArrayLike,
    size: PerAxis | None = None,
    *,
    scale: float | Sequence[float] | None = None,
    method: str = "linear",
    antialias: bool | None = None,
    coordinates: str | None = None,
    rounding: str | None = None,
    cubic_a: float | None = None,
    edge: str | None = None,
    match: str | None = None,
    dtype: DTypeLike | None = None,
    layout: str | None = None,
    out: Array | None = None,
) -> Array:
    """Resizes the 1 to 3 spatial axes of `x`.

    Args:
        size: The new sizes, in axis order (height before width).
        scale: In place of `size`: gives floor(input * scale) outputs, and sets their coordinates.
        method: "nearest", "linear", "cubic", "lanczos" or "area".
        antialias: Widens the filter when shrinking. Off by default.
        coordinates: "half_pixel" (the default), "align_corners", "asymmetric", "pytorch_half_pixel" or
            "half_pixel_symmetric", as ONNX defines them.
        rounding: For nearest: "half_up" (the default), "half_down", "floor" or "ceil".
        cubic_a: For cubic; -0.75 by default.
        edge: "clamp", or "renormalize" to drop taps outside the input (the default with antialias).
        match: "pillow", "torch" or "opencv": that library's conventions, in place of the five above.
            With "pillow", a Pillow image gives Pillow's values or is refused.
        dtype: The result's type, if not that of `x`.
        layout: One letter for each axis, such as "hwc". Without it, `x` is purely spatial or N, C, spatial.
        out: Receives the result.

    >>> resize(np.float32([0, 4]), 4).tolist()
    [0.0, 1.0, 3.0, 4.0]
    >>> photo = np.zeros((480, 640, 3), np.uint8)
    >>> resize(photo, (224, 224), method="lanczos", match="pillow", layout="hwc").shape
    (224, 224, 3)
    """
    modes = None
    if type(x) is not np.ndarray:
        x, modes = as_picture(x, "x")
    if out is not None:
        out = writable(out, x=x)
    options = size, scale, method, antialias, coordinates, rounding, cubic_a, edge, match
    if modes:
        return _resize_picture(x, modes, out, options, dtype, layout)
    if (
        x.itemsize > 8
        and x.dtype.kind in "fc"
        and method == "nearest"
        and (dtype is None or x.dtype == dtype)
    ):
        return _pick_wide(x, out, options, layout)
    result: Array = plan_for(plan_resize, (x, out), (*options, dtype, layout)).run((x,), out)
    return result


def _resize_picture(
    x: Array,
    modes: set[str],
    out: Array | None,
    options: tuple[Any, ...],
    dtype: DTypeLike | None,
    layout: str | None,
) -> Array:
    """`x` comes from Pillow images of these modes."""
    size, scale, method, *conventions, match = options
    choice(method, METHODS, "method")
    if layout is None and x.ndim == 2:
        layout = "hw"
    if match == "pillow":
        method = _pillow.method_for(modes, method)
    plan = plan_for(plan_resize, (x, out), (size, scale, method, *conventions, match, dtype, layout))
    shape = plan.outputs[0].shape
    if match != "pillow":
        # A filter that keeps the size returns the input, unless it is scaled by a fraction.
        if method != "nearest" and (shape != x.shape or scale is not None):
            _pillow.check_blendable(modes, "x")
    elif method != "nearest":
        if shape != x.shape:
            _pillow.check_matched(modes, x)
    elif _pillow.has_own_nearest(modes):
        picked = _pillow.pick_nearest(x, shape)
        return resize(picked, scale=1, method=method, dtype=dtype, layout=plan.layout.letters, out=out)
    result: Array = plan.run((x,), out)
    return result


def _pick_wide(x: Array, out: Array | None, options: tuple[Any, ...], layout: str | None) -> Array:
    """Nearest for elements of more than 8 bytes, 8 bytes at a time."""
    source = Operand.of(x, native(x.dtype, None, "x"))
    words = np.dtype((np.int64, x.itemsize // 8))
    parts = np.moveaxis(source.take(x).view(words), -1, 0)
    picked = [plan_for(plan_resize, (part, None), (*options, None, layout)).run((part,)) for part in parts]
    target = source.result(picked[0].shape, source.dtype, out)
    result = target.empty() if out is None else out
    np.stack(picked, axis=-1, out=result.view(words))
    return result


def _option(value: str | None, modes: type[Option], name: str) -> Option | None:
    return None if value is None else choice(value, modes.__members__, name)


def plan_resize(
    x: Array,
    out: Array | None,
    size: Any,
    scale: Any,
    method: str,
    antialias: Any,
    coordinates: str | None,
    rounding: str | None,
    cubic_a: Any,
    edge: str | None,
    match: str | None,
    dtype: DTypeLike | None,
    layout: str | None,
) -> Plan:
    if (size is None) == (scale is None):
        raise refusal(f"size and scale: got {'neither' if size is None else 'both'}; expected exactly one")
    algorithm = choice(method, METHODS, "method")
    if not isinstance(antialias, bool | np.bool_ | int | None):
        raise TypeError(f"antialias: got {antialias!r}; expected True, False or None")
    axes: Layout = layout_of(x.shape, layout, size, scale)
    rank = len(axes.spatial)
    options = dnnl.resampling_options(
        antialias=None if antialias is None else bool(antialias),
        coordinates=_option(coordinates, dnnl.coordinate_mode, "coordinates"),
        rounding=_option(rounding, dnnl.rounding_mode, "rounding"),
        cubic_a=None if cubic_a is None else real(cubic_a, "cubic_a"),
        edge=_option(edge, dnnl.edge_mode, "edge"),
        match=dnnl.match_mode.none if match is None else choice(match, _MATCHES, "match"),
        scales=() if scale is None else [real(entry, "scale") for entry in per_axis(scale, rank, "scale")],
    )
    wanted = native(x.dtype if dtype is None else dtype, None, "dtype")
    copies = method == "nearest" and x.dtype.kind in "biufc" and wanted.name == x.dtype.name
    source = Operand.of(x, native(x.dtype, None if copies else NUMBERS, "x"))

    def describe(dst: dnnl.memory.desc) -> dnnl.primitive_desc:
        inference = dnnl.prop_kind.forward_inference
        return dnnl.resampling_forward.primitive_desc(
            cpu(), inference, algorithm, source.describe(axes), dst, options
        )

    if size is None:
        dims = describe(dnnl.memory.desc()).dst_desc().get_dims()
    else:
        dims = axes.logical(x.shape)[:2] + integers(size, rank, "size")
    target = source.result(axes.shape(dims), native(wanted, None if copies else NUMBERS, "dtype"), out)
    return Plan(
        describe(target.describe(axes)), axes, {dnnl.DNNL_ARG_SRC: source}, {dnnl.DNNL_ARG_DST: target}
    )
