"""NaN, Inf and the sign of zero come through the short cuts of window kernels."""

import ctypes

import numpy as np
import pytest

import stridewise as sw
from support import run, verify
from support.attributes import Eltwise
from support.checks import assert_close
from support.problems import Pooling
from support.sweep import (
    ACROSS,
    UNIT_STRIDE,
    VECTOR_ISAS,
    Sweep,
    every_plan,
    every_schedule,
    kernels_of,
    plans_named,
)
from support.values import SPECIALS, noise, sprinkled

FIRST, LAST = "channels_first", "channels_last"


@pytest.mark.parametrize("limit", [Eltwise("relu"), Eltwise("clamp", -0.25, 0.5)], ids=["relu", "clamp"])
@pytest.mark.parametrize(
    ("shape", "layout"), [((1, 5, 9, 37), FIRST), ((1, 21, 9, 12), LAST), ((1, 70, 7, 9), LAST)]
)
def test_limits_in_registers_keep_nan(shape, layout, limit):
    sweep, x = Sweep(), sprinkled(noise(shape), [np.nan], 0.005)
    options = {"layout": layout, "post_ops": [limit], "sweep": sweep}
    for method in "max", "avg_include_padding":
        verify.pool(x, method, 7, padding=3, **options)
    for method in "nearest", "linear":
        verify.resample(x, [20, 80], method, **options)
    sweep.assert_ran(ACROSS | {"van_herk"})


@pytest.mark.parametrize("layout", [FIRST, LAST])
def test_one_nan_anywhere_reaches_the_maxima_that_see_it(layout):
    sweep, plain = Sweep(), noise((1, 3, 8, 21))
    for place in np.random.default_rng(0).choice(plain.size, 8, replace=False):
        x = plain.copy()
        x.flat[place] = np.nan
        for geometry in (
            {"kernel": 7, "padding": 3},
            {"kernel": 3, "padding": 1},
            {"kernel": 3, "stride": 2},
            {"kernel": [8, 10], "stride": 10},
        ):
            verify.pool(x, "max", layout=layout, sweep=sweep, **geometry)
    sweep.assert_ran(ACROSS | UNIT_STRIDE)
    sweep.assert_ran({"flat_2d"}, on=VECTOR_ISAS)


@pytest.mark.parametrize("has_nan", [False, True])
def test_a_maximum_neither_trusts_nor_clears_the_callers_invalid_flag(has_nan):
    libm, invalid = ctypes.CDLL("libm.so.6"), 1
    x, out = np.ones((1, 1, 8, 64), np.float32), np.empty((1, 1, 4, 32), np.float32)
    x[0, 0, 0, 0] = np.nan if has_nan else 1
    sw.max_pool(x, 2, out=out)
    assert float("inf") - float("inf") != 0  # Raises the flag.
    sw.max_pool(x, 2, out=out)
    assert libm.fetestexcept(invalid)
    assert np.isnan(out).sum() == has_nan


@pytest.mark.parametrize("layout", [FIRST, LAST])
def test_a_nan_elsewhere_leaves_the_sign_of_a_maximum_of_zeros(isa, layout):
    x = np.copysign(np.float32(0), noise((1, 3, 300, 301)))
    geometry = {"kernel": 3, "stride": 2, "padding": 1, "layout": layout}
    clean = run.pool(x, "max", **geometry)
    x[0, 1, 150, 150] = np.nan
    result = run.pool.job(x, "max", **geometry).reproducible_result()
    assert np.isnan(result).sum() == 1
    assert (np.signbit(result) == np.signbit(clean))[~np.isnan(result)].all()


@pytest.mark.parametrize(("shape", "kernel", "padding"), [((1, 1, 701, 900), 3, 1), ((1, 3, 501, 333), 2, 0)])
def test_spread_zeros_have_the_same_sign_on_any_threads(isa, shape, kernel, padding):
    geometry = {"kernel": kernel, "stride": 2, "padding": padding}
    gradient = np.full(Pooling(shape, "max", geometry).output_shape, -0.0, np.float32)
    job = run.pool_gradient.job(noise(shape), gradient, "max", layout=FIRST, **geometry)
    if isa != "portable":
        assert any("spread" in plan.impl_info_str() for plan in every_plan(job.desc))  # Stops at that plan.
    assert not job.reproducible_result().any()


@pytest.mark.parametrize("geometry", [{"kernel": 2}, {"kernel": 3, "padding": 1}], ids=str)
def test_zeros_of_grouped_planes_have_the_same_sign_on_any_threads(isa, geometry):
    shape, geometry = (1001, 16, 6, 6), {"stride": 2, **geometry}
    gradient = np.full(Pooling(shape, "max", geometry).output_shape, -0.0, np.float32)
    job = run.pool_gradient.job(noise(shape), gradient, "max", layout="channels_last", **geometry)
    assert any("pixels" in plan.impl_info_str() for plan in every_plan(job.desc))  # Stops at that plan.
    assert not job.reproducible_result().any()


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 16, 40, 80])
def test_signals_with_two_taps_keep_inf_and_nan_from_the_exact_hits_beside_them(channels):
    sweep = plans_named("rows")
    options = {"layout": LAST, "sweep": sweep}
    # At 23 to 67 between the corners and to 69 otherwise, every third output lies on an input.
    for inputs, outputs, coordinates in [
        (23, 69, "half_pixel"),
        (23, 67, "align_corners"),
        (23, 37, "half_pixel"),
        (41, 29, "asymmetric"),
        (61, 13, "half_pixel"),
        (3, 5, "half_pixel"),
    ]:
        x = sprinkled(noise((2, channels, inputs)), SPECIALS, 0.04)
        gradient = sprinkled(noise((2, channels, outputs), seed=1), SPECIALS, 0.04)
        for chain in [], [Eltwise("relu")]:
            verify.resample(x, [outputs], coordinates=coordinates, post_ops=chain, **options)
        verify.resample_gradient(x, gradient, coordinates=coordinates, **options)
    sweep.assert_ran({"rows"})


def test_the_zero_of_a_separable_filter_meets_nan_under_every_plan():
    x = np.ones((1, 3, 9, 41), np.float32)
    x[..., 4, 16] = np.nan
    job = run.filter_separably.job(x, [[1, 2, 1], [-1, 0, 1]], layout=LAST)
    Sweep().check(job, lambda y: assert_close(np.isnan(y).sum(axis=(0, 2, 3)), np.full(3, 9)))


@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
@pytest.mark.parametrize(("kernel", "stride"), [(5, 2), (7, 7), (8, 3), (24, 5), (25, 5)])
def test_short_windows_over_a_signal_of_narrow_pixels(method, kernel, stride):
    sweep = Sweep(lambda desc: (plan for plan in every_schedule(desc) if kernels_of(plan) <= ACROSS))
    for channels in 2, 8, 15, 16, 17, 32, 37, 45, 48:
        x = sprinkled(noise((2, channels, 131)), SPECIALS, 0.002)
        verify.pool(x, method, kernel, stride=stride, padding=2, layout=LAST, sweep=sweep)
    sweep.assert_ran(ACROSS)
