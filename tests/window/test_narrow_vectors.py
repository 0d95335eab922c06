"""The loops that stand in for wide vectors and masks: overlaps, copies, transposed rows, unrolled bytes."""

import numpy as np
import pytest

from support import run, verify
from support.attributes import Eltwise
from support.problems import AVERAGES, Pooling
from support.sweep import ACROSS, Sweep, every_kernel, every_schedule, kernels_of, plans_named
from support.values import noise

FIRST, LAST = "channels_first", "channels_last"


@pytest.mark.parametrize("channels", [33, 40, 49, 56, 64, 95])
@pytest.mark.parametrize("size", [[7, 9], [13, 25], [5, 7]], ids=["shrinks", "grows", "hits pixels"])
def test_linear_resizing_of_several_vectors(size, channels):
    x, sweep = noise((2, channels, 9, 21)), plans_named("pixels")
    x[1, -1, 3, 5] = np.inf
    verify.resample(x, size, "linear", layout=LAST, sweep=sweep)
    verify.resample(x[:1], size, "linear", layout=LAST, post_ops=[Eltwise("relu")], sweep=sweep)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("size", [[150, 160], [330, 300]], ids=str)
def test_streamed_pixels_of_a_group_and_a_half(size):
    sweep = plans_named("pixels", every_kernel, copies=3)
    verify.resample(noise((1, 48, 130, 140)), size, "linear", layout=LAST, sweep=sweep)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("layout", [FIRST, LAST, "8c"])
@pytest.mark.parametrize("channels", [3, 8, 24])
def test_rows_that_repeat(channels, layout):
    sweep, x = Sweep(), noise((3, channels, 17, 22))
    verify.resample(x, [45, 30], "nearest", layout=layout, sweep=sweep)
    # Neighbouring rows have the same one tap here, but at the ends not the same weight.
    verify.resample_gradient(
        x, noise((3, channels, 1, 9)), "linear", layout=layout, antialias=True, sweep=sweep
    )
    for method in AVERAGES:
        geometry = {"kernel": 5, "stride": [6, 5], "padding": 2, "ceil_mode": True}
        gradient = noise(Pooling(x.shape, method, geometry).output_shape, "f32", 1)
        verify.pool_gradient(x, gradient, method, layout=layout, sweep=sweep, **geometry)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("channels", [1, 3, 32, 50, 130, 200])
@pytest.mark.parametrize(("kernel", "stride"), [(2, 1), (2, 2), (3, 1), (3, 2)])
def test_small_maxima_of_bytes(kernel, stride, channels):
    sweep = Sweep(same_bits=True)
    x = noise((2, channels, 7, 38), "u8")
    verify.pool(x, "max", layout=LAST, kernel=kernel, stride=stride, padding=kernel // 3, sweep=sweep)
    sweep.assert_ran({"pixels_2d", "rows"})


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize(("channels", "layout"), [(1, FIRST), (5, FIRST), (2, LAST), (3, LAST), (4, LAST)])
def test_floats_over_transposed_rows(channels, layout, dtype):
    sweep = plans_named("across_rows")
    options = {"layout": layout, "sweep": sweep}
    for sizes, size in [((37, 150), [20, 33]), ((9, 3), [9, 7]), ((1, 9), [1, 2]), ((21, 70), [30, 101])]:
        x = noise((2, channels, *sizes), dtype)
        verify.resample_gradient(x, noise((2, channels, *size), dtype), "cubic", **options)
        verify.resample(x, size, "lanczos", antialias=True, post_ops=[Eltwise("relu")], **options)
        x[1, -1, 0, 1] = np.inf
        verify.resample(x, size, "cubic", antialias=True, **options)
    sweep.assert_ran({"across_rows"}, on=["avx2"])


@pytest.mark.parametrize("dtype", ["f32", "f64", "u16", "u8"])
@pytest.mark.parametrize("channels", [17, 33, 40, 48, 57, 129, 160, 200])
def test_wide_pixels_are_copied(channels, dtype):
    sweep = plans_named("pixels")
    for size in [7, 9], [5, 50]:
        verify.resample(noise((2, channels, 9, 21), dtype), size, "nearest", layout=LAST, sweep=sweep)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("side", [65, 512, 513])
def test_the_mean_of_a_large_plane_keeps_five_digits(isa, side, layout):
    x = np.full((1, 8, side, side), 0.1, np.float32)
    np.testing.assert_allclose(run.pool(x, "avg_include_padding", layout=layout, kernel=side), 0.1, rtol=1e-5)


@pytest.mark.parametrize("dtype", ["u8", "s8", "u16", "bf16"])
@pytest.mark.parametrize("channels", [1, 5, 8, 16, 17, 31])
def test_narrow_pixels_spill_only_onto_those_that_follow(channels, dtype):
    sweep = Sweep(lambda desc: (p for p in every_schedule(desc) if kernels_of(p) <= {*ACROSS, "pixels_3d"}))
    options = {"layout": LAST, "sweep": sweep}
    for method in "max", "avg_exclude_padding":
        verify.pool(noise((2, channels, 5, 75), dtype), method, kernel=3, stride=2, padding=1, **options)
        verify.pool(
            noise((1, channels, 150), dtype), method, kernel=5, stride=3, padding=2, dilation=2, **options
        )
        verify.pool(noise((1, channels, 4, 4, 70), dtype), method, kernel=2, stride=2, **options)
    for size in [7, 50], [3, 101]:
        verify.resample(noise((2, channels, 5, 75), dtype), size, "linear", **options)
    sweep.assert_ran({"rows", "pixels_2d"})


@pytest.mark.parametrize("dtype", ["u8", "s8"])
@pytest.mark.parametrize("channels", [12, 16, 32, 40, 95, 96])
def test_bytes_in_half_vectors_are_those_of_whole_ones(channels, dtype):
    x = noise((2, channels, 9, 41), dtype)
    for size, method, antialias in (
        ([13, 60], "linear", False),
        ([4, 11], "cubic", True),
        ([1, 1], "linear", True),
    ):
        verify.resample(
            x, size, method, layout=LAST, antialias=antialias, sweep=Sweep(every_kernel, same_bits=True)
        )


@pytest.mark.parametrize("channels", [3, 8, 24, 40, 100, 128])
@pytest.mark.parametrize(("kernel", "stride"), [(3, 2), (5, 2), (7, 3), (3, 4)])
def test_gradients_a_phase_at_a_time(kernel, stride, channels):
    sweep = Sweep(lambda desc: (p for p in every_schedule(desc) if kernels_of(p) <= ACROSS))
    geometry = {"kernel": kernel, "stride": stride, "padding": 1}
    for method, record in ("max", {"record": "workspace"}), ("avg_exclude_padding", {}):
        for shape in (2, channels, 9, 41), (1, channels, 62):
            gradient = noise(Pooling(shape, method, geometry).output_shape, "f32", 1)
            verify.pool_gradient(
                noise(shape), gradient, method, layout=LAST, sweep=sweep, **record, **geometry
            )
    sweep.assert_ran({"rows", "pixels_2d"})


@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
@pytest.mark.parametrize("channels", [8, 11, 16, 17, 24, 32, 41, 48])
def test_large_windows_on_a_few_vectors(channels, method):
    sweep = plans_named("pixels")
    for shape in (2, channels, 11, 37), (1, channels, 6, 7, 25):
        x = noise(shape)
        x[0, -1].flat[100] = np.nan
        for stride in 2, 4:
            verify.pool(x, method, layout=LAST, kernel=4, stride=stride, padding=1, sweep=sweep)
    sweep.assert_ran({"pixels_2d", "pixels_3d"})


@pytest.mark.parametrize("channels", [8, 24, 40])
def test_streamed_pixels_of_half_cache_lines(channels):
    sweep = Sweep(
        lambda desc: (p for p in every_kernel(desc) if kernels_of(p) <= ACROSS), copies=960 // channels
    )
    x, options = noise((1, channels, 51, 61)), {"layout": LAST, "sweep": sweep}
    verify.resample(x, [67, 83], "nearest", **options)
    verify.resample(x, [67, 83], "linear", **options)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("channels", [16, 31, 32, 33, 47, 80])
def test_linear_resizing_of_a_signal_of_pixels(channels):
    x, sweep = noise((2, channels, 41)), plans_named("rows")
    x[1, -1, 7] = np.inf
    for length in 29, 123:
        verify.resample(x, [length], "linear", layout=LAST, sweep=sweep)
    sweep.assert_ran({"rows"})


def test_streamed_doubles():
    sweep = Sweep(lambda desc: (p for p in every_kernel(desc) if kernels_of(p) <= ACROSS), copies=30)
    verify.resample(noise((1, 16, 51, 61), "f64"), [67, 83], "linear", layout=LAST, sweep=sweep)
    sweep.assert_ran(ACROSS)
