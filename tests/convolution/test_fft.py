"""Long kernels by Fourier transforms."""

import numpy as np
import pytest

import stridewise as sw
from support import run, verify
from support.attributes import Eltwise, Sum
from support.problems import PADDING_MODES, Convolution
from support.sweep import Sweep, every_plan
from support.values import noise

FIRST, LAST = "channels_first", "channels_last"

PROBLEMS = {
    "signal": ((1, 1, 9000), (1, 1, 101), {"padding": 50}),
    "signals": ((2, 3, 700), (6, 1, 40), {"groups": 3, "padding": [(3, 70)]}),
    "kernel_in_pieces": ((1, 2, 3000), (1, 2, 700), {}),
    "kernel_of_half_a_block": ((1, 1, 500), (1, 1, 33), {}),
    "kernel_past_half_a_block": ((1, 1, 500), (1, 1, 34), {}),
    "one_output": ((1, 1, 90), (2, 1, 90), {}),
    "dilated": ((1, 2, 900), (2, 2, 17), {"dilation": 5, "padding": 9}),
    "picture": ((1, 3, 45, 130), (3, 1, 11, 15), {"groups": 3, "padding": [5, 7]}),
    "rows": ((1, 1, 37, 150), (2, 1, 1, 41), {"padding": [1, 20]}),
    "dilated_picture": ((1, 2, 40, 50), (1, 2, 5, 9), {"dilation": [3, 2], "padding": 4}),
    "volume": ((1, 2, 5, 9, 30), (2, 2, 3, 4, 9), {"padding": [1, 2, 4], "dilation": [2, 1, 1]}),
}


def transforms():
    return Sweep(lambda desc: (plan for plan in every_plan(desc) if plan.impl_info_str().startswith("fft")))


def check(function, arrays, problem, layout=FIRST, **options):
    sweep = transforms()
    function(*arrays, layout=layout, algorithm="auto", sweep=sweep, **problem.options, **options)
    sweep.assert_ran({"fft"})


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("name", PROBLEMS)
def test_every_size_of_transform(name, layout):
    problem = Convolution(*PROBLEMS[name])
    check(verify.convolve, problem.forward("f32"), problem, layout)
    check(verify.source_gradient, problem.backward(), problem, layout)


@pytest.mark.parametrize("mode", PADDING_MODES)
def test_padding_modes(mode):
    problem = Convolution(
        (1, 2, 12, 70), (2, 1, 3, 21), {"groups": 2, "padding": [2, 10], "padding_mode": mode}
    )
    check(verify.convolve, problem.forward("f32"), problem)
    check(verify.source_gradient, problem.backward(), problem)


@pytest.mark.parametrize("dtype", ["f32", "bf16", "f16"])
@pytest.mark.parametrize("function", ["relu", "tanh"])
def test_post_ops(function, dtype):
    problem = Convolution(*PROBLEMS["picture"])
    post_ops = [Sum(noise(problem.output_shape, dtype, 5)), Eltwise(function)]
    check(verify.convolve, problem.forward(dtype), problem, post_ops=post_ops)


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e38])
def test_a_value_that_a_transform_would_spread_reaches_only_the_outputs_that_see_it(value, layout):
    problem = Convolution(*PROBLEMS["signals"])
    x, weights, bias = problem.forward("f32")
    x[1, 1, 300] = value
    post_ops = [Sum(noise(problem.output_shape, "f32", 5))]
    options = {"layout": layout, "post_ops": post_ops, **problem.options}
    expected = run.convolve(x, weights, bias, algorithm="direct", **options)
    transforms().check(
        run.convolve.job(x, weights, bias, algorithm="auto", **options),
        lambda actual: np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5),
    )


def test_any_number_of_threads_gives_the_same_bits():
    x, weights = noise((1, 1, 300_000)), noise((1, 1, 255), "f32", 1)
    results = []
    for threads in 1, 2, 5:
        with sw.num_threads(threads):
            results.append(sw.conv(x, weights).tobytes())
    assert len(set(results)) == 1


@pytest.mark.parametrize(
    ("policy", "algorithm", "is_offered"),
    [
        ("default", "auto", True),
        ("default", "direct", False),
        ("exact", "auto", False),
        ("fast", "direct", True),
    ],
)
def test_only_auto_takes_a_transform(policy, algorithm, is_offered):
    job = run.convolve.job(noise((1, 1, 100_000)), noise((1, 1, 511)), algorithm=algorithm)
    sw.set_convolution_policy(policy)
    try:
        names = [plan.impl_info_str().split(":")[0] for plan in every_plan(job.describe())]
    finally:
        sw.set_convolution_policy("default")
    assert ("fft" in names) == (names[0] == "fft") == is_offered
