"""Tensors of more than 2^31 elements. Each is zeros but for its far corner, whose results are checked."""

import numpy as np
import pytest

import stridewise as sw
from stridewise import _core, dnnl
from support.tensors import ENGINE, STREAM
from support.values import noise

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("channels_last", [False, True])]

SHAPE, CORNER = (1, 16, 11600, 11600), (..., slice(-8, None), slice(-8, None))


def huge(dtype, channels_last):
    corner = noise((1, 16, 8, 8), dtype)
    x = (
        np.zeros(np.take(SHAPE, [0, 2, 3, 1]), corner.dtype).transpose(0, 3, 1, 2)
        if channels_last
        else np.zeros(SHAPE, corner.dtype)
    )
    x[CORNER] = corner
    assert x.size > 2**31
    return x, corner


def assert_corner(result, expected):
    rows, columns = expected.shape[2:]
    np.testing.assert_allclose(result[..., -rows:, -columns:], expected, 2e-3, 2e-3)
    assert not result[:, :, : -rows - 8 : 97].any()


def memory(array):
    data_type = {"uint8": "u8", "int8": "s8", "float16": "f16"}[array.dtype.name]
    desc = dnnl.memory.desc(
        array.shape, dnnl.memory.data_type[data_type], np.floor_divide(array.strides, array.itemsize)
    )
    return dnnl.memory(desc, ENGINE, array)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: sw.resize(x, scale=0.5),
        lambda x: sw.resize(x, scale=1, method="nearest"),
        lambda x: sw.max_pool(x, 2, 1),
        lambda x: sw.avg_pool(x, 4),
    ],
    ids=["linear", "nearest", "max_pool", "avg_pool"],
)
def test_resizing_and_pooling(function, channels_last):
    x, corner = huge("u8", channels_last)
    assert_corner(function(x), function(corner))


@pytest.mark.parametrize(
    ("shape", "options"),
    [((16, 16, 3, 3), {}), ((16, 1, 3, 3), {"groups": 16}), ((4, 16, 2, 2), {"stride": 2})],
)
def test_convolution(shape, options, channels_last):
    (x, corner), layer = huge("f16", channels_last), sw.Conv(noise(shape) / 8, **options)
    assert_corner(layer(x), layer(corner))


def test_gradients(channels_last):
    x, corner = huge("f16", channels_last)
    weight = noise((4, 16, 2, 2), "f16")

    def of_conv(x):
        results = np.empty_like(x), np.empty_like(weight)
        _core._conv_gradients(sw.conv(x, weight, stride=2), x, weight, *results, None, "nchw", stride=2)
        return results

    def of_max_pool(x):
        (y, indices), result = sw.max_pool(x, 4, return_indices=True), np.empty_like(x)
        _core._pool_gradient(y, result, dnnl.algorithm.pooling_max, "nchw", indices, kernel=4)
        return [result]

    def of_resize(x):
        _core._resize_gradient(sw.resize(x, scale=0.25), result := np.empty_like(x), "nchw")
        return [result]

    for gradients in of_conv, of_max_pool, of_resize:
        for result, expected in zip(gradients(x), gradients(corner), strict=True):
            assert_corner(result, expected)


def test_reorder_and_eltwise(channels_last):
    (x, corner), y = huge("s8", channels_last), huge("u8", not channels_last)[0]
    dnnl.reorder(memory(x), memory(y)).execute(STREAM, memory(x), memory(y))
    assert_corner(y, corner.clip(0))
    desc = memory(x).get_desc()
    pd = dnnl.eltwise_forward.primitive_desc(
        ENGINE, dnnl.prop_kind.forward, dnnl.algorithm.eltwise_relu, desc, desc
    )
    dnnl.primitive(pd).execute(STREAM, {dnnl.DNNL_ARG_SRC: memory(x), dnnl.DNNL_ARG_DST: memory(x)})
    assert_corner(x, corner.clip(0))
