"""What integer resampling promises beyond being within 1."""

import numpy as np
import pytest
from hypothesis import given

from support import reference, run, verify
from support.attributes import Eltwise
from support.checks import assert_same_bits, saturated
from support.problems import layouts, pick, resamplings
from support.run.job import on_every_isa
from support.tensors import DENSE_LAYOUTS
from support.values import DTYPES, INTEGERS, noise

photos = resamplings(rank=pick(2), channels=pick(3, 1, 4))


@given(problem=photos, layout=pick("channels_last", "channels_first"), guard=pick("end", "start"))
def test_photos_are_within_one_under_every_plan(isa, problem, layout, guard):
    x = noise(problem.shape, "u8")
    verify.resample(
        x, problem.size, problem.method, **problem.options, layout=layout, guard=guard, every_plan=True
    )


@given(
    problem=photos | resamplings(),
    source=pick("u8", "u8", "s8"),
    dtype=pick(None, "u8", "s8"),
    layout=layouts,
)
def test_bytes_are_the_same_on_every_isa(problem, source, dtype, layout):
    x = noise(problem.shape, source)
    first, *others = on_every_isa(
        lambda: run.resample(x, problem.size, problem.method, dtype=dtype, layout=layout, **problem.options)
    )
    for other in others:
        assert_same_bits(other, first)


@given(problem=resamplings(), dtype=pick(*INTEGERS), layout=layouts)
def test_a_constant_image_stays_constant(isa, problem, dtype, layout):
    limits = np.iinfo(DTYPES[dtype])
    for value in limits.min, limits.max, limits.max - 1, 77:
        x = np.full(problem.shape, value, limits.dtype)
        assert (
            run.resample(x, problem.size, problem.method, layout=layout, **problem.options) == value
        ).all()


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("dtype", ["u8", "s8", "u16"])
@pytest.mark.parametrize("size", [[192, 256], [48, 64], [131, 77]])
def test_rounding_is_unbiased(isa, size, dtype, layout):
    """Doubling and halving make many ties, so rounding those all one way shows: by 1/32 and 1/8."""
    x = noise((1, 3, 96, 128), dtype)
    for method in "linear", "cubic", "area":
        exact = saturated(reference.resample(x, size, method), x.dtype)
        assert abs((run.resample(x, size, method, layout=layout) - exact).mean()) < 0.02, method


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("method", ["cubic", "lanczos"])
@pytest.mark.parametrize("dtype", INTEGERS)
def test_overshoot_is_not_clipped_between_passes(isa, dtype, method, layout):
    limits = np.iinfo(DTYPES[dtype])
    x = np.where(noise((1, 3, 6, 12, 20)) > 0, limits.max, limits.min).astype(limits.dtype)
    verify.resample(x[:, :, 0], [29, 47], method, layout=layout, every_plan=True)
    verify.resample(x, [11, 17, 33], method, layout=layout)


@pytest.mark.parametrize("dtype", ["u8", "s8"])
@pytest.mark.parametrize("method", ["linear", "cubic", "area"])
def test_a_post_op_magnifies_no_rounding(isa, method, dtype):
    x = np.array([[[[0, 0], [0, 1]]]], DTYPES[dtype])
    verify.resample(x, [101, 101], method, post_ops=[Eltwise("linear", 255, 0)], every_plan=True)
