"""The ways in which window kernels save work give what the plain way gives."""

import ctypes
import platform
from functools import partial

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
    VECTOR_ISAS,
    Sweep,
    every_kernel,
    every_plan,
    every_schedule,
    kernels_of,
    plans_named,
)
from support.tensors import with_forbidden_gaps
from support.values import DTYPES, SPECIALS, noise, sprinkled

FIRST, LAST = "channels_first", "channels_last"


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


@pytest.mark.parametrize(("channels", "layout"), [(2, FIRST), (3, LAST)])
def test_a_last_pass_along_the_depth_takes_planes_as_rows(channels, layout):
    x, sweep = noise((2, channels, 4, 5, 19)), Sweep()
    for size in [9, 7, 37], [3, 5, 45]:
        verify.resample(x, size, "linear", layout=layout, sweep=sweep)
        verify.resample(x, size, "nearest", layout=layout, post_ops=[Eltwise("relu")], sweep=sweep)
    sweep.assert_ran({"rows"})


@pytest.mark.parametrize("dtype", ["f32", "f64", "u8", "bf16"])
@pytest.mark.parametrize("channels", [5, 16, 23, 32, 70])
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


@pytest.mark.parametrize("padding", [(0, 20000), (20000, 0)])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_long_mean_with_more_padding_than_a_piece_of_the_axis(dtype, padding):
    x = np.full((1, 4, 1000), 200, dtype)
    expected = np.convolve(np.pad(x[0, 0].astype(float), padding), np.ones(301), "valid") / 301
    actual = sw.avg_pool(x, 301, 1, [padding])[0, 3]
    np.testing.assert_allclose(actual, np.rint(expected) if dtype == "uint8" else expected, rtol=1e-6)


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


@pytest.mark.parametrize("shape", [(9, 16, 7, 11), (5, 3, 6, 5), (4, 8, 3, 4, 5)], ids=str)
@pytest.mark.parametrize("method", REDUCTIONS)
def test_short_rows_of_narrow_pixels_are_pooled_in_groups_of_planes(method, shape):
    sweep, x = plans_named("pixels"), noise(shape)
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
    sweep, x = plans_named("pixels"), noise((7, 13, 4, 3))
    verify.resample(x, [5, 6], method, layout=layout, sweep=sweep)
    verify.resample_gradient(x, noise((7, 13, 3, 2)), method, layout=layout, sweep=sweep)
    sweep.assert_ran({"pixels_2d"}, on=MASKED_ISAS)


@pytest.mark.parametrize("dtype", ["f32", "f64", "u16"])
@pytest.mark.parametrize("method", ["linear", "cubic", "lanczos"])
def test_shrinking_by_an_odd_factor_takes_the_pixels_that_it_hits(method, dtype):
    for layout in FIRST, LAST:
        x = noise((1, 3, 15, 85), dtype)
        verify.resample(x, [5, 17], method, layout=layout, sweep=Sweep())
        assert_close(run.resample(x, [5, 17], method, layout=layout), x[:, :, 1::3, 2::5])


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("channels", [5, 16, 23, 32, 70])
@pytest.mark.parametrize("factor", [3, 5])
def test_pixels_that_grow_by_an_odd_factor_reuse_the_column_that_they_hit(factor, channels, dtype):
    sweep, x = plans_named("pixels"), sprinkled(noise((2, channels, 4, 9), dtype), SPECIALS, 0.02)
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


@pytest.mark.parametrize("channels", [5, 16, 23, 32, 70])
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


@pytest.mark.parametrize("method", ["max", "avg_include_padding"])
@pytest.mark.parametrize("shape", [(1, 37, 8001), (2, 5, 70, 71), (1, 33, 15, 31)], ids=str)
def test_global_pooling_of_many_pixels(shape, method):
    """In blocks of rows, in two passes, and on rows that lie nearly a page apart."""
    kernel = [*shape[2:-1], shape[-1] - (shape[1] == 33)]
    verify.pool(noise(shape), method, kernel, layout=LAST, sweep=Sweep(every_kernel))


@pytest.mark.parametrize("channels", [5, 16, 23, 32, 70])
@pytest.mark.parametrize("layers", [2, 3, 5])
def test_means_of_3_by_3_take_any_number_of_layers(layers, channels):
    sweep, x = plans_named("pixels"), sprinkled(noise((2, channels, 6, 5, 19)), SPECIALS, 0.001)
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


@pytest.mark.parametrize("scale", [1.17, 1.5, 2**0.5])
def test_a_scale_is_made_a_fraction_without_dividing_by_zero(scale):
    libm, division_by_zero = ctypes.CDLL("libm.so.6"), 4 if platform.machine() == "x86_64" else 2
    libm.feclearexcept(division_by_zero)
    sw.resize(np.ones(21, np.float32), scale=scale)
    assert not libm.fetestexcept(division_by_zero)


@pytest.mark.parametrize("rows", [12, 13, 16, 49])
@pytest.mark.parametrize("method", ["max", "avg_include_padding"])
def test_rows_that_share_their_cache_sets_are_pooled_in_blocks(method, rows):
    sweep, x = plans_named("rows"), sprinkled(noise((2, 512, 2 * rows + 3)), [np.nan], 0.001)
    verify.pool(x, method, rows, stride=rows - 2, padding=2, layout=LAST, sweep=sweep)
    sweep.assert_ran({"rows"})


@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
def test_large_windows_take_pixels_of_any_number_of_vectors(method):
    sweep = Sweep(lambda desc: (plan for plan in every_schedule(desc) if kernels_of(plan) <= ACROSS))
    for channels in [*range(33, 280, 15), 48, 256, 512, 530, 800]:
        x = sprinkled(noise((1, channels, 7, 19)), SPECIALS, 0.002)
        verify.pool(x, method, 5, stride=1 + channels % 3, padding=2, layout=LAST, sweep=sweep)
    sweep.assert_ran(ACROSS)


@pytest.mark.parametrize("channels", [16, 23, 32, 48, 64])
@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
def test_windows_that_do_not_overlap_go_in_bands_of_rows(method, channels):
    for kernel in [4, 4], [5, 4], [6, 5], [11, 4], [2, 9, 4]:
        x = noise((1, channels, *(2 * side + 1 for side in kernel[:-1]), 45))
        verify.pool(x, method, kernel, stride=kernel, padding=1, layout=LAST, sweep=plans_named("pixels"))


@pytest.mark.parametrize("record", [None, "workspace", "indices"])
def test_planes_are_transposed_with_the_rows_and_columns_that_no_window_reads(record):
    for shape in (2, 37, 5, 7), (1, 20, 5, 5, 7):
        sweep = plans_named("transpose")
        verify.pool(noise(shape), "max", 2, stride=2, layout=FIRST, record=record, sweep=sweep)
        sweep.assert_ran({"transpose"})


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("channels", [16, 21, 48, 100])
def test_pixels_of_a_cache_line_or_more_shrink_by_one_tap_or_two(channels, dtype):
    x = noise((2, channels, 15, 35), dtype)
    for size in [7, 16], [9, 21], [5, 15], [15, 20]:
        verify.resample(x, size, "linear", layout=LAST, sweep=plans_named("pixels"))


@pytest.mark.parametrize("dtype", ["f32", "u8", "bf16"])
def test_long_rows_are_transposed_for_long_windows_at_a_stride(dtype):
    for shape, method in ((1, 19, 9000), "max"), ((2, 16, 9, 2100), "avg_exclude_padding"):
        sweep = plans_named("transpose")
        verify.pool(noise(shape, dtype), method, 9, stride=4, padding=2, layout=FIRST, sweep=sweep)
        sweep.assert_ran({"transpose"})


@pytest.mark.parametrize("dtype", ["u8", "bf16"])
def test_whole_loads_of_short_rows_are_shuffled_within_the_tensor(dtype):
    for shape in (1, 1, 5, 9), (2, 40, 2, 3), (1, 7, 30, 31), (1, 300, 5):
        sweep = plans_named("shuffle")
        verify.resample(noise(shape, dtype), [4, 7][4 - len(shape) :], "nearest", layout=FIRST, sweep=sweep)
        assert any(sweep.ran.values())


@pytest.mark.parametrize(
    ("shape", "size"), [((1, 6, 20), (33,)), ((1, 6, 1, 20), (2, 33)), ((1, 3, 2, 20), (3, 9))]
)
def test_short_rows_are_not_shuffled_from_the_gaps_of_a_view(isa, shape, size):
    x = noise(shape, "u8")
    gapped = with_forbidden_gaps(x.reshape(6, 20)).reshape(shape)
    assert gapped.strides[1] > 4096
    resize = partial(sw.resize, size=size, method="nearest", layout="ncw" if len(size) == 1 else "nchw")
    np.testing.assert_array_equal(resize(gapped), resize(x))


@pytest.mark.parametrize("depth", [5, 6, 13])
def test_the_planes_of_small_volumes_are_grouped_by_channel(depth):
    x = noise((2, 9, depth, 6, 9))
    for method in "max", "avg_exclude_padding":
        verify.pool(x, method, 3, stride=2, padding=1, layout=FIRST, sweep=Sweep())
    verify.resample(x, [7, 9, 5], "linear", layout=FIRST, sweep=Sweep())


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("method", AVERAGES)
def test_a_mean_that_shrinks_the_height_most_takes_it_before_the_depth(method, dtype, layout):
    x, sweep = noise((2, 19, 12, 8, 9), dtype), Sweep()
    for kernel, stride, padding in (7, 1, 0), (7, [1, 6, 2], [3, 1, 2]), ([7, 7, 1], 1, [2, 1, 0]):
        verify.pool(x, method, kernel, stride=stride, padding=padding, layout=layout, sweep=sweep)
    sweep.assert_ran({"rows"})
