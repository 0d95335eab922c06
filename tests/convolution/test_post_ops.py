"""Post-ops apply to a convolution's results in order, before they are rounded."""

import numpy as np
import pytest
from hypothesis import given

from support import run, verify
from support.attributes import BINARY, ELTWISE, Binary, Eltwise, Sum
from support.checks import assert_close
from support.problems import convolutions, fewer, guards, layouts, pick, post_op_names, post_ops
from support.sweep import plans_named
from support.tensors import DENSE_LAYOUTS
from support.values import noise

pytestmark = pytest.mark.usefixtures("isa")

PARAMETERS = {
    "relu": (0.125, 0),
    "elu": (1.5, 0),
    "linear": (-2, 0.5),
    "soft_relu": (2, 0),
    "hardsigmoid": (0.25, 0.5),
    "swish": (1.5, 0),
    "clip": (-1, 2),
    "clip_v2": (-1, 2),
    "pow": (2, 1.5),
    "hardswish": (0.25, 0.5),
}


def passed_through(x, chain, layout):
    """The post-ops on a convolution that changes nothing."""
    return run.convolve(x, np.eye(x.shape[1], dtype=np.float32)[..., None], post_ops=chain, layout=layout)


@given(
    problem=convolutions(),
    names=post_op_names(),
    dtype=pick("f32", "f32", "bf16", "f16"),
    layout=layouts,
    guard=guards,
)
def test_chains_apply_under_every_plan(problem, names, dtype, layout, guard):
    chain = post_ops(names, problem.output_shape, dtype)
    verify.convolve(
        *problem.forward(dtype),
        **problem.options,
        post_ops=chain,
        layout=layout,
        guard=guard,
        every_plan=True,
    )


@fewer
@given(problem=convolutions(large=True), names=post_op_names(), layout=layouts)
def test_operands_stay_aligned_across_jobs_and_threads(problem, names, layout):
    chain = post_ops(names, problem.output_shape)
    verify.convolve(*problem.forward(), **problem.options, post_ops=chain, layout=layout, threads=True)


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("name", ELTWISE)
def test_every_activation_follows_its_formula(name, layout):
    x = 3 * noise((1, 21, 37))
    x = np.abs(x) if name in ("sqrt", "log", "pow") else x
    activation = Eltwise(name, *PARAMETERS.get(name, ()))
    expected = activation(x.astype(np.float64))
    assert_close(passed_through(x, [activation], layout), expected, 2e-6 * np.maximum(np.abs(expected), 1))


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("name", BINARY)
def test_every_binary_operation_follows_its_formula(name, layout):
    x = noise((2, 21, 37)).round() + 0.5
    operation = Binary(name, noise(x.shape, seed=1).round() + 0.5)
    expected = operation(x.astype(np.float64))
    assert_close(passed_through(x, [operation], layout), expected, 2e-7 * np.abs(expected))


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("groups", [1, 21])
@pytest.mark.parametrize("slope", [0, 0.5])
def test_relu_keeps_nan(slope, groups, layout):
    x, weights = noise((1, 21, 5, 19)), noise((21, 21 // groups, 3, 3))
    x[0, 20, 2, 18] = x[0, 0, 0, 0] = np.nan
    verify.convolve(
        x,
        weights,
        groups=groups,
        padding=1,
        post_ops=[Eltwise("relu", slope)],
        layout=layout,
        every_plan=True,
    )


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("batch", [1, 2])
def test_a_deep_sum_adds_the_residual_once_and_clamps_last(batch, layout):
    x, weights, bias = noise((batch, 600, 5, 6)), noise((40, 600, 3, 3)), noise([40])
    chain = [Sum(50 * noise((batch, 40, 5, 6))), Eltwise("relu")]
    verify.convolve(
        x, weights, bias, padding=1, post_ops=chain, algorithm="auto", layout=layout, every_plan=True
    )


@pytest.mark.parametrize(
    "add", [Sum, lambda values: Binary("add", values, "channels_last")], ids=["sum", "binary"]
)
@pytest.mark.parametrize(("batch", "height", "width"), [(2, 3, 4), (1, 3, 4), (2, 1, 4), (1, 1, 1)])
def test_a_residual_is_fused_whichever_axes_have_size_1(batch, height, width, add):
    """Fused, it cancels a deep sum's first term before the last comes. Added afterwards, the last is lost."""
    x, weights = np.zeros((batch, 3000, height, width), np.float32), np.ones((40, 3000, 1, 1), np.float32)
    x[:, 0], x[:, -1] = 2**25, 1
    residual = np.full((batch, 40, height, width), -(2**25), np.float32)
    job = run.convolve.job(x, weights, post_ops=[add(residual)], layout="channels_last")
    while not job.desc.impl_info_str().startswith("direct"):
        assert job.desc.next_impl()
    assert (job.run() == 1).all()


@pytest.mark.parametrize("clamps", [False, True])
@pytest.mark.parametrize("dtype", ["s8", "u8"])
def test_nan_becomes_a_zero_byte_after_a_scale_and_a_shift(dtype, clamps):
    x, ones = np.full((1, 40, 4, 4), 9, np.float32), np.ones((1, 40, 1, 1), np.float32)
    x[0, 0, 0, 0] = np.nan
    post_ops = [Binary("mul", ones), Binary("add", ones), *[Eltwise("clamp", 5, 50)] * clamps]
    options = {"dtype": dtype, "layout": "channels_last", "groups": 40, "post_ops": post_ops}
    job = run.convolve.job(x, ones.reshape(40, 1, 1, 1), **options)
    expected = np.where(np.isnan(x), 0, 10)
    plans_named("depthwise").check(job, lambda actual: np.testing.assert_array_equal(actual, expected))
