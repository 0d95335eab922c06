"""The gradients of convolution and deconvolution are those of the formulas."""

import numpy as np
import pytest
from hypothesis import given

from support import verify
from support.problems import (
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
from support.values import sprinkled

pytestmark = pytest.mark.usefixtures("isa")

plain_layouts = weights_layouts.filter(lambda layout: layout != "any")
both_gradients = pytest.mark.parametrize(
    "check", [verify.source_gradient, verify.weight_gradients], ids=["source", "weights"]
)


@given(problem=convolutions(), layout=layouts, weights_layout=weights_layouts, guard=guards)
def test_every_plan_gives_the_source_gradient(problem, layout, weights_layout, guard):
    options = {"layout": layout, "weights_layout": weights_layout, "guard": guard}
    verify.source_gradient(
        *problem.backward(), **problem.options, **options, algorithm="auto", every_plan=True
    )


@given(
    problem=convolutions(),
    with_bias=pick(True, False),
    layout=layouts,
    weights_layout=plain_layouts,
    guard=guards,
)
def test_every_plan_gives_the_weight_and_bias_gradients(problem, with_bias, layout, weights_layout, guard):
    options = {"with_bias": with_bias, "layout": layout, "weights_layout": weights_layout, "guard": guard}
    verify.weight_gradients(
        *problem.backward(), **problem.options, **options, algorithm="auto", every_plan=True
    )


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        *[((2, 19, 5, width), {"padding": 1}) for width in (1, 2, 4, 7, 9, 14)],
        ((1, 32, 6, 11), {}),
        ((1, 8, 3, 5), {"padding": 4}),
        ((1, 16, 9, 8), {"padding": 2, "dilation": [3, 1]}),
        ((1, 16, 6, 7), {"padding": 1, "padding_mode": "reflect"}),
        ((2, 11, 4, 5, 9), {"padding": 1}),
        ((2, 96, 99, 102), {"padding": 1}),
    ],
    ids=str,
)
def test_depthwise_3x3_weight_gradients_at_every_edge(shape, options, stride):
    options = options | {"stride": stride, "groups": shape[1]}
    problem = Convolution(shape, (shape[1], 1, *[3] * (len(shape) - 2)), options)
    for guard in "start", "end":
        verify.weight_gradients(
            *problem.backward(),
            **options,
            layout="channels_last",
            guard=guard,
            every_plan=len(shape) < 5 and shape[1] < 96,
        )


@pytest.mark.parametrize("layout", ["channels_last", "channels_first"])
@pytest.mark.parametrize(
    ("shape", "weights", "options"),
    [
        ((2, 20, 7, 6), (19, 20, 3, 3), {"padding": 1}),
        ((3, 13, 30, 31), (70, 13, 3, 5), {"padding": [(2, 0), (1, 3)], "stride": [1, 2]}),
        ((1, 32, 3, 4), (16, 32, 3, 3), {"padding": 5, "dilation": 5}),
        ((2, 32, 4, 5, 6), (10, 16, 3, 2, 3), {"padding": 1, "groups": 2}),
        ((2, 128, 11), (8, 128, 9), {"padding": 4}),
    ],
    ids=str,
)
def test_dense_weight_gradients_skip_the_padding_tap_by_tap(shape, weights, options, layout):
    arrays = Convolution(shape, weights, options).backward()
    for guard in "start", "end":
        verify.weight_gradients(*arrays, **options, layout=layout, guard=guard, every_plan=True)


@pytest.mark.parametrize("channels", [3, 12, 32, 37, 131])
@pytest.mark.parametrize("geometry", [{}, {"stride": 2}, {"padding": 2}], ids=str)
def test_depthwise_weight_gradients_of_one_tap(geometry, channels):
    options = geometry | {"groups": channels}
    for sizes in (9, 7), (3, 4, 5):
        arrays = Convolution((2, channels, *sizes), (channels, 1, *[1] * len(sizes)), options).backward()
        for guard in "start", "end":
            verify.weight_gradients(*arrays, **options, layout="channels_last", guard=guard, every_plan=True)


@pytest.mark.parametrize("padding", range(4))
def test_depthwise_3x3_weight_gradients_at_stride_2_in_short_rows(padding):
    """Pixels with all their taps have a loop of their own, which may start and end anywhere in a row."""
    options = {"stride": 2, "padding": padding, "groups": 19}
    for width in range(max(1, 3 - 2 * padding), 13):
        problem = Convolution((1, 19, 5, width), (19, 1, 3, 3), options)
        for guard in "start", "end":
            verify.weight_gradients(*problem.backward(), **options, layout="channels_last", guard=guard)


@both_gradients
@given(problem=convolutions(), layout=any_layouts, guard=guards)
def test_source_and_destination_may_have_any_layouts(check, problem, layout, guard):
    check(*problem.backward(), **problem.options, layout=layout, guard=guard)


@both_gradients
@given(
    problem=pick(*PADDING_MODES).flatmap(lambda mode: convolutions(padding_mode=mode)),
    layout=layouts,
    guard=guards,
)
def test_gradients_flow_through_padding_modes(check, problem, layout, guard):
    check(*problem.backward(), **problem.options, layout=layout, guard=guard)


@both_gradients
@fewer
@given(problem=convolutions(large=True), layout=layouts)
def test_threads_and_cache_blobs_change_no_bit(check, problem, layout):
    check(*problem.backward(), **problem.options, layout=layout, threads=True)


@both_gradients
@given(problem=convolutions(transposed=False), layout=layouts)
def test_nan_reaches_only_the_gradients_that_see_it(check, problem, layout):
    x, weights, gradient = problem.backward()
    if check is verify.source_gradient:
        gradient = sprinkled(gradient, [np.nan], 0)
    else:
        x = sprinkled(x, [np.nan], 0)
    check(x, weights, gradient, **problem.options, layout=layout)


@both_gradients
@pytest.mark.parametrize("layout", ["8c", "16c"])
@pytest.mark.parametrize(("channels", "groups"), [(48, 48), (20, 20), (32, 1), (20, 2)])
@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (5, 2), (1, 1), (1, 2), (2, 3)])
@pytest.mark.parametrize("transposed", [False, True])
def test_gradients_of_blocked_tensors(check, layout, channels, groups, kernel, stride, transposed):
    options = {"groups": groups, "stride": stride, "padding": kernel // 2, "transposed": transposed}
    problem = Convolution((2, channels, 9, 13), (channels, channels // groups, kernel, kernel), options)
    check(*problem.backward(), **options, layout=layout, algorithm="auto", guard="end")
