"""The backward pass is the transpose of the forward pass."""

import numpy as np
import pytest
from hypothesis import given

from support import run, verify
from support.checks import assert_close
from support.problems import (
    FILTERS,
    any_layouts,
    fewer,
    guards,
    layouts,
    pick,
    resamplings,
    scaled_resamplings,
)
from support.values import FLOATS, noise

pytestmark = pytest.mark.usefixtures("isa")


def check(problem, dtype="f32", **options):
    x, gradient = noise(problem.shape, dtype), noise(problem.output_shape, dtype, 1)
    verify.resample_gradient(x, gradient, problem.method, **problem.options, **options)


@given(problem=resamplings(), layout=layouts, guard=guards)
def test_every_plan_follows_the_formulas(problem, layout, guard):
    check(problem, layout=layout, guard=guard, every_plan=True)


@given(problem=resamplings() | scaled_resamplings(), dtype=pick(*FLOATS), layout=any_layouts, guard=guards)
def test_every_type_layout_and_scale_follows_the_formulas(problem, dtype, layout, guard):
    check(problem, dtype, layout=layout, guard=guard)


@fewer
@given(problem=resamplings(large=True), layout=layouts)
def test_threads_and_cache_blobs_change_no_bit(problem, layout):
    check(problem, layout=layout, threads=True)


@given(problem=resamplings(), layout=layouts)
def test_both_passes_give_the_same_dot_product(problem, layout):
    x, gradient = noise(problem.shape, "f64"), noise(problem.output_shape, "f64", 1)
    forward = run.resample(x, problem.size, problem.method, layout=layout, **problem.options)
    backward = run.resample_gradient(x, gradient, problem.method, layout=layout, **problem.options)
    assert np.vdot(forward, gradient) == pytest.approx(np.vdot(x, backward), abs=1e-10)


@pytest.mark.parametrize("match", ["none", "pillow", "torch", "opencv"])
@pytest.mark.parametrize("method", FILTERS)
def test_both_passes_have_the_same_weights(method, match):
    options = {"match": match} | ({"antialias": True} if (method, match) == ("lanczos", "torch") else {})
    sizes = [(57, 14), (23, 14), (40, 1)]
    if (method, match) != ("area", "opencv"):
        sizes += [pair[::-1] for pair in sizes]
    for inputs, outputs in sizes:
        forward = run.resample(np.eye(inputs, dtype=np.float32)[None], [outputs], method, **options)
        impulses = np.eye(outputs, dtype=np.float32)[None]
        backward = run.resample_gradient(noise((1, outputs, inputs)), impulses, method, **options)
        assert_close(backward[0], forward[0].T, 2e-7)


@pytest.mark.parametrize(
    ("method", "inputs", "outputs", "coordinates"),
    [
        ("nearest", 5, 15, "align_corners"),
        ("nearest", 7, 28, "asymmetric"),
        ("linear", 11, 66, "align_corners"),
        ("cubic", 24, 42, "align_corners"),
    ],
)
def test_an_input_may_reach_more_outputs_than_the_ratio_suggests(method, inputs, outputs, coordinates):
    x, gradient = noise((1, 2, inputs)), noise((1, 2, outputs), seed=1)
    verify.resample_gradient(x, gradient, method, coordinates=coordinates, every_plan=True)
