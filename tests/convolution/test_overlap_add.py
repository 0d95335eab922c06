"""Transposed convolution as one product, whose results are added where they land."""

import numpy as np
import pytest

from support import verify
from support.attributes import Eltwise, Sum
from support.problems import PADDING_MODES, Convolution
from support.sweep import Sweep, every_plan
from support.values import noise

FIRST, LAST = "channels_first", "channels_last"

PROBLEMS = {
    "inverse STFT": ((1, 66, 40), (66, 1, 128), {"stride": 32}),
    "cropped": ((2, 19, 9, 11), (19, 3, 7, 7), {"stride": 2, "padding": 3, "output_padding": 1}),
    "no overlap": ((1, 20, 6, 7), (20, 37, 2, 2), {"stride": 2}),
    "touching signal": ((2, 3, 41), (3, 7, 3), {"stride": 3}),
    "touching groups": ((1, 10, 6, 7), (10, 8, 2, 4), {"stride": [2, 4], "groups": 2}),
    "touching volume": ((2, 5, 3, 4, 5), (5, 32, 2, 3, 2), {"stride": [2, 3, 2]}),
    "gaps": ((1, 5, 6, 7), (5, 4, 2, 3), {"stride": [5, 4], "output_padding": [4, 3]}),
    "dilated groups": ((1, 12, 8, 9), (12, 5, 3, 4), {"stride": [1, 3], "dilation": 2, "groups": 3}),
    "volume": ((1, 9, 4, 5, 6), (9, 2, 3, 4, 3), {"stride": 2, "padding": 1}),
    "sum in two parts": ((1, 1100, 9), (1100, 2, 9), {"stride": 4}),
    "many jobs": ((1, 8, 150, 140), (8, 6, 4, 4), {"stride": 3, "padding": 2}),
}


def problem_named(name):
    shape, weights, options = PROBLEMS[name]
    return Convolution(shape, weights, options | {"transposed": True})


def check(function, arrays, problem, kernel="overlap_add", **options):
    sweep = Sweep(lambda desc: (p for p in every_plan(desc) if p.impl_info_str().startswith(kernel)))
    function(*arrays, sweep=sweep, **problem.options, **options)
    sweep.assert_ran({kernel})


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("name", PROBLEMS)
def test_forward(name, layout):
    problem = problem_named(name)
    check(verify.convolve, problem.forward(), problem, layout=layout)


@pytest.mark.parametrize("dtype", ["f32", "f64", "bf16"])
@pytest.mark.parametrize(("name", "activation"), [("cropped", "tanh"), ("touching volume", "relu")])
def test_types_and_post_ops(name, activation, dtype):
    problem = problem_named(name)
    post_ops = [Sum(noise(problem.output_shape, dtype, 5)), Eltwise(activation)]
    arrays = problem.forward(dtype, "f64" if dtype == "f64" else "f32")
    kernel = "overlap_add" + "_f64" * (dtype == "f64")
    for layout in FIRST, LAST:
        check(verify.convolve, arrays, problem, kernel, post_ops=post_ops, layout=layout)


@pytest.mark.parametrize("mode", ["zeros", *PADDING_MODES])
def test_the_gradient_of_a_source(mode):
    problem = Convolution((2, 3, 12, 13), (35, 3, 5, 5), {"padding": 2, "stride": 3, "padding_mode": mode})
    check(verify.source_gradient, problem.backward(), problem)


def test_a_nan_reaches_only_the_outputs_that_it_lands_on():
    problem = problem_named("dilated groups")
    x, weights, bias = problem.forward()
    x[0, 5, 3, 4] = np.nan
    check(verify.convolve, (x, weights, bias), problem)


def test_threads_and_cache_blobs_change_no_bit_of_an_inverse_stft():
    problem = Convolution((1, 258, 700), (258, 1, 256), {"stride": 64, "transposed": True})
    verify.convolve(*problem.forward(), **problem.options, weights_layout="any", threads=True)


def test_threads_cut_touching_windows_between_them():
    problem = Convolution((1, 3, 20011), (3, 5, 3), {"stride": 3, "transposed": True})
    verify.convolve(*problem.forward(), **problem.options, layout=LAST, threads=True)
