"""bf16 and f16 are summed in f32 and rounded once; f64 is summed in f64."""

import numpy as np
import pytest
from hypothesis import given

from support import run, verify
from support.problems import PADDING_MODES, convolutions, fewer, guards, layouts, pick, weights_layouts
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
