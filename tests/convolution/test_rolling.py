"""The depthwise kernels that keep a window's inputs in registers as it rolls along an axis."""

import numpy as np
import pytest

from support import reference, run, verify
from support.attributes import Eltwise, Quantization, Sum
from support.checks import assert_close
from support.problems import PADDING_MODES, Convolution
from support.sweep import Sweep, every_plan, every_schedule, instruction_sets, move_to_plan, plans_named
from support.values import noise, sprinkled

# They load their edges under masks, which the portable kernels lack.
WIDE = ["avx512_base", "avx512"]
MASKED = ["avx2", *WIDE]
pytestmark = pytest.mark.skipif("avx2" not in instruction_sets(), reason="this CPU lacks avx2")

# A layout and a number of channels for each scheme.
SCHEMES = {
    "depthwise": ("channels_last", 37),
    "planar": ("channels_first", 5),
    "interleaved": ("channels_last", 3),
}
every_scheme = pytest.mark.parametrize("scheme", SCHEMES)
every_type = pytest.mark.parametrize("dtype", ["f32", "bf16", "f16", "u8"])

GEOMETRIES = {
    "same": {"padding": 1},
    "valid": {},
    "uneven": {"padding": [(0, 2), (2, 0)]},
    "wider_than_the_kernel": {"padding": [(5, 4), (4, 20)]},
    "strided": {"stride": 2, "padding": 1},
    "strided_and_wider_than_the_kernel": {"stride": 2, "padding": [(4, 7), (5, 6)]},
    "dilated": {"dilation": 2, "padding": 2},
    "unevenly_dilated": {"dilation": [3, 2], "padding": [(7, 1), (1, 5)]},
}


def rolling(plans=every_schedule, **options):
    return Sweep(lambda desc: (p for p in plans(desc) if "_rolling" in p.impl_info_str()), **options)


def layer(scheme, sizes=(13, 37), *, kernel=3, multiplier=1, batch=2, **geometry):
    channels = SCHEMES[scheme][1]
    if scheme == "interleaved" and "stride" in geometry:
        geometry["stride"] = [geometry["stride"], 1]  # Its lanes lie along a dense row.
    weights = (channels * multiplier, 1, kernel, kernel)
    return Convolution((batch, channels, *sizes), weights, {"groups": channels, **geometry})


def check(scheme, problem, dtype="f32", *, plans=every_schedule, on=MASKED, **options):
    sweep = rolling(plans, extras=dtype == "u8")
    if dtype == "u8":
        # Powers of two and a whole bias leave nothing to round but the result.
        x, weights, bias = problem.forward("u8", "f32", "s8")
        arrays = x, weights, np.rint(20 * bias)
        options = {"exact": True, "quantization": Quantization(src_scale=2.0**-8)} | options
    else:
        arrays = problem.forward(dtype)
    verify.convolve(*arrays, layout=SCHEMES[scheme][0], sweep=sweep, **problem.options, **options)
    has_quads = dtype == "u8" and scheme == "depthwise"
    sweep.assert_ran({f"{scheme}_rolling"}, on=set(on) - {"avx512"} if has_quads else on)
    if has_quads:
        sweep.assert_ran({"depthwise_rolling_vnni"}, on=["avx512"])


@every_scheme
@every_type
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_strides_dilations_and_paddings(geometry, dtype, scheme):
    check(scheme, layer(scheme, **GEOMETRIES[geometry]), dtype)


@every_scheme
@pytest.mark.parametrize("dtype", ["f32", "u8"])
@pytest.mark.parametrize("stride", [1, 2])
def test_pictures_smaller_than_a_vector_or_the_kernel(stride, dtype, scheme):
    for sizes in (3, 2), (4, 1), (3, 3), (5, 4), (6, 16), (3, 17):
        check(scheme, layer(scheme, sizes, stride=stride, padding=1), dtype)


@every_scheme
@pytest.mark.parametrize("dtype", ["f32", "u8"])
@pytest.mark.parametrize("mode", PADDING_MODES)
def test_padding_modes(mode, dtype, scheme):
    for geometry in {"padding": 1}, {"padding": [(4, 1), (2, 5)], "stride": 2}:
        check(scheme, layer(scheme, padding_mode=mode, **geometry), dtype)


@pytest.mark.parametrize("scheme", ["planar", "interleaved"])
@pytest.mark.parametrize(("kernel", "stride"), [(5, 1), (5, 2), (7, 1)])
def test_larger_kernels_roll_where_there_are_32_registers(kernel, stride, scheme):
    for padding in 0, kernel // 2, kernel + 1:
        check(scheme, layer(scheme, kernel=kernel, stride=stride, padding=padding), on=WIDE)


@every_type
@pytest.mark.parametrize("multiplier", [2, 3])
@pytest.mark.parametrize("stride", [1, 2])
def test_planes_with_a_channel_multiplier(stride, multiplier, dtype):
    check("planar", layer("planar", multiplier=multiplier, stride=stride, padding=1), dtype)


@every_scheme
@every_type
@pytest.mark.parametrize("geometry", ["same", "strided", "dilated"])
@pytest.mark.parametrize("chain", ["relu", "clamp", "clip", "residual", "residual_relu"])
def test_fused_residuals_and_clamps(chain, geometry, dtype, scheme):
    problem = layer(scheme, (7, 21), **GEOMETRIES[geometry])
    low, high = (10, 90) if dtype == "u8" else (-0.5, 1.5)
    links = {
        "relu": Eltwise("relu"),
        "clamp": Eltwise("clamp", low, high),
        "clip": Eltwise("clip", low, high),
        "residual": Sum(noise(problem.output_shape, dtype, 4)),
    }
    check(scheme, problem, dtype, post_ops=[links[name] for name in chain.split("_")])


@every_scheme
@pytest.mark.parametrize("result", ["u8", "s32", "f32"])
def test_bytes_with_zero_points(result, scheme):
    quantization = Quantization(src_scale=2.0**-8, src_zero_point=131, dst_zero_point=100)
    problem = layer(scheme, padding=2)
    sweep = rolling(extras=True)
    options = {"dtype": result, "quantization": quantization, "layout": SCHEMES[scheme][0], **problem.options}
    verify.convolve(*problem.forward("u8", None, "s8"), exact=True, sweep=sweep, **options)
    sweep.assert_ran({f"{scheme}_rolling"}, on=["avx2", "avx512_base"])


@every_scheme
@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("geometry", ["same", "valid", "uneven", "wider_than_the_kernel", "dilated"])
def test_backward_data(geometry, dtype, scheme):
    problem, sweep = layer(scheme, **GEOMETRIES[geometry]), rolling()
    verify.source_gradient(
        *problem.backward(dtype), layout=SCHEMES[scheme][0], sweep=sweep, **problem.options
    )
    sweep.assert_ran({f"{scheme}_rolling"}, on=MASKED)


@pytest.mark.parametrize("scheme", ["depthwise", "planar"])
@pytest.mark.parametrize("kernel", [5, 6])
def test_backward_data_rolls_in_the_phases_of_a_stride_that_have_three_taps(kernel, scheme):
    problem, sweep = layer(scheme, kernel=kernel, stride=2, padding=2), rolling()
    verify.source_gradient(*problem.backward(), layout=SCHEMES[scheme][0], sweep=sweep, **problem.options)
    sweep.assert_ran({f"{scheme}_rolling"}, on=MASKED)


@every_scheme
@pytest.mark.parametrize("dtype", ["f32", "u8"])
@pytest.mark.parametrize("geometry", ["same", "strided", "dilated"])
def test_jobs_of_every_size(geometry, dtype, scheme):
    sizes = (41, 70) if scheme == "depthwise" else (131, 150)
    check(scheme, layer(scheme, sizes, batch=1, **GEOMETRIES[geometry]), dtype, plans=every_plan)


@every_scheme
def test_a_result_above_8_mib_which_is_prefetched(scheme):
    problem = layer(scheme, (231, 247) if scheme == "depthwise" else (701, 1001), batch=1, padding=1)
    assert np.prod(problem.output_shape) * 4 > 8 << 20
    check(scheme, problem)


@pytest.mark.parametrize("apart", [2, 2**29])
def test_bytes_with_a_zero_point_and_taps_far_apart(apart):
    x, weights = noise((1, 32, 8, 20), "u8"), noise((32, 1, 3, 3), "s8", 1)
    options = {"groups": 32, "dtype": "u8", "layout": "channels_last"}
    options["quantization"] = Quantization(src_scale=2.0**-8, src_zero_point=131)
    # From 8 on, the outer rows of taps only ever meet padding.
    near = [min(apart, 8), 1]
    expected = reference.convolve(
        x, weights, dilation=near, padding=near, groups=32, quantization=options["quantization"]
    )
    assert_close(run.convolve(x, weights, dilation=[apart, 1], padding=[apart, 1], **options), expected)


@pytest.mark.parametrize("channels", [128, 256])
@pytest.mark.parametrize("geometry", GEOMETRIES.values(), ids=GEOMETRIES)
def test_pixels_that_share_cache_sets(geometry, channels):
    problem = Convolution((1, channels, 9, 13), (channels, 1, 3, 3), {"groups": channels, **geometry})
    check("depthwise", problem)
    check("depthwise", problem, post_ops=[Sum(noise(problem.output_shape)), Eltwise("relu")])


@pytest.mark.parametrize("post_ops", [[], [Eltwise("relu")]], ids=["plain", "relu"])
@pytest.mark.parametrize("dilation", [1, 2])
def test_whole_rows_of_every_short_width(dilation, post_ops):
    for width in range(1, 9):
        problem = layer("depthwise", (11, width), batch=1, padding=dilation, dilation=dilation)
        check("depthwise", problem, post_ops=post_ops)


@pytest.mark.parametrize("width", [7, 19])
@pytest.mark.parametrize("dilation", [1, 3])
@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_rows_go_in_fours_twos_and_ones(dtype, dilation, width):
    for height in 4, 7, 14, 21:
        problem = layer("depthwise", (height, width), batch=1, padding=dilation, dilation=dilation)
        check("depthwise", problem, dtype)


@pytest.mark.parametrize("width", [7, 19])
@pytest.mark.parametrize("kernel", [(2, 2), (1, 2), (2, 1), (1, 1), (2, 1, 2), (2, 1, 1)], ids=str)
def test_kernels_of_one_or_two_taps(kernel, width):
    shape = (1, 37, *(3, 6, width)[-len(kernel) :])
    problem = Convolution(shape, (37, 1, *kernel), {"groups": 37, "padding": 1})
    check("depthwise", problem, post_ops=[Sum(noise(problem.output_shape)), Eltwise("relu")])
    check("depthwise", problem)


@pytest.mark.parametrize("sizes", [(14, 14), (9, 37)], ids=str)
@pytest.mark.parametrize("padding", [0, 1])
def test_backward_data_of_three_taps_at_a_stride_of_2(padding, sizes):
    problem, sweep = layer("depthwise", sizes, stride=2, padding=padding), rolling()
    verify.source_gradient(*problem.backward(), layout="channels_last", sweep=sweep, **problem.options)
    sweep.assert_ran({"depthwise_rolling"}, on=MASKED)


@pytest.mark.parametrize("sizes", [(1, 2), (8, 9), (41, 300)], ids=str)
@pytest.mark.parametrize("padding", [1, [(0, 2), (2, 0)], [(4, 7), (5, 6)]], ids=str)
def test_all_phases_at_once_keep_nan_in_its_window(padding, sizes):
    problem, sweep = layer("depthwise", sizes, stride=2, padding=padding), rolling()
    x, weights, gradient = problem.backward()
    arrays = x, weights, sprinkled(gradient, [np.nan], 0.01)
    verify.source_gradient(*arrays, layout="channels_last", sweep=sweep, **problem.options)
    sweep.assert_ran({"depthwise_rolling"}, on=MASKED)


@pytest.mark.parametrize("layout", ["channels_first", "cropped"])
@pytest.mark.parametrize("width", [31, 32, 33, 66])
@pytest.mark.parametrize(("kernel", "multiplier"), [(2, 1), (2, 3), (3, 1), (3, 4), (5, 2)])
def test_planes_at_a_stride_of_2_read_nothing_beside_their_windows(kernel, multiplier, width, layout):
    sweep = rolling()
    for padding in 0, (1, 2), (35, 34):
        problem = layer(
            "planar",
            (8, width),
            kernel=kernel,
            multiplier=multiplier,
            batch=1,
            stride=2,
            padding=[1, padding],
        )
        x, weights, bias = problem.forward()
        verify.convolve(
            sprinkled(x, [np.nan], 0.01), weights, bias, layout=layout, sweep=sweep, **problem.options
        )
    sweep.assert_ran({"planar_rolling"}, on=WIDE)


@pytest.mark.parametrize("kernel", [2, 3, 5])
def test_jobs_at_a_stride_of_2_that_start_within_a_row(kernel):
    problem = Convolution((1, 1, 5, 40_001), (1, 1, kernel, kernel), {"stride": 2, "padding": kernel // 2})
    check("planar", problem, plans=every_plan, on=WIDE)


@pytest.mark.parametrize("dtype", ["f32", "bf16", "f16"])
@pytest.mark.parametrize("padding", [0, 1, 2])
def test_rows_go_in_twos_at_a_stride_of_2(padding, dtype):
    for height in 5, 6, 7, 8, 19:
        problem = layer("depthwise", (height, 11), batch=1, stride=2, padding=padding)
        check("depthwise", problem, dtype)
        check("depthwise", problem, dtype, post_ops=[Sum(noise(problem.output_shape, dtype, 4))])


@pytest.mark.parametrize(
    "geometry", [{"stride": [2, 1]}, {"stride": [1, 2]}, {"stride": 2, "dilation": [2, 1]}], ids=str
)
def test_strides_or_dilations_that_differ_between_the_axes(geometry):
    check("depthwise", layer("depthwise", (14, 11), batch=1, padding=1, **geometry))


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize(
    ("kernel", "stride", "padding"), [(3, 2, 0), (3, 2, 1), (4, 2, 1), (3, 3, 1), (5, 3, 2)]
)
def test_the_phases_of_planes_share_one_transposed_copy(kernel, stride, padding, dtype):
    geometry, sweep = {"kernel": kernel, "stride": stride, "padding": padding}, plans_named("depthwise")
    options = {"layout": "channels_first", "sweep": sweep}
    problem = layer("depthwise", (10, 13), **geometry)
    verify.source_gradient(*problem.backward(dtype), **problem.options, **options)
    problem = layer("depthwise", (4, 7), transposed=True, output_padding=1, **geometry)
    x, weights, bias = problem.forward(dtype)
    chain = [Sum(noise(problem.output_shape, dtype, 4)), Eltwise("relu")]
    verify.convolve(x, weights, post_ops=chain, **problem.options, **options)
    verify.convolve(x, weights, bias, **problem.options, **options)
    sweep.assert_ran({"depthwise"})
    if (kernel, stride, dtype) == (3, 2, "f32"):
        sweep.assert_ran({"depthwise_rolling"}, on=MASKED)


@pytest.mark.parametrize("sizes", [(61, 67), (3, 2001)], ids=str)
@pytest.mark.parametrize(("stride", "padding"), [(2, 0), (2, 1), (3, 1)])
def test_the_phases_of_planes_in_boxes_of_any_size_and_on_any_threads(stride, padding, sizes):
    problem = layer("depthwise", sizes, batch=1, stride=stride, padding=padding)
    arrays, name = problem.backward(), "depthwise_rolling" if stride == 2 else "depthwise"
    job = run.source_gradient.job(*arrays, layout="channels_first", **problem.options)
    expected = reference.source_gradient(*arrays, **problem.options)
    sweep = plans_named(f"{name}:", every_plan)
    sweep.check(job, lambda actual: assert_close(actual, expected, 1e-5))
    sweep.assert_ran({name}, on=MASKED)
    assert_close(move_to_plan(job, f"{name}:").reproducible_result(), expected, 1e-5)


@pytest.mark.parametrize("layout", ["channels_last", "channels_first"])
@pytest.mark.parametrize("padding", [0, 1, (2, 0), 3])
@pytest.mark.parametrize("kernel", [2, 3, 4])
def test_doubling_in_one_pass_with_and_without_a_bias(kernel, padding, layout):
    geometry = {"stride": 2, "padding": [padding] * 2, "transposed": True, "output_padding": 1}
    problem, sweep = layer("depthwise", (5, 7), kernel=kernel, **geometry), rolling()
    x, weights, bias = problem.forward()
    for arrays in (x, weights, bias), (sprinkled(x, [np.nan], 0.02), weights):
        verify.convolve(*arrays, layout=layout, sweep=sweep, **problem.options)
    sweep.assert_ran({"depthwise_rolling"}, on=MASKED)


@pytest.mark.parametrize("sizes", [(61, 67), (4, 2001)], ids=str)
@pytest.mark.parametrize(("kernel", "padding"), [(2, 0), (2, 1), (4, 0), (4, 1)])
def test_doubling_reads_only_the_staged_source_of_its_box(kernel, padding, sizes):
    problem = layer("depthwise", sizes, kernel=kernel, batch=1, stride=2, padding=padding)
    sweep = rolling(every_plan)
    verify.source_gradient(*problem.backward(), layout="channels_first", sweep=sweep, **problem.options)
    sweep.assert_ran({"depthwise_rolling"}, on=MASKED)


@pytest.mark.parametrize("channels", [5, 8, 16])
@pytest.mark.parametrize("stride", [1, 2])
def test_a_signal_of_few_channels_rolls_its_three_taps(stride, channels):
    for length, padding in (1, 1), (7, 0), (300, 1), (41, [(5, 2)]):
        options = {"groups": channels, "stride": stride, "padding": padding}
        check("depthwise", Convolution((2, channels, length), (channels, 1, 3), options))
