"""Channels-first layers of one tap, with pixels in the lanes."""

import pytest

from support import verify
from support.attributes import Eltwise, Sum
from support.problems import Convolution
from support.sweep import Sweep, every_plan
from support.values import noise

PROBLEMS = {
    "planes": ((2, 19, 9, 11), (13, 19, 1, 1), {}),
    "less than a vector": ((3, 5, 1, 3), (1, 5, 1, 1), {}),
    "a signal": ((1, 7, 3001), (40, 7, 1), {}),
    "groups of a volume": ((1, 12, 3, 5, 7), (21, 4, 1, 1, 1), {"groups": 3}),
    "strided": ((1, 9, 13, 47), (8, 9, 1, 1), {"stride": [3, 2]}),
    "sum in three parts": ((1, 600, 6, 13), (7, 600, 1, 1), {}),
    "few outputs, read in place": ((2, 300, 8, 20), (24, 300, 1, 1), {}),
    "transposed": ((1, 9, 6, 13), (9, 14, 1, 1), {"transposed": True}),
}


def check(function, arrays, problem, **options):
    sweep = Sweep(lambda desc: (p for p in every_plan(desc) if p.impl_info_str().startswith("pointwise")))
    function(*arrays, layout="channels_first", sweep=sweep, **problem.options, **options)
    sweep.assert_ran({"pointwise"})


@pytest.mark.parametrize("name", PROBLEMS)
def test_forward_and_the_gradient_of_the_source(name):
    problem = Convolution(*PROBLEMS[name])
    check(verify.convolve, problem.forward(), problem)
    if name != "strided":
        check(verify.source_gradient, problem.backward(), problem)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("function", ["relu", "tanh"])
@pytest.mark.parametrize("name", ["planes", "sum in three parts"])
def test_post_ops(name, function, dtype):
    problem = Convolution(*PROBLEMS[name])
    post_ops = [Sum(noise(problem.output_shape, dtype, 5)), Eltwise(function)]
    check(verify.convolve, problem.forward(dtype), problem, post_ops=post_ops)


@pytest.mark.parametrize("side", [14, 41])
def test_threads_and_cache_blobs_change_no_bit(side):
    problem = Convolution((1, 300, side, side), (200, 300, 1, 1), {})
    verify.convolve(*problem.forward(), layout="channels_first", threads=True)
