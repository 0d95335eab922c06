"""A long axis is cut into pieces of at most 8,192 outputs. Those of a periodic axis share a table; of the
others' tables, 32 MiB are kept and the rest are made again in each call.
"""

import numpy as np
import pytest

from support import run, verify
from support.attributes import Eltwise
from support.checks import assert_close, assert_within_one, magnitude
from support.problems import Pooling
from support.sweep import PERMUTES, RAMP, VECTOR_ISAS, Sweep, every_kernel, plans_named
from support.values import noise, sprinkled

ROW_KERNELS = {"rows", "pixels_2d", *PERMUTES}


def taps_of(inputs, outputs, method):
    """Each tap's inputs and weights. The reference's matrix would not fit in memory."""
    numerator = (2 * np.arange(outputs) + 1) * inputs
    if method == "nearest":
        return [(numerator // (2 * outputs), 1.0)]
    whole, rest = np.divmod(numerator - outputs, 2 * outputs)
    fraction = rest / (2 * outputs)
    return [(whole.clip(0), 1 - fraction), ((whole + 1).clip(max=inputs - 1), fraction)]


def check_resizing(
    inputs, outputs, method, *, backward=False, dtype="f32", channels=1, columns=(), **options
):
    """Of the first spatial axis."""
    x, size = noise((1, channels, inputs, *columns), dtype), [outputs, *columns]
    taps, sweep = taps_of(inputs, outputs, method), Sweep(every_kernel)
    if backward:
        gradient = noise((1, channels, *size), dtype, 1)
        rows = np.moveaxis(gradient, 2, -1).reshape(-1, outputs).astype(np.float64)
        sums = [sum(np.bincount(at, row * weights, inputs) for at, weights in taps) for row in rows]
        expected = np.reshape(sums, (1, channels, *columns, inputs))
        job = run.resample_gradient.job(x, gradient, method, **options)
    else:
        expected = sum(np.moveaxis(x, 2, -1)[..., at].astype(np.float64) * weights for at, weights in taps)
        job = run.resample.job(x, size, method, **options)
    expected = np.moveaxis(expected, -1, 2)
    slack = 0 if method == "nearest" and not backward else verify.BOUNDS["direct"] * magnitude(expected)
    if dtype == "u8" and method != "nearest":
        sweep.check(job, lambda actual: assert_within_one(actual, expected))
    else:
        sweep.check(job, lambda actual: assert_close(actual, expected, slack))
    return sweep


SIZES = [(30_000, 60_000), (63_000, 45_000), (35_000, 55_000), (50_021, 41_011)]


@pytest.mark.parametrize(("inputs", "outputs"), SIZES)
@pytest.mark.parametrize("method", ["linear", "nearest"])
@pytest.mark.parametrize("backward", [False, True], ids=["forward", "backward"])
def test_a_signal_of_several_pieces_resizes(backward, method, inputs, outputs):
    check_resizing(inputs, outputs, method, backward=backward).assert_ran(ROW_KERNELS)


@pytest.mark.parametrize(("inputs", "outputs"), SIZES[1::2])
@pytest.mark.parametrize(("dtype", "backward"), [("f32", False), ("f32", True), ("u8", False)])
def test_interleaved_signals_and_tall_pictures_resize(dtype, backward, inputs, outputs):
    options = {"dtype": dtype, "backward": backward}
    sweep = check_resizing(inputs, outputs, "linear", channels=2, layout="channels_last", **options)
    sweep.assert_ran({"rows", *PERMUTES})
    check_resizing(inputs, outputs, "linear", columns=[2], **options).assert_ran({"rows"})


@pytest.mark.parametrize(
    ("inputs", "outputs", "backward"), [(2_000_003, 3_000_017, False), (3_000_017, 2_000_003, True)]
)
def test_a_signal_with_no_period_resizes_past_the_tables_that_are_kept(inputs, outputs, backward):
    check_resizing(inputs, outputs, "linear", backward=backward).assert_ran(ROW_KERNELS)


@pytest.mark.parametrize(
    ("geometry", "kernels"),
    [
        ({"kernel": 9, "padding": [(6, 2)]}, {"van_herk", "shift", "ladder"}),
        ({"kernel": 3, "stride": 2, "padding": 1, "dilation": 3, "ceil_mode": True}, set()),
        ({"kernel": 7, "stride": 3, "padding": 2}, {"dot"}),
        ({"size": [36_000]}, set()),
        ({"size": [25_013]}, set()),
    ],
    ids=["sliding", "dilated", "strided", "adaptive", "adaptive_with_no_period"],
)
def test_a_signal_of_several_pieces_pools(geometry, kernels):
    x, sweep = noise((1, 1, 84_000)), Sweep(every_kernel)
    gradient = noise(Pooling(x.shape, "max", geometry).output_shape, seed=1)
    verify.pool(x, "max", sweep=sweep, **geometry)
    verify.pool(x, "avg_exclude_padding", sweep=sweep, **geometry)
    verify.pool_gradient(x, gradient, "avg_exclude_padding", sweep=sweep, **geometry)
    for record in "workspace", "indices":
        verify.pool(x, "max", record=record, sweep=sweep, **geometry)
        verify.pool_gradient(x, gradient, "max", record=record, sweep=sweep, **geometry)
    sweep.assert_ran(ROW_KERNELS | kernels | {"scatter"})


def test_the_gradient_of_windows_that_span_many_pieces():
    size, gradient = 100_003, noise((1, 1, 4), "f64")
    x = noise((1, 1, size), "f64", 1)
    forward = run.resample(x, [4], "linear", antialias=True)
    backward = run.resample_gradient(x, gradient, "linear", antialias=True)
    # Each is the other's transpose.
    assert np.vdot(backward, x) == pytest.approx(np.vdot(forward, gradient), rel=1e-9)


@pytest.mark.parametrize("coordinates", ["half_pixel", "align_corners", "asymmetric"])
@pytest.mark.parametrize(("channels", "dtype"), [(1, "f32"), (2, "f64"), (3, "f32"), (4, "f64"), (7, "f32")])
def test_computed_taps_keep_to_the_ends_and_from_inf_beside_an_exact_hit(channels, dtype, coordinates):
    sweep = plans_named("ramp")
    options = {"layout": "channels_last", "coordinates": coordinates, "sweep": sweep}
    # Many outputs lie on an input at 1,029 to 3,087, and between the corners at 1,029 to 2,057.
    for inputs, outputs in (1029, 3087), (1029, 2057), (1201, 1030), (5003, 1025), (2, 1024), (37, 1111):
        x = sprinkled(noise((2, channels, inputs), dtype), [np.inf, -np.inf, np.nan], 0.02)
        gradient = sprinkled(noise((2, channels, outputs), dtype, 1), [np.inf, np.nan], 0.01)
        for chain in [], [Eltwise("relu")]:
            verify.resample(x, [outputs], post_ops=chain, **options)
        verify.resample_gradient(x, gradient, **options)
        verify.resample_gradient(gradient, x, **options)
    sweep.assert_ran(RAMP, on=VECTOR_ISAS)


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize(("inputs", "outputs"), [(30_011, 61_003), (61_003, 30_011), (44_100, 48_000)])
def test_computed_taps_go_on_across_pieces(inputs, outputs, backward):
    check_resizing(inputs, outputs, "linear", backward=backward, channels=2).assert_ran(RAMP, on=VECTOR_ISAS)


@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric"])
@pytest.mark.parametrize("scale", [2, 1.37, 48_000 / 44_100, 0.61803398875, 2**0.5])
def test_computed_taps_follow_a_scale(scale, coordinates):
    sweep, x = plans_named("ramp"), noise((1, 2, 1777))
    verify.resample(x, [int(1777 * scale)], scales=[scale], coordinates=coordinates, sweep=sweep)
    sweep.assert_ran(RAMP, on=VECTOR_ISAS)


def test_a_scale_hits_the_same_inputs_under_every_plan():
    x = np.ones((1, 1, 2001), np.float32)
    x[..., 29] = np.inf  # Output 33 lies on input 30, though 33 / 1.1 is less.
    job = run.resample.job(x, [2201], "linear", scales=[1.1], coordinates="asymmetric")
    Sweep().check(job, lambda y: assert_close(np.flatnonzero(~np.isfinite(y)), np.array([31, 32])))
