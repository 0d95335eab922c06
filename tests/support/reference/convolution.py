"""Convolution as a sum over taps of matrix products. With `transposed=True` it is deconvolution.

The gradients take all of source, weights and destination gradient; the one that is being found gives only its
shape.
"""

import numpy as np

from support.attributes import UNQUANTIZED, after
from support.window import per_axis, window

NUMPY_MODES = {"zeros": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def output_shape(
    x, weights, *, groups=1, transposed=False, output_padding=0, padding_mode="zeros", **geometry
):
    rank = x.ndim - 2
    axes = zip(
        window(rank, weights.shape[2:], **geometry), x.shape[2:], per_axis(output_padding, rank), strict=True
    )
    if transposed:
        return (
            len(x),
            weights.shape[1] * groups,
            *(axis.transposed_outputs(i) + more for axis, i, more in axes),
        )
    return (len(x), len(weights), *(axis.outputs(i) for axis, i, _ in axes))


class _Layer:
    """A convolution between tensors of two shapes. Its matrices have a group on the first axis."""

    def __init__(self, src, weights, dst, groups=1, padding_mode="zeros", output_padding=0, **geometry):
        self.src, self.weights, self.dst, self.groups = src, weights, dst, groups
        axes = window(len(src) - 2, weights[2:], **geometry)
        # For each padded position, the source index plus one; 0 where a zero is read.
        self.sources = [
            np.pad(np.arange(1, size + 1), (axis.before, max(axis.after, 0)), NUMPY_MODES[padding_mode])
            for axis, size in zip(axes, src[2:], strict=True)
        ]
        self.padded_shape = (*src[:2], *map(len, self.sources))
        self.taps = [
            ((..., *tap), (..., *map(self._seen, axes, tap, dst[2:]))) for tap in np.ndindex(*weights[2:])
        ]

    @staticmethod
    def _seen(axis, tap, outputs):
        return slice(tap * axis.dilation, tap * axis.dilation + (outputs - 1) * axis.stride + 1, axis.stride)

    def _padded(self, x):
        x = np.pad(x.astype(np.float64), [(0, 0), (0, 0)] + [(1, 0)] * len(self.sources))
        return x[(..., *np.ix_(*self.sources))]

    def _matrices(self, data):
        return data.astype(np.float64).swapaxes(0, 1).reshape(self.groups, data.shape[1] // self.groups, -1)

    def _data(self, matrices):
        return matrices.reshape(-1, self.dst[0], *self.dst[2:]).swapaxes(0, 1)

    def _filters(self, weights):
        return weights.astype(np.float64).reshape(self.groups, -1, weights.shape[1])

    def forward(self, x, weights):
        x = self._padded(x)
        with np.errstate(invalid="ignore"):
            return self._data(
                sum(self._filters(weights[tap]) @ self._matrices(x[seen]) for tap, seen in self.taps)
            )

    def backward_data(self, gradient, weights):
        result, gradient = np.zeros(self.padded_shape), self._matrices(gradient)
        for tap, seen in self.taps:
            result[seen] += self._data(self._filters(weights[tap]).swapaxes(1, 2) @ gradient)
        folded = np.zeros((*self.src[:2], *(size + 1 for size in self.src[2:])))
        np.add.at(folded, (..., *np.ix_(*self.sources)), result)
        return folded[(..., *[slice(1, None)] * len(self.sources))]

    def backward_weights(self, x, gradient):
        result, x, gradient = np.zeros(self.weights), self._padded(x), self._matrices(gradient)
        for tap, seen in self.taps:
            result[tap] = (gradient @ self._matrices(x[seen]).swapaxes(1, 2)).reshape(self.weights[:2])
        return result


def convolve(x, weights, bias=None, *, transposed=False, post_ops=(), quantization=UNQUANTIZED, **geometry):
    def per_channel(values, default):
        return (
            np.asarray(default if values is None else values)
            .astype(np.float64)
            .reshape(-1, *[1] * (x.ndim - 2))
        )

    shape = output_shape(x, weights, transposed=transposed, **geometry)
    x = x.astype(np.float64) - per_channel(quantization.src_zero_point, 0)
    if transposed:
        sums = _Layer(shape, weights.shape, x.shape, **geometry).backward_data(x, weights)
    else:
        sums = _Layer(x.shape, weights.shape, shape, **geometry).forward(x, weights)
    scale = per_channel(quantization.src_scale, 1) * per_channel(quantization.weights_scale, 1)
    result = after(post_ops, sums * scale + per_channel(bias, 0))
    return result / per_channel(quantization.dst_scale, 1) + per_channel(quantization.dst_zero_point, 0)


def source_gradient(x, weights, gradient, *, transposed=False, **geometry):
    if transposed:
        return _Layer(gradient.shape, weights.shape, x.shape, **geometry).forward(gradient, weights)
    return _Layer(x.shape, weights.shape, gradient.shape, **geometry).backward_data(gradient, weights)


def weight_gradients(x, weights, gradient, *, transposed=False, **geometry):
    """The gradients of the weights and of the bias."""
    src, dst = (gradient, x) if transposed else (x, gradient)
    bias = gradient.astype(np.float64).sum((0, *range(2, x.ndim)))
    return _Layer(src.shape, weights.shape, dst.shape, **geometry).backward_weights(src, dst), bias
