"""Pooling gives what its formulas give, whatever the window, layout, type and plan."""

import itertools

import numpy as np
import pytest
from hypothesis import given

from support import run, verify
from support.checks import assert_close
from support.problems import (
    AVERAGES,
    REDUCTIONS,
    any_layouts,
    fewer,
    guards,
    layouts,
    pick,
    poolings,
    post_op_names,
    post_ops,
)
from support.tensors import DENSE_LAYOUTS
from support.values import CHANNELS, FLOATS, INTEGERS, noise, sprinkled

pytestmark = pytest.mark.usefixtures("isa")

records = pick("workspace", "indices")


def check(problem, x, **options):
    verify.pool(x, problem.method, **problem.options, **options)


@given(problem=poolings(), layout=layouts, guard=guards)
def test_every_plan_follows_the_formulas(problem, layout, guard):
    check(problem, noise(problem.shape), layout=layout, guard=guard, every_plan=True)


@given(problem=poolings(), dtype=pick(*FLOATS, *INTEGERS), layout=any_layouts, guard=guards)
def test_every_type_and_layout_follows_the_formulas(problem, dtype, layout, guard):
    check(problem, noise(problem.shape, dtype), layout=layout, guard=guard)


@pytest.mark.parametrize("source", FLOATS + INTEGERS)
def test_source_and_destination_may_have_any_types(source):
    x = noise((2, 3, 5, 37), source)
    x = x * x.dtype.type(100) if source in FLOATS else x
    for dtype, method, layout in itertools.product(FLOATS + INTEGERS, ["max", AVERAGES[1]], DENSE_LAYOUTS):
        verify.pool(x, method, 3, stride=2, padding=1, dtype=dtype, layout=layout, guard="end")


@given(problem=poolings(AVERAGES), dtype=pick(*INTEGERS), layout=layouts, guard=guards)
def test_integer_averages_are_exact(problem, dtype, layout, guard):
    check(problem, noise(problem.shape, dtype), layout=layout, guard=guard, every_plan=True)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_ties_are_exact_for_every_divisor(dtype):
    for count in [*range(2, 32, 2), 82, 94, 98, 110, 122, 246, 1030]:
        lower = noise((1, 256, 1), dtype) // 2 * 2
        lower[:, ::2] = np.maximum(lower[:, ::2], lower.min() + 1) - 1
        verify.pool(
            np.tile(np.concatenate([lower, lower + 1], 2), count // 2),
            AVERAGES[0],
            count,
            layout="channels_last",
        )


@given(
    problem=poolings(["max"]),
    dtype=pick("f32", "u8", *FLOATS, *INTEGERS),
    record=records,
    layout=layouts,
    guard=guards,
)
def test_the_first_of_equal_maxima_is_recorded(problem, dtype, record, layout, guard):
    x = noise(problem.shape, dtype)
    check(
        problem,
        x.round() if dtype in FLOATS else x,
        record=record,
        layout=layout,
        guard=guard,
        every_plan=True,
    )


@given(
    problem=poolings(["max"]),
    dtype=pick(*FLOATS),
    special=pick(np.nan, -np.inf),
    share=pick(0.05, 3),
    record=pick(None, "workspace", "indices"),
    layout=layouts,
)
def test_max_keeps_the_last_nan_and_windows_of_minus_infinity(problem, dtype, special, share, record, layout):
    x = sprinkled(noise(problem.shape, dtype), [special, -np.inf], share)
    check(problem, x, record=record, layout=layout, every_plan=True)


@given(problem=poolings(AVERAGES), layout=layouts)
def test_nan_and_inf_reach_only_the_averages_that_see_them(problem, layout):
    check(
        problem,
        sprinkled(noise(problem.shape), [np.nan, np.inf, -np.inf], 0.005),
        layout=layout,
        every_plan=True,
    )


@given(
    problem=poolings(),
    dtypes=pick(("f32", "f32"), ("u8", "f32"), ("s8", "s8"), ("f16", "f16")),
    names=post_op_names(["sum", "scaled_sum"]),
    layout=layouts,
)
def test_post_ops_apply_in_order_before_rounding(problem, dtypes, names, layout):
    source, dtype = dtypes
    chain = post_ops(names, problem.output_shape)
    check(problem, noise(problem.shape, source), dtype=dtype, post_ops=chain, layout=layout, guard="end")


@fewer
@given(
    problem=poolings(large=True),
    dtype=pick("f32", "u8", "f32", "bf16"),
    record=pick(None, "workspace", "indices"),
    layout=layouts,
)
def test_threads_and_cache_blobs_change_no_bit(problem, dtype, record, layout):
    record = record if problem.method == "max" else None
    check(problem, noise(problem.shape, dtype), record=record, layout=layout, threads=True)


@pytest.mark.parametrize("dtype", ["f32", "u8"])
@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
def test_every_channel_count_and_width_stays_inside_its_tensors(method, dtype):
    shapes = [((1, channels, 4, 7), "channels_last") for channels in CHANNELS]
    shapes += [((1, 2, 4, width), "channels_first") for width in [*range(2, 36), 63, 64, 65, 127, 129, 257]]
    for shape, layout in shapes:
        verify.pool(noise(shape, dtype), method, 2, stride=2, layout=layout, guard="end")
        verify.pool(noise(shape, dtype), method, 3, padding=1, layout=layout, guard="start")


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize(
    ("shape", "kernel", "geometry"),
    [
        ((1, 2, 700), 301, {"padding": 150}),
        ((1, 17, 400), 40, {"stride": 3, "dilation": 2, "padding": [(70, 5)], "ceil_mode": True}),
        ((1, 3, 24, 37), [13, 21], {"padding": [6, 10]}),
        ((1, 17, 70, 6), [33, 1], {"stride": [2, 1], "padding": [(32, 0), 0]}),
        ((1, 2, 11, 10, 12), 7, {"stride": [2, 2, 1], "padding": 3}),
    ],
)
def test_large_windows(shape, kernel, geometry, layout):
    for method, dtype in itertools.product(REDUCTIONS, ["f32", "u8"]):
        verify.pool(noise(shape, dtype), method, kernel, layout=layout, guard="end", **geometry)
    x = sprinkled(noise(shape).round(), [np.nan], 0.001)
    for record in None, "workspace", "indices":
        verify.pool(x, "max", kernel, record=record, layout=layout, every_plan=True, **geometry)


@pytest.mark.parametrize(
    ("kernel", "record", "dtype"),
    [(255, "workspace", np.uint8), (256, "workspace", np.int32), (2, "indices", np.int64)],
)
def test_the_workspace_is_just_wide_enough(kernel, record, dtype):
    _, places = run.pool(np.arange(kernel, dtype=np.float32)[None, None], "max", kernel, record=record)
    assert (places.dtype, places.item()) == (dtype, kernel - 1)


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((1, 1, 3_000_000), "channels_first"),
        ((1, 3, 1000, 1000), "channels_last"),
        ((1, 16, 200_000, 1), "channels_last"),
    ],
)
def test_long_float_sums_do_not_stall(shape, layout):
    x = np.full(shape, 1.1, np.float32)
    actual = run.pool(x, "avg_include_padding", size=[1] * (x.ndim - 2), layout=layout)
    assert_close(actual, np.full(actual.shape, 1.1), 1e-5)


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("kernel", [3, 65])
def test_a_huge_value_leaves_no_trace_in_later_windows(kernel, layout):
    x = np.ones((1, 3, 150, 150), np.float32)
    x[:, :, 0] = x[:, :, :, 0] = 1e30
    later = run.pool(x, "avg_include_padding", kernel, layout=layout)[:, :, 1:, 1:]
    assert_close(later, np.ones(later.shape), 1e-6)
