"""Convolution and deconvolution give what their formulas give, whatever the shape, layout and plan."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import verify
from support.attributes import Eltwise, Sum
from support.problems import (
    GROUPINGS,
    PADDING_MODES,
    Convolution,
    any_layouts,
    convolutions,
    fewer,
    guards,
    layouts,
    pick,
    weights_layouts,
)
from support.tensors import DENSE_LAYOUTS
from support.values import CHANNELS, noise, sprinkled

pytestmark = pytest.mark.usefixtures("isa")

biases = pick("f32", None)


@pytest.mark.parametrize("grouping", GROUPINGS)
@given(data=st.data(), bias=biases, layout=layouts, weights_layout=weights_layouts, guard=guards)
def test_every_kind_of_layer_follows_the_formulas(grouping, data, bias, layout, weights_layout, guard):
    problem = data.draw(convolutions(GROUPINGS[grouping]))
    options = {"layout": layout, "weights_layout": weights_layout, "guard": guard}
    verify.convolve(*problem.forward(bias=bias), **problem.options, **options)


@given(problem=convolutions(), layout=layouts, weights_layout=weights_layouts, guard=guards)
def test_every_plan_follows_the_formulas(problem, layout, weights_layout, guard):
    options = {"layout": layout, "weights_layout": weights_layout, "guard": guard}
    verify.convolve(*problem.forward(), **problem.options, **options, algorithm="auto", every_plan=True)


@given(problem=convolutions(), layout=any_layouts, guard=guards)
def test_source_and_destination_may_have_any_layouts(problem, layout, guard):
    verify.convolve(*problem.forward(), **problem.options, layout=layout, guard=guard)


@given(
    problem=pick(*PADDING_MODES).flatmap(lambda mode: convolutions(padding_mode=mode)),
    layout=layouts,
    guard=guards,
)
def test_padding_modes_read_inside_the_source(problem, layout, guard):
    verify.convolve(
        *problem.forward(), **problem.options, algorithm="auto", layout=layout, guard=guard, every_plan=True
    )


@fewer
@given(problem=convolutions(large=True), layout=layouts, weights_layout=weights_layouts)
def test_threads_and_cache_blobs_change_no_bit(problem, layout, weights_layout):
    verify.convolve(
        *problem.forward(), **problem.options, layout=layout, weights_layout=weights_layout, threads=True
    )


@given(problem=convolutions(), layout=layouts, weights_layout=weights_layouts)
def test_nan_and_inf_reach_only_the_outputs_that_see_them(problem, layout, weights_layout):
    x, weights, bias = problem.forward()
    x = sprinkled(x, [np.nan, np.inf], 3 / x.size)
    verify.convolve(
        x, weights, bias, **problem.options, layout=layout, weights_layout=weights_layout, every_plan=True
    )


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("kernel", [1, 3])
def test_every_channel_count_stays_inside_its_tensors(kernel, layout):
    for channels in CHANNELS:
        for inputs, outputs, groups in (channels, 19, 1), (6, channels, 1), (channels, channels, channels):
            x, weights = noise((1, inputs, 3, 9)), noise((outputs, inputs // groups, kernel, kernel))
            verify.convolve(
                x, weights, noise([outputs]), groups=groups, padding=kernel // 2, layout=layout, guard="end"
            )


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize(("channels", "groups"), [(1, 1), (20, 1), (20, 20)])
def test_every_width_stays_inside_its_tensors(channels, groups, layout):
    weights = noise((channels, channels // groups, 3, 3))
    for width, (stride, guard) in itertools.product(
        [*range(1, 34), 63, 65, 129, 257], [(1, "end"), (2, "start")]
    ):
        x = noise((1, channels, 2, width))
        verify.convolve(x, weights, groups=groups, stride=stride, padding=1, layout=layout, guard=guard)


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize(
    ("shape", "weights_shape", "options"),
    [
        pytest.param((1, 3, 75, 75), (64, 3, 7, 7), {"stride": 2, "padding": 3}, id="first layer"),
        pytest.param((2, 3, 64, 64), (96, 3, 16, 16), {"stride": 16}, id="patches"),
        pytest.param((1, 1100, 7, 7), (300, 1100, 1, 1), {}, id="many channels"),
        pytest.param(
            (1, 24, 33, 33), (24, 1, 31, 31), {"groups": 24, "padding": 15}, id="huge depthwise kernel"
        ),
        pytest.param((1, 32, 20, 20), (32, 32, 3, 3), {"dilation": 24, "padding": 24}, id="mostly padding"),
        pytest.param((1, 1, 50_000), (1, 1, 129), {"padding": [(128, 0)]}, id="long signal"),
        pytest.param(
            (1, 1, 200, 333), (1, 1, 5, 5), {"padding": 2, "padding_mode": "reflect"}, id="grey image"
        ),
        pytest.param((1, 16, 9, 14, 14), (24, 16, 3, 3, 3), {"padding": 1}, id="volume"),
        pytest.param(
            (1, 40, 17, 17), (40, 21, 4, 4), {"transposed": True, "stride": 2, "padding": 1}, id="upsampling"
        ),
        pytest.param(
            (1, 32, 90), (32, 16, 16), {"transposed": True, "stride": 8, "padding": 4}, id="vocoder"
        ),
    ],
)
def test_unusual_layers(shape, weights_shape, options, layout):
    verify.convolve(
        noise(shape), noise(weights_shape), layout=layout, weights_layout="any", threads=True, **options
    )


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize(
    "post_ops", [[], [Eltwise("relu")], [Eltwise("clamp", -1, 2)]], ids=["none", "relu", "clamp"]
)
def test_narrow_depthwise_layers_at_every_width_and_padding(stride, post_ops):
    for channels, width, padding in itertools.product([3, 5, 19], [3, 4, 29, 57, 130], [0, 1, 4]):
        x, weights = sprinkled(noise((1, channels, 4, width)), [np.nan], 0), noise((channels, 1, 3, 3))
        options = {"stride": stride, "padding": padding, "groups": channels, "algorithm": "direct"}
        verify.convolve(
            x,
            weights,
            noise([channels]),
            post_ops=post_ops,
            layout="channels_last",
            guard="end",
            every_plan=True,
            **options,
        )


@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
@pytest.mark.parametrize(
    "problem",
    [
        Convolution((1, 19, 9, 11), (35, 19, 9, 9), {"padding": 4}),
        Convolution((2, 51, 12, 14), (60, 17, 7, 13), {"padding": [3, 6], "groups": 3, "stride": [1, 2]}),
        Convolution((2, 144, 10, 12), (144, 9, 3, 3), {"padding": 1, "groups": 16}),
    ],
    ids=["padded_width", "padded_groups", "many_groups"],
)
def test_sources_that_the_direct_scheme_stages(problem, layout):
    options = problem.options | {"layout": layout, "algorithm": "direct"}
    verify.convolve(*problem.forward(), **options, every_plan=True, guard="end")
    verify.convolve(*problem.forward(), **options, threads=True)


@pytest.mark.parametrize("layout", ["8c", "16c"])
@pytest.mark.parametrize(("channels", "groups"), [(48, 48), (20, 20), (32, 1)])
@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (4, 2), (2, 3)])
def test_deconvolution_of_blocked_tensors(layout, channels, groups, kernel, stride):
    options = {"groups": groups, "stride": stride, "transposed": True}
    problem = Convolution((2, channels, 7, 9), (channels, channels // groups, kernel, kernel), options)
    for post_ops in [], [Sum(noise(problem.output_shape, seed=4), 0.5), Eltwise("tanh")]:
        verify.convolve(*problem.forward(), **options, layout=layout, post_ops=post_ops, guard="end")
