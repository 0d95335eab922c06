"""Resampling as one matrix for each axis. Positions that come from sizes are exact fractions."""

import functools
import math
from fractions import Fraction

import numpy as np

from support.attributes import after

HALF = Fraction(1, 2)

ROUNDINGS = {
    "half_up": lambda x: math.floor(x + HALF),
    "half_down": lambda x: math.ceil(x - HALF),
    "floor": math.floor,
    "ceil": math.ceil,
}
COORDINATES = ["half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel", "half_pixel_symmetric"]


def scaled(size, scale):
    """The output size that a scale gives, and the scale if it also sets the coordinates."""
    product = size * scale
    if abs(product - round(product)) <= min(2**-22 * product, 2**-8):
        return round(product), None
    return math.floor(product), scale


def _position(o, inputs, outputs, scale, coordinates):
    if outputs == 1 and coordinates in ("align_corners", "pytorch_half_pixel"):
        return 0
    if coordinates == "align_corners":
        return Fraction(o * (inputs - 1), outputs - 1)
    if coordinates == "asymmetric":
        return o / scale
    offset = inputs * HALF * (1 - outputs / (scale * inputs)) if coordinates == "half_pixel_symmetric" else 0
    return offset + (o + HALF) / scale - HALF


def _matched_nearest(inputs, outputs, match):
    o = np.arange(outputs)
    if match == "pillow":
        return np.cumsum(np.where(o == 0, inputs / outputs / 2, inputs / outputs))
    if match == "torch":
        return o.astype(np.float32) * (np.float32(inputs) / np.float32(outputs))
    return o * (1 / (outputs / inputs))


def _area(inputs, outputs, scale, match):
    i, o = np.arange(inputs), np.arange(outputs)[:, None]
    if match == "pillow":
        step = inputs / outputs
        centre, width = (o + 0.5) * step, max(step, 1)
        distance = (i - centre + 0.5) * (1 / width)
        # The window's ends round on their own, which decides some ties.
        is_inside = (i >= np.floor(centre - width / 2 + 0.5)) & (i < np.floor(centre + width / 2 + 0.5))
        return is_inside & (distance > -0.5) & (distance <= 0.5)
    if match == "torch":
        return (i >= o * inputs // outputs) & (i * outputs < (o + 1) * inputs)
    edges = np.array([float(edge / scale) for edge in range(outputs + 1)])[:, None]
    return np.maximum(np.minimum(i + 1, edges[1:]) - np.maximum(i, edges[:-1]), 0)


def _filter(method, distance, a, lobes):
    t = np.abs(distance)
    if method == "linear":
        return np.maximum(1 - t, 0)
    if method == "cubic":
        return np.select([t < 1, t < 2], [((a + 2) * t - (a + 3)) * t * t + 1, a * (t - 1) * (t - 2) ** 2])
    return np.where(t < lobes, np.sinc(t) * np.sinc(t / lobes), 0)


@functools.lru_cache(maxsize=64)
def axis_matrix(
    inputs,
    outputs,
    method,
    scale=None,
    *,
    antialias=False,
    coordinates="half_pixel",
    rounding="half_up",
    cubic_a=-0.75,
    edge=None,
    match=None,
):
    """The weight of each input (columns) in each output (rows)."""
    scale = scale or Fraction(outputs, inputs)
    positions = [_position(o, inputs, outputs, scale, coordinates) for o in range(outputs)]
    if method == "nearest":
        picks = (
            _matched_nearest(inputs, outputs, match) if match else list(map(ROUNDINGS[rounding], positions))
        )
        weights = np.clip(picks, 0, inputs - 1).astype(int)[:, None] == np.arange(inputs)
    elif method == "area":
        weights = _area(inputs, outputs, scale, match)
    else:
        antialias = antialias or match == "pillow"
        widening = float(max(1 / scale, 1)) if antialias else 1
        lobes = 4 if match == "opencv" else 3
        reach = math.ceil(lobes * widening) + 1
        taps = np.arange(-reach, inputs + reach)
        distances = np.array([taps - math.floor(p) - float(p % 1) for p in positions])
        spread = _filter(method, distances / widening, -0.5 if match and antialias else cubic_a, lobes)
        weights = spread[:, reach:-reach].copy()
        if (edge or ("renormalize" if antialias else "clamp")) == "clamp":
            weights[:, 0] += spread[:, :reach].sum(1)
            weights[:, -1] += spread[:, -reach:].sum(1)
    return weights / weights.sum(1, keepdims=True)


def _matrices(x, size, method, scales, options):
    inputs = x.shape[2:]
    targets = map(scaled, inputs, scales) if scales else ((outputs, None) for outputs in size)
    return [
        axis_matrix(i, o, method, scale, **options) for i, (o, scale) in zip(inputs, targets, strict=True)
    ]


def along_axes(matrices, x):
    """Multiplies each spatial axis by its matrix. A weight of zero hides NaN and Inf."""
    x = x.astype(np.float64)
    for matrix in matrices:
        x = np.moveaxis(x, 2, -1)
        if np.isfinite(x).all():
            x = np.tensordot(x, matrix, (-1, 1))
        else:
            rows, columns = np.nonzero(matrix)
            used, starts = np.unique(rows, return_index=True)
            terms, x = x[..., columns] * matrix[rows, columns], np.zeros((*x.shape[:-1], len(matrix)))
            with np.errstate(invalid="ignore"):
                x[..., used] = np.add.reduceat(terms, starts, -1)
    return x


def resample(x, size, method="linear", *, scales=None, post_ops=(), **options):
    return after(post_ops, along_axes(_matrices(x, size, method, scales, options), x))


def resample_gradient(x, gradient, method="linear", *, scales=None, **options):
    return along_axes(
        [matrix.T for matrix in _matrices(x, gradient.shape[2:], method, scales, options)], gradient
    )
