"""The kernel that puts several pixels of a few channels in one vector."""

import numpy as np
import pytest

from support import verify
from support.attributes import Eltwise, Quantization, Sum
from support.problems import PADDING_MODES, Convolution
from support.sweep import MASKED_ISAS, plans_named
from support.values import DTYPES, noise, sprinkled

# Rows are long enough for whole tiles, even of two channels.
GEOMETRIES = {
    "same": ((4, 131), 3, {"padding": 1}),
    "one_tap": ((7, 23), 1, {}),
    "one_tap_padded": ((7, 23), 1, {"padding": [(0, 2), (0, 0)]}),
    "halving": ((5, 261), 2, {"stride": 2}),
    "several_loads": ((6, 270), 5, {"stride": 3, "padding": [(1, 2), (4, 7)]}),
    "far_apart": ((3, 300), 2, {"stride": [1, 37]}),
    "dilated": ((7, 150), 3, {"dilation": [2, 11], "padding": 3}),
    "stride_in_the_view": ((9, 250), 3, {"dilation": 2, "stride": 2, "padding": 3}),
    "gaps_of_pages": ((2, 2100), 1, {"stride": [1, 700]}),
    "only_padding": ((3, 4), 2, {"padding": [(5, 4), (4, 7)], "stride": [1, 3]}),
    "one_column": ((5, 1), 3, {"padding": 1}),
    "signal": ((700,), 7, {"stride": 2, "padding": [(9, 2)]}),
    "volume": ((4, 3, 60), 3, {"stride": 2, "padding": 1}),
}
# Groups, and the inputs and outputs of each.
FILTERS = [
    (2, 1, 1),
    (3, 1, 1),
    (8, 1, 1),
    (13, 1, 1),
    (3, 1, 2),
    (2, 4, 4),
    (1, 3, 5),
    (4, 3, 1),
    (1, 3, 1),
    (1, 1, 3),
    (2, 2, 3),
    (2, 6, 1),
]


def layer(channels, sizes, kernel, geometry):
    groups, inputs, outputs = channels
    weights = (groups * outputs, inputs, *[kernel] * len(sizes))
    return Convolution((2, groups * inputs, *sizes), weights, {"groups": groups, **geometry})


def check(function, arrays, problem, layout="channels_last", **options):
    sweep = plans_named("_abreast")
    function(*arrays, layout=layout, sweep=sweep, **problem.options, **options)
    sweep.assert_ran({"depthwise_abreast"}, on=MASKED_ISAS)


@pytest.mark.parametrize("dtype", ["f32", "bf16", "f16"])
@pytest.mark.parametrize("channels", FILTERS, ids=str)
@pytest.mark.parametrize("geometry", GEOMETRIES.values(), ids=GEOMETRIES)
def test_floats(geometry, channels, dtype):
    problem = layer(channels, *geometry)
    check(verify.convolve, problem.forward(dtype), problem, post_ops=[Eltwise("relu")])


@pytest.mark.parametrize("channels", FILTERS, ids=str)
def test_the_gradient_of_the_source(channels):
    problem = layer(channels, *GEOMETRIES["same"])
    check(verify.source_gradient, problem.backward(), problem)


@pytest.mark.parametrize("layout", ["channels_last", "channel_slice"])
@pytest.mark.parametrize("channels", FILTERS, ids=str)
def test_each_result_is_added_to_once(channels, layout):
    problem = layer(channels, *GEOMETRIES["halving"])
    check(verify.convolve, problem.forward(), problem, layout, post_ops=[Sum(noise(problem.output_shape))])


@pytest.mark.parametrize("mode", PADDING_MODES)
def test_nan_stays_in_its_window_and_channel(mode):
    problem = layer((3, 1, 1), (7, 150), 3, {"padding": 2, "stride": 2, "padding_mode": mode})
    x, weights, bias = problem.forward()
    check(verify.convolve, (sprinkled(x, [np.nan], 0.01), weights, bias), problem)


def check_bytes(problem, source, result, zero_points, layout="channels_last"):
    x, weights, _ = problem.forward(source, weights="s8")
    limits = np.iinfo(DTYPES[source])
    points = np.random.default_rng(0).integers(limits.min, limits.max + 1, x.shape[1], np.int32)
    scales = 2.0 ** -(8 + np.arange(len(weights), dtype=np.float32) % 3)
    quantization = Quantization(None, scales, None, points if zero_points else None, 20)
    sweep = plans_named("_abreast", extras=True, same_bits=True)
    options = {"dtype": result, "layout": layout, "quantization": quantization, **problem.options}
    verify.convolve(x, weights, exact=True, sweep=sweep, **options)
    sweep.assert_ran({"depthwise_abreast_vnni"}, on=["avx512"])
    sweep.assert_ran({"depthwise_abreast"}, on=["avx512_base"])


@pytest.mark.parametrize("channels", FILTERS, ids=str)
@pytest.mark.parametrize("geometry", GEOMETRIES.values(), ids=GEOMETRIES)
def test_bytes_are_exact(geometry, channels):
    check_bytes(layer(channels, *geometry), "u8", "u8", True)


@pytest.mark.parametrize("layout", ["channels_last", "channel_slice"])
@pytest.mark.parametrize("zero_points", [False, True])
@pytest.mark.parametrize(("source", "result"), [("s8", "s8"), ("s8", "u8"), ("u8", "s8")])
def test_signed_bytes_are_exact(source, result, zero_points, layout):
    check_bytes(layer((2, 3, 2), *GEOMETRIES["several_loads"]), source, result, zero_points, layout)
