"""The backward pass sends each gradient to the elements that made its output."""

import numpy as np
import pytest
from hypothesis import given

from support import run, verify
from support.problems import REDUCTIONS, any_layouts, fewer, guards, layouts, pick, poolings
from support.tensors import DENSE_LAYOUTS
from support.values import FLOATS, noise, signal, sprinkled

pytestmark = pytest.mark.usefixtures("isa")

records = pick("workspace", "indices")


def check(problem, dtype="f32", record="workspace", **options):
    x, gradient = noise(problem.shape, dtype), noise(problem.output_shape, dtype, 1)
    record = record if problem.method == "max" else "workspace"
    verify.pool_gradient(x, gradient, problem.method, record=record, **problem.options, **options)


@given(problem=poolings(), record=records, layout=layouts, guard=guards)
def test_every_plan_follows_the_formulas(problem, record, layout, guard):
    check(problem, record=record, layout=layout, guard=guard, every_plan=True)


@given(problem=poolings(), dtype=pick(*FLOATS), record=records, layout=any_layouts, guard=guards)
def test_every_type_and_layout_follows_the_formulas(problem, dtype, record, layout, guard):
    check(problem, dtype, record, layout=layout, guard=guard)


@fewer
@given(problem=poolings(large=True), record=records, layout=layouts)
def test_threads_and_cache_blobs_change_no_bit(problem, record, layout):
    check(problem, record=record, layout=layout, threads=True)


@given(problem=poolings(), layout=layouts)
def test_a_nan_gradient_reaches_only_the_elements_that_made_its_output(problem, layout):
    gradient = sprinkled(noise(problem.output_shape), [np.nan], 0.01)
    verify.pool_gradient(noise(problem.shape), gradient, problem.method, layout=layout, **problem.options)


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("method", REDUCTIONS)
def test_large_windows(method, layout):
    x = noise((1, 5, 24, 37))
    verify.pool_gradient(
        x, noise(x.shape, seed=1), method, [13, 21], padding=[6, 10], layout=layout, guard="end"
    )


@given(
    problem=poolings(["max"]),
    record=records,
    wild=pick(False, True),
    layout=layouts,
    guard=pick("end", "start"),
)
def test_a_corrupted_workspace_leads_nowhere_outside_the_tensor(problem, record, wild, layout, guard):
    def corrupted(places):
        limits, near = np.iinfo(places.dtype), 2 * int(places.max()) + 3
        low, high = (limits.min, limits.max) if wild else (max(-near, limits.min), min(near, limits.max))
        return np.random.default_rng(0).integers(low, high, places.shape, places.dtype, endpoint=True)

    x, gradient = noise(problem.shape), np.ones(problem.output_shape, np.float32)
    options = {"record": record, "tamper": corrupted, "layout": layout, "guard": guard}
    planes = run.pool_gradient(x, gradient, "max", **problem.options, **options).reshape(*x.shape[:2], -1)
    # Each gradient lands once in its own channel, or is dropped.
    assert (planes >= 0).all()
    assert (planes.sum(-1) <= gradient[0, 0].size).all()


def test_a_gradient_recorded_for_padding_is_dropped():
    actual = run.pool_gradient(
        signal([1, 2, 3]), signal([10, 20, 30]), "max", 3, padding=1, tamper=np.zeros_like
    )
    assert actual.ravel().tolist() == [20, 30, 0]
