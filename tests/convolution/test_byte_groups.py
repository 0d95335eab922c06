"""Groups of 4, 8, 12 or 16 bytes, which slide as words under AVX-512's VNNI."""

import numpy as np
import pytest

import stridewise as sw
from stridewise import dnnl
from support import reference, run, verify
from support.attributes import Binary, Eltwise, Quantization, Sum
from support.problems import PADDING_MODES, Convolution
from support.sweep import every_plan, every_schedule, move_to_plan, plans_named
from support.tensors import ENGINE, STREAM, Tensor, describe_array
from support.values import noise, type_name

pytestmark = pytest.mark.skipif(sw.isa() != "avx512", reason="this CPU lacks avx512")

NAME = "depthwise_vnni"
every_source = pytest.mark.parametrize("source", ["u8", "s8"])


def layer(groups=5, inputs=4, outputs=4, sizes=(5, 19), kernel=(3, 3), batch=2, **geometry):
    shape, weights = (batch, groups * inputs, *sizes), (groups * outputs, inputs, *kernel)
    return Convolution(shape, weights, {"groups": groups, **geometry})


def zero_points(x):
    return noise(x.shape[1:2], type_name(x), 7)


def check(problem, *arrays, plans=every_schedule, **options):
    sweep = plans_named(NAME, plans)
    verify.convolve(*arrays, exact=True, sweep=sweep, **problem.options, **options)
    sweep.assert_ran({NAME}, on=["avx512"])


def check_sums(problem, source, **options):
    """Without a zero point, taps in the padding of u8 are skipped. Otherwise the padding is staged."""
    x, weights, _ = problem.forward(source, None, "s8")
    for zero_point in None, 101, zero_points(x):
        check(
            problem, x, weights, dtype="s32", quantization=Quantization(src_zero_point=zero_point), **options
        )


@every_source
@pytest.mark.parametrize("inputs", [4, 8, 12, 16])
@pytest.mark.parametrize(("groups", "outputs"), [(2, 1), (19, 1), (7, 3), (5, 4), (8, 8), (3, 12), (3, 16)])
def test_groups_of_every_shape(groups, outputs, inputs, source):
    check_sums(layer(groups, inputs, outputs, (4, 13), batch=1, padding=1), source)


@pytest.mark.parametrize("stride", [1, 2, 3])
@pytest.mark.parametrize("taps", range(1, 10))
def test_signals_under_every_kernel_and_stride(taps, stride):
    for padding in 0, (taps // 2, taps + 1):
        check_sums(layer(3, 8, 5, (61,), (taps,), stride=stride, padding=[padding]), "u8")


GEOMETRIES = {
    "one pixel": {"sizes": (1, 1), "padding": 1},
    "strided": {"stride": [3, 2], "padding": [(0, 2), (2, -1)]},
    "one tap, strided": {"kernel": (1, 1), "stride": 2},
    "dilated rows": {"dilation": [2, 1], "padding": 2},
    "dilated": {"sizes": (5, 37), "dilation": [2, 3], "padding": 3},
    "dilated and strided": {"dilation": 2, "stride": 2, "padding": 2},
    "padding wider than the kernel": {"padding": [(4, 5), (20, 4)]},
    "volume": {"sizes": (4, 3, 9), "kernel": (3, 2, 5), "stride": [2, 1, 1], "padding": [1, 1, 2]},
    **{mode: {"padding": [1, (4, 2)], "padding_mode": mode} for mode in PADDING_MODES},
}


@every_source
@pytest.mark.parametrize("name", GEOMETRIES)
def test_strides_and_paddings(name, source):
    check_sums(layer(inputs=8, **GEOMETRIES[name]), source)


@every_source
@pytest.mark.parametrize("layout", ["channels_first", "cropped", "channel_slice", "scattered", "8c", "16c"])
def test_sources_whose_pixels_are_no_whole_words(layout, source):
    """Pixels of a `channel_slice` lie 21 or 37 bytes apart."""
    check_sums(layer(padding=1), source, layout=layout)
    check_sums(layer(3, 12, 7, stride=2), source, layout=(layout, "channels_last"))


@every_source
@pytest.mark.parametrize("result", ["u8", "s8", "s32", "f32"])
@pytest.mark.parametrize("chain", ["none", "relu", "clip", "sum relu", "add"])
def test_scales_bias_and_post_ops(chain, result, source):
    """Powers of two and whole numbers leave nothing to round but the result."""
    problem = layer(5, 8, 6, (3, 13), padding=1)
    x, weights, bias = problem.forward(source, "f32", "s8")
    old = noise(problem.output_shape, result if result in ("u8", "s8") else "s8", 4)
    links = {
        "relu": Eltwise("relu"),
        "clip": Eltwise("clip", 10, 90),
        "sum": Sum(old if result in ("u8", "s8") else old.astype("i4" if result == "s32" else "f4")),
        "add": Binary("add", np.rint(9 * noise((1, 30, 1, 1)))),
    }
    options = {"dtype": result, "post_ops": [links[name] for name in chain.split() if name != "none"]}
    for quantization in (
        Quantization(src_scale=2.0**-10),
        Quantization(2.0**-11, 2.0 ** -(np.arange(30) % 2), 0.5, zero_points(x), 7),
    ):
        check(problem, x, weights, np.rint(20 * bias), quantization=quantization, **options)


@every_source
@pytest.mark.parametrize(("inputs", "outputs", "groups"), [(4, 4, 5), (8, 3, 3), (12, 16, 3), (16, 1, 2)])
def test_packed_weights_come_back_and_serve_other_pictures(inputs, outputs, groups, source):
    problem = layer(groups, inputs, outputs, kernel=(2, 3))
    x, weights, _ = problem.forward(source, None, "s8")
    options = {"dtype": "s32", "weights_layout": "any"}
    job = move_to_plan(run.convolve.job(x, weights, groups=groups, **options), NAME)
    desc, values = dnnl.memory.desc(job.desc.weights_desc().get_blob()), job.inputs[dnnl.DNNL_ARG_WEIGHTS][0]
    plain, back = Tensor(describe_array(values), values, "end"), Tensor(describe_array(values), guard="end")
    memory = dnnl.memory(desc, ENGINE, bytearray(b"\xff") * desc.get_size())
    for pair in (plain.memory, memory), (memory, back.memory):
        dnnl.reorder(*pair).execute(STREAM, *pair)
    np.testing.assert_array_equal(back.result(), values)

    x = x[..., :9]
    for window in (
        {"stride": 2, "padding": 1},
        {"dilation": 2, "padding": 2},
        {"stride": 2000},
        {"dilation": 40, "padding": 40},
    ):
        geometry = {"groups": groups, **window}
        other = run.convolve.job(x, weights, **geometry, **options)
        other.arguments[3] = desc
        plan = other.describe()
        assert NAME in plan.impl_info_str()
        np.testing.assert_array_equal(other.run(desc=plan), reference.convolve(x, weights, **geometry))


@pytest.mark.parametrize("result", ["u8", "f32"])
def test_a_dilated_row_goes_to_results_of_any_size(result):
    problem = layer(sizes=(3, 41), dilation=3, padding=3)
    x, weights, _ = problem.forward("u8", None, "s8")
    quantization = Quantization(src_scale=2.0**-9, src_zero_point=7)
    sweep = plans_named(NAME)
    verify.convolve(
        x,
        weights,
        dtype=result,
        quantization=quantization,
        layout="channels_last",
        sweep=sweep,
        **problem.options,
    )
    sweep.assert_ran({NAME}, on=["avx512"])


@pytest.mark.parametrize(("groups", "sizes"), [(9, (41, 53)), (3, (9001,)), (131, (9, 11))], ids=str)
def test_jobs_of_every_size_and_on_any_threads(groups, sizes):
    problem = layer(groups, 8, 6, sizes, [3] * len(sizes), batch=1, padding=1)
    x, weights, _ = problem.forward("s8", None, "s8")
    options = {"quantization": Quantization(src_zero_point=zero_points(x))}
    check(problem, x, weights, plans=every_plan, dtype="s32", **options)
    options |= problem.options
    job = move_to_plan(run.convolve.job(x, weights, dtype="s32", weights_layout="any", **options), NAME)
    np.testing.assert_array_equal(job.reproducible_result(), reference.convolve(x, weights, **options))
