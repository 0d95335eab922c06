"""The short cuts that the gradients of pooling and resizing take."""

import numpy as np
import pytest

from support import reference, run, verify
from support.problems import AVERAGES, Pooling
from support.sweep import (
    VECTOR_ISAS,
    Sweep,
    every_schedule,
    move_to_plan,
    plans_named,
)
from support.values import DTYPES, noise

FIRST, LAST = "channels_first", "channels_last"


@pytest.mark.parametrize("record", ["workspace", "indices"])
@pytest.mark.parametrize(("kernel", "padding"), [(1, 0), (2, 0), (2, 1), (3, 0), (3, 1), (4, 1), (4, 2)])
def test_gradients_of_maxima_at_a_stride_of_2(kernel, padding, record):
    sweep = Sweep()
    for shape in (1, 5, 11, 70), (1, 1, 40, 33), (2, 2, 4, 5), (1, 6, 97):
        geometry = {"kernel": kernel, "stride": 2, "padding": padding, "ceil_mode": shape[1] == 1}
        gradient = noise(Pooling(shape, "max", geometry).output_shape, "f32", 1)
        verify.pool_gradient(
            noise(shape), gradient, "max", layout=FIRST, record=record, sweep=sweep, **geometry
        )
    sweep.assert_ran({"spread_2d"}, on=VECTOR_ISAS)


@pytest.mark.parametrize("shape", [(1, 3, 41, 48), (1, 3, 41, 50), (1, 3, 2000)], ids=str)
def test_large_gradients_of_maxima_which_are_streamed_if_their_rows_are_whole_lines(shape):
    sweep = Sweep(lambda desc: (p for p in every_schedule(desc) if "spread" in p.impl_info_str()), copies=700)
    geometry = {"kernel": 3, "stride": 2, "padding": 1}
    gradient = noise(Pooling(shape, "max", geometry).output_shape, "f32", 1)
    verify.pool_gradient(
        noise(shape), gradient, "max", layout=FIRST, record="workspace", sweep=sweep, **geometry
    )
    sweep.assert_ran({"spread_2d"}, on=VECTOR_ISAS)


@pytest.mark.parametrize("record", ["workspace", "indices"])
def test_the_gradients_of_a_volume_take_one_pass(record):
    sweep, x = Sweep(), noise((1, 21, 7, 6, 9))
    for geometry in {"kernel": 2, "stride": 3}, {"kernel": 3, "stride": 2, "padding": 1}:
        gradient = noise(Pooling(x.shape, "max", geometry).output_shape, "f32", 1)
        verify.pool_gradient(x, gradient, "max", layout=LAST, record=record, sweep=sweep, **geometry)
        verify.pool_gradient(x, gradient, "avg_include_padding", layout=LAST, sweep=sweep, **geometry)
    for size in (2, 3, 4), (14, 12, 18):
        verify.resample_gradient(x, noise((1, 21, *size)), "linear", layout=LAST, sweep=sweep)
    sweep.assert_ran({"pixels_3d"})


@pytest.mark.parametrize(("channels", "padding"), [(64, 0), (16, 2)])
def test_the_gradient_of_a_dilated_mean_is_not_taken_for_growth(channels, padding):
    x, geometry = noise((1, channels, 8, 70)), {"kernel": 2, "stride": 1, "dilation": 4, "padding": padding}
    gradient = noise(Pooling(x.shape, "avg_include_padding", geometry).output_shape, "f32", 1)
    verify.pool_gradient(x, gradient, "avg_include_padding", layout=LAST, sweep=Sweep(), **geometry)


@pytest.mark.parametrize("channels", [5, 16, 70])
@pytest.mark.parametrize(("kernel", "stride"), [(1, 3), (2, 5), (3, 4)])
def test_the_gradient_of_means_with_gaps_is_zero_between_them(kernel, stride, channels):
    x, geometry, sweep = (
        noise((2, channels, 9, 42)),
        {"kernel": kernel, "stride": stride},
        plans_named("pixels"),
    )
    gradient = noise(Pooling(x.shape, "avg_include_padding", geometry).output_shape, "f32", 1)
    verify.pool_gradient(x, gradient, "avg_include_padding", layout=LAST, sweep=sweep, **geometry)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_narrow_gradients_are_scattered_as_they_are_unless_windows_overlap(dtype, layout):
    sweep, x = plans_named("scatter"), noise((2, 5, 12, 14), dtype)
    for geometry in (
        {"kernel": 3, "stride": 3},
        {"kernel": 3, "stride": 2},
        {"size": [1, 2]},
        {"size": [5, 2]},
    ):
        gradient = noise(Pooling(x.shape, "max", geometry).output_shape, dtype, 1)
        verify.pool_gradient(x, gradient, "max", record="indices", layout=layout, sweep=sweep, **geometry)
    sweep.assert_ran({"scatter"})


@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_corrupt_indices_that_meet_leave_one_narrow_gradient(dtype):
    x, ones = noise((1, 1, 80), dtype), np.ones((1, 1, 20), DTYPES[dtype])
    job = run.pool_gradient.job(
        x, ones, "max", 4, stride=4, record="indices", tamper=lambda places: places * 0
    )
    assert move_to_plan(job, "scatter").run().astype(np.float32).ravel().tolist() == [1] + [0] * 79


@pytest.mark.parametrize("record", ["workspace", "indices"])
@pytest.mark.parametrize("planes", range(4, 10))
def test_small_planes_take_turns_to_scatter_their_gradients(planes, record):
    sweep = plans_named("scatter")
    for sizes, dtype, layout, geometry in [
        ((7, 9), "f32", FIRST, {"kernel": 5, "padding": 2}),
        ((7, 9), "f64", "cropped", {"kernel": 3, "stride": 2, "padding": 1}),
        ((29,), "bf16", FIRST, {"kernel": 7, "padding": 3}),
        ((9, 7), "f32", FIRST, {"kernel": 5, "stride": 5}),
        ((3, 4, 5), "f32", FIRST, {"kernel": 3, "padding": 1}),
    ]:
        x = noise((2, planes, *sizes), dtype)
        gradient = noise(Pooling(x.shape, "max", geometry).output_shape, dtype, 1)
        verify.pool_gradient(x, gradient, "max", record=record, layout=layout, sweep=sweep, **geometry)
    sweep.assert_ran({"scatter"})


@pytest.mark.parametrize("record", ["workspace", "indices"])
@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((1, 24, 170, 61), LAST),
        ((1, 1, 420, 333), FIRST),
        ((1, 5, 3, 30011), LAST),
        ((1, 9, 90, 17, 19), LAST),
    ],
)
def test_gradients_at_the_rim_of_a_tile_are_scattered_once(shape, layout, record):
    sweep, geometry = plans_named("scatter"), {"kernel": 3, "padding": 1}
    verify.pool_gradient(
        noise(shape), noise(shape, "f32", 1), "max", record=record, layout=layout, sweep=sweep, **geometry
    )
    sweep.assert_ran({"scatter"})


@pytest.mark.parametrize(
    "kernel", [(1447, 1449), (1500, 1499), (3, 699_050), (127, 129, 127), (131, 129, 127)], ids=str
)
def test_the_last_taps_of_a_huge_window_are_scattered_to_their_own_places(kernel):
    """Up to 2^21 taps, they are split into lines and layers by a division of floats."""
    taps = np.prod(kernel)
    places = taps - 1 - np.array([0, kernel[-1] - 1, kernel[-1], taps // kernel[0] - 1, taps // kernel[0]])
    x = np.zeros((1, len(places), *kernel[:-1], kernel[-1] + 1), np.float32)
    x[(0, range(len(places)), *np.unravel_index(places, kernel))] = 1
    gradient = np.ones((1, len(places), *[1] * len(kernel)), np.float32)
    job = run.pool_gradient.job(x, gradient, "max", list(kernel), stride=2)
    assert "scatter" in job.desc.impl_info_str()
    np.testing.assert_array_equal(job.run(), x)


@pytest.mark.parametrize("kernel", [5, 7])
@pytest.mark.parametrize("method", AVERAGES)
def test_gradients_of_odd_means_at_a_stride_of_2_on_groups_of_planes(method, kernel):
    """The rows take turns to have one line more."""
    sweep = plans_named("permute")
    for shape, padding in ((1, 4, 14, 14), kernel // 2), ((1, 9, 13, 37), 1):
        geometry = {"kernel": kernel, "stride": 2, "padding": padding}
        gradient = noise(Pooling(shape, method, geometry).output_shape, "f32", 1)
        verify.pool_gradient(noise(shape), gradient, method, layout=FIRST, sweep=sweep, **geometry)
    sweep.assert_ran({"permute1_2d"})


@pytest.mark.parametrize("images", [2, 3])
def test_paired_images_both_clear_the_pixels_that_no_output_reads(images):
    sweep, x = plans_named("pixels"), noise((images, 8, 12, 30))
    for size in (6, 15), (5, 7):
        verify.resample_gradient(x, noise((images, 8, *size)), "nearest", layout=LAST, sweep=sweep)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("layout", [FIRST, LAST])
def test_a_large_gradient_of_strong_shrinking_is_mostly_long_runs_of_zeros(layout):
    x, gradient = np.zeros((1, 3, 801, 901)), noise((1, 3, 9, 11), "f64")
    expected = reference.resample_gradient(x, gradient, "linear")
    job = run.resample_gradient.job(x, gradient, "linear", layout=layout)
    first_plan = Sweep(lambda desc: [desc])
    first_plan.check(job, lambda actual: np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12))


@pytest.mark.parametrize("channels", [5, 16, 40])
@pytest.mark.parametrize(("kernel", "stride"), [(7, 2), (13, 2), (15, 3), (18, 4)])
def test_narrow_pixels_under_many_windows_go_in_groups_of_periods(kernel, stride, channels):
    for shape in (2, channels, 151), (1, channels, kernel + 2, 90):
        x, geometry, sweep = noise(shape), {"kernel": kernel, "stride": stride}, plans_named("pixels")
        gradient = noise(Pooling(shape, "max", geometry).output_shape, "f32", 1)
        verify.pool_gradient(x, gradient, "max", layout=LAST, record="workspace", sweep=sweep, **geometry)
        verify.pool_gradient(x, gradient, "avg_exclude_padding", layout=LAST, sweep=sweep, **geometry)
        sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("record", ["workspace", "indices"])
@pytest.mark.parametrize(("kernel", "padding"), [(2, 0), (3, 0), (3, 1), (4, 2)])
def test_whole_loads_of_short_gradient_rows_stay_within_the_tensor(kernel, padding, record):
    sweep, geometry = plans_named("spread"), {"kernel": kernel, "stride": 2, "padding": padding}
    for shape in (1, 1, 80, 4), (1, 3, 60, 9), (1, 9, 6, 6), (2, 1, 12, 34):
        gradient = noise(Pooling(shape, "max", geometry).output_shape, "f32", 1)
        verify.pool_gradient(
            noise(shape), gradient, "max", layout=FIRST, record=record, sweep=sweep, **geometry
        )
    sweep.assert_ran({"spread_2d"}, on=VECTOR_ISAS)
