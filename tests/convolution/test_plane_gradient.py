"""The weight gradient with pixels in the lanes, in tiles of outputs by taps of inputs."""

import numpy as np
import pytest

from support import reference, run, verify
from support.problems import Convolution
from support.sweep import move_to_plan, plans_named

PROBLEMS = {
    "joined rows and slices": ((2, 11, 3, 4, 5), (7, 11, 1, 1, 1), {}),
    "a strided tap": ((3, 9, 9, 37), (4, 9, 1, 1), {"stride": 2}),
    "a column of taps": ((2, 3, 7, 13), (5, 3, 3, 1), {"padding": [1, 0]}),
    "inputs in three parts": ((1, 19, 6, 21), (2, 19, 3, 3), {"padding": 1, "padding_mode": "reflect"}),
    "many inputs of a few pixels": ((1, 1100, 3, 3), (3, 1100, 1, 1), {}),
    "small planes of many images": ((9, 5, 4, 7), (5, 1, 3, 3), {"groups": 5, "padding": 1}),
    "groups of many inputs": ((2, 22, 5, 18), (8, 11, 2, 3), {"groups": 2, "stride": [1, 3]}),
    "a signal in several jobs": ((1, 2, 70_001), (3, 2, 5), {"dilation": 3}),
    "transposed": ((2, 3, 5, 9), (3, 10, 2, 4), {"stride": 2, "transposed": True}),
}


def check(problem, dtype="f32", layout="channels_first"):
    sweep = plans_named("planar")
    verify.weight_gradients(*problem.backward(dtype), layout=layout, sweep=sweep, **problem.options)
    sweep.assert_ran({"planar_f64" if dtype == "f64" else "planar"})


@pytest.mark.parametrize("outputs", [1, 2, 3, 4])
@pytest.mark.parametrize("taps", [1, 2, 3, 4, 5, 9, 11])
def test_each_tile_on_whole_vectors_and_a_part(taps, outputs):
    check(Convolution((2, 1, 3, 58 + taps), (outputs, 1, 1, taps), {}))


@pytest.mark.parametrize(
    ("dtype", "layout"), [("f32", "channels_first"), ("f64", "cropped"), ("bf16", "channels_last")]
)
@pytest.mark.parametrize("name", PROBLEMS)
def test_geometries(name, dtype, layout):
    check(Convolution(*PROBLEMS[name]), dtype, layout)


def test_an_infinity_spoils_only_the_weights_that_meet_it(isa):
    problem = Convolution((1, 5, 3, 11), (4, 5, 1, 3), {})
    x, weights, gradient = problem.backward()
    x[0, 2, 1, -1] = gradient[0, 1, 1, 0] = np.inf
    job = move_to_plan(run.weight_gradients.job(x, weights, gradient, layout="channels_first"), "planar")
    expected = reference.weight_gradients(x, weights, gradient)[0]
    np.testing.assert_array_equal(np.isfinite(job.run()[0]), np.isfinite(expected))


def test_threads_and_cache_blobs_change_no_bit():
    problem = Convolution((3, 21, 96, 100), (2, 21, 1, 1), {})
    job = run.weight_gradients.job(*problem.backward(), layout="channels_first")
    expected = reference.weight_gradients(*problem.backward())[0]
    np.testing.assert_allclose(move_to_plan(job, "planar").reproducible_result()[0], expected, atol=1e-3)


@pytest.mark.parametrize("padding", [0, 1, 6])
@pytest.mark.parametrize(("taps", "stride"), [(3, 2), (4, 4), (5, 3)])
def test_long_rows_are_split_into_phases_at_once(taps, stride, padding):
    problem = Convolution((1, 2, 9, 307), (3, 2, taps, taps), {"stride": stride, "padding": padding})
    check(problem)
    verify.convolve(*problem.forward(), sweep=plans_named("planar"), **problem.options)
