"""Channels-first layers of one tap, with pixels in the lanes."""

import numpy as np
import pytest

from support import verify
from support.attributes import Eltwise, Sum
from support.problems import Convolution
from support.sweep import Sweep, every_plan, plans_named
from support.values import DTYPES, noise

PROBLEMS = {
    "planes": ((2, 19, 9, 11), (13, 19, 1, 1), {}),
    "less than a vector": ((3, 5, 1, 3), (1, 5, 1, 1), {}),
    "a signal": ((1, 7, 3001), (40, 7, 1), {}),
    "groups of a volume": ((1, 12, 3, 5, 7), (21, 4, 1, 1, 1), {"groups": 3}),
    "strided": ((1, 9, 13, 47), (8, 9, 1, 1), {"stride": [3, 2]}),
    "strided short rows": ((2, 10, 13, 9), (14, 5, 1, 1), {"stride": 2, "groups": 2}),
    "sum in three parts": ((1, 600, 6, 13), (7, 600, 1, 1), {}),
    "few outputs, read in place": ((2, 300, 8, 20), (24, 300, 1, 1), {}),
    "planes a page apart": ((1, 300, 32, 32), (3, 300, 1, 1), {}),
    "several panels in three parts": ((1, 520, 11, 29), (27, 520, 1, 1), {}),
    "many outputs, in jobs of a few rows": ((1, 9, 14, 17), (550, 9, 1, 1), {}),
    "three whole vectors, read in place": ((1, 9, 3, 8), (11, 9, 1, 1), {}),
    "transposed": ((1, 9, 6, 13), (9, 14, 1, 1), {"transposed": True}),
    "transposed and strided": ((2, 6, 5, 19), (6, 4, 1, 1), {"transposed": True, "stride": [2, 3]}),
    "a strided column": ((1, 20, 101, 1), (7, 20, 1, 1), {"stride": [1, 2]}),
    "long planes, whose outputs are cut": ((1, 2, 90, 101), (31, 2, 1, 1), {}),
}


def check(function, arrays, problem, **options):
    sweep = Sweep(lambda desc: (p for p in every_plan(desc) if p.impl_info_str().startswith("pointwise")))
    function(*arrays, layout="channels_first", sweep=sweep, **problem.options, **options)
    sweep.assert_ran({"pointwise", "pointwise_mixing"})


@pytest.mark.parametrize("name", PROBLEMS)
def test_forward_and_the_gradient_of_the_source(name):
    problem = Convolution(*PROBLEMS[name])
    check(verify.convolve, problem.forward(), problem)
    check(verify.source_gradient, problem.backward(), problem)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("function", ["relu", "tanh"])
@pytest.mark.parametrize(
    "name", ["planes", "strided short rows", "sum in three parts", "planes a page apart", "a signal"]
)
def test_post_ops(name, function, dtype):
    problem = Convolution(*PROBLEMS[name])
    post_ops = [Sum(noise(problem.output_shape, dtype, 5)), Eltwise(function)]
    check(verify.convolve, problem.forward(dtype), problem, post_ops=post_ops)


@pytest.mark.parametrize("side", [14, 41])
def test_threads_and_cache_blobs_change_no_bit(side):
    problem = Convolution((1, 300, side, side), (200, 300, 1, 1), {})
    verify.convolve(*problem.forward(), layout="channels_first", threads=True)


PAIRED = PROBLEMS | {
    "a signal": ((1, 7, 301), (40, 7, 1), {}),
    "long planes, whose outputs are cut": ((1, 2, 9, 101), (31, 2, 1, 1), {}),
    "one input": ((1, 1, 5, 9), (7, 1, 1, 1), {}),
    "the longest sum in one part": ((1, 512, 3, 23), (7, 512, 1, 1), {}),
    "an odd sum in two parts": ((1, 513, 3, 23), (7, 513, 1, 1), {}),
    "groups of odd inputs": ((2, 15, 5, 15), (6, 5, 1, 1), {"groups": 3}),
    # One output is paired in registers, 256 pixels at a time and then 32.
    "one output, long planes": ((2, 7, 19, 31), (1, 7, 1, 1), {}),
    "one output, whole stretches": ((1, 6, 16, 16), (1, 6, 1, 1), {}),
    "one output, short planes": ((2, 8, 1, 17), (1, 8, 1, 1), {}),
    "one output of a long sum": ((1, 515, 3, 11), (1, 515, 1, 1), {}),
    "one output in each group": ((1, 15, 9, 33), (3, 5, 1, 1), {"groups": 3}),
    "one output, strided": ((1, 5, 9, 67), (1, 5, 1, 1), {"stride": 2}),
    "one output, every other row": ((1, 5, 9, 35), (1, 5, 1, 1), {"stride": [2, 1]}),
}


def check_pairs(function, arrays, problem, layout="channels_first", **options):
    sweep = plans_named("pointwise_bf16")
    function(*arrays, layout=layout, sweep=sweep, **problem.options, **options)
    sweep.assert_ran({"pointwise_bf16"}, on=["avx512"])


@pytest.mark.parametrize("result", ["bf16", "f32"])
@pytest.mark.parametrize("name", PAIRED)
def test_bf16_in_pairs_of_planes(name, result):
    problem = Convolution(*PAIRED[name])
    x, weights, bias = problem.forward("bf16")
    # The first plane of an image or a group follows the last of another, which may lack a partner.
    x[-1, -weights.shape[1] % x.shape[1]].flat[0] = np.nan
    residual, relu = Sum(noise(problem.output_shape, result, 5)), Eltwise("relu")
    check_pairs(verify.convolve, (x, weights), problem, dtype=result, layout="cropped")
    for chain in [], [relu], [residual, relu]:
        check_pairs(verify.convolve, (x, weights, bias), problem, dtype=result, post_ops=chain)


@pytest.mark.parametrize("result", ["bf16", "f32"])
@pytest.mark.parametrize("name", PAIRED)
def test_the_gradient_of_the_source_in_bf16(name, result):
    problem = Convolution(*PAIRED[name])
    x, weights, gradient = problem.backward("bf16")
    check_pairs(verify.source_gradient, (x.astype(DTYPES[result]), weights, gradient), problem)
