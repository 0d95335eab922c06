"""Resizing arrays."""

from typing import SupportsFloat

import numpy as np
from numpy.typing import DTypeLike

from stridewise._core import _resize
from stridewise._functions import pillow
from stridewise._functions.inputs import parts_of
from stridewise._functions.types import (
    Array,
    Coordinates,
    CropBox,
    Edge,
    Input,
    Match,
    Output,
    PerAxis,
    Reals,
    ResizeMethod,
    Rounding,
)


def resize(
    x: Input,
    size: PerAxis | None = None,
    *,
    scale: Reals | None = None,
    method: ResizeMethod = "linear",
    antialias: bool | np.bool_ | None = None,
    coordinates: Coordinates | None = None,
    rounding: Rounding | None = None,
    cubic_a: SupportsFloat | None = None,
    edge: Edge | None = None,
    match: Match | None = None,
    box: CropBox | None = None,
    alpha: bool = False,
    mean: Reals | None = None,
    std: Reals | None = None,
    dtype: DTypeLike | None = None,
    layout: str | None = None,
    out_layout: str | None = None,
    out: Output | None = None,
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
        box: The part to resize: (start, stop) in pixels for each spatial axis. They may be fractional, and
            taps may reach outside them.
        alpha: The last channel is opacity: colours are multiplied by it before filtering, and divided after.
        mean, std: A number, or one for each channel, in the units of `x`. The result is (y - mean) / std.
        dtype: The result's type, if not that of `x` or, with `mean` or `std`, float32.
        layout: One letter for each axis, such as "hwc". Without it, `x` is a Pillow image, purely spatial,
            or N, C, spatial.
        out_layout: The result's axes, contiguous in that order, such as "chw".
        out: Receives the result.

    >>> import numpy as np
    >>> resize(np.float32([0, 4]), 4).tolist()
    [0.0, 1.0, 3.0, 4.0]
    >>> photo = np.zeros((480, 640, 3), np.uint8)
    >>> resize(photo, (224, 224), method="lanczos", match="pillow", layout="hwc").shape
    (224, 224, 3)
    >>> resize(photo, 224, box=[(0, 480), (80, 560)], mean=127, std=64, layout="hwc", out_layout="chw").shape
    (3, 224, 224)
    """
    integer_passes = False
    if type(x) is not np.ndarray and (modes := pillow.modes_of(parts_of(x))):
        if match == "pillow":
            treatment = pillow.treatment_of(modes, method == "nearest")
            if treatment == "nearest":
                _resize(np.zeros(1), 1, method=method)  # Only to validate `method`.
                method = "nearest"
            alpha, integer_passes = alpha or treatment == "alpha", treatment in ("alpha", "integers")
        if method != "nearest" and (objection := pillow.objection(modes, "x", match == "pillow")):
            # At an unchanged size nothing is blended, so any mode is fine.
            keeps = scale is None and box is None
            if not keeps or _resize(x, size, method="nearest", layout=layout).shape != np.asarray(x).shape:
                raise objection
    # fmt: off
    result: Array = _resize(
        x, size, scale, method, antialias, coordinates, rounding, cubic_a, edge, match, box, alpha, mean, std,
        dtype, layout, out_layout, out, integer_passes,
    )
    # fmt: on
    return result
