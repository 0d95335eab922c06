"""Bytes resize to the same bytes under every plan and instruction set: ours, or Pillow's."""

import numpy as np
import pytest

import stridewise as sw
from support import run, verify
from support.attributes import Binary, Eltwise, Sum
from support.checks import assert_same_bits
from support.reference.resampling import axis_matrix
from support.sweep import (
    BLENDS,
    MASKED_ISAS,
    PERMUTES,
    SHUFFLES,
    VECTOR_ISAS,
    Sweep,
    every_kernel,
    every_plan,
    every_schedule,
    plans_named,
)
from support.tensors import DENSE_LAYOUTS, with_forbidden_gaps
from support.values import noise

FIRST, LAST = DENSE_LAYOUTS


def alike(plans=every_schedule, **options):
    return Sweep(plans, extras=True, same_bits=True, **options)


@pytest.mark.parametrize(("source", "result"), [("u8", "u8"), ("s8", "s8"), ("u8", "s8"), ("s8", "u8")])
@pytest.mark.parametrize(
    ("shape", "size", "method"),
    [
        pytest.param((1, 2, 17, 70), [25, 22], "cubic", id="2d"),
        pytest.param((1, 2, 7, 9, 40), [10, 5, 13], "lanczos", id="3d"),
        pytest.param((1, 2, 30, 9, 40), [4, 12, 61], "cubic", id="3d_over_12_taps"),
        pytest.param((1, 2, 90, 200), [7, 11], "lanczos", id="over_32_taps"),
        pytest.param((1, 2, 5, 2000), [3, 4], "linear", id="1000_taps"),
        pytest.param((1, 2, 6, 2400), [4, 4], "linear", id="over_1024_taps_in_a_row"),
        pytest.param((1, 2, 2400, 6), [2, 3], "area", id="over_1024_rows"),
    ],
)
def test_every_plan_gives_the_same_bytes(shape, size, method, source, result):
    sweep, options = alike(), {} if method == "area" else {"antialias": True}
    for layout in DENSE_LAYOUTS:
        verify.resample(
            noise(shape, source), size, method, dtype=result, layout=layout, sweep=sweep, **options
        )
    sweep.assert_ran({"rows"})


@pytest.mark.parametrize("chain", ["relu", "linear", "sum", "per_channel"])
@pytest.mark.parametrize(("size", "method"), [([30, 75], "linear"), ([6, 15], "area"), ([11, 19], "cubic")])
def test_every_plan_gives_the_same_bytes_after_post_ops(size, method, chain):
    post_ops = {
        "relu": [Eltwise("relu")],
        "linear": [Eltwise("linear", 0.7, 2.1)],
        "sum": [Sum(noise((1, 3, *size), "s8", 1), 0.5)],
        "per_channel": [
            Binary("mul", np.float32([0.3, 1, 1.7]).reshape(1, 3, 1, 1)),
            Eltwise("clip", -90, 90),
        ],
    }[chain]
    sweep = alike()
    for layout in DENSE_LAYOUTS:
        verify.resample(
            noise((1, 3, 18, 30), "s8"), size, method, post_ops=post_ops, layout=layout, sweep=sweep
        )
    sweep.assert_ran({"rows", *PERMUTES})


@pytest.mark.parametrize(
    ("sizes", "size", "method", "options"),
    [
        ((24, 30), [12, 5], "area", {}),
        ((6, 4800), [2, 4], "area", {}),
        ((4800, 6), [4, 2], "area", {}),
        ((24, 60), [8, 10], "cubic", {"cubic_a": -1.3}),
        ((24, 60), [8, 10], "linear", {"antialias": True, "post_ops": [Eltwise("relu")]}),
    ],
    ids=["fixed_point", "over_1024_taps_in_a_row", "over_1024_rows", "sharp_cubic", "post_op"],
)
def test_every_plan_rounds_a_tie_the_same_way(sizes, size, method, options):
    # Stripes of n and n + 1 put the exact results half-way, where the last bit of a sum decides.
    stripes = np.indices(sizes)[np.argmax(sizes)] % 2
    x = (np.arange(0, 255, 11).reshape(1, -1, 1, 1) + stripes).astype(np.uint8)
    sweep = alike()
    for layout in DENSE_LAYOUTS:
        verify.resample(x, size, method, layout=layout, sweep=sweep, **options)
    sweep.assert_ran({"rows"})


@pytest.mark.parametrize(("channels", "layout"), [(2, LAST), (3, LAST), (4, LAST), (3, "channel_slice")])
def test_every_plan_interpolates_pixels_alike(channels, layout):
    to_bytes, to_planes = alike(), Sweep()
    # Width or height first, neighbours that share a load or do not, and lines shorter than one.
    for sizes, size in [
        ((9, 21), [20, 67]),
        ((40, 37), [11, 50]),
        ((7, 300), [16, 33]),
        ((60, 190), [13, 16]),
        ((30, 70), [29, 47]),
        ((5, 2), [3, 19]),
        ((2, 3), [7, 1]),
    ]:
        x = noise((2, channels, *sizes), "u8")
        verify.resample(x, size, layout=(layout, LAST), sweep=to_bytes)
        verify.resample(x, size, layout=(layout, FIRST), dtype="f32", sweep=to_planes)
    for sweep in to_bytes, to_planes:
        sweep.assert_ran({"gather_2d"}, on=VECTOR_ISAS)


@pytest.mark.parametrize("dtype", ["u8", "s8"])
@pytest.mark.parametrize("channels", [5, 16, 31, 32, 33, 48, 64, 97])
def test_one_pass_over_wide_pixels_gives_the_bytes_of_separate_ones(channels, dtype):
    ran = set()
    # Each order of the axes, outputs with one tap, signals, many ties, and cubic weights outside 0 to 1.
    for sizes, size, method in [
        ((9, 21), [20, 13], "linear"),
        ((40, 37), [11, 50], "linear"),
        ((25, 35), [15, 15], "linear"),
        ((21, 8), [7, 5], "linear"),
        ((90,), [67], "linear"),
        ((50, 1), [130, 1], "linear"),
        ((1, 50), [4, 130], "linear"),
        ((50, 1), [20, 3], "linear"),
        ((40,), [80], "linear"),
        ((6, 9), [12, 36], "linear"),
        ((9, 10, 11), [5, 6, 7], "linear"),
        ((10, 4, 7), [6, 9, 5], "linear"),
        ((3, 10, 5), [7, 6, 10], "linear"),
        ((3, 4, 5), [6, 8, 10], "linear"),
        ((9, 9, 5), [3, 3, 8], "linear"),
        ((1, 6, 5), [3, 4, 8], "linear"),
        ((2, 2), [5, 9], "cubic"),
    ]:
        sweep = alike()
        verify.resample(noise((2, channels, *sizes), dtype), size, method, layout=LAST, sweep=sweep)
        ran |= {(isa, kernel) for isa, kernels in sweep.ran.items() for kernel in kernels}
    for isa in set(sweep.ran) & set(VECTOR_ISAS if channels >= 16 else MASKED_ISAS):
        assert {(isa, kernel) for kernel in BLENDS} <= ran


@pytest.mark.parametrize(
    ("shape", "layouts"),
    [((1, 262, 40, 14), (FIRST, LAST)), ((1, 262, 40, 14), (LAST, FIRST)), ((1, 40_006, 3, 4), LAST)],
)
def test_one_pass_keeps_the_last_few_of_many_channels(shape, layouts):
    sweep = plans_named("blend", every_plan, same_bits=True)
    verify.resample(noise(shape, "u8"), [shape[2] + 2, 5], "linear", layout=layouts, sweep=sweep)
    sweep.assert_ran({"blend_2d"}, on=VECTOR_ISAS)


def worst_patterns(sizes, outputs, method, options):
    """Black and white planes: those that overshoot most, those that add up the errors of 14-bit weights,
    checkerboards and noise.
    """
    signs = []
    for inputs, count in zip(sizes, outputs, strict=True):
        weights = axis_matrix(inputs, count, method, **options)[[0, count // 2, count // 2 - 1]] * 2**14
        errors = np.rint(weights) - weights, np.diff(np.rint(weights.cumsum(1)), prepend=0) - weights
        stripes = [np.arange(inputs) // width % 2 for width in (1, 2, 3)]
        signs.append(np.where(np.vstack([weights, *errors, *stripes]) > 0, 1, -1).astype(np.int8))
    planes = signs[0]
    for axis in signs[1:]:
        planes = np.einsum("p...,pi->p...i", planes, axis)
    is_white = np.concatenate([planes > 0, planes < 0, noise((4, *sizes)) > 0])
    return is_white[None] * np.uint8(255)


@pytest.mark.parametrize(
    ("method", "options"),
    [("linear", {}), ("cubic", {}), ("cubic", {"cubic_a": -1.0}), ("lanczos", {})],
    ids=["linear", "cubic", "sharpest_cubic", "lanczos"],
)
@pytest.mark.parametrize(
    ("sizes", "outputs"),
    [
        ([9, 11], [23, 31]),
        ([53, 58], [10, 11]),
        ([63, 71], [8, 9]),
        ([79, 95], [5, 6]),
        ([13, 15, 17], [7, 8, 9]),
        ([17, 20, 23], [6, 7, 8]),
        ([7, 1021], [9, 6]),
        ([1400, 1300], [2, 2]),
        ([16383, 40], [2, 3]),
        ([16384, 3], [2, 2]),
        ([3, 16383], [4, 2]),
        ([40, 30000], [3, 2]),
    ],
    ids=str,
)
def test_black_and_white_patterns_are_within_one(sizes, outputs, method, options):
    options = options | {"antialias": True}
    sweep = alike(every_kernel)
    verify.resample(worst_patterns(sizes, outputs, method, options), outputs, method, sweep=sweep, **options)
    sweep.assert_ran({"rows"})


def pillows(x, size, method):
    pytest.importorskip("PIL", minversion="13")
    from PIL import Image

    name = {"linear": "BILINEAR", "cubic": "BICUBIC", "area": "BOX"}.get(method, method.upper())
    planes = [Image.fromarray(plane).resize(size[::-1], Image.Resampling[name]) for plane in x[0]]
    return np.stack(planes)[None]


def check_against_pillow(sweep, x, size, method, layout):
    expected = pillows(x, size, method)
    job = run.resample.job(*sweep.repeated([x]), size, method, match="pillow", layout=layout)
    sweep.check(job, lambda actual: assert_same_bits(actual, expected))


@pytest.mark.parametrize(("channels", "layout"), [(1, FIRST), (5, FIRST), (2, LAST), (3, LAST), (4, LAST)])
def test_every_plan_gives_pillows_bytes(channels, layout):
    sweep = alike(every_plan)
    for sizes, size, method in [
        ((37, 150), [20, 33], "lanczos"),
        ((90, 70), [9, 101], "cubic"),
        ((17, 21), [40, 67], "linear"),
        ((3, 2), [2, 3], "cubic"),
        ((130, 260), [50, 97], "area"),
        ((5, 2400), [3, 4], "linear"),
    ]:
        check_against_pillow(sweep, noise((1, channels, *sizes), "u8"), size, method, layout)
    sweep.assert_ran({"rows", *PERMUTES})
    sweep.assert_ran({"dot"}, on=["avx512"])
    sweep.assert_ran({"across_rows"}, on=["avx2", "avx512"])


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("method", ["linear", "cubic", "lanczos"])
def test_low_digits_that_change_a_rounding_are_not_skipped(method, channels):
    sweep, x = plans_named("across_rows", every_kernel, extras=True), noise((1, channels, 45, 2411), "u8")
    # Extremes give the low digits their largest effect, and a ramp has its means at or near ties.
    x[:, :, 15:30] = np.where(x[:, :, 15:30] < 128, 0, 255)
    x[:, :, 30:] = (np.arange(2411) + np.arange(15)[:, None]) % 256
    for width in (480, 301, 150, 11):
        check_against_pillow(sweep, x, [45, width], method, LAST)
    sweep.assert_ran({"across_rows"}, on=["avx2", "avx512"])


@pytest.mark.parametrize("smoothing", [{"antialias": True}, {"match": "pillow"}], ids=str)
def test_the_gaps_between_rows_are_not_read(isa, smoothing):
    x = noise((40, 1000, 3), "u8")
    view = with_forbidden_gaps(x.reshape(40, -1)).reshape(x.shape)
    options = {"method": "cubic", "layout": "hwc", **smoothing}
    assert_same_bits(sw.resize(view, (20, 100), **options), sw.resize(x, (20, 100), **options))


def test_windows_beyond_l2_are_summed_in_blocks_of_rows():
    sweep = alike(every_kernel)
    verify.resample(
        noise((1, 3, 301, 2801), "u8"), [3, 40], "linear", antialias=True, layout=LAST, sweep=sweep
    )
    sweep.assert_ran({"rows"})


def test_pictures_that_are_prefetched_have_pillows_bytes():
    sweep = alike(every_kernel, copies=3)
    check_against_pillow(sweep, noise((1, 3, 900, 1301), "u8"), [290, 401], "cubic", LAST)
    sweep.assert_ran({"rows", *PERMUTES})
    sweep.assert_ran({"dot"}, on=["avx512"])
    sweep.assert_ran({"across_rows"}, on=["avx2", "avx512"])


@pytest.mark.parametrize(
    ("inputs", "outputs"), [(30_011, 70_001), (70_001, 30_011), (10_000, 70_000), (60_000, 45_000)]
)
def test_pillows_nearest_adds_up_its_steps_across_the_pieces_of_an_axis(inputs, outputs):
    sweep = alike(every_kernel)
    check_against_pillow(sweep, noise((1, 1, 2, inputs), "u8"), [3, outputs], "nearest", FIRST)
    check_against_pillow(sweep, noise((1, 1, inputs, 2), "u8"), [outputs, 3], "nearest", FIRST)
    sweep.assert_ran({"rows", *SHUFFLES})


@pytest.mark.parametrize("size", [(6, 51, 9), (2, 17, 9), (2, 20, 2)])
def test_a_volume_with_pillows_rounding_goes_by_width_depth_and_height(size):
    expected = x = noise((1, 4, 3, 17, 3), "u8")
    for axis in (2, 0, 1):
        step = list(expected.shape[2:])
        step[axis] = size[axis]
        expected = run.resample(expected, step, "cubic", match="pillow")
    assert_same_bits(run.resample(x, list(size), "cubic", match="pillow"), expected)


def test_pillows_filters_hold_across_the_pieces_of_an_axis():
    sweep = alike(every_kernel)
    check_against_pillow(sweep, noise((1, 3, 2, 50_021), "u8"), [2, 20_011], "cubic", LAST)
    sweep.assert_ran({"rows", *PERMUTES})
    sweep.assert_ran({"dot"}, on=["avx512"])
    sweep.assert_ran({"across_rows"}, on=["avx2", "avx512"])
