"""The depthwise kernel that takes a few pixels through all their taps."""

import numpy as np
import pytest

from support import verify
from support.attributes import Eltwise, Quantization, Sum
from support.problems import PADDING_MODES, Convolution
from support.sweep import MASKED_ISAS, Sweep, every_plan, plans_named
from support.values import DTYPES, noise, sprinkled

GEOMETRIES = {
    "same": ((7, 9), 3, {"padding": 1}),
    "valid": ((7, 9), 5, {"stride": 2}),
    "dilated": ((11, 8), 3, {"dilation": 4, "padding": 4}),
    "several_batches": ((10, 13), 3, {"padding": 1}),
    "only_padding": ((3, 4), 2, {"padding": [(5, 4), (4, 7)], "stride": [1, 3]}),
    "signal": ((45,), 7, {"dilation": 3, "padding": [(9, 2)]}),
    "volume": ((4, 5, 6), 3, {"stride": 2, "padding": 1}),
    "even_kernel_taller_than_the_map": ((5, 19), 16, {"padding": 8}),
    "tall": ((41, 40), 3, {"padding": 3, "dilation": 3, "stride": [1, 2]}),
    "kernel_wider_than_the_map": ((5, 7), 7, {"dilation": 2, "padding": 6}),
}


def layer(channels, sizes, kernel, geometry, batch=2):
    weights = (channels, 1, *[kernel] * len(sizes))
    return Convolution((batch, channels, *sizes), weights, {"groups": channels, **geometry})


def check(function, arrays, problem, layout="channels_last", **options):
    sweep = Sweep(lambda desc: (plan for plan in every_plan(desc) if "_by_pixel" in plan.impl_info_str()))
    function(*arrays, layout=layout, sweep=sweep, **problem.options, **options)
    sweep.assert_ran({"depthwise_by_pixel"})


@pytest.mark.parametrize("dtype", ["f32", "bf16", "f16"])
@pytest.mark.parametrize("geometry", GEOMETRIES.values(), ids=GEOMETRIES)
def test_forward_and_backward(geometry, dtype):
    problem = layer(117, *geometry)
    check(verify.convolve, problem.forward(dtype), problem)
    check(verify.source_gradient, problem.backward(dtype), problem)


@pytest.mark.parametrize(
    ("width", "isas"), [(16, MASKED_ISAS), (8, ["avx2"]), (4, ["portable"])], ids=["16", "8", "4"]
)
@pytest.mark.parametrize("geometry", GEOMETRIES.values(), ids=GEOMETRIES)
def test_groups_of_one_vector(geometry, width, isas):
    sizes, kernel, options = geometry
    groups = 2 + len(sizes) + kernel % 4
    channels = groups * width
    problem = Convolution(
        (2, channels, *sizes), (channels, width, *[kernel] * len(sizes)), {"groups": groups, **options}
    )
    sweep = plans_named("depthwise")
    options = {"layout": "channels_last", "sweep": sweep, **problem.options}
    verify.convolve(*problem.forward(), post_ops=[Eltwise("relu")], **options)
    verify.source_gradient(*problem.backward(), **options)
    sweep.assert_ran({"depthwise", "depthwise_by_pixel"}, on=isas)


def test_a_flat_kernel_on_a_padded_volume():
    problem = Convolution((2, 70, 3, 4, 5), (70, 1, 1, 3, 3), {"groups": 70, "padding": 1})
    check(verify.convolve, problem.forward(), problem)


@pytest.mark.parametrize("channels", [2, 16, 24, 32, 40, 48, 56, 64, 65, 512])
def test_every_shape_of_tile_adds_to_the_destination_once(channels):
    problem = layer(channels, *GEOMETRIES["same"], batch=1)
    post_ops = [Sum(noise(problem.output_shape)), Eltwise("relu")]
    check(verify.convolve, problem.forward(), problem, post_ops=post_ops)


@pytest.mark.parametrize("batch", [3, 4, 7, 9])
def test_images_share_their_regions_in_groups_and_channels_go_in_slices(batch):
    problem = layer(150, *GEOMETRIES["kernel_wider_than_the_map"], batch=batch)
    check(verify.convolve, problem.forward(), problem, post_ops=[Sum(noise(problem.output_shape))])


@pytest.mark.parametrize("layout", ["channels_first", "cropped"])
@pytest.mark.parametrize("mode", PADDING_MODES)
def test_staged_sources_keep_nan_in_its_window(mode, layout):
    problem = layer(19, (7, 9), 3, {"padding": 2, "dilation": 2, "padding_mode": mode})
    x, weights, bias = problem.forward()
    check(verify.convolve, (sprinkled(x, [np.nan], 0.01), weights, bias), problem, layout)


def test_a_large_volume_which_is_prefetched():
    problem = layer(117, (25, 26, 27), *GEOMETRIES["volume"][1:], batch=1)
    assert 4 * (np.prod(problem.output_shape) + 117 * 25 * 26 * 27) > 8 << 20
    check(verify.convolve, problem.forward(), problem)


def check_bytes(problem, source, result, zero_points, layout="channels_last", **options):
    x, weights, _ = problem.forward(source, weights="s8")
    channels, limits = x.shape[1], np.iinfo(DTYPES[source])
    points = np.random.default_rng(0).integers(limits.min, limits.max + 1, channels, np.int32)
    scales = 2.0 ** -(8 + np.arange(channels, dtype=np.float32) % 3)
    quantization = Quantization(None, scales, None, points if zero_points else None, 20)
    sweep = plans_named("depthwise", extras=True, same_bits=True)
    options |= {"dtype": result, "layout": layout, "quantization": quantization, **problem.options}
    verify.convolve(x, weights, exact=True, sweep=sweep, **options)
    if layout == "channels_last":
        sweep.assert_ran({"depthwise_by_pixel_vnni"}, on=["avx512"])
        if channels % 4 == 0:
            sweep.assert_ran({"depthwise_by_pixel_s16"}, on=["avx2"])
    elif layout == "channels_first":
        assert "depthwise_by_pixel_vnni" not in sweep.ran.get("avx512", ())


@pytest.mark.parametrize("zero_points", [False, True])
@pytest.mark.parametrize("channels", [24, 67, 76, 128])
@pytest.mark.parametrize("geometry", GEOMETRIES.values(), ids=GEOMETRIES)
def test_bytes_are_exact(geometry, channels, zero_points):
    check_bytes(layer(channels, *geometry), "u8", "u8", zero_points)


@pytest.mark.parametrize("layout", ["channels_last", "channels_first", "cropped"])
@pytest.mark.parametrize("zero_points", [False, True])
@pytest.mark.parametrize(("source", "result"), [("s8", "s8"), ("s8", "u8"), ("u8", "s8")])
def test_signed_bytes_are_exact(source, result, zero_points, layout):
    check_bytes(layer(80, *GEOMETRIES["same"]), source, result, zero_points, layout)


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("channels", [3, 4, 8, 12, 16, 17, 32, 37, 40, 72, 96, 144])
def test_pixels_that_share_vectors_end_where_their_signal_does(channels, stride):
    problem = layer(channels, (29,), 3, {"padding": 1, "stride": stride})
    check_bytes(problem, "u8", "u8", True, post_ops=[Eltwise("relu")])


@pytest.mark.parametrize("weight", [-128, 127])
def test_the_largest_products_do_not_saturate(weight):
    problem = layer(36, (8, 9), 7, {"padding": 3}, batch=1)
    x, weights, _ = problem.forward("u8", weights="s8")
    x[:], weights[:] = 255, weight
    sweep = plans_named("depthwise_by_pixel", extras=True, same_bits=True)
    options = {"dtype": "s8", "quantization": Quantization(src_scale=2.0**-14), **problem.options}
    verify.convolve(x, weights, exact=True, layout="channels_last", sweep=sweep, **options)
    sweep.assert_ran({"depthwise_by_pixel_s16"}, on=["avx2"])


@pytest.mark.parametrize("channels", [2, 3])
@pytest.mark.parametrize("name", ["same", "valid", "volume"])
def test_pixels_of_two_or_three_channels(name, channels):
    problem = layer(channels, *GEOMETRIES[name])
    check(verify.convolve, problem.forward(), problem)
