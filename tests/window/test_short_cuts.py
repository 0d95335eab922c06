"""The ways in which window kernels save work give what the plain way gives."""

import ctypes
import platform

import numpy as np
import pytest

import stridewise as sw
from support import reference, run, verify
from support.attributes import Eltwise
from support.checks import assert_close
from support.problems import AVERAGES, REDUCTIONS, Pooling
from support.sweep import (
    ACROSS,
    FUSED_PERMUTES,
    MASKED_ISAS,
    UNIT_STRIDE,
    VECTOR_ISAS,
    Sweep,
    every_kernel,
    every_plan,
    every_schedule,
    kernels_of,
    move_to_plan,
    plans_named,
)
from support.values import DTYPES, SPECIALS, noise, sprinkled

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
    sweep = Sweep(lambda desc: (p for p in every_schedule(desc) if "spread" in p.impl_info_str()), copies=500)
    geometry = {"kernel": 3, "stride": 2, "padding": 1}
    gradient = noise(Pooling(shape, "max", geometry).output_shape, "f32", 1)
    verify.pool_gradient(
        noise(shape), gradient, "max", layout=FIRST, record="workspace", sweep=sweep, **geometry
    )
    sweep.assert_ran({"spread_2d"}, on=VECTOR_ISAS)


@pytest.mark.parametrize(
    "kernel", [2, 3, 4, [2, 3], [7, 9], [8, 16], [10, 13], 16, [1, 31], [17, 40]], ids=str
)
@pytest.mark.parametrize("method", AVERAGES)
def test_means_of_bytes_are_exact_on_both_sides_of_16_bits(method, kernel):
    padding = (np.broadcast_to(kernel, 2) // 2).tolist()
    for number, (shape, layout) in enumerate(
        [((1, 1, 21, 150), FIRST), ((1, 3, 18, 70), LAST), ((1, 70, 17, 40), LAST)]
    ):
        sweep = Sweep(same_bits=True)
        x = noise(shape, "u8")
        x[..., : shape[-1] // 3] = 255
        verify.pool(x, method, kernel, padding=padding, layout=layout, sweep=sweep)
        if number < 2 and padding[1] > 3 and np.prod(kernel) > 256:
            sweep.assert_ran({"scan"}, on=MASKED_ISAS)


@pytest.mark.parametrize("divisor", [2, 3, 6, 7, 49, 64, 100, 127, 128, 129])
def test_every_sum_of_bytes_is_divided_exactly(divisor):
    sums = np.arange(255 * divisor + 1)
    # Column s holds the sum s, spread over its rows.
    x = ((sums + np.arange(divisor)[:, None]) // divisor).astype(np.uint8)
    assert (x.sum(0) == sums).all()
    np.testing.assert_array_equal(sw.avg_pool(x[None], divisor, layout="nwc")[0, 0], np.rint(sums / divisor))


@pytest.mark.parametrize("dtype", ["f32", "f64", "u8", "u16", "bf16"])
@pytest.mark.parametrize(
    ("shape", "layout", "size"),
    [
        ((2, 3, 70, 190), FIRST, [9, 23]),
        ((1, 3, 50, 300), LAST, [40, 17]),
        ((1, 21, 9, 61), LAST, [2, 5]),
        ((1, 2, 30, 8, 9), FIRST, [3, 8, 12]),
        ((1, 2, 20, 21, 22), LAST, [2, 3, 2]),
        ((1, 1, 3000), FIRST, [500]),
    ],
)
def test_sparse_axes_are_picked(shape, layout, size, dtype):
    for method in "nearest", "linear", "cubic":
        sweep = Sweep(extras=dtype == "u8", same_bits=dtype == "u8")
        verify.resample(noise(shape, dtype), size, method, layout=layout, sweep=sweep)
        assert method != "linear" or all("pick" in ran for ran in sweep.ran.values())


@pytest.mark.parametrize("method", ["max", *AVERAGES])
def test_pooling_at_a_long_stride_is_picked(method):
    sweep = Sweep(every_plan)
    verify.pool(
        noise((1, 3, 41, 200)), method, 3, stride=7, padding=1, ceil_mode=True, layout=LAST, sweep=sweep
    )
    sweep.assert_ran({"pick"})


@pytest.mark.parametrize("dtype", ["f32", "f64", "u8", "bf16"])
@pytest.mark.parametrize("method", ["max", *AVERAGES])
def test_a_small_plane_is_taken_as_one_row(method, dtype):
    sweep = Sweep()
    for shape, layout, geometry in [
        ((1, 5, 9, 13), FIRST, {"kernel": 3, "padding": 1}),
        ((1, 4, 7, 3), FIRST, {"kernel": [4, 2], "padding": [(1, 0), (0, 1)]}),
        ((1, 7, 11, 20), FIRST, {"kernel": 5, "padding": 2}),
        ((2, 1, 12, 17), FIRST, {"kernel": 3, "dilation": [3, 2], "padding": [1, 2]}),
        ((1, 2, 6, 10), FIRST, {"kernel": [1, 3], "padding": [0, 1]}),
        ((1, 2, 3, 5, 6), FIRST, {"kernel": [2, 3, 3], "padding": 1}),
        ((5, 3, 8, 9), LAST, {"kernel": 3, "padding": 1}),
    ]:
        x = noise(shape, dtype)
        verify.pool(x, method, layout=layout, sweep=sweep, **geometry)
        if method != "max" and dtype != "u8":
            gradient = noise(Pooling(shape, method, geometry).output_shape, dtype, 1)
            verify.pool_gradient(x, gradient, method, layout=layout, sweep=sweep, **geometry)
    sweep.assert_ran({"flat_2d"})


@pytest.mark.parametrize("record", [None, "workspace"])
@pytest.mark.parametrize("channels", [7, 16, 27, 32])
def test_long_windows_over_narrow_pixels_go_abreast(channels, record):
    sweep = Sweep()
    for shape, geometry in [
        ((2, channels, 83), {"kernel": 5, "stride": 5}),
        ((1, channels, 9, 47), {"kernel": [4, 6], "stride": [3, 2], "padding": 2, "ceil_mode": True}),
    ]:
        verify.pool(noise(shape), "max", layout=LAST, record=record, sweep=sweep, **geometry)
        verify.pool(noise(shape), "avg_exclude_padding", layout=LAST, sweep=sweep, **geometry)
    sweep.assert_ran(ACROSS)


@pytest.mark.parametrize("channels", [8, 11, 16])
@pytest.mark.parametrize("images", [2, 5])
def test_pixels_of_one_or_two_narrow_vectors(images, channels):
    """On AVX2 those of one go in pairs of images, and two vectors overlap."""
    x, sweep = noise((images, channels, 11, 14)), Sweep()
    options = {"layout": LAST, "sweep": sweep}
    for geometry in {"kernel": 3, "stride": 2, "padding": 1}, {"kernel": 2, "stride": 3}:
        for method, record in ("max", None), ("max", "workspace"), ("avg_exclude_padding", None):
            verify.pool(x, method, record=record, **geometry, **options)
            gradient = noise(reference.pool(x, method, **geometry).shape, seed=1)
            verify.pool_gradient(x, gradient, method, **geometry, **options)
    for method in "nearest", "linear", "cubic":
        for size in [22, 28], [25, 33], [4, 5]:
            verify.resample(x, size, method, **options)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("dtype", ["f32", "u16", "f16"])
@pytest.mark.parametrize("shape", [(1, 1, 150, 70), (1, 3, 91, 40)])
def test_bands_of_rows_stand_in_for_planes(shape, dtype):
    sweep, x = Sweep(every_plan), noise(shape, dtype)
    for size in [2 * shape[2], 50], [shape[2] // 2, 35], [shape[2] * 3 // 7, 33]:
        verify.resample(x, size, "cubic", layout=FIRST, sweep=sweep)
    verify.pool(x, "avg_exclude_padding", 4, stride=3, padding=2, layout=FIRST, sweep=sweep)
    sweep.assert_ran(FUSED_PERMUTES)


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


@pytest.mark.parametrize("dtype", ["f32", "f64", "u8", "bf16"])
@pytest.mark.parametrize("channels", [5, 16, 70])
def test_a_volume_is_filtered_in_one_pass(channels, dtype):
    sweep, x = Sweep(), noise((2, channels, 5, 6, 9), dtype)
    for geometry in (
        {"kernel": 2, "stride": 2, "ceil_mode": True},
        {"kernel": 3, "stride": [2, 1, 2], "padding": 1},
        {"kernel": [2, 1, 3], "dilation": 2},
        {"size": [2, 4, 4]},
    ):
        for method in "max", "avg_exclude_padding":
            verify.pool(x, method, layout=LAST, sweep=sweep, **geometry)
        verify.pool(x, "max", layout=LAST, record="indices", sweep=sweep, **geometry)
    for size in [10, 12, 18], [3, 9, 4], [1, 6, 9]:
        verify.resample(x, size, "linear", layout=LAST, sweep=sweep)
    sweep.assert_ran({"pixels_3d"})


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


@pytest.mark.parametrize("dtype", ["u8", "s16", "bf16"])
@pytest.mark.parametrize("channels", [2, 4, 6, 36])
def test_narrow_channels_that_fill_words_are_copied_whole(channels, dtype):
    for size in [5, 47], [20, 9]:
        verify.resample(noise((2, channels, 9, 21), dtype), size, "nearest", layout=LAST, sweep=Sweep())


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize(("source", "result"), [("u8", "u8"), ("u8", "s8"), ("f32", "u8"), ("f16", "f32")])
def test_resizing_to_the_same_size_only_converts(source, result, layout):
    x = noise((2, 4, 5, 19), source)
    for method in "linear", "cubic", "area":
        verify.resample(x, [5, 19], method, layout=layout, dtype=result, sweep=Sweep())
    if source in ("f32", "f16"):
        verify.resample_gradient(x, noise(x.shape, source, 1), "cubic", layout=layout, sweep=Sweep())


@pytest.mark.parametrize("channels", [1, 3, 20])
def test_bytes_are_halved_alike_on_every_instruction_set(channels):
    for size in [11, 75], [22, 75], [11, 150]:
        sweep = Sweep(extras=True, same_bits=True)
        verify.resample(noise((1, channels, 22, 150), "u8"), size, "linear", layout=LAST, sweep=sweep)


@pytest.mark.parametrize(("kernel", "stride"), [(2, 2), (3, 2), (3, 3), (4, 4)])
@pytest.mark.parametrize(("channels", "layout"), [(2, FIRST), (3, LAST), (4, LAST)])
def test_means_of_bytes_at_a_stride(channels, layout, kernel, stride):
    x, sweep = noise((1, channels, 13, 151), "u8"), Sweep(same_bits=True)
    verify.pool(x, "avg_exclude_padding", kernel, stride=stride, padding=1, layout=layout, sweep=sweep)


@pytest.mark.parametrize("channels", [5, 16, 23, 70])
@pytest.mark.parametrize(
    "geometry", [{"kernel": 3, "padding": 1}, {"kernel": [2, 5], "dilation": 2}], ids=str
)
@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
def test_pixels_at_a_stride_of_1_are_one_run(method, geometry, channels):
    x, sweep = noise((2, channels, 6, 19)), Sweep()
    gradient = noise(Pooling(x.shape, method, geometry).output_shape, "f32", 1)
    verify.pool(x, method, layout=LAST, sweep=sweep, **geometry)
    verify.pool_gradient(x, gradient, method, layout=LAST, sweep=sweep, **geometry)
    sweep.assert_ran(ACROSS)


@pytest.mark.parametrize("layout", [FIRST, LAST])
def test_windows_that_do_not_overlap_give_the_same_bits_on_any_threads(layout):
    verify.pool(noise((3, 150, 40, 44)), "avg_include_padding", 2, stride=2, layout=layout, threads=True)


@pytest.mark.parametrize(
    ("shape", "side"), [((1, 3, 224, 224), 448), ((1, 3, 200, 200), 700), ((50, 1, 40, 40), 120)]
)
@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_growing_gives_the_same_bits_on_any_threads(method, shape, side):
    verify.resample(noise(shape), [side, side], method, layout=FIRST, threads=True)


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize(
    ("method", "dtype"), [("avg_exclude_padding", "u8"), ("avg_exclude_padding", "f32"), ("max", "f32")]
)
def test_threads_share_the_columns_of_a_lone_window(method, dtype, layout):
    verify.pool(noise((1, 3, 700, 1111), dtype), method, size=[1, 1], layout=layout, threads=True)


@pytest.mark.parametrize("padding", [(0, 20000), (20000, 0)])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_long_mean_with_more_padding_than_a_piece_of_the_axis(dtype, padding):
    x = np.full((1, 4, 1000), 200, dtype)
    expected = np.convolve(np.pad(x[0, 0].astype(float), padding), np.ones(301), "valid") / 301
    actual = sw.avg_pool(x, 301, 1, [padding])[0, 3]
    np.testing.assert_allclose(actual, np.rint(expected) if dtype == "uint8" else expected, rtol=1e-6)


@pytest.mark.parametrize(("channels", "padding"), [(64, 0), (16, 2)])
def test_the_gradient_of_a_dilated_mean_is_not_taken_for_growth(channels, padding):
    x, geometry = noise((1, channels, 8, 70)), {"kernel": 2, "stride": 1, "dilation": 4, "padding": padding}
    gradient = noise(Pooling(x.shape, "avg_include_padding", geometry).output_shape, "f32", 1)
    verify.pool_gradient(x, gradient, "avg_include_padding", layout=LAST, sweep=Sweep(), **geometry)


@pytest.mark.parametrize("layout", [FIRST, LAST])
def test_a_clamp_reaches_windows_that_hold_only_padding(layout):
    options = {"stride": 2, "padding": 2, "post_ops": [Eltwise("clamp", 0.25, 0.5)], "layout": layout}
    verify.pool(noise((1, 4, 8, 40)), "avg_include_padding", 2, sweep=Sweep(), **options)


@pytest.mark.parametrize("kernel", [3, 5, [3, 7]], ids=str)
def test_a_small_plane_s_mean_is_the_rounded_quotient(kernel):
    x = np.rint(noise((1, 8, 19, 23)) * 1000)
    x[0, 0, 9, 9] = np.inf
    options = {"padding": (np.broadcast_to(kernel, 2) // 2).tolist(), "stride": 1}
    expected = reference.pool(x, "avg_exclude_padding", kernel, **options).astype(np.float32)
    sweep = Sweep()
    job = run.pool.job(x, "avg_exclude_padding", kernel, layout=FIRST, **options)
    sweep.check(job, lambda actual: np.testing.assert_array_equal(actual, expected))
    sweep.assert_ran({"flat_2d"}, on=VECTOR_ISAS)


@pytest.mark.parametrize("channels", [5, 16, 70, 512])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic"])
def test_columns_slide_along_a_row_of_pixels_in_stretches(method, channels):
    sweep, width = Sweep(), 4500 // channels + 9
    for size in [5, 2 * width + 3], [5, width - 2]:
        verify.resample(noise((1, channels, 4, width)), size, method, layout=LAST, sweep=sweep)
    sweep.assert_ran({"pixels_2d"})


def only_pixels():
    return Sweep(lambda desc: (p for p in every_schedule(desc) if "pixels" in p.impl_info_str()))


@pytest.mark.parametrize("shape", [(9, 16, 7, 11), (5, 3, 6, 5), (4, 8, 3, 4, 5)], ids=str)
@pytest.mark.parametrize("method", REDUCTIONS)
def test_short_rows_of_narrow_pixels_are_pooled_in_groups_of_planes(method, shape):
    sweep, x = only_pixels(), noise(shape)
    for geometry in {"kernel": 3, "stride": 2, "padding": 1}, {"size": [2] * (len(shape) - 2)}:
        options = {"layout": LAST, "sweep": sweep, **geometry}
        verify.pool(x, method, post_ops=[Eltwise("relu")], **options)
        verify.pool(noise(shape, "u8"), method, **options)
        verify.pool_gradient(
            x, noise(Pooling(shape, method, geometry).output_shape, "f32", 1), method, **options
        )
        if method == "max":
            verify.pool(x, method, record="indices", **options)
    sweep.assert_ran({f"pixels_{len(shape) - 2}d"}, on=MASKED_ISAS)


@pytest.mark.parametrize("layout", [LAST, "channel_slice", "16c"])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic"])
def test_short_rows_of_narrow_pixels_are_resized_in_groups_of_planes(method, layout):
    sweep, x = only_pixels(), noise((7, 13, 4, 3))
    verify.resample(x, [5, 6], method, layout=layout, sweep=sweep)
    verify.resample_gradient(x, noise((7, 13, 3, 2)), method, layout=layout, sweep=sweep)
    sweep.assert_ran({"pixels_2d"}, on=MASKED_ISAS)


@pytest.mark.parametrize("channels", [5, 16, 70])
@pytest.mark.parametrize(("kernel", "stride"), [(1, 3), (2, 5), (3, 4)])
def test_the_gradient_of_means_with_gaps_is_zero_between_them(kernel, stride, channels):
    x, geometry, sweep = noise((2, channels, 9, 42)), {"kernel": kernel, "stride": stride}, only_pixels()
    gradient = noise(Pooling(x.shape, "avg_include_padding", geometry).output_shape, "f32", 1)
    verify.pool_gradient(x, gradient, "avg_include_padding", layout=LAST, sweep=sweep, **geometry)
    sweep.assert_ran({"pixels_2d"})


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


@pytest.mark.parametrize("dtype", ["f32", "f64", "u16"])
@pytest.mark.parametrize("method", ["linear", "cubic", "lanczos"])
def test_shrinking_by_an_odd_factor_takes_the_pixels_that_it_hits(method, dtype):
    for layout in FIRST, LAST:
        x = noise((1, 3, 15, 85), dtype)
        verify.resample(x, [5, 17], method, layout=layout, sweep=Sweep())
        assert_close(run.resample(x, [5, 17], method, layout=layout), x[:, :, 1::3, 2::5])


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("channels", [5, 16, 70])
@pytest.mark.parametrize("factor", [3, 5])
def test_pixels_that_grow_by_an_odd_factor_reuse_the_column_that_they_hit(factor, channels, dtype):
    sweep, x = only_pixels(), sprinkled(noise((2, channels, 4, 9), dtype), SPECIALS, 0.02)
    for height in 4 * factor, 7:
        verify.resample(x, [height, 9 * factor], layout=LAST, sweep=sweep)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize(("channels", "layout"), [(2, FIRST), (5, LAST)])
@pytest.mark.parametrize("factor", [3, 5])
def test_linear_shrinking_by_an_odd_factor_reads_one_tap(factor, channels, layout):
    options = {"layout": layout, "sweep": Sweep()}
    for size in [37], [4, 19], [2, 3, 5]:
        x = sprinkled(noise((1, channels, *(factor * side for side in size))), SPECIALS, 0.1)
        hits = x[(..., *[slice(factor // 2, None, factor)] * len(size))]
        job = run.resample.job(x, size, layout=layout)
        options["sweep"].check(job, lambda actual, hits=hits: assert_close(actual, hits))
        verify.resample_gradient(x, sprinkled(noise(hits.shape), SPECIALS, 0.1), **options)
    # These have the same ratio, and more taps.
    for convention in {"antialias": True}, {"coordinates": "align_corners"}:
        verify.resample(noise((1, channels, 19 * factor)), [19], **convention, **options)


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("start", [0, 2, 2.5, 1.25])
def test_a_box_that_shrinks_by_3_has_one_tap_only_if_it_starts_on_a_pixel(start, layout):
    x = noise((1, 5, 16, 64))
    down, along = (
        np.maximum(1 - np.abs(start + 1 + 3 * np.arange(outputs)[:, None] - np.arange(inputs)), 0)
        for inputs, outputs in [(16, 4), (64, 19)]
    )
    job = run.resample.job(x, [4, 19], box=[(start, start + 12), (start, start + 57)], layout=layout)
    Sweep().check(job, lambda actual: assert_close(actual, down @ x @ along.T, 1e-6))


def bfloats_with_exact_sums(shape):
    """Whole numbers of 8 bits, whose means are often ties. Every third channel is subnormal or nearly so."""
    values = np.random.default_rng(shape).integers(-255, 256, shape).astype(np.float64)
    values[:, 1::3] *= 2.0**-133
    return sprinkled(values, SPECIALS, 0.004).astype(DTYPES["bf16"])


@pytest.mark.parametrize("channels", [5, 16, 70])
@pytest.mark.parametrize("sizes", [(22,), (6, 10), (4, 6, 8)], ids=str)
@pytest.mark.parametrize("method", [*REDUCTIONS, "linear"])
def test_bf16_across_channels_is_rounded_correctly(method, sizes, channels):
    x, sweep = bfloats_with_exact_sums((2, channels, *sizes)), Sweep()
    if method == "linear":
        name, cases = "resample", [{"size": [int(side * ratio) for side in sizes]} for ratio in (2, 0.5)]
    else:
        name = "pool"
        cases = [{"kernel": kernel, "stride": 2, "padding": pad} for kernel, pad in [(2, 0), (3, 1), (4, 1)]]
    for case in cases:
        expected = getattr(reference, name)(x, method=method, **case)
        job = getattr(run, name).job(x, method=method, layout=LAST, **case)
        sweep.check(job, lambda actual, expected=expected: assert_close(actual, expected))
    sweep.assert_ran({"rows" if len(sizes) == 1 else f"pixels_{len(sizes)}d"})


@pytest.mark.parametrize("dtype", ["f32", "bf16", "u8"])
@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
def test_short_rows_of_a_volume_are_joined_with_their_unread_column(method, dtype):
    sweep = Sweep()
    for channels, layout, width in (
        (3, FIRST, 7),
        (2, FIRST, 31),
        (2, FIRST, 33),
        (3, LAST, 9),
        (2, "cropped", 7),
    ):
        x = noise((2, channels, 5, 5, width), dtype)
        x[..., -1] = 255 if dtype == "u8" else np.nan
        verify.pool(x, method, 2, stride=2, layout=layout, sweep=sweep)
        if method == "max":
            verify.pool(x, method, 2, stride=2, record="indices", layout=layout, sweep=sweep)
    sweep.assert_ran({"rows"})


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


@pytest.mark.parametrize("method", ["max", "avg_include_padding"])
@pytest.mark.parametrize("shape", [(1, 37, 8001), (2, 5, 70, 71), (1, 33, 15, 31)], ids=str)
def test_global_pooling_of_many_pixels(shape, method):
    """In blocks of rows, in two passes, and on rows that lie nearly a page apart."""
    kernel = [*shape[2:-1], shape[-1] - (shape[1] == 33)]
    verify.pool(noise(shape), method, kernel, layout=LAST, sweep=Sweep(every_kernel))


@pytest.mark.parametrize("result", ["u8", "f32"])
@pytest.mark.parametrize(("rows", "length"), [(33, 8192 + 531), (48, 1024), (273, 577)])
def test_long_means_of_bytes_are_summed_in_blocks_of_rows(rows, length, result):
    """The sum of more than 257 rows outgrows 16 bits, and a row of over 8,192 elements goes in segments."""
    sweep = Sweep(lambda desc: (p for p in every_plan(desc) if kernels_of(p) == {"rows"}), same_bits=True)
    x = noise((1, length, rows), "u8")
    x[:, :200] = x[:, -70:] = 255
    # The sums are exact, so only the division rounds.
    means = x.mean(2, keepdims=True)
    expected = np.rint(means) if result == "u8" else means.astype(np.float32)
    job = run.pool.job(x, "avg_include_padding", rows, dtype=result, layout=LAST)
    sweep.check(job, lambda actual: np.testing.assert_array_equal(actual, expected))
    sweep.assert_ran({"rows"})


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


@pytest.mark.parametrize("channels", [5, 16, 70])
@pytest.mark.parametrize("layers", [2, 3, 5])
def test_means_of_3_by_3_take_any_number_of_layers(layers, channels):
    sweep, x = only_pixels(), sprinkled(noise((2, channels, 6, 5, 19)), SPECIALS, 0.001)
    for method, stride, padding in (
        ("avg_include_padding", 1, 0),
        ("avg_exclude_padding", 1, 1),
        ("avg_include_padding", 2, 1),
    ):
        verify.pool(x, method, [layers, 3, 3], stride=stride, padding=padding, layout=LAST, sweep=sweep)
    sweep.assert_ran({"pixels_3d"})


@pytest.mark.parametrize("channels", [150, 657])
@pytest.mark.parametrize(
    "geometry", [{"kernel": 4, "stride": 1, "padding": 1}, {"kernel": 5, "stride": 5}], ids=str
)
@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
def test_wide_pixels_go_in_slices_and_in_long_groups(method, geometry, channels):
    x, sweep = noise((2, channels, 6, 11)), plans_named("pixels")
    options = {"layout": LAST, "sweep": sweep, **geometry}
    verify.pool(sprinkled(x, [np.nan], 0.001), method, threads=True, **options)
    verify.pool_gradient(
        x, noise(Pooling(x.shape, method, geometry).output_shape, "f32", 1), method, **options
    )
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("kernel", [31, 151, 487])
@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
def test_rows_of_a_few_long_windows_go_with_their_channels_in_the_lanes(method, kernel):
    sweep = plans_named("transpose+van_herk")
    verify.pool(noise((2, 21, 101)), method, kernel, stride=1, padding=kernel // 2, layout=FIRST, sweep=sweep)
    sweep.assert_ran({"van_herk"})


@pytest.mark.parametrize(("side", "target"), [(58, 116), (40, 120), (72, 144)])
def test_a_streamed_result_has_the_same_bits_on_any_threads_and_at_any_address(isa, side, target):
    x, shape = noise((1, side, side, 256)), (1, target, target, 256)
    expected, spare = sw.resize(x, (target, target), layout="nhwc"), np.empty(np.prod(shape) + 32, np.float32)
    assert expected.nbytes > 13 << 20
    for threads, offset in (1, 0), (2, 0), (1, 4):
        out = spare[-spare.ctypes.data % 64 // 4 + offset :][: expected.size].reshape(shape)
        with sw.num_threads(threads):
            sw.resize(x, (target, target), layout="nhwc", out=out)
        assert np.array_equal(out, expected)


@pytest.mark.parametrize(("layout", "channels"), [("nhwc", 37), ("nhwc", 130), ("nhwc", 3), ("nchw", 5)])
@pytest.mark.parametrize("factor", [2, 3.5])
def test_repeated_rows_of_a_large_result_are_streamed_from_any_address(factor, layout, channels):
    width = 2310 // (channels if layout == "nhwc" else 1)
    height = (28 << 20) // (4 * channels * width)
    rows, columns = np.arange(int(height / factor)), np.arange(width // 2)
    x = np.add.outer(rows * 4096, columns)[..., None].astype(np.float32) + np.arange(channels, dtype="f4") / 8
    picked = [
        sw.resize(axis.astype(np.float32), size, method="nearest").astype(int)
        for axis, size in ((rows, height), (columns, width))
    ]
    expected = x[picked[0]][:, picked[1]]
    if layout == "nchw":
        x, expected = np.ascontiguousarray(x.transpose(2, 0, 1)), expected.transpose(2, 0, 1)
    with sw.num_threads(1):
        assert np.array_equal(
            sw.resize(x[None], (height, width), method="nearest", layout=layout)[0], expected
        )


@pytest.mark.parametrize("images", [2, 3])
def test_paired_images_both_clear_the_pixels_that_no_output_reads(images):
    sweep, x = plans_named("pixels"), noise((images, 8, 12, 30))
    for size in (6, 15), (5, 7):
        verify.resample_gradient(x, noise((images, 8, *size)), "nearest", layout=LAST, sweep=sweep)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("scale", [1.17, 1.5, 2**0.5])
def test_a_scale_is_made_a_fraction_without_dividing_by_zero(scale):
    libm, division_by_zero = ctypes.CDLL("libm.so.6"), 4 if platform.machine() == "x86_64" else 2
    libm.feclearexcept(division_by_zero)
    sw.resize(np.ones(21, np.float32), scale=scale)
    assert not libm.fetestexcept(division_by_zero)


def test_the_zero_of_a_separable_filter_meets_nan_under_every_plan():
    x = np.ones((1, 3, 9, 41), np.float32)
    x[..., 4, 16] = np.nan
    job = run.filter_separably.job(x, [[1, 2, 1], [-1, 0, 1]], layout=LAST)
    Sweep().check(job, lambda y: assert_close(np.isnan(y).sum(axis=(0, 2, 3)), np.full(3, 9)))


@pytest.mark.parametrize("rows", [12, 13, 16, 49])
@pytest.mark.parametrize("method", ["max", "avg_include_padding"])
def test_rows_that_share_their_cache_sets_are_pooled_in_blocks(method, rows):
    sweep, x = plans_named("rows"), sprinkled(noise((2, 512, 2 * rows + 3)), [np.nan], 0.001)
    verify.pool(x, method, rows, stride=rows - 2, padding=2, layout=LAST, sweep=sweep)
    sweep.assert_ran({"rows"})


@pytest.mark.parametrize("layout", [FIRST, LAST])
def test_a_large_gradient_of_strong_shrinking_is_mostly_long_runs_of_zeros(layout):
    x, gradient = np.zeros((1, 3, 801, 901)), noise((1, 3, 9, 11), "f64")
    expected = reference.resample_gradient(x, gradient, "linear")
    job = run.resample_gradient.job(x, gradient, "linear", layout=layout)
    first_plan = Sweep(lambda desc: [desc])
    first_plan.check(job, lambda actual: np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12))


@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
def test_large_windows_take_pixels_of_any_number_of_vectors(method):
    sweep = Sweep(lambda desc: (plan for plan in every_schedule(desc) if kernels_of(plan) <= ACROSS))
    for channels in [*range(33, 280, 15), 48, 256, 512, 530, 800]:
        x = sprinkled(noise((1, channels, 7, 19)), SPECIALS, 0.002)
        verify.pool(x, method, 5, stride=1 + channels % 3, padding=2, layout=LAST, sweep=sweep)
    sweep.assert_ran(ACROSS)


@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
@pytest.mark.parametrize(("kernel", "stride"), [(5, 2), (7, 7), (8, 3), (24, 5), (25, 5)])
def test_short_windows_over_a_signal_of_narrow_pixels(method, kernel, stride):
    sweep = Sweep(lambda desc: (plan for plan in every_schedule(desc) if kernels_of(plan) <= ACROSS))
    for channels in 2, 8, 15, 16, 17, 32, 37, 45, 48:
        x = sprinkled(noise((2, channels, 131)), SPECIALS, 0.002)
        verify.pool(x, method, kernel, stride=stride, padding=2, layout=LAST, sweep=sweep)
    sweep.assert_ran(ACROSS)
