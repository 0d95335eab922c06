"""Pooling, from a list of the source elements in each window.

`method` is "max", "avg_include_padding" or "avg_exclude_padding". A window is given by `kernel`, `stride`,
`padding`, `dilation` and `ceil_mode`; `size` in their place asks for adaptive pooling.
"""

import numpy as np

from support.attributes import after
from support.window import window


def _sliding(inputs, axis, ceil_mode):
    """For each output and tap: its position, whether that is an element, and whether it is not overhang."""
    starts = np.arange(axis.outputs(inputs, ceil_mode))[:, None] * axis.stride - axis.before
    at = starts + np.arange(axis.kernel) * axis.dilation
    return at, (at >= 0) & (at < inputs), at < inputs + axis.after


def _adaptive(inputs, outputs):
    o = np.arange(outputs)[:, None]
    starts, ends = o * inputs // outputs, -(-(o + 1) * inputs // outputs)
    at = starts + np.arange((ends - starts).max())
    return at, at < ends, at < ends


def _outer(combine, tables):
    """Joins each axis' (outputs, taps) table into one of shape (*outputs, all taps in row-major order)."""
    result = tables[0]
    for table in tables[1:]:
        result = combine(result[..., None, :, None], table[:, None, :])
        result = result.reshape(*result.shape[:-2], -1)
    return result


def _windows(x, kernel=None, *, size=None, ceil_mode=False, **geometry):
    inputs = x.shape[2:]
    if size:
        axes = map(_adaptive, inputs, size)
    else:
        axes = map(_sliding, inputs, window(len(inputs), kernel, **geometry), [ceil_mode] * len(inputs))
    positions, real, declared = zip(*axes, strict=True)
    real = _outer(np.logical_and, real)
    places = _outer(np.add, [at * int(np.prod(inputs[i + 1 :])) for i, at in enumerate(positions)])
    return np.where(real, places, 0), real, _outer(np.logical_and, declared)


def _flat(x):
    return x.astype(np.float64).reshape(*x.shape[:2], -1)


def max_places(x, kernel=None, **geometry):
    """Where each maximum is: its number in the window, and its flat spatial index."""
    places, real, _ = _windows(x, kernel, **geometry)
    values = np.where(real, _flat(x)[:, :, places], -np.inf)
    first_maximum = (real & (values == values.max(-1, keepdims=True))).argmax(-1)
    last_nan = values.shape[-1] - 1 - np.isnan(values)[..., ::-1].argmax(-1)
    taps = np.where(np.isnan(values).any(-1), last_nan, first_maximum)
    return taps, np.take_along_axis(places[None, None], taps[..., None], -1)[..., 0]


def pool(x, method, kernel=None, *, post_ops=(), **geometry):
    places, real, declared = _windows(x, kernel, **geometry)
    values = _flat(x)[:, :, places]
    if method == "max":
        return after(post_ops, np.where(real, values, -np.inf).max(-1))
    counted = declared if method == "avg_include_padding" else real
    with np.errstate(invalid="ignore"):
        return after(post_ops, np.where(real, values, 0).sum(-1) / counted.sum(-1))


def pool_gradient(x, gradient, method, kernel=None, **geometry):
    gradient = gradient.astype(np.float64)
    if method == "max":
        places = max_places(x, kernel, **geometry)[1]
    else:
        places, real, declared = _windows(x, kernel, **geometry)
        counted = declared if method == "avg_include_padding" else real
        gradient = np.where(real, (gradient / counted.sum(-1))[..., None], 0)
    planes = np.arange(0, x.size, x[0, 0].size).reshape(*x.shape[:2], *[1] * (gradient.ndim - 2))
    return np.bincount((planes + places).ravel(), gradient.ravel(), x.size).reshape(x.shape)
