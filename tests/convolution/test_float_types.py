"""bf16 and f16 are summed in f32 and rounded once; f64 is summed in f64."""

import numpy as np
import pytest
from hypothesis import given

from support import reference, run, verify
from support.attributes import Eltwise
from support.problems import (
    PADDING_MODES,
    Convolution,
    convolutions,
    fewer,
    guards,
    layouts,
    pick,
    weights_layouts,
)
from support.sweep import every_schedule
from support.tensors import DENSE_LAYOUTS
from support.values import DTYPES, sprinkled

pytestmark = pytest.mark.usefixtures("low_precision_isa")

types = pick("bf16", "f16", "bf16", "f64")
problems = pick(None, None, None, *PADDING_MODES).flatmap(lambda mode: convolutions(padding_mode=mode))


def result_type(dtype, widen):
    return "f32" if widen and dtype != "f64" else dtype


@given(
    problem=problems,
    dtype=types,
    widen=pick(False, True),
    layout=layouts,
    weights_layout=weights_layouts,
    guard=guards,
)
def test_every_plan_follows_the_formulas(problem, dtype, widen, layout, weights_layout, guard):
    result = result_type(dtype, widen)
    options = {"dtype": result, "layout": layout, "weights_layout": weights_layout, "guard": guard}
    verify.convolve(
        *problem.forward(dtype, result), **problem.options, **options, algorithm="auto", every_plan=True
    )


@given(problem=problems, dtype=types, widen=pick(False, True), layout=layouts, guard=guards)
def test_gradients_follow_the_formulas(problem, dtype, widen, layout, guard):
    x, weights, gradient = problem.backward(dtype)
    result, options = DTYPES[result_type(dtype, widen)], problem.options | {"layout": layout, "guard": guard}
    verify.source_gradient(x.astype(result), weights, gradient, **options)
    verify.weight_gradients(x, weights.astype(result), gradient, **options)


@fewer
@given(problem=convolutions(large=True), dtype=types, layout=layouts)
def test_threads_and_cache_blobs_change_no_bit(problem, dtype, layout):
    verify.convolve(
        *problem.forward(dtype, dtype), **problem.options, layout=layout, weights_layout="any", threads=True
    )


@given(problem=convolutions(), layout=layouts)
def test_a_bf16_nan_reaches_only_the_outputs_that_see_it(problem, layout):
    x, weights, bias = problem.forward("bf16")
    verify.convolve(
        sprinkled(x, [np.nan], 3 / x.size), weights, bias, **problem.options, layout=layout, every_plan=True
    )


@pytest.mark.parametrize("post_ops", [[], [Eltwise("relu")]], ids=["plain", "relu"])
@pytest.mark.parametrize("outputs", [5, 16, 24, 40, 64, 71])
@pytest.mark.parametrize(("inputs", "kernel"), [(3, 3), (40, 1), (20, 3)])
def test_every_shape_of_tile_rounds_its_f32_sums_to_f16(inputs, kernel, outputs, post_ops):
    problem = Convolution((1, inputs, 7, 19), (outputs, inputs, kernel, kernel), {"padding": kernel // 2})
    x, weights, bias = problem.forward("f16")
    arrays = sprinkled(x, [np.nan], 2 / x.size), weights, bias
    options = problem.options | {"layout": "channels_last", "post_ops": post_ops, "algorithm": "direct"}
    sums = run.convolve(*arrays, dtype="f32", **options)
    np.testing.assert_array_equal(run.convolve(*arrays, dtype="f16", **options), sums.astype(np.float16))


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_long_sums_do_not_stall(dtype, layout):
    def ones(*shape):
        return np.ones(shape, DTYPES[dtype])

    assert (run.convolve(ones(1, 512, 3, 5), ones(17, 512, 3, 3), layout=layout) == 4608).all()
    for result in run.weight_gradients(
        ones(2, 3, 48, 48), ones(17, 3, 1, 1), ones(2, 17, 48, 48), layout=layout
    ):
        assert (result == 4608).all()


def test_bf16_subnormals_are_flushed_only_by_the_bf16_instruction(low_precision_isa):
    x, weights = np.full((1, 32, 8), 2.0**-130, DTYPES["bf16"]), np.ones((32, 32, 1), DTYPES["bf16"])
    job, more = run.convolve.job(x, weights, dtype="f32"), True
    while more:
        flushes = "_bf16" in job.desc.impl_info_str()
        assert low_precision_isa == "avx512" or not flushes
        assert (job.run() == (0 if flushes else 2.0**-125)).all()
        more = job.desc.next_impl()


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_f64_depthwise_weights_take_and_give_16_bit_floats(dtype, layout):
    x, weights = np.ones((1, 16, 6, 6), DTYPES[dtype]), np.ones((16, 1, 3, 3))
    job, more = run.convolve.job(x, weights, groups=16, dtype=dtype, layout=layout), True
    while more:
        assert (job.run() == 9).all()
        more = job.desc.next_impl()


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("stride", [1, 2])
def test_a_bias_of_nan_or_inf_survives_the_rounding_to_bf16(stride, layout):
    """Rounding a NaN whose payload is all ones, as if it were a number, would carry into its sign."""
    rng, channels = np.random.default_rng(0), 37
    # Small whole numbers have exact sums.
    x = rng.integers(-4, 5, (1, channels, 7, 21)).astype(DTYPES["bf16"])
    weights = rng.integers(-4, 5, (channels, 1, 3, 3)).astype(DTYPES["bf16"])
    # Two quiet NaNs, a signalling one, both infinities, the largest f32, which rounds to infinity, and 1.
    bits = [0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001, 0x7F800000, 0xFF800000, 0x7F7FFFFF, 0x3F800000]
    bias = np.resize(np.array(bits, np.uint32), channels).view(np.float32)
    values = np.resize([np.nan, np.nan, np.nan, np.inf, -np.inf, np.inf, 1], channels)
    geometry = {"groups": channels, "stride": stride, "padding": 1}
    expected = reference.convolve(x, weights, **geometry) + values[:, None, None]
    job = run.convolve.job(x, weights, bias, dtype="bf16", layout=layout, **geometry)
    for plan in every_schedule(job.desc):
        np.testing.assert_array_equal(job.run().astype(np.float64), expected, plan.impl_info_str())
