"""Sums of 8-bit products are exact over the whole range of values, and so the same on every ISA."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import reference, run, verify
from support.attributes import Eltwise, Quantization, Sum
from support.checks import assert_close, assert_same_bits, magnitude
from support.problems import (
    PADDING_MODES,
    Convolution,
    convolutions,
    fewer,
    guards,
    layouts,
    pick,
    post_op_names,
    post_ops,
    weights_layouts,
)
from support.run.job import on_every_isa
from support.sweep import Sweep, every_plan, plans_named
from support.tensors import DENSE_LAYOUTS
from support.values import DTYPES, noise

on_each_isa = pytest.mark.usefixtures("low_precision_isa")

sources = pick("u8", "s8")
results = pick("u8", "s8", "s32", "f32", "bf16")
extents = pick("common", "per_channel", None)
problems = pick(None, None, None, None, *PADDING_MODES).flatmap(lambda mode: convolutions(padding_mode=mode))


def values_for(extent, choices, channels):
    values = np.random.default_rng(channels).choice(choices, channels)
    return {None: None, "common": values[0], "per_channel": values}[extent]


def source_zero_point(extent, x):
    return values_for(extent, [1, 3, 128, 255] if x.dtype == np.uint8 else [-128, -3, 1, 127], x.shape[1])


def quantization(problem, x, extents, factors):
    """Scales that bring the sums near the range of a byte, times `factors`."""
    channels = problem.output_shape[1]
    typical_sum = 2 ** round(np.log2(10_000 * np.sqrt(np.prod(problem.weights_shape) / channels)))
    return Quantization(
        src_scale=np.float32(factors[0] * 32 / typical_sum),
        weights_scale=values_for(extents[0], np.float32(factors), channels),
        dst_scale=np.float32(factors[1]),
        src_zero_point=source_zero_point(extents[1], x),
        dst_zero_point=values_for(extents[2], [-7, 3, 100], channels),
    )


@on_each_isa
@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize(
    ("source", "value", "weight"),
    [("u8", 255, 127), ("u8", 255, -128), ("s8", -128, -128), ("s8", 127, -128)],
)
@pytest.mark.parametrize("channels", [4, 1, 67, 4609])
def test_extreme_products_neither_saturate_nor_round(channels, source, value, weight, layout):
    x, weights = np.full((1, channels, 3), value, DTYPES[source]), np.full((17, channels, 1), weight, np.int8)
    assert (run.convolve(x, weights, dtype="s32", layout=layout) == channels * value * weight).all()


@on_each_isa
@given(
    problem=problems,
    source=sources,
    extent=extents,
    layout=layouts,
    weights_layout=weights_layouts,
    guard=guards,
)
def test_every_plan_gives_the_exact_sums_with_zero_points_and_padding(
    problem, source, extent, layout, weights_layout, guard
):
    x, weights, _ = problem.forward(source, weights="s8")
    options = problem.options | {"layout": layout, "weights_layout": weights_layout, "guard": guard}
    zero_point = Quantization(src_zero_point=source_zero_point(extent, x))
    verify.convolve(x, weights, dtype="s32", quantization=zero_point, exact=True, every_plan=True, **options)


@on_each_isa
@given(
    problem=convolutions(),
    source=sources,
    dtype=results,
    bias=pick("f32", None, "s8", "u8", "bf16"),
    extents=st.tuples(extents, extents, extents),
    names=st.just([]) | post_op_names(["sum", "scaled_sum"]),
    layout=layouts,
    weights_layout=weights_layouts,
)
def test_scales_bias_post_ops_and_zero_points_apply_in_that_order(
    problem, source, dtype, bias, extents, names, layout, weights_layout
):
    x, weights, bias = problem.forward(source, bias, "s8")
    options = problem.options | {"quantization": quantization(problem, x, extents, [0.7, 1.3, 1.9])}
    slack = 2e-6 * max(magnitude(reference.convolve(x, weights, bias, **options)), 256)
    options["post_ops"] = post_ops(names, problem.output_shape)
    actual = run.convolve(
        x, weights, bias, dtype=dtype, layout=layout, weights_layout=weights_layout, guard="end", **options
    )
    assert_close(actual, reference.convolve(x, weights, bias, **options), slack)


@pytest.mark.parametrize("layout", ["channels_first", "channels_last", "cropped"])
@pytest.mark.parametrize(("channels", "groups"), [(1, 1), (3, 3), (7, 1), (21, 21), (70, 1), (100, 100)])
@pytest.mark.parametrize("dtype", ["u8", "s8"])
def test_every_kernel_gives_each_channel_its_own_scale(dtype, channels, groups, layout):
    problem = Convolution(
        (2, channels, 5, 19), (channels, channels // groups, 3, 3), {"groups": groups, "padding": 1}
    )
    x, weights, bias = problem.forward(dtype, "f32", "s8")
    # Powers of two and a whole bias leave nothing to round but the result.
    scales = quantization(problem, x, ["per_channel", None, "per_channel"], [1, 0.5, 2])
    options = problem.options | {"quantization": scales, "layout": layout, "sweep": Sweep(extras=True)}
    for chain in [], [Sum(noise(problem.output_shape, dtype))]:
        verify.convolve(x, weights, np.rint(20 * bias), dtype=dtype, post_ops=chain, exact=True, **options)


@given(
    problem=convolutions(),
    source=sources,
    dtype=results,
    extents=st.tuples(extents, extents, extents),
    layout=layouts,
)
def test_requantised_results_are_the_same_on_every_isa(problem, source, dtype, extents, layout):
    """The scales are powers of two, so that it does not matter whether the CPU fuses multiply and add."""
    x, weights, bias = problem.forward(source, "f32", "s8")
    options = problem.options | {"quantization": quantization(problem, x, extents, [1, 0.5, 2])}
    first, *others = on_every_isa(
        lambda: run.convolve(x, weights, bias, dtype=dtype, layout=layout, **options)
    )
    for other in others:
        assert_same_bits(other, first)


@on_each_isa
@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("groups", [1, 21])
@pytest.mark.parametrize("dtype", ["u8", "s8"])
def test_a_quantised_residual_is_added_and_ties_round_to_even(dtype, groups, layout):
    x, weights = noise((1, 21, 5, 19), "u8") // 32, noise((21, 21 // groups, 3, 3), "s8") // 32
    chain = [Sum(noise(x.shape, dtype, 1), 0.5, 9), Eltwise("relu", 0.5)]
    options = {
        "groups": groups,
        "padding": 1,
        "quantization": Quantization(0.5, None, 0.5, 3, -2),
        "post_ops": chain,
    }
    verify.convolve(
        x, weights, noise([21], "s32") // 2**26, dtype=dtype, layout=layout, exact=True, **options
    )


@on_each_isa
@fewer
@given(problem=convolutions(large=True), source=sources, layout=layouts)
def test_threads_and_cache_blobs_change_no_bit(problem, source, layout):
    x, weights, _ = problem.forward(source, weights="s8")
    options = problem.options | {"quantization": Quantization(src_zero_point=5), "layout": layout}
    verify.convolve(x, weights, dtype="s32", weights_layout="any", exact=True, threads=True, **options)


@on_each_isa
@pytest.mark.parametrize("rest", [[], [Eltwise("relu")]])
@pytest.mark.parametrize("quantization", [Quantization(), Quantization(dst_scale=512.0, dst_zero_point=9)])
def test_a_sum_with_scale_0_changes_nothing(rest, quantization):
    x, weights = noise((1, 4, 9), "u8"), noise((5, 4, 3), "s8")
    chains = [Sum(noise((1, 5, 7), "u8"), 0.0), *rest], rest
    assert_same_bits(
        *(run.convolve(x, weights, post_ops=chain, quantization=quantization) for chain in chains)
    )


@on_each_isa
@pytest.mark.parametrize("dtype", ["u8", "s8"])
def test_relu6_merges_with_the_destinations_scale_as_a_clip_does(dtype):
    """Merged, the scales make exactly a half, and odd sums are ties. Applied in turn, they round first."""
    x, weights = np.arange(256, dtype=np.uint8).reshape(1, 1, -1), np.ones((20, 1, 1), np.int8)
    scales = Quantization(src_scale=np.float32(0.035), dst_scale=np.float32(0.07))
    for name in ("clamp", "clip"):
        result = run.convolve(x, weights, dtype=dtype, post_ops=[Eltwise(name, 0, 6)], quantization=scales)
        assert (result == np.minimum(x / 2, 6 / 0.07).round()).all()


@on_each_isa
@pytest.mark.parametrize("dtype", ["f32", "s32"])
@pytest.mark.parametrize(
    ("source", "value", "zero_point", "terms"),
    [
        *(("u8", 255, None, terms) for terms in (65_793, 65_794, 70_000)),
        *(("s8", -128, None, terms) for terms in (131_071, 131_072)),
        *(("s8", -128, 127, terms) for terms in (65_793, 65_794)),
        ("u8", 0, 255, 70_000),
    ],
)
def test_a_sum_beyond_32_bits_does_not_wrap(source, value, zero_point, terms, dtype):
    x, weights = np.full((1, terms, 2), value, DTYPES[source]), np.full((3, terms, 1), -128, np.int8)
    total = terms * (value - (zero_point or 0)) * -128
    expected = np.float32(total) if dtype == "f32" else min(max(total, -(2**31)), 2**31 - 1)
    job = run.convolve.job(x, weights, dtype=dtype, quantization=Quantization(src_zero_point=zero_point))
    job.check_every_plan(lambda result: np.testing.assert_array_equal(result, expected))


@on_each_isa
@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("dtype", ["s32", "u8", "s8"])
@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        (((1, 8000, 4, 5), (5, 8000, 3, 3)), {"padding": 1, "weights_layout": "any"}),
        (((1, 8000, 4, 5), (5, 8000, 3, 3)), {"padding": 1, "padding_mode": "reflect"}),
        (((1, 40_000, 3), (40_000, 5, 3)), {"stride": 2, "transposed": True}),
        pytest.param(((1, 2, 70_002), (2, 1, 70_000)), {"groups": 2}, marks=pytest.mark.slow),
    ],
)
def test_sums_that_long_keep_zero_points_scales_and_post_ops(shapes, options, dtype, layout):
    x, weights = noise(shapes[0], "u8"), noise(shapes[1], "s8")
    scales = Quantization(
        1.0 if dtype == "s32" else 2.0**-17, None, 0.5, source_zero_point("per_channel", x), 3
    )
    options = options | {"quantization": scales, "post_ops": [Eltwise("relu")], "layout": layout}
    verify.convolve(x, weights, dtype=dtype, exact=True, every_plan=True, **options)


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
def test_a_bias_that_f32_cannot_hold_reaches_s32_under_every_plan(isa, layout):
    x, weights = np.ones((1, 1, 32, 32), np.uint8), np.ones((32, 1, 3, 3), np.int8)
    bias = np.full(32, 2**25 + 2, np.int32)
    job = run.convolve.job(x, weights, bias, dtype="s32", layout=layout)
    job.check_every_plan(lambda actual: np.testing.assert_array_equal(actual, 2**25 + 11))


@pytest.mark.parametrize("extent", ["common", "per_channel"])
@pytest.mark.parametrize("channels", [5, 48, 67])
@pytest.mark.parametrize(
    ("kernel", "geometry"),
    [
        (3, {"stride": 2}),
        (5, {}),
        (5, {"padding": 2}),
        (7, {"padding": [(3, 0), (1, 4)], "stride": 2}),
        (5, {"padding": 2, "dilation": 2}),
        (5, {"padding": 12, "dilation": 6}),
    ],
    ids=str,
)
def test_depthwise_bytes_take_their_zero_point_out_of_every_sum(kernel, geometry, channels, extent):
    problem = Convolution(
        (2, channels, 11, 21), (channels, 1, kernel, kernel), {"groups": channels, **geometry}
    )
    x, weights, _ = problem.forward("u8", weights="s8")
    scales = values_for(extent, [2.0**-9, 2.0**-10], channels)
    quantization = Quantization(None, scales, None, source_zero_point(extent, x), 100)
    sweep = plans_named("depthwise", extras=True)
    options = {"dtype": "u8", "layout": "channels_last", "quantization": quantization, **problem.options}
    verify.convolve(x, weights, exact=True, sweep=sweep, **options)
    sweep.assert_ran({"depthwise"})


@on_each_isa
@pytest.mark.parametrize("source", ["u8", "s8"])
@pytest.mark.parametrize("extent", ["common", "per_channel"])
@pytest.mark.parametrize(
    ("shape", "weights_shape", "options"),
    [
        ((1, 67, 1, 1), (71, 67, 1, 1), {}),
        ((1, 9001, 1, 1), (5, 9001, 1, 1), {}),
        ((1, 24, 4, 5), (40, 12, 3, 3), {"stride": 3, "groups": 2}),
        ((1, 3, 3, 4), (17, 3, 3, 3), {"stride": 9, "padding": 2, "dilation": 2}),
        ((1, 8, 2, 2), (16, 8, 2, 2), {"stride": 9, "padding": 3}),
    ],
)
def test_a_lone_pixel_sheds_its_zero_point(shape, weights_shape, options, extent, source):
    x, weights = noise(shape, source), noise(weights_shape, "s8", 1)
    zero = source_zero_point(extent, x)
    expected = reference.convolve(x - np.reshape(zero, (-1, 1, 1)).astype(np.float64), weights, **options)
    assert expected.shape[2:] == (1, 1)
    for layout in DENSE_LAYOUTS:
        job = run.convolve.job(
            x, weights, dtype="s32", layout=layout, quantization=Quantization(src_zero_point=zero), **options
        )
        for _ in every_plan(job.desc):
            np.testing.assert_array_equal(job.run(), expected)
