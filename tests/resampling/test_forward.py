"""Resampling gives what its formulas give, whatever the shape, layout, type and plan."""

import itertools

import numpy as np
import pytest
from hypothesis import given

from support import reference, run, verify
from support.checks import assert_same_bits
from support.problems import (
    FILTERS,
    any_layouts,
    fewer,
    guards,
    layouts,
    pick,
    post_op_names,
    post_ops,
    resamplings,
    scaled_resamplings,
)
from support.reference.resampling import COORDINATES, ROUNDINGS
from support.tensors import DENSE_LAYOUTS
from support.values import CHANNELS, DTYPES, FLOATS, INTEGERS, noise, sprinkled

pytestmark = pytest.mark.usefixtures("isa")

types = pick(*FLOATS, *INTEGERS)


def check(problem, x, **options):
    verify.resample(x, problem.size, problem.method, **problem.options, **options)


@given(problem=resamplings(), layout=layouts, guard=guards)
def test_every_plan_follows_the_formulas(problem, layout, guard):
    check(problem, noise(problem.shape), layout=layout, guard=guard, every_plan=True)


@given(problem=resamplings(), dtype=types, layout=layouts, guard=guards)
def test_every_type_follows_the_formulas(problem, dtype, layout, guard):
    check(problem, noise(problem.shape, dtype), layout=layout, guard=guard, every_plan=True)


@given(problem=resamplings(), dtype=pick("f32", "u8", "bf16"), layout=any_layouts, guard=guards)
def test_source_and_destination_may_have_any_layouts(problem, dtype, layout, guard):
    check(problem, noise(problem.shape, dtype), layout=layout, guard=guard)


@pytest.mark.parametrize("source", FLOATS + INTEGERS)
def test_source_and_destination_may_have_any_types(source):
    x = noise((2, 3, 7, 37), source)
    x = x * x.dtype.type(100) if source in FLOATS else x
    for dtype, method, layout in itertools.product(FLOATS + INTEGERS, ["nearest", "cubic"], DENSE_LAYOUTS):
        verify.resample(x, [9, 22], method, dtype=dtype, layout=layout, guard="end")


@given(problem=scaled_resamplings(), layout=layouts)
def test_fractional_scales_set_the_coordinates(problem, layout):
    check(problem, noise(problem.shape), layout=layout)


@given(
    problem=resamplings(),
    dtypes=pick(("f32", "f32"), ("u8", "f32"), ("u8", "u8"), ("bf16", "bf16")),
    names=post_op_names(),
    layout=layouts,
)
def test_post_ops_apply_in_order_before_rounding(problem, dtypes, names, layout):
    source, dtype = dtypes
    chain = post_ops(names, problem.output_shape, dtype)
    check(problem, noise(problem.shape, source), dtype=dtype, post_ops=chain, layout=layout, guard="end")


@fewer
@given(problem=resamplings(large=True), dtype=pick("f32", "u8", "f32", "f16"), layout=layouts)
def test_threads_and_cache_blobs_change_no_bit(problem, dtype, layout):
    check(problem, noise(problem.shape, dtype), layout=layout, threads=True)


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_every_convention_holds_for_small_sizes(coordinates):
    variants = [("nearest", {"rounding": rounding}) for rounding in ROUNDINGS]
    for method, antialias, edge in itertools.product(
        ["linear", "cubic", "lanczos"], [False, True], ["clamp", "renormalize"]
    ):
        variants.append((method, {"antialias": antialias, "edge": edge}))
    for (method, options), size in itertools.product(variants, [[1, 2, 3], [7, 1, 12], [2, 9, 4]]):
        verify.resample(noise((1, 2, 1, 5, 8)), size, method, coordinates=coordinates, **options)


@pytest.mark.parametrize("dtype", ["f32", "u8"])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic"])
def test_every_channel_count_stays_inside_its_tensors(method, dtype):
    for channels, (size, guard) in itertools.product(CHANNELS, [([7, 38], "start"), ([3, 11], "end")]):
        verify.resample(noise((1, channels, 5, 19), dtype), size, method, layout="channels_last", guard=guard)


@pytest.mark.parametrize("dtype", ["f32", "u8"])
@pytest.mark.parametrize(
    ("channels", "layout"), [(2, "channels_first"), (3, "channels_last"), (4, "channels_last")]
)
def test_every_width_stays_inside_its_tensors(channels, layout, dtype):
    for width in [*range(1, 36), 47, 63, 64, 65, 127, 129, 255, 257]:
        for inputs, outputs in (width, 2 * width), (width + width // 2, width):
            verify.resample(noise((1, channels, 2, inputs), dtype), [3, outputs], layout=layout, guard="end")


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [((5, 1500), (4, 3)), ((900, 20), (2, 21)), ((150, 170), (1, 1)), ((2, 3), (90, 400))],
)
def test_strong_reductions_and_enlargements(inputs, outputs, method):
    options = {} if method in ("nearest", "area") else {"antialias": True}
    for dtype, layout in itertools.product(["f32", "u8"], DENSE_LAYOUTS):
        verify.resample(noise((1, 3, *inputs), dtype), outputs, method, layout=layout, guard="end", **options)


@given(
    problem=resamplings(["linear"], conventions=False),
    coordinates=pick(*COORDINATES),
    dtype=pick(*FLOATS),
    layout=layouts,
)
def test_linear_taps_of_weight_zero_leak_no_nan_or_inf(problem, coordinates, dtype, layout):
    x = sprinkled(noise(problem.shape, dtype), [np.nan, np.inf, -np.inf], 0.02)
    check(problem, x, coordinates=coordinates, layout=layout, every_plan=True)


@given(problem=resamplings(["cubic", "lanczos", "area"], channels=pick(3, 2, 4, 17)), layout=layouts)
def test_nan_stays_in_its_channel(problem, layout):
    x = noise(problem.shape)
    x[:, 1] = np.nan
    check(problem, x, layout=layout)


@given(problem=resamplings(["nearest"]), dtype=types, layout=layouts)
def test_nearest_copies_any_bits(problem, dtype, layout):
    bits = np.random.default_rng(0).bytes(np.prod(problem.shape) * DTYPES[dtype].itemsize)
    x = np.frombuffer(bits, DTYPES[dtype]).reshape(problem.shape)
    picks = reference.resample(np.arange(x.size).reshape(x.shape), problem.size, "nearest", **problem.options)
    actual = run.resample(x, problem.size, "nearest", layout=layout, **problem.options)
    assert_same_bits(actual, x.ravel()[picks.astype(int)])
