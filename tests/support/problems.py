"""Hypothesis strategies for problems.

They draw shapes and options, never data, so that a failing case prints in a few lines. A `large` problem is
big enough to be cut into jobs for several threads.
"""

import math
from typing import NamedTuple

import numpy as np
from hypothesis import assume, settings
from hypothesis import strategies as st

from support import reference
from support.attributes import Binary, Eltwise, Prelu, Sum
from support.reference.convolution import output_shape
from support.reference.resampling import COORDINATES, ROUNDINGS, scaled
from support.tensors import DENSE_LAYOUTS, LAYOUTS
from support.values import CHANNELS, noise
from support.window import Axis, window

FILTERS = ["linear", "nearest", "cubic", "lanczos", "area"]
PILLOW_FILTERS = dict(zip(FILTERS, ["BILINEAR", "NEAREST", "BICUBIC", "LANCZOS", "BOX"], strict=True))
AVERAGES = ["avg_include_padding", "avg_exclude_padding"]
REDUCTIONS = ["max", *AVERAGES]
PADDING_MODES = ["reflect", "replicate", "circular"]

# For tests whose examples are slow.
fewer = settings(max_examples=max(settings().max_examples // 8, 1))


def pick(*values):
    return st.sampled_from(values)


ranks = pick(2, 1, 2, 3)
channel_counts = pick(*CHANNELS)
layouts = pick(*DENSE_LAYOUTS) | pick(
    *DENSE_LAYOUTS, *LAYOUTS, *zip(DENSE_LAYOUTS, DENSE_LAYOUTS[::-1], strict=True)
)
any_layouts = st.tuples(pick(*LAYOUTS), pick(*LAYOUTS))
weights_layouts = pick("any", "channels_first", "any", "channels_last", "spatial_first", "scattered")
guards = pick(None, "end", "start")


def _batch_and_sizes(draw, rank, pixels, large):
    """A batch size and spatial sizes with at most that many pixels; if `large`, not many fewer."""
    sizes = []
    for axis in range(rank):
        pixels = max(pixels, 1)
        if large:
            side = min(round(pixels ** (1 / (rank - axis))), 300)
            size = side if axis == rank - 1 else draw(st.integers(side // 2 + 1, 2 * side))
        else:
            widths = pick((1, 8), (9, 40), (41, 300) if rank < 3 else (5, 20))
            low, high = draw(widths if axis == 0 else pick((1, 4), (3, 8), (5, 20)))
            size = draw(st.integers(min(low, pixels // 2 + 1), min(high, pixels)))
        sizes.insert(0, size)
        pixels //= size
    return max(pixels if large else min(pixels, draw(pick(1, 2, 1, 3))), 1), sizes


def _shape(draw, rank, large, channels=channel_counts):
    channels = draw(channels)
    batch, sizes = _batch_and_sizes(draw, draw(rank), (300_000 if large else 30_000) // channels, large)
    return batch, channels, sizes


class Resampling(NamedTuple):
    shape: tuple
    size: list
    method: str
    options: dict

    @property
    def output_shape(self):
        return (*self.shape[:2], *self.size)


def _conventions(method):
    if method == "area":
        return st.just({})
    options = {"coordinates": pick(*COORDINATES)}
    if method == "nearest":
        options["rounding"] = pick(*ROUNDINGS)
    else:
        options |= {"antialias": pick(True, False), "edge": pick("clamp", "renormalize")}
    if method == "cubic":
        options["cubic_a"] = pick(-0.5, -0.75, -1.0, -0.6)
    return st.fixed_dictionaries({}, optional=options)


@st.composite
def resamplings(draw, methods=FILTERS, *, rank=ranks, channels=channel_counts, conventions=True, large=False):
    batch, channels, sizes = _shape(draw, rank, large, channels)
    pairs = []
    for longer in sizes:
        ratio = draw(pick(None, 2, None, 1, None, 3, 4))
        shorter = (
            max(longer // ratio, 1) if ratio else draw(st.integers(longer // 3 + 1 if large else 1, longer))
        )
        pair = shorter, shorter * ratio if ratio else longer
        pairs.append(pair[:: draw(pick(1, -1))])
    inputs, outputs = zip(*pairs, strict=True)
    method = draw(pick(*methods))
    return Resampling(
        (batch, channels, *inputs), list(outputs), method, draw(_conventions(method)) if conventions else {}
    )


@st.composite
def scaled_resamplings(draw):
    """With `scales` among the options."""
    shape, _, method, options = draw(resamplings(channels=pick(1, 3, 17)))
    choices = [1.5, 0.3, 0.5, 0.6, 0.75, 1.0, 1.05, 1.3, 1.8, 2.0, 2.05, 2.5]
    scales = [draw(pick(*[scale for scale in choices if size * scale >= 1])) for size in shape[2:]]
    size = [scaled(*axis)[0] for axis in zip(shape[2:], scales, strict=True)]
    return Resampling(shape, size, method, options | {"scales": scales})


def _axes(draw, rank, most_padding, negative=True):
    """Windows: ordinary ones, alike on every axis, or else anything. `most_padding` is a function of their
    extent.
    """
    if draw(st.booleans()):
        kernel = draw(pick(3, 1, 2, 3, *([5, 7] if rank < 3 else [])))
        padding = draw(pick(kernel // 2, 0))
        return [Axis(kernel, draw(pick(1, 2)), 1, padding, padding)] * rank
    axes = []
    for _ in range(rank):
        kernel = draw(st.integers(1, {1: 19, 2: 6, 3: 3}[rank]))
        axis = Axis(kernel, draw(pick(1, 2, 1, 3, 4)), draw(pick(1, 2, 1, 3)), 0, 0)
        most = most_padding(axis.extent)
        before, after = (
            draw(st.integers(0, most)),
            draw(st.integers(1 - axis.stride if negative else 0, most)),
        )
        axes.append(axis._replace(before=before, after=after))
    return axes


def _fitted(sizes, axes):
    return [max(size, axis.extent - axis.before - axis.after) for size, axis in zip(sizes, axes, strict=True)]


def _geometry(axes):
    return {
        "stride": [axis.stride for axis in axes],
        "padding": [(axis.before, axis.after) for axis in axes],
        "dilation": [axis.dilation for axis in axes],
    }


class Pooling(NamedTuple):
    shape: tuple
    method: str
    options: dict

    @property
    def output_shape(self):
        geometry, inputs = dict(self.options), self.shape[2:]
        if "size" in geometry:
            return (*self.shape[:2], *geometry["size"])
        ceil_mode = geometry.pop("ceil_mode", False)
        axes = window(len(inputs), **geometry)
        return (*self.shape[:2], *(axis.outputs(i, ceil_mode) for axis, i in zip(axes, inputs, strict=True)))


@st.composite
def sliding_poolings(draw, methods=REDUCTIONS, *, large=False):
    batch, channels, sizes = _shape(draw, ranks, large)
    method, ceil_mode = draw(pick(*methods)), draw(st.booleans())
    may_be_empty = method == "avg_include_padding"
    axes = _axes(
        draw, len(sizes), lambda extent: extent + 1 if may_be_empty else extent - 1, negative=not ceil_mode
    )
    sizes = _fitted(sizes, axes)
    options = {"kernel": [axis.kernel for axis in axes], **_geometry(axes), "ceil_mode": ceil_mode}
    assume(may_be_empty or reference.pool(np.ones((1, 1, *sizes)), "max", **options).min() == 1)
    return Pooling((batch, channels, *sizes), method, options)


@st.composite
def adaptive_poolings(draw, methods=REDUCTIONS, *, large=False):
    batch, channels, sizes = _shape(draw, ranks, large)
    size = (
        [1] * len(sizes) if draw(pick(False, False, True)) else [draw(st.integers(1, i + 2)) for i in sizes]
    )
    return Pooling((batch, channels, *sizes), draw(pick(*methods)), {"size": size})


def poolings(methods=REDUCTIONS, **kwargs):
    return pick(sliding_poolings, adaptive_poolings, sliding_poolings).flatmap(
        lambda kind: kind(methods, **kwargs)
    )


class Convolution(NamedTuple):
    shape: tuple
    weights_shape: tuple
    options: dict

    @property
    def output_shape(self):
        return output_shape(np.empty(self.shape), np.empty(self.weights_shape), **self.options)

    def forward(self, dtype="f32", bias="f32", weights=None):
        """A source, weights and a bias (or None), of these types."""
        bias = bias and noise(self.output_shape[1:2], bias, 2)
        return noise(self.shape, dtype), noise(self.weights_shape, weights or dtype, 1), bias

    def backward(self, dtype="f32"):
        """A source, weights and the destination's gradient."""
        return *self.forward(dtype)[:2], noise(self.output_shape, dtype, 3)


# The number of groups, and the input and output channels of each.
GROUPINGS = {
    "dense": st.tuples(st.just(1), channel_counts, channel_counts),
    "few_inputs": st.tuples(st.just(1), st.integers(1, 4), channel_counts),
    "few_outputs": st.tuples(st.just(1), channel_counts, st.integers(1, 4)),
    "depthwise": st.tuples(channel_counts, st.just(1), pick(1, 1, 1, 2, 3, 4)),
    "small_groups": st.tuples(pick(2, 3, 5, 8, 17, 32), pick(4, 1, 2, 3, 8), pick(4, 1, 2, 3, 8)),
    "wide_groups": st.tuples(pick(2, 3), pick(16, 5, 17, 33), pick(16, 7, 21, 64)),
}
groupings = st.one_of(*GROUPINGS.values())


@st.composite
def convolutions(
    draw, grouping=groupings, *, transposed=None, padding_mode=None, three_by_three=False, large=False
):
    """Convolutions and deconvolutions, unless `transposed` or `padding_mode` says which."""
    groups, inputs, outputs = draw(grouping)
    if three_by_three:
        axes = [Axis(3, 1, 1, draw(pick(1, 0, 2)), draw(pick(1, 0, 2, 4))) for _ in range(2)]
    else:
        axes = _axes(draw, draw(ranks), lambda extent: extent + 1)
    weights = (groups * outputs, inputs, *(axis.kernel for axis in axes))
    products, elements = (60_000_000, 200_000) if large else (5_000_000, 20_000)
    pixels = min(products // math.prod(weights), elements // (groups * max(inputs, outputs)))
    batch, sizes = _batch_and_sizes(draw, len(axes), pixels, large)
    sizes = _fitted(sizes, axes)
    options = {"groups": groups, **_geometry(axes)}
    if padding_mode:
        options["padding_mode"] = padding_mode
        spare = {"reflect": 1, "circular": 0, "replicate": -math.inf}[padding_mode]
        sizes = [max(i, axis.before + spare, axis.after + spare) for i, axis in zip(sizes, axes, strict=True)]
    elif draw(pick(False, False, True)) if transposed is None else transposed:
        narrow = [axis.outputs(size) for axis, size in zip(axes, sizes, strict=True)]
        rest = [size - axis.transposed_outputs(i) for axis, size, i in zip(axes, sizes, narrow, strict=True)]
        options |= {"transposed": True, "output_padding": rest}
        return Convolution((batch, groups * outputs, *narrow), weights, options)
    return Convolution((batch, groups * inputs, *sizes), weights, options)


def _operand(shape, axes):
    """Values within (-1, 1) that vary along those axes."""
    return np.tanh(noise([size if axis in axes else 1 for axis, size in enumerate(shape)], seed=5))


# Each makes a post-op for a destination of some shape and type. None magnifies an error by much.
POST_OPS = {
    "relu": lambda shape, dtype: Eltwise("relu"),
    "sum": lambda shape, dtype: Sum(noise(shape, dtype, 4)),
    "scaled_sum": lambda shape, dtype: Sum(noise(shape, dtype, 4), -0.5),
    "leaky_relu": lambda shape, dtype: Eltwise("relu", 0.25),
    "clip": lambda shape, dtype: Eltwise("clip", -0.5, 60),
    "linear": lambda shape, dtype: Eltwise("linear", -0.75, 2),
    "gelu": lambda shape, dtype: Eltwise("gelu_erf"),
    "add_scalar": lambda shape, dtype: Binary("add", _operand(shape, [])),
    "mul_channel": lambda shape, dtype: Binary("mul", _operand(shape, [1])),
    "sub_item": lambda shape, dtype: Binary("sub", _operand(shape, [0, 1])),
    "max_pixel": lambda shape, dtype: Binary("max", _operand(shape, [0, 2, 3, 4])),
    "add_column": lambda shape, dtype: Binary("add", _operand(shape, [len(shape) - 1])),
    "add_planes": lambda shape, dtype: Binary("add", _operand(shape, range(5))),
    "mul_pixels": lambda shape, dtype: Binary("mul", _operand(shape, range(5)), "channels_last"),
    "prelu": lambda shape, dtype: Prelu(_operand(shape, [1])),
}


def post_op_names(without=()):
    """Chains with at most one sum."""
    names = pick(*[name for name in POST_OPS if name not in without])
    return st.lists(names, min_size=1, max_size=3, unique_by=lambda name: name.removeprefix("scaled_"))


def post_ops(names, shape, dtype="f32"):
    return [POST_OPS[name](shape, dtype) for name in names]
