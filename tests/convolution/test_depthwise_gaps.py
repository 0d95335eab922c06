"""Depthwise layers whose pixels lie far apart: by stride and dilation together, or by many channels."""

import numpy as np
import pytest

from support import verify
from support.attributes import Eltwise, Sum
from support.problems import Convolution
from support.sweep import every_kernel, plans_named
from support.values import noise


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("padding", [0, 3, 4, [(1, 6), (9, 0)]], ids=str)
@pytest.mark.parametrize(("stride", "dilation"), [(2, 2), (2, 4), (4, 2), (6, 4), ([1, 3], 3)], ids=str)
def test_a_stride_and_a_dilation_with_a_common_factor(stride, dilation, padding, dtype):
    options = {"groups": 19, "stride": stride, "dilation": dilation, "padding": padding}
    problem = Convolution((2, 19, 14, 31), (19, 1, 3, 3), options)
    for layout in "channels_last", "channels_first":
        verify.convolve(*problem.forward(dtype), layout=layout, sweep=plans_named("depthwise"), **options)


@pytest.mark.parametrize("dtype", ["f32", "f64", "bf16"])
@pytest.mark.parametrize("padding", [0, [(1, 6), (9, 0)]], ids=str)
@pytest.mark.parametrize(("kernel", "dilation"), [(2, 3), (3, 3), (3, [1, 5]), (5, 3)], ids=str)
def test_outputs_a_dilation_apart_share_their_inputs_at_a_stride_of_2(kernel, dilation, padding, dtype):
    options = {"groups": 19, "stride": 2, "dilation": dilation, "padding": padding}
    problem = Convolution((1, 19, 37, 101), (19, 1, kernel, kernel), options)
    arrays = problem.forward(dtype, "f64" if dtype == "f64" else "f32")
    across, along = plans_named("depthwise"), plans_named("planar")
    verify.convolve(*arrays, layout="channels_last", sweep=across, **options)
    verify.convolve(*arrays, layout="channels_first", sweep=along, **options)
    if kernel == 3 and dtype == "f32":
        across.assert_ran({"depthwise_rolling"}, on=["avx2", "avx512"])


def test_a_layer_with_a_common_factor_rolls_as_its_plain_twin_does():
    options = {"groups": 32, "stride": 2, "dilation": 2, "padding": 2}
    problem, sweep = Convolution((1, 32, 20, 20), (32, 1, 3, 3), options), plans_named("depthwise")
    verify.convolve(*problem.forward(), layout="channels_last", sweep=sweep, **options)
    sweep.assert_ran({"depthwise_rolling"}, on=["avx2", "avx512"])


@pytest.mark.parametrize(
    ("channels", "kernel", "geometry"),
    [
        (512, 5, {"padding": 2}),
        (512, 7, {"padding": 3, "padding_mode": "reflect"}),
        (256, 5, {"padding": 4, "dilation": 2}),
        (256, 9, {"padding": 4}),
    ],
)
def test_crowded_pixels_are_read_from_a_copy(channels, kernel, geometry):
    problem = Convolution(
        (2, channels, 6, 9), (channels, 1, kernel, kernel), {"groups": channels, **geometry}
    )
    post_ops = [Sum(noise(problem.output_shape)), Eltwise("relu")]
    forward, backward = plans_named("_staged"), plans_named("_staged")
    options = {"layout": "channels_last", **problem.options}
    verify.convolve(*problem.forward(), sweep=forward, post_ops=post_ops, **options)
    verify.source_gradient(*problem.backward(), sweep=backward, **options)
    forward.assert_ran({"depthwise_staged", "depthwise_by_pixel_staged"})
    backward.assert_ran({"depthwise_staged", "depthwise_by_pixel_staged"})


def test_a_large_copied_layer_whose_result_is_prefetched():
    problem = Convolution((8, 512, 21, 21), (512, 1, 5, 5), {"groups": 512, "padding": 2})
    sweep = plans_named("depthwise_staged", every_kernel)
    assert 2 * 4 * np.prod(problem.output_shape) > 13 << 20
    verify.convolve(*problem.forward(), layout="channels_last", sweep=sweep, **problem.options)
    sweep.assert_ran({"depthwise_staged"})
