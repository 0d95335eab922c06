"""The `mix` kernel: a few weights stay in registers, and walk along planes or their rows."""

import numpy as np
import pytest

from support import reference, run, verify
from support.attributes import Eltwise, Sum
from support.problems import Convolution
from support.sweep import move_to_plan, plans_named
from support.values import noise

PROBLEMS = {
    "depthwise": ((2, 5, 67), (5, 1, 7), {"groups": 5, "padding": 3}),
    "causal": ((1, 3, 64), (3, 1, 4), {"groups": 3, "padding": [(3, 0)]}),
    "groups": ((2, 6, 41), (8, 3, 2), {"groups": 2, "padding": [(0, 1)]}),
    "strided": ((1, 2, 301), (7, 2, 10), {"stride": 5, "padding": 4}),
    "padded by several vectors": ((1, 2, 45), (2, 2, 3), {"dilation": 37, "padding": 50}),
    "shorter than a vector": ((3, 1, 3), (4, 1, 5), {"padding": 2}),
    "reflected": ((1, 2, 50), (3, 2, 5), {"padding": 2, "padding_mode": "reflect"}),
    "cut in length and outputs": ((1, 1, 20_001), (19, 1, 3), {"padding": 1}),
    "slices without taps": ((1, 2, 2, 3, 21), (3, 2, 2, 3, 3), {"padding": [3, 0, 1]}),
    "a wide picture": ((2, 2, 5, 403), (4, 2, 3, 3), {"padding": [(4, 1), 1]}),
    "a wide picture, strided": ((1, 3, 9, 811), (2, 3, 3, 4), {"padding": 1, "stride": 2}),
    "transposed": ((1, 4, 35), (4, 3, 5), {"stride": 2, "padding": 1, "transposed": True}),
}


def check(function, arrays, problem, layout="channels_first", **options):
    sweep = plans_named("_mixing")
    function(*arrays, layout=layout, sweep=sweep, **problem.options, **options)
    sweep.assert_ran({"pointwise_mixing" if arrays[1][0, 0].size == 1 else "planar_mixing"})


@pytest.mark.parametrize("outputs", [1, 2, 3, 4])
@pytest.mark.parametrize("inputs", [1, 2, 3, 4, 5])
def test_each_block_of_weights_starts_from_a_bias_or_an_addend(inputs, outputs):
    problem = Convolution((2, 2 * inputs, 37), (2 * outputs, inputs, 1), {"groups": 2})
    x, weights, bias = problem.forward()
    old = noise(problem.output_shape, seed=5)
    check(verify.convolve, (x, weights), problem, post_ops=[Sum(old)])
    check(verify.convolve, (x, weights), problem, post_ops=[Sum(old, -0.5), Eltwise("relu")])
    check(verify.convolve, (x, weights, bias), problem, post_ops=[Eltwise("relu")])


@pytest.mark.parametrize("geometry", [{}, {"stride": 2}, {"padding": 1}], ids=str)
@pytest.mark.parametrize(("inputs", "outputs"), [(3, 3), (4, 1), (1, 4), (2, 3)])
def test_a_colour_matrix_mixes_the_planes_of_its_pixels(inputs, outputs, geometry):
    problem, sweep = (
        Convolution((2, inputs, 5, 37), (outputs, inputs, 1, 1), geometry),
        plans_named("_mixing"),
    )
    options = {"layout": "channels_last", "sweep": sweep, **geometry}
    verify.convolve(*problem.forward(), post_ops=[Eltwise("relu")], **options)
    verify.source_gradient(*problem.forward()[:2], noise(problem.output_shape), **options)
    sweep.assert_ran({"planar_mixing"})


@pytest.mark.parametrize("name", PROBLEMS)
def test_rows(name):
    problem = Convolution(*PROBLEMS[name])
    chain = [Sum(noise(problem.output_shape, seed=5)), Eltwise("relu")]
    check(verify.convolve, problem.forward(), problem, post_ops=chain)
    check(verify.convolve, problem.forward("f16"), problem, layout="cropped")


@pytest.mark.parametrize("name", ["depthwise", "groups", "strided", "reflected", "transposed"])
def test_the_gradient_of_the_source(name):
    problem = Convolution(*PROBLEMS[name])
    check(verify.source_gradient, problem.backward(), problem)


def test_a_nan_does_not_reach_the_next_row(isa):
    problem = Convolution(*PROBLEMS["depthwise"])
    x, weights, bias = problem.forward()
    x[0, 1, -1] = x[0, 3, 0] = np.nan
    job = run.convolve.job(x, weights, bias, layout="channels_first", **problem.options)
    expected = reference.convolve(x, weights, bias, **problem.options)
    np.testing.assert_array_equal(np.isnan(move_to_plan(job, "_mixing").run()), np.isnan(expected))


@pytest.mark.parametrize(("weights", "groups"), [((29, 2, 5), 1), ((6, 3, 1), 2)])
def test_threads_and_cache_blobs_change_no_bit(weights, groups):
    problem = Convolution((1, groups * weights[1], 90_001), weights, {"groups": groups})
    job = run.convolve.job(*problem.forward(), layout="channels_first", groups=groups)
    expected = reference.convolve(*problem.forward(), groups=groups)
    np.testing.assert_allclose(move_to_plan(job, "_mixing").reproducible_result(), expected, atol=1e-5)
