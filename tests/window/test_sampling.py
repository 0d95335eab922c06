"""The `sample` kernel: its loads for each pixel, the lines that it keeps, and its streaming stores."""

import pytest

from support import verify
from support.attributes import Eltwise
from support.sweep import (
    SAMPLING_KERNELS,
    VECTOR_ISAS,
    plans_named,
)
from support.values import SPECIALS, noise, sprinkled

FIRST, LAST = "channels_first", "channels_last"

SAMPLINGS = [
    ((21, 90), [7, 19]),
    ((9, 61), [14, 31]),
    ((8, 45), [5, 15]),
    ((5, 9), [2, 2]),
    ((4, 50), [21, 37]),
    ((83,), [17]),
    ((7, 13), [16, 40]),
    ((13, 4), [6, 9]),
    ((6, 4), [7, 1]),
    ((23,), [50]),
]


@pytest.mark.parametrize("coordinates", ["half_pixel", "align_corners", "asymmetric"])
@pytest.mark.parametrize("method", ["linear", "cubic"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_tiny_pixels_are_sampled_without_touching_what_they_skip(channels, method, coordinates):
    sweep = plans_named("sample")
    options = {"layout": LAST, "sweep": sweep, "coordinates": coordinates}
    for sizes, target in SAMPLINGS:
        x = sprinkled(noise((2, channels, *sizes)), SPECIALS, 0.02)
        for chain in [], [Eltwise("relu")]:
            verify.resample(x, target, method, post_ops=chain, **options)
        # The gradient of growing shrinks too. Where the height shrank, some of its rows have no taps.
        verify.resample_gradient(noise((2, channels, *target)), x, method, **options)
    sweep.assert_ran(SAMPLING_KERNELS, on=VECTOR_ISAS)


@pytest.mark.parametrize("dtype", ["f64", "f16", "bf16", "u16", "s16"])
@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_tiny_pixels_of_other_types_are_sampled(method, dtype):
    sweep = plans_named("sample")
    for channels, layout in (1, LAST), (2, LAST), (3, LAST), (4, LAST), (5, FIRST):
        for sizes, target in SAMPLINGS:
            verify.resample(noise((1, channels, *sizes), dtype), target, method, layout=layout, sweep=sweep)
    sweep.assert_ran(SAMPLING_KERNELS, on=VECTOR_ISAS)


@pytest.mark.parametrize("dtype", ["f32", "f64", "bf16"])
@pytest.mark.parametrize(("method", "height"), [("linear", 24), ("linear", 61), ("cubic", 13), ("cubic", 47)])
def test_lines_that_rows_share_are_sampled_once(method, height, dtype):
    sweep = plans_named("sample_2d")
    # From 63 to 21, each output has a single tap.
    for channels, width in (1, 2), (1, 21), (2, 19), (3, 1), (3, 21), (3, 40), (4, 29):
        x = sprinkled(noise((2, channels, 23, 63), dtype), SPECIALS, 0.01)
        verify.resample(
            x, [height, width], method, layout=LAST, sweep=sweep, post_ops=[Eltwise("relu")] * (width % 2)
        )
    sweep.assert_ran({"sample_2d"}, on=VECTOR_ISAS)


@pytest.mark.parametrize("height", [61, 170])
def test_a_large_picture_of_tiny_pixels_which_is_prefetched(height):
    sweep = plans_named("sample", copies=80)
    verify.resample(noise((1, 3, 150, 210)), [height, 67], layout=LAST, sweep=sweep)
    sweep.assert_ran({"sample_2d"}, on=VECTOR_ISAS)


@pytest.mark.parametrize("method", ["linear", "cubic"])
@pytest.mark.parametrize(("width", "target"), [(2300, 1931), (1400, 2800), (3842, 1921)])
def test_rows_too_long_to_keep_in_l1_are_cut(method, width, target):
    sweep = plans_named("sample_2d")
    x = sprinkled(noise((1, 3, 6, width)), SPECIALS, 0.001)
    verify.resample(x, [9, target], method, layout=LAST, sweep=sweep)
    sweep.assert_ran({"sample_2d"}, on=VECTOR_ISAS)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("height", [23, 70])
def test_a_large_result_is_streamed_though_its_rows_start_anywhere(height, dtype):
    sweep = plans_named("sample_2d", copies=200 if height < 40 else 70)
    x = noise((1, 3, 40, 250), dtype)
    verify.resample(x, [height, 201], layout=LAST, sweep=sweep, post_ops=[Eltwise("relu")] * (height < 40))
    sweep.assert_ran({"sample_2d"}, on=VECTOR_ISAS)


@pytest.mark.parametrize(
    ("shape", "size"), [((1, 3, 2, 4096), [3, 8]), ((1, 1, 2, 8192), [3, 8]), ((1, 3, 30, 2560), [7, 4])]
)
def test_pieces_that_share_a_table_do_not_read_past_the_last_input(shape, size):
    sweep = plans_named("sample")
    gradient = noise((*shape[:2], *size))
    verify.pool_gradient(noise(shape), gradient, "avg_exclude_padding", size=size, layout=LAST, sweep=sweep)
    sweep.assert_ran({"sample_2d"}, on=VECTOR_ISAS)


@pytest.mark.parametrize("dtype", ["f32", "f64", "f16"])
@pytest.mark.parametrize("coordinates", ["half_pixel", "align_corners", "asymmetric"])
def test_a_volume_is_sampled_in_one_pass(coordinates, dtype):
    sweep = plans_named("sample_3d")
    options = {"layout": LAST, "sweep": sweep, "coordinates": coordinates}
    # Odd factors and an unchanged height leave single taps.
    for channels, target in enumerate([[4, 5, 11], [3, 4, 9], [14, 12, 40], [2, 12, 5]], start=1):
        x = sprinkled(noise((2, channels, 9, 12, 27), dtype), SPECIALS, 0.005)
        verify.resample(x, target, post_ops=[Eltwise("relu")] * (channels % 2), **options)
        if dtype == "f32":
            verify.resample_gradient(x, noise((2, channels, *target)), **options)
    sweep.assert_ran({"sample_3d"}, on=VECTOR_ISAS)
