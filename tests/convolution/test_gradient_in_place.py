"""A `direct` weight gradient of one box is written straight to a result whose outputs lie side by side.

Results hold NaN beforehand, so an element that is skipped or added to shows.
"""

import numpy as np
import pytest

from support import reference, run, verify
from support.checks import assert_close, magnitude
from support.problems import Convolution
from support.sweep import move_to_plan, plans_named

PROBLEMS = {
    "part of a vector": ((2, 5, 6, 7), (13, 5, 3, 3), {"padding": 1}),
    "several blocks": ((1, 19, 5, 6), (83, 19, 3, 2), {"padding": 1}),
    "a tap at a time": ((2, 13, 5, 4), (83, 13, 5, 5), {"padding": 2}),
    "a tap at a time, strided": ((2, 12, 3, 7, 6), (17, 12, 3, 5, 5), {"padding": [1, 2, 2], "stride": 2}),
    "whole vectors": ((1, 32, 4, 4), (64, 32, 1, 1), {}),
    "many inputs": ((1, 700, 3, 3), (21, 700, 3, 3), {"padding": 1}),
    "a strided signal": ((3, 7, 29), (17, 7, 5), {"stride": 3, "padding": [(4, 1)]}),
    "a volume": ((1, 3, 3, 4, 5), (20, 3, 2, 3, 2), {"padding": 1, "padding_mode": "reflect"}),
    "taps that meet only padding": ((1, 6, 1, 2), (18, 6, 5, 5), {"padding": 2}),
    "taps far apart": ((1, 6, 3, 90), (18, 6, 2, 3), {"dilation": [1, 44], "padding": [0, 1]}),
    "groups": ((2, 27, 5, 6), (51, 9, 3, 3), {"groups": 3, "padding": 1}),
    "groups of 16": ((1, 32, 5, 6), (32, 16, 3, 3), {"groups": 2}),
    "transposed": ((1, 21, 4, 5), (21, 6, 3, 3), {"stride": 2, "transposed": True}),
}


def job_for(problem, arrays, **options):
    """With groups, or transposed, the outputs of the sum are the second axis of the weights."""
    is_second = problem.options.keys() & {"groups", "transposed"}
    options.setdefault("weights_layout", "channel_slice" if is_second else "spatial_first")
    return run.weight_gradients.job(*arrays, with_bias=False, **problem.options, **options)


def assert_summed(actual, expected):
    accuracy = 1e-12 if actual.dtype == np.float64 else verify.BOUNDS["direct"]
    assert_close(actual, expected, accuracy * magnitude(expected))


@pytest.mark.parametrize(
    ("dtype", "layout"),
    [("f32", "channels_last"), ("f32", "channels_first"), ("f32", "8c"), ("f64", "channels_last")],
)
@pytest.mark.parametrize("name", PROBLEMS)
def test_every_element_is_written_and_nothing_beside_them(name, dtype, layout):
    problem, sweep = Convolution(*PROBLEMS[name]), plans_named("direct")
    arrays = problem.backward(dtype)
    job, expected = (
        job_for(problem, arrays, layout=layout),
        reference.weight_gradients(*arrays, **problem.options)[0],
    )
    sweep.check(job, lambda actual: assert_summed(job.layer.ungrouped(actual), expected))
    sweep.assert_ran({"direct" if dtype == "f32" else "direct_f64"})


@pytest.mark.parametrize("name", ["part of a vector", "groups"])
def test_an_empty_batch_gives_zeros(name):
    shape, weights, options = PROBLEMS[name]
    problem, sweep = Convolution((0, *shape[1:]), weights, options), plans_named("direct")
    sweep.check(job_for(problem, problem.backward()), lambda actual: np.testing.assert_array_equal(actual, 0))
    sweep.assert_ran({"direct"})


@pytest.mark.parametrize(("inputs", "outputs"), [(70, 150), (300, 13)])
def test_threads_that_cut_outputs_and_inputs_change_no_bit(isa, inputs, outputs):
    problem = Convolution((1, inputs, 7, 7), (outputs, inputs, 3, 3), {"padding": 1})
    arrays = problem.backward()
    (actual,) = move_to_plan(job_for(problem, arrays), "direct").reproducible_result()
    assert_summed(actual, reference.weight_gradients(*arrays, **problem.options)[0])


@pytest.mark.parametrize(
    ("dtype", "layout"), [("f32", "channels_last"), ("f32", "channels_first"), ("f64", "channels_last")]
)
@pytest.mark.parametrize(("inputs", "outputs"), [(16, 16), (9, 13), (20, 48), (5, 61)])
@pytest.mark.parametrize("geometry", [{"stride": 2}, {"padding": 2, "dilation": 2}], ids=["plain", "by tap"])
def test_groups_side_by_side_on_a_few_pixels(geometry, inputs, outputs, dtype, layout):
    problem = Convolution((1, 3 * inputs, 5, 6), (3 * outputs, inputs, 3, 3), {"groups": 3, **geometry})
    arrays, sweep = problem.backward(dtype), plans_named("direct")
    job = job_for(problem, arrays, layout=layout, weights_layout="any")
    expected = reference.weight_gradients(*arrays, **problem.options)[0]
    sweep.check(job, lambda actual: assert_summed(job.layer.ungrouped(actual), expected))
    sweep.assert_ran({"direct" if dtype == "f32" else "direct_f64"})


def test_threads_that_cut_groups_change_no_bit(isa):
    problem = Convolution((1, 1024, 7, 7), (1024, 32, 3, 3), {"groups": 32, "stride": 2, "padding": 1})
    arrays = problem.backward()
    job = move_to_plan(job_for(problem, arrays, weights_layout="any"), "direct")
    (actual,) = job.reproducible_result()
    assert_summed(actual, reference.weight_gradients(*arrays, **problem.options)[0].reshape(actual.shape))
