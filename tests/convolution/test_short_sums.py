"""Layers with few inputs, few outputs or one tap, for which the tile takes other shapes and roles."""

import numpy as np
import pytest

import stridewise as sw
from support import reference, run, verify
from support.attributes import Eltwise, Quantization, Sum
from support.checks import assert_close, magnitude
from support.problems import PADDING_MODES, POST_OPS, Convolution
from support.sweep import every_plan, instruction_sets, max_isa, move_to_plan, plans_named
from support.values import noise, sprinkled, type_name

LAST = {"layout": "channels_last"}


@pytest.mark.parametrize(
    ("shape", "weights", "options"),
    [
        ((2, 70, 9, 11), (14, 70, 1, 1), {}),
        ((2, 264, 10, 13), (3, 264, 1, 1), {"stride": [3, 2]}),
        ((1, 33, 3, 5, 6), (16, 33, 1, 1, 1), {"stride": 2}),
        ((2, 5, 6, 7), (5, 48, 1, 1), {"stride": 2, "transposed": True}),
        ((4, 16, 9, 8), (96, 16, 1, 1), {}),
        ((3, 2, 40, 300), (32, 2, 3, 3), {"padding": 1}),
    ],
)
def test_a_weight_gradient_with_few_rows_or_columns(isa, shape, weights, options):
    problem = Convolution(shape, weights, options)
    verify.weight_gradients(*problem.backward(), **options, **LAST, guard="end", every_plan=True)
    verify.weight_gradients(*problem.backward(), **options, **LAST, threads=True)


@pytest.mark.parametrize("outputs", [12, 16, 24, 32])
@pytest.mark.parametrize("width", [12, 23, 31, 67])
def test_tall_tiles_cover_any_number_of_pixels(isa, outputs, width):
    problem = Convolution((1, 21, 3, width), (outputs, 21, 3, 3), {"padding": 1})
    verify.convolve(*problem.forward(), **problem.options, **LAST, guard="end", every_plan=True, threads=True)


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 32), (3, 64), (7, 40)])
@pytest.mark.parametrize("geometry", [{"padding": 1}, {"stride": 2}, {"dilation": 4, "padding": 4}])
def test_first_layers_with_a_sum_and_a_clamp(isa, inputs, outputs, geometry):
    problem = Convolution((1, inputs, 17, 45), (outputs, inputs, 3, 3), geometry)
    post_ops = [Sum(noise(problem.output_shape)), Eltwise("relu")]
    verify.convolve(*problem.forward(), **geometry, **LAST, post_ops=post_ops, guard="end", threads=True)


@pytest.mark.parametrize("source", ["u8", "s8"])
@pytest.mark.parametrize("inputs", [1, 2, 3, 5, 6, 7, 9, 13, 15])
def test_pixels_that_fill_no_whole_word_sum_exactly(low_precision_isa, inputs, source):
    x, weights = noise((2, inputs, 9, 37), source), noise((19, inputs, 3, 3), "s8")
    expected = reference.convolve(x.astype(float), weights.astype(float), padding=1)
    np.testing.assert_array_equal(
        run.convolve(x, weights, dtype="s32", padding=1, guard="end", **LAST), expected
    )


def zero_points(x):
    return Quantization(src_zero_point=noise(x.shape[1:2], type_name(x), 7))


FOLDED = {
    "stem": ((2, 3, 11, 29), (20, 3, 7, 7), {"stride": 2, "padding": 3}),
    "patches": ((1, 3, 8, 23), (16, 3, 4, 4), {"stride": 4}),
    "signal": ((2, 1, 90), (5, 1, 37), {"stride": 3, "padding": [(40, 45)]}),
    "groups": ((1, 15, 6, 19), (21, 5, 2, 5), {"groups": 3, "dilation": [2, 1], "padding": [7, 2]}),
    "cropped volume": ((1, 1, 3, 4, 18), (33, 1, 2, 3, 3), {"stride": 2, "padding": [1, 1, (2, -1)]}),
    **{
        mode: ((1, 3, 5, 14), (8, 3, 3, 5), {"padding": [1, (4, 2)], "padding_mode": mode})
        for mode in PADDING_MODES
    },
}


@pytest.mark.parametrize("layout", ["channels_last", "channels_first", "8c"])
@pytest.mark.parametrize("source", ["u8", "s8", "bf16"])
@pytest.mark.parametrize("name", FOLDED)
def test_taps_folded_into_words(name, source, layout):
    problem, sweep = Convolution(*FOLDED[name]), plans_named("_folded", extras=True)
    options = {"layout": layout, "sweep": sweep, **problem.options}
    if source == "bf16":
        x, weights, bias = problem.forward("bf16")
        verify.convolve(sprinkled(x, [np.nan], 2 / x.size), weights, bias, **options)
        sweep.assert_ran({"direct_folded_bf16"}, on=["avx512"])
    else:
        x, weights, _ = problem.forward(source, weights="s8")
        verify.convolve(x, weights, dtype="s32", quantization=zero_points(x), exact=True, **options)
        sweep.assert_ran({"direct_folded_s16"})
        sweep.assert_ran({"direct_folded_vnni"}, on=["avx2_vnni", "avx512"])


@pytest.mark.parametrize(("shape", "weights"), [((1, 7, 20), (16, 7, 21)), ((1, 15, 9, 9), (16, 15, 9, 9))])
def test_a_long_folded_kernel_on_a_small_map_stores_its_bytes_once(shape, weights):
    problem, sweep = (
        Convolution(shape, weights, {"padding": weights[-1] // 2}),
        plans_named("_folded", extras=True),
    )
    x, weights, _ = problem.forward("u8", weights="s8")
    options = {"quantization": Quantization(src_scale=2.0**-11), **problem.options, **LAST}
    verify.convolve(x, weights, dtype="u8", sweep=sweep, **options)
    sweep.assert_ran({"direct_folded_vnni"}, on=["avx2_vnni", "avx512"])


def test_folded_jobs_that_start_within_a_row(low_precision_isa):
    problem = Convolution((1, 3, 40_001), (16, 3, 5), {"stride": 2, "padding": 2})
    x, weights, _ = problem.forward("s8")
    options = {"quantization": zero_points(x), **problem.options}
    job = run.convolve.job(x, weights, dtype="s32", weights_layout="any", **options)
    assert any("_folded" in plan.impl_info_str() for plan in every_plan(job.desc))  # Stops at that plan.
    np.testing.assert_array_equal(job.reproducible_result(), reference.convolve(x, weights, **options))


@pytest.mark.parametrize("source", ["u8", "s8"])
@pytest.mark.parametrize("inputs", [3, 8, 35])
def test_small_maps_of_bytes_are_padded_with_their_zero_points(inputs, source):
    x, weights = noise((1, 2 * inputs, 5, 6), source), noise((32, inputs, 5, 5), "s8")
    sweep = plans_named("direct", extras=True)
    options = {"groups": 2, "padding": 2, "quantization": zero_points(x), **LAST}
    verify.convolve(x, weights, dtype="s32", exact=True, sweep=sweep, **options)
    sweep.assert_ran({"direct_s16"})


@pytest.mark.parametrize("outputs", [5, 16, 27])
@pytest.mark.parametrize("inputs", [1, 3, 17, 23])
def test_narrow_tiles_read_nothing_beside_their_window_and_add_a_residual_once(inputs, outputs):
    problem = Convolution((1, inputs, 5, 29), (outputs, inputs, 3, 3), {"padding": 1})
    (x, weights, bias), sweep = problem.forward(), plans_named("direct")
    x[0, 0, 1, 9], x[0, 0, 4, 20] = np.inf, np.nan
    post_ops = [Sum(noise(problem.output_shape))]
    verify.convolve(x, weights, bias, post_ops=post_ops, sweep=sweep, **problem.options, **LAST)
    sweep.assert_ran({"direct"})


@pytest.mark.parametrize("layout", ["channels_last", "channel_slice"])
@pytest.mark.parametrize(("inputs", "outputs", "stride"), [(1, 16, 1), (13, 7, 1), (24, 16, 2), (20, 32, 3)])
def test_a_weight_gradient_without_padding_reads_its_source_in_place(inputs, outputs, stride, layout):
    problem = Convolution((2, inputs, 9, 16), (outputs, inputs, 3, 3), {"stride": stride})
    sweep = plans_named("direct")
    job = run.weight_gradients.job(*problem.backward(), layout=layout, **problem.options)
    expected = reference.weight_gradients(*problem.backward(), **problem.options)
    sweep.check(job, lambda actual: np.testing.assert_allclose(actual[0], expected[0], atol=1e-4))
    sweep.assert_ran({"direct"})


# The sizes of a map, those of a kernel, and options.
SMALL_MAPS = {
    "same": ((5, 6), (5, 5), {"padding": 2}),
    "groups": ((4, 5), (5, 5), {"padding": 2, "groups": 2}),
    "strided": ((7, 6), (5, 7), {"padding": [2, 3], "stride": 2}),
    "dilated": ((5, 7), (3, 5), {"padding": [2, 4], "dilation": 2}),
    "pixels without taps": ((2, 3), (3, 4), {"padding": [(4, 3), (6, 5)]}),
    "volume": ((2, 3, 4), (3, 3, 5), {"padding": [1, 1, 2]}),
    "kernel beyond the map": ((4, 3), (11, 13), {"padding": [5, 6]}),
    "transposed": ((3, 4), (5, 5), {"padding": 1, "transposed": True}),
    "only corners": ((2, 2), (3, 3), {"padding": 1}),
    "halved to a tiny volume": ((4, 3, 5), (3, 3, 3), {"padding": 1, "stride": 2}),
}


def small_map(name, inputs, outputs=20):
    """By their inputs, these layers pad the width, or add a column of taps or one tap at a time."""
    sizes, kernel, options = SMALL_MAPS[name]
    groups = options.get("groups", 1)
    channels = (inputs, outputs) if options.get("transposed") else (groups * outputs, inputs)
    return Convolution((1, groups * inputs, *sizes), (*channels, *kernel), options)


@pytest.mark.parametrize(
    ("dtype", "layout"), [("f32", "channels_last"), ("f32", "8c"), ("bf16", "channels_last")]
)
@pytest.mark.parametrize("name", SMALL_MAPS)
@pytest.mark.parametrize("inputs", [19, 131])
def test_taps_added_one_at_a_time_take_their_post_ops_once(inputs, name, dtype, layout):
    problem, sweep = small_map(name, inputs), plans_named("direct")
    options = {"layout": layout, "sweep": sweep, **problem.options}
    for names in [], ["sum", "relu"], ["add_planes", "relu"]:
        chain = [POST_OPS[link](problem.output_shape, dtype) for link in names]
        verify.convolve(*problem.forward(dtype), post_ops=chain, **options)
    sweep.assert_ran({"direct"} if dtype == "f32" else {"direct_bf16"}, on=["avx512"])


@pytest.mark.parametrize(("source", "result"), [("u8", "u8"), ("s8", "s32")])
@pytest.mark.parametrize("name", SMALL_MAPS)
@pytest.mark.parametrize("inputs", [13, 67, 263])
def test_taps_of_bytes_added_one_at_a_time_sum_exactly(inputs, name, source, result):
    problem, sweep = small_map(name, inputs), plans_named("direct", extras=True)
    x, weights, _ = problem.forward(source, weights="s8")
    quantization = zero_points(x)._replace(src_scale=2.0**-12 if result == "u8" else None)
    options = {"dtype": result, "quantization": quantization, **problem.options, **LAST}
    verify.convolve(x, weights, exact=True, sweep=sweep, **options)
    sweep.assert_ran({"direct_s16"})


@pytest.mark.parametrize("name", ["same", "groups", "dilated", "volume"])
@pytest.mark.parametrize("outputs", [33, 67])
def test_backward_data_adds_taps_one_at_a_time(outputs, name):
    problem, sweep = small_map(name, 20, outputs), plans_named("direct")
    verify.source_gradient(*problem.backward(), sweep=sweep, threads=True, **problem.options, **LAST)
    sweep.assert_ran({"direct"})


@pytest.mark.parametrize("layout", ["channels_last", "channel_slice", "16c"])
@pytest.mark.parametrize("options", [{}, {"groups": 3, "stride": 2}, {"padding": [(0, 1), (0, 3)]}], ids=str)
@pytest.mark.parametrize(("source", "inputs"), [("u8", 5), ("u8", 14), ("u8", 35), ("bf16", 3), ("bf16", 21)])
def test_one_tap_reads_only_its_part_of_a_last_word(source, inputs, options, layout):
    groups, sweep = options.get("groups", 1), plans_named("direct", extras=True)
    problem = Convolution((2, groups * inputs, 3, 7), (groups * 20, inputs, 1, 1), options)
    options = {"layout": layout, "sweep": sweep, **options}
    if source == "bf16":
        x, weights, bias = problem.forward("bf16")
        # These follow the last word of a pixel, and of a group.
        x[0, 0, 0, 1] = x[1, inputs % x.shape[1], 2, 2] = np.nan
        verify.convolve(x, weights, bias, **options)
    else:
        x, weights, _ = problem.forward("u8", weights="s8")
        verify.convolve(x, weights, dtype="s32", quantization=zero_points(x), exact=True, **options)
    sweep.assert_ran({"direct_bf16" if source == "bf16" else "direct_vnni"}, on=["avx512"])


@pytest.mark.parametrize("outputs", [13, 32, 48])
@pytest.mark.parametrize("inputs", [7, 39, 301])
def test_every_kind_of_tile_adds_a_last_word(low_precision_isa, inputs, outputs):
    x, weights = noise((1, inputs, 7, 19), "u8"), noise((outputs, inputs, 1, 1), "s8")
    expected = reference.convolve(x.astype(float), weights.astype(float))
    for guard in "start", "end":
        np.testing.assert_array_equal(run.convolve(x, weights, dtype="s32", guard=guard, **LAST), expected)
    x, weights, bias = Convolution(x.shape, weights.shape, {}).forward("bf16")
    x[0, -2, 3, 3] = np.inf  # It is loaded again with the last word.
    verify.convolve(x, weights, bias, **LAST, guard="end", threads=True)


@pytest.mark.parametrize("outputs", [13, 27, 96])
@pytest.mark.parametrize(("inputs", "kernel"), [(3, 1), (301, 1), (10, 3)])
def test_a_result_of_one_pixel(inputs, kernel, outputs):
    problem = Convolution((1, inputs, kernel, kernel), (outputs, inputs, kernel, kernel), {})
    sweep, chain = plans_named("direct"), [Sum(noise(problem.output_shape)), Eltwise("relu")]
    verify.convolve(*problem.forward(), post_ops=chain, sweep=sweep, **LAST)
    sweep.assert_ran({"direct"})


@pytest.mark.parametrize("layout", ["channels_last", "channel_slice"])
@pytest.mark.parametrize(("groups", "inputs", "outputs"), [(1, 24, 7), (1, 5, 21), (1, 2, 70), (3, 9, 17)])
@pytest.mark.parametrize("kernel", [1, 3])
def test_a_weight_gradient_reads_part_of_a_last_vector_in_place(kernel, groups, inputs, outputs, layout):
    options = {"groups": groups, "padding": kernel // 2}
    problem = Convolution((2, groups * inputs, 5, 9), (groups * outputs, inputs, kernel, kernel), options)
    (x, weights, gradient), sweep = problem.backward(), plans_named("direct")
    job = run.weight_gradients.job(x, weights, gradient, with_bias=False, layout=layout, **options)
    expected = reference.weight_gradients(x, weights, gradient, **options)[0]
    sweep.check(job, lambda actual: assert_close(actual.reshape(expected.shape), expected, 1e-4))
    sweep.assert_ran({"direct"})


@pytest.mark.parametrize("sizes", [(37, 41), (23, 29)], ids=str)
def test_sums_that_underflow_have_the_same_sign_on_any_threads(isa, sizes):
    x, weights = np.full((1, 67, *sizes), 1e-30, "f4"), np.full((16, 67, 3, 3), -1e-30, "f4")
    job = run.convolve.job(x, weights, padding=1, **LAST)
    for plan in every_plan(job.desc):  # Moves the job's own descriptor.
        if plan.impl_info_str().startswith("direct:"):
            assert not job.reproducible_result().any()


def test_a_job_of_one_group_sums_as_a_job_of_several_does(isa):
    x, weights = noise((1, 258, 8, 14)), noise((258, 8, 4, 6), "f32", 3)
    job = run.convolve.job(x, weights, groups=2, stride=2, transposed=True, layout="channels_first")
    move_to_plan(job, "direct")
    results = []
    for threads in 1, 16, 64:
        with sw.num_threads(threads):
            results.append(job.run().tobytes())
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("outputs", [5, 16, 70])
@pytest.mark.parametrize(
    ("shape", "kernel", "options"),
    [
        ((3, 25, 8, 6), (7, 7), {"padding": 3}),
        ((40, 40, 5, 7), (5, 5), {"padding": 2, "stride": 2}),
        ((1, 24, 2, 3), (7, 9), {"padding": [3, 4]}),
        ((2, 24, 3, 4, 9), (3, 2, 5), {"padding": [1, (0, 1), (4, 5)], "dilation": [1, 1, 2]}),
    ],
    ids=str,
)
def test_a_weight_gradient_skips_the_taps_in_the_padding(shape, kernel, options, outputs):
    problem, sweep = Convolution(shape, (outputs, shape[1], *kernel), options), plans_named("direct")
    verify.weight_gradients(*problem.backward(), sweep=sweep, threads=True, **options, **LAST)
    sweep.assert_ran({"direct"})


def check_one_vector(problem, dtype):
    """With a residual, which a row that is repeated to fill its tile must not add twice."""
    sweep = plans_named("direct", extras=dtype == "u8")
    options = {"sweep": sweep, **problem.options, **LAST}
    if dtype == "u8":
        x, weights, _ = problem.forward("u8", None, "s8")
        for result, scale in ("s32", None), ("u8", 2.0**-10):
            chain = [Sum(noise(problem.output_shape, "u8", 4))] if scale else []
            more = {"quantization": zero_points(x)._replace(src_scale=scale), "post_ops": chain}
            verify.convolve(x, weights, dtype=result, exact=True, **more, **options)
        sweep.assert_ran({"direct_s16"})
        sweep.assert_ran({"direct_vnni"}, on=["avx2_vnni", "avx512"])
    else:
        x, weights, bias = problem.forward(dtype)
        verify.convolve(sprinkled(x, [np.nan], 0), weights, bias, **options)
        chain = [Sum(noise(problem.output_shape, "f32", 4)), Eltwise("relu")]
        verify.convolve(x, weights, bias, dtype="f32", post_ops=chain, **options)
        sweep.assert_ran({"direct"})
        sweep.assert_ran({"direct_bf16"} if dtype == "bf16" else {}, on=["avx512"])


PER_WORD = {"f32": 1, "bf16": 2, "u8": 4}


@pytest.mark.parametrize("dtype", PER_WORD)
@pytest.mark.parametrize("left", range(8))
def test_tiles_of_one_vector_with_any_rows_left_over(left, dtype):
    """Sums of fewer than 9 words are shallow. Longer ones go in pairs of words, and those in eights."""
    for words, outputs, rows in (8, 16, 16), (9, 7, 8), (16, 16, 0), (35, 13 - left, 16):
        inputs = words * PER_WORD[dtype]
        check_one_vector(Convolution((1, inputs, max(rows + left, 1)), (outputs, inputs, 1), {}), dtype)


@pytest.mark.parametrize("dtype", PER_WORD)
@pytest.mark.parametrize(
    ("words", "groups", "outputs", "geometry"),
    [
        (11, 1, 16, {"padding": 1}),
        (1, 1, 5, {"padding": 2, "dilation": 2}),
        (9, 1, 8, {"padding": 2, "dilation": 2, "stride": 2}),
        # From 8 words on, groups are read in place.
        (7, 3, 16, {"padding": 1}),
        (8, 2, 16, {"padding": 1}),
        (16, 3, 16, {"padding": 1}),
        (17, 3, 6, {"padding": 1, "stride": 2}),
    ],
    ids=str,
)
def test_tiles_of_one_vector_over_odd_and_even_segments(words, groups, outputs, geometry, dtype):
    inputs, options = words * PER_WORD[dtype], {"groups": groups, **geometry}
    check_one_vector(
        Convolution((1, groups * inputs, 5, 13), (groups * outputs, inputs, 3, 3), options), dtype
    )


def assert_reproducible(job, expected):
    """Under the first `direct` plan of each instruction set."""
    for isa in instruction_sets():
        with max_isa(isa):
            job.desc = job.describe()
            actual = move_to_plan(job, "direct").reproducible_result()
        actual = actual[0] if isinstance(actual, tuple) else actual
        assert_close(actual, expected, verify.BOUNDS["direct"] * magnitude(expected))


@pytest.mark.parametrize(
    ("groups", "inputs", "outputs", "height", "dtype"),
    [*((1, 35, 13, 23, dtype) for dtype in PER_WORD), (3, 16, 16, 17, "f32"), (1, 2, 8, 151, "f32")],
)
def test_tiles_of_one_vector_give_the_same_bits_on_any_threads(groups, inputs, outputs, height, dtype):
    options = {"groups": groups, "padding": 1}
    problem = Convolution((1, groups * inputs, height, 43), (groups * outputs, inputs, 3, 3), options)
    arrays = problem.forward("u8", None, "s8") if dtype == "u8" else problem.forward(dtype)
    job = run.convolve.job(*arrays, dtype="f32", **options, **LAST)
    assert_reproducible(job, reference.convolve(*arrays, **options))


@pytest.mark.parametrize("outputs", [3, 8, 13, 16])
@pytest.mark.parametrize("inputs", [1, 3, 16, 24])
def test_a_weight_gradient_of_one_vector_pairs_its_rows(inputs, outputs):
    sweep = plans_named("direct")
    for kernel, geometry in (3, {"padding": 1}), (1, {}), (5, {"stride": 2}):
        problem = Convolution((2, inputs, 7, 11), (outputs, inputs, kernel, kernel), geometry)
        verify.weight_gradients(*problem.backward(), sweep=sweep, **geometry, **LAST)
    sweep.assert_ran({"direct"})


@pytest.mark.parametrize(("inputs", "height"), [(3, 201), (24, 37), (56, 17)])
def test_a_weight_gradient_of_one_vector_has_the_same_bits_on_any_threads(inputs, height):
    arrays = Convolution((1, inputs, height, 33), (13, inputs, 3, 3), {}).backward()
    assert_reproducible(run.weight_gradients.job(*arrays, **LAST), reference.weight_gradients(*arrays)[0])


@pytest.mark.parametrize(
    ("inputs", "outputs"), [(n, 8) for n in range(1, 9)] + [(n, m) for n in range(1, 5) for m in (3, 16, 40)]
)
def test_rows_pass_through_weights_that_stay_in_registers(inputs, outputs):
    problem, sweep = Convolution((1, inputs, 5, 7), (outputs, inputs, 1, 1), {}), plans_named("direct")
    x, weights, bias = problem.forward()
    chain = [Sum(noise(problem.output_shape)), Eltwise("relu")]
    verify.convolve(sprinkled(x, [np.nan], 0.02), weights, sweep=sweep, **LAST)
    verify.convolve(x, weights, bias, post_ops=chain, sweep=sweep, **LAST)
    sweep.assert_ran({"direct"})
