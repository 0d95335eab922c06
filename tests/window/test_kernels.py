"""Every window kernel, for each reduction and type that it has, agrees with the reference."""

import re

import numpy as np
import pytest

import stridewise as sw
from stridewise import dnnl
from support import reference, run, verify
from support.attributes import Eltwise
from support.problems import AVERAGES, Pooling
from support.programs import ROOT
from support.sweep import (
    ACROSS,
    CATALOGUE,
    FUSED_PERMUTES,
    HALVING_KERNELS,
    MASKED_ISAS,
    PERMUTES,
    SHUFFLES,
    STRIDED_KERNELS,
    TREE_KERNELS,
    UNIT_STRIDE,
    VECTOR_ISAS,
    Sweep,
    every_kernel,
    every_plan,
    kernels_of,
)
from support.tensors import ENGINE, STREAM, Tensor
from support.values import DTYPES, FLOATS, INTEGERS, noise, sprinkled

FIRST, LAST = "channels_first", "channels_last"

TABLES = ACROSS | PERMUTES | FUSED_PERMUTES
ARG_MAX = TABLES | {"van_herk", "dot"}
POOLING = ARG_MAX | UNIT_STRIDE
MAX_GRADIENT = {"permute1_2d", "pixels_2d", "scatter"}
MEAN_GRADIENT = TABLES | {"van_herk", "shift"}
FILTER = TABLES | {"dot"}
FIXED_POINT = PERMUTES | {"rows", "dot"}

# Planes come four at a time, so there are 1, 4, 5, 6, 7 and more. Some rows are shorter than any vector.
POOLINGS = [
    ((1, 5, 9, 37), FIRST, {"kernel": 3, "padding": 1}),
    ((1, 4, 11, 70), FIRST, {"kernel": 7, "padding": 3}),
    ((2, 3, 9, 23), LAST, {"kernel": [2, 9], "padding": [(1, 0), (2, 6)]}),
    ((1, 7, 3, 3), FIRST, {"kernel": 3, "padding": 1}),
    ((1, 1, 2, 1), FIRST, {"kernel": 2, "padding": 1}),
    ((2, 3, 10, 41), FIRST, {"kernel": 3, "stride": 2, "padding": 1, "ceil_mode": True}),
    ((1, 5, 12, 35), FIRST, {"kernel": [2, 7], "dilation": 2, "padding": [1, 4]}),
    ((1, 2, 9, 131), FIRST, {"kernel": [4, 19], "stride": [2, 7], "padding": [1, 5]}),
    ((1, 2, 13, 50), LAST, {"size": [3, 4]}),
    ((1, 85, 7, 8), LAST, {"kernel": 5, "padding": 2}),
    ((1, 19, 6, 7), FIRST, {"kernel": 2, "stride": 2}),
    ((1, 2, 5, 6, 19), FIRST, {"kernel": [4, 2, 3], "stride": [1, 2, 1], "padding": 1}),
    # More taps than a byte can label.
    ((1, 3, 420), FIRST, {"kernel": 300, "stride": 40, "padding": 20}),
]

RESIZINGS = [
    ((1, 5, 9, 37), FIRST, [14, 61], "linear", {}),
    ((1, 4, 8, 20), FIRST, [16, 40], "cubic", {}),
    ((2, 3, 14, 45), LAST, [9, 29], "cubic", {"antialias": True}),
    ((1, 7, 3, 2), FIRST, [2, 3], "linear", {}),
    ((1, 1, 1, 1), FIRST, [2, 3], "lanczos", {}),
    ((2, 3, 40, 150), FIRST, [5, 13], "lanczos", {"antialias": True}),
    ((1, 2, 4, 7), LAST, [21, 66], "linear", {}),
    ((1, 3, 3, 5), FIRST, [4, 47], "linear", {}),
    ((1, 2, 12, 90), LAST, [4, 8], "area", {}),
    ((1, 85, 5, 6), LAST, [7, 4], "linear", {}),
    ((1, 19, 6, 7), FIRST, [9, 11], "linear", {}),
    ((1, 2, 5, 6, 19), FIRST, [3, 8, 25], "linear", {}),
]


def pool(sweep, x, method, layout, geometry, **options):
    verify.pool(x, method, layout=layout, sweep=sweep, **geometry, **options)


def unpool(sweep, x, method, layout, geometry, dtype, **options):
    gradient = noise(Pooling(x.shape, method, geometry).output_shape, dtype, 1)
    verify.pool_gradient(x, gradient, method, layout=layout, sweep=sweep, **geometry, **options)


def copiers(dtype):
    return ACROSS | (SHUFFLES if DTYPES[dtype].itemsize < 4 else PERMUTES | FUSED_PERMUTES)


def test_these_tests_know_every_kernel_of_the_catalogue():
    listed = re.findall(r'\.name = "(\w+)"', (ROOT / "csrc/window/catalogue.cpp").read_text())
    assert set(listed) == {re.sub("_[23]d$", "", name) for name in CATALOGUE}


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
@pytest.mark.parametrize("method", ["max", "mean"])
def test_pooling(method, dtype):
    sweep = Sweep()
    for number, (shape, layout, geometry) in enumerate(POOLINGS):
        pool(
            sweep, noise(shape, dtype), AVERAGES[number % 2] if method == "mean" else method, layout, geometry
        )
    sweep.assert_ran(POOLING | {"transpose"})


@pytest.mark.parametrize("dtype", ["u8", "s8", "u16", "s16"])
@pytest.mark.parametrize(("kernel", "stride"), [(1, 3), (2, 2), (3, 2), (5, 1), (7, 4), (2, 13)])
def test_short_maxima_of_narrow_integers(kernel, stride, dtype):
    sweep = Sweep()
    geometry = {"kernel": [2, kernel], "stride": [2, stride], "padding": [0, kernel // 2]}
    for shape, layout in [((1, 2, 4, 411), FIRST), ((1, 3, 4, 150), LAST), ((1, 1, 2, 15), FIRST)]:
        pool(sweep, noise(shape, dtype), "max", layout, geometry)
    sweep.assert_ran({"shuffle"})


@pytest.mark.parametrize("dtype", ["u8", "u16", "s16"])
@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
@pytest.mark.parametrize(("kernel", "stride"), [(2, 2), (3, 2), (2, 3), (4, 4), (7, 5)])
def test_small_windows_at_one_stride(kernel, stride, method, dtype):
    sweep, geometry = Sweep(), {"kernel": kernel, "stride": stride}
    for channels, width, layout in (
        (2, 411, FIRST),
        (3, 150, LAST),
        (2, 67, LAST),
        (1, 7, FIRST),
        (1, 17, FIRST),
    ):
        pool(sweep, noise((1, channels, 15, width), dtype), method, layout, geometry)
        pool(sweep, noise((1, channels, width), dtype), method, layout, geometry)
    # Rows at the edges have fewer taps than their divisor counts.
    padded = {**geometry, "padding": [kernel // 2, 0]}
    pool(sweep, noise((1, 2, 15, 97), dtype), method.replace("exclude", "include"), LAST, padded)
    sweep.assert_ran(STRIDED_KERNELS, on=["avx2"] if dtype == "u8" else VECTOR_ISAS)


@pytest.mark.parametrize("padding", [0, 1, (2, 0), (0, 2)], ids=str)
@pytest.mark.parametrize("has_nan", [False, True])
def test_maxima_of_three_taps_at_a_stride_of_2(has_nan, padding):
    sweep = Sweep()
    for width in 4, 31, 32, 33, 34, 65, 97:
        x = noise((1, 3, 9, width)) - 5
        if has_nan:
            x[0, 1, 4, width // 2] = np.nan
        geometry = {"kernel": 3, "stride": 2, "padding": [1, padding], "ceil_mode": width == 34}
        pool(sweep, x, "max", FIRST, geometry)
        pool(sweep, x, "max", FIRST, geometry | {"kernel": [4, 3], "dilation": [2, 1]})
        pool(sweep, x[:, :, 4], "max", FIRST, geometry | {"padding": [padding]})
    for shape in (1, 1, 100_003), (1, 9, 520, 541):
        geometry = {"kernel": 3, "stride": 2, "padding": [padding] * (len(shape) - 2)}
        if not has_nan:
            verify.pool(noise(shape), "max", layout=FIRST, sweep=Sweep(every_kernel), **geometry)
    sweep.assert_ran(HALVING_KERNELS, on=MASKED_ISAS)


@pytest.mark.parametrize("method", ["max", "avg_exclude_padding", "avg_include_padding"])
@pytest.mark.parametrize(
    ("width", "stride"), [(2, 2), (3, 2), (4, 2), (7, 2), (2, 3), (3, 3), (4, 4), (5, 5), (11, 3), (6, 9)]
)
def test_strided_windows_of_floats(width, stride, method):
    sweep, window = Sweep(), {"kernel": width, "stride": stride}
    for outputs in 1, 3, 7, 8, 13, 40:
        x = noise((1, 3, 12, outputs * stride + width))
        # Loads reach past a window, and must not let this in.
        x[0, 1, 4, outputs] = np.nan if method == "max" else np.inf
        pool(sweep, x, method, FIRST, window)
        pool(
            sweep, x, method, FIRST, {"kernel": [3, width], "stride": [1, stride], "padding": [1, width // 2]}
        )
        pool(sweep, x[:, :, 4], method, FIRST, {**window, "padding": [(width - 1, 0)], "ceil_mode": True})
    sweep.assert_ran(TREE_KERNELS, on=["avx2"])


@pytest.mark.parametrize("dtype", ["f32", "f64", "bf16", "u8"])
@pytest.mark.parametrize("record", ["workspace", "indices"])
def test_arg_max(record, dtype):
    sweep = Sweep()
    for shape, layout, geometry in POOLINGS:
        pool(sweep, noise(shape, dtype), "max", layout, geometry, record=record)
    sweep.assert_ran(ARG_MAX | {"transpose"})


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("record", [None, "workspace", "indices"])
@pytest.mark.parametrize(
    ("background", "specials", "share"),
    [(0, [1, -1], 0.3), (-np.inf, [0, np.nan], 0.02), (1, [np.nan, np.inf, -np.inf], 0.2)],
    ids=["ties", "minus_infinity", "nan"],
)
def test_long_windows_take_the_first_maximum_and_the_last_nan(background, specials, share, record, dtype):
    sweep = Sweep()
    for shape, layout, geometry in [
        ((1, 5, 14, 30), FIRST, {"kernel": 7, "padding": 3}),
        ((1, 18, 9, 21), LAST, {"kernel": [5, 8], "stride": [1, 2], "padding": 2}),
        ((1, 5, 9, 131), FIRST, {"kernel": [4, 37], "stride": [2, 7], "padding": [1, 5]}),
        ((2, 2, 13, 50), LAST, {"size": [1, 1]}),
    ]:
        x = sprinkled(np.full(shape, background, DTYPES[dtype]), specials, share)
        pool(sweep, x, "max", layout, geometry, record=record)
    sweep.assert_ran({"van_herk", "dot"})


@pytest.mark.parametrize("dtype", ["f32", "f64", "bf16"])
@pytest.mark.parametrize("record", ["workspace", "indices"])
def test_the_gradient_of_a_maximum(record, dtype):
    sweep = Sweep()
    for shape, layout, geometry in POOLINGS:
        unpool(sweep, noise(shape, dtype), "max", layout, geometry, dtype, record=record)
    sweep.assert_ran(MAX_GRADIENT)


@pytest.mark.parametrize("record", ["workspace", "indices"])
@pytest.mark.parametrize("nonsense", ["any", "nearly_right", "extremes"])
def test_nonsense_in_a_workspace_stays_within_its_plane(nonsense, record):
    def tamper(places):
        generator, limits = np.random.default_rng(0), np.iinfo(places.dtype)
        if nonsense == "any":
            return generator.integers(limits.min, limits.max, places.shape, places.dtype, endpoint=True)
        if nonsense == "extremes":
            return generator.choice(np.array([limits.min, limits.max, 0], places.dtype), places.shape)
        return (places + generator.integers(-40, 40, places.shape)).astype(places.dtype)

    sweep = Sweep()
    for shape, layout, geometry in POOLINGS:
        # Only every other plane has a gradient, so one that strays to a neighbour shows.
        gradient = np.zeros(Pooling(shape, "max", geometry).output_shape, np.float32)
        gradient[:, ::2] = 1

        def check(actual, gradient=gradient):
            axes = tuple(range(2, actual.ndim))
            assert (actual >= 0).all() and (actual.sum(axes) <= gradient.sum(axes)).all()

        options = {"record": record, "tamper": tamper, "layout": layout}
        sweep.check(run.pool_gradient.job(noise(shape), gradient, "max", **geometry, **options), check)
    sweep.assert_ran(MAX_GRADIENT)


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_gradient_of_a_mean(dtype):
    sweep = Sweep()
    growing = (1, 3, 4, 9), FIRST, {"size": [5, 70]}
    for number, (shape, layout, geometry) in enumerate([*POOLINGS, growing]):
        unpool(sweep, noise(shape, dtype), AVERAGES[number % 2], layout, geometry, dtype)
    sweep.assert_ran(MEAN_GRADIENT | {"dot"})


@pytest.mark.parametrize(
    ("source", "result"),
    [(dtype, dtype) for dtype in FLOATS + INTEGERS]
    + [
        ("u8", "f32"),
        ("s8", "f32"),
        ("f32", "u8"),
        ("f32", "s8"),
        ("u8", "f64"),
        ("f16", "f64"),
        ("f32", "f64"),
    ],
)
def test_filters(source, result):
    are_bytes = {source, result} <= {"u8", "s8"}
    sweep = Sweep(extras=are_bytes, same_bits=are_bytes)
    for shape, layout, size, method, options in RESIZINGS:
        verify.resample(
            noise(shape, source), size, method, layout=layout, dtype=result, sweep=sweep, **options
        )
    sweep.assert_ran(FIXED_POINT if are_bytes else FILTER)
    if source == "u8" and are_bytes:
        sweep.assert_ran({"across_rows"}, on=["avx2", "avx512"])


@pytest.mark.parametrize("dtype", ["u8", "s16", "bf16", "f32", "s32", "f64"])
def test_nearest(dtype):
    sweep = Sweep()
    for shape, layout, size, _, _ in RESIZINGS:
        verify.resample(noise(shape, dtype), size, "nearest", layout=layout, sweep=sweep)
    sweep.assert_ran(copiers(dtype))


@pytest.mark.parametrize("dtype", ["f32", "f64", "f16"])
@pytest.mark.parametrize("nearest", [False, True], ids=["filters", "nearest"])
def test_the_gradient_of_resizing(nearest, dtype):
    sweep = Sweep()
    for shape, layout, size, method, options in RESIZINGS:
        method, options = ("nearest", {}) if nearest else (method, options)
        x, gradient = noise(shape, dtype), noise((*shape[:2], *size), dtype, 1)
        verify.resample_gradient(x, gradient, method, layout=layout, sweep=sweep, **options)
    sweep.assert_ran(FILTER)


SLIDING = {"kernel": [2, 7], "padding": [(1, 0), 3]}
STRIDED = {"kernel": [3, 9], "stride": [2, 4], "padding": 1}
HALVING = {"kernel": 3, "stride": 2, "padding": 1}


@pytest.mark.parametrize(("shape", "layout"), [((1, 5, 60, 190), FIRST), ((1, 3, 70, 230), LAST)])
@pytest.mark.parametrize("task", ["max", "arg_max", "mean", "max_gradient", "mean_gradient"])
def test_pooling_in_tiles_of_every_size(task, shape, layout):
    sweep, x = Sweep(every_plan), noise(shape)
    method = "max" if "max" in task else "avg_exclude_padding"
    for geometry in {"kernel": [4, 7], "padding": [(1, 2), 3]}, STRIDED:
        if task.endswith("gradient"):
            unpool(sweep, x, method, layout, geometry, "f32")
        else:
            pool(sweep, x, method, layout, geometry, record="indices" if task == "arg_max" else None)
    kernels = {"arg_max": ARG_MAX, "max_gradient": MAX_GRADIENT, "mean_gradient": MEAN_GRADIENT}
    # Where a pixel has three channels, they leave too few lanes for `dot`.
    sweep.assert_ran(kernels.get(task, POOLING) - ({"dot"} if layout == LAST else set()))


@pytest.mark.parametrize("dtype", ["f32", "u8"])
@pytest.mark.parametrize("size", [[95, 271], [23, 41]], ids=["growing", "shrinking"])
@pytest.mark.parametrize(("shape", "layout"), [((1, 5, 70, 190), FIRST), ((1, 3, 70, 230), LAST)])
def test_resizing_in_tiles_of_every_size(shape, layout, size, dtype):
    sweep, x = Sweep(every_plan), noise(shape, dtype)
    verify.resample(x, size, "cubic", antialias=True, layout=layout, sweep=sweep)
    if dtype == "f32":
        gradient = noise((*shape[:2], *size))
        verify.resample_gradient(x, gradient, "cubic", antialias=True, layout=layout, sweep=sweep)
    sweep.assert_ran(FIXED_POINT - {"dot"} if dtype == "u8" else TABLES)


@pytest.mark.parametrize("dtype", ["f32", "f64", "u8", "bf16"])
def test_windows_of_more_than_32_rows_that_lie_far_apart(dtype):
    # A row is longer than the partial sums that `rows` keeps between its blocks of taps.
    x, geometry = noise((1, 67, 43, 67), dtype), {"kernel": [37, 1], "stride": [5, 1], "padding": [2, 0]}
    sweep = Sweep(every_kernel)
    for method, record in ("max", None), ("max", "indices"), ("avg_exclude_padding", None):
        pool(sweep, x, method, LAST, geometry, record=record)
    sweep.assert_ran({"rows", "van_herk"})
    sweep = Sweep(every_kernel, extras=dtype == "u8")
    verify.resample(x, [3, 67], "cubic", antialias=True, layout=LAST, sweep=sweep)
    sweep.assert_ran({"rows"})


# Tensors of more than this many bytes together are prefetched.
CACHED = 20 << 20


def prefetching(x, output_shape, **options):
    each = x.nbytes + np.prod(output_shape) * x.itemsize
    return Sweep(every_kernel, copies=int(CACHED // each) + 1, **options)


@pytest.mark.parametrize(
    ("method", "record", "dtype", "shape", "layout", "geometry", "kernels"),
    [
        ("max", None, "f32", (1, 3, 61, 203), FIRST, SLIDING, TABLES | UNIT_STRIDE | {"van_herk"}),
        ("max", None, "u8", (1, 3, 61, 203), FIRST, SLIDING, ACROSS | UNIT_STRIDE | {"van_herk"}),
        ("max", None, "bf16", (1, 70, 30, 33), LAST, HALVING, ACROSS),
        ("max", "indices", "f32", (1, 3, 150, 301), FIRST, STRIDED, ARG_MAX - {"van_herk"}),
        ("avg_include_padding", None, "f64", (1, 3, 61, 203), FIRST, SLIDING, TABLES | UNIT_STRIDE),
        ("avg_exclude_padding", None, "f32", (1, 3, 150, 301), FIRST, STRIDED, FILTER),
        ("avg_exclude_padding", None, "f32", (1, 70, 30, 33), LAST, SLIDING, ACROSS | {"van_herk"}),
    ],
)
def test_pooling_of_tensors_that_are_prefetched(method, record, dtype, shape, layout, geometry, kernels):
    x = noise(shape, dtype)
    sweep = prefetching(x, Pooling(shape, method, geometry).output_shape)
    pool(sweep, x, method, layout, geometry, record=record)
    sweep.assert_ran(kernels)


@pytest.mark.parametrize(("method", "kernels"), [("max", MAX_GRADIENT), ("avg_include_padding", TABLES)])
def test_pooling_gradients_that_are_prefetched(method, kernels):
    x = noise((1, 3, 150, 301))
    sweep = prefetching(x, Pooling(x.shape, method, HALVING).output_shape)
    unpool(sweep, x, method, FIRST, HALVING, "f32")
    sweep.assert_ran(kernels)


@pytest.mark.parametrize(
    ("dtype", "shape", "layout", "size", "method", "kernels"),
    [
        ("f32", (1, 3, 100, 201), FIRST, [131, 290], "linear", TABLES),
        ("f32", (1, 3, 200, 401), FIRST, [70, 90], "linear", FILTER),
        ("f32", (1, 3, 100, 201), FIRST, [131, 290], "nearest", copiers("f32")),
        ("u8", (1, 3, 300, 401), FIRST, [200, 290], "nearest", copiers("u8")),
        ("u8", (1, 2, 300, 401), LAST, [270, 130], "linear", FIXED_POINT),
    ],
)
def test_resizing_of_tensors_that_are_prefetched(dtype, shape, layout, size, method, kernels):
    x, options = noise(shape, dtype), {} if method == "nearest" else {"antialias": True}
    sweep = prefetching(x, (*shape[:2], *size))
    verify.resample(x, size, method, layout=layout, sweep=sweep, **options)
    sweep.assert_ran(kernels)


@pytest.mark.parametrize(
    ("name", "shape", "layout", "arguments", "options"),
    [
        ("resample", (1, 16, 9, 20), LAST, [[25, 47], "linear"], {}),
        ("resample", (1, 80, 6, 9), LAST, [[12, 18], "nearest"], {}),
        ("resample", (1, 24, 9, 20), LAST, [[25, 47], "cubic"], {}),
        ("resample", (1, 48, 9, 20), "channel_slice", [[18, 40], "linear"], {}),
        ("resample", (1, 3, 20, 48), FIRST, [[70, 48], "linear"], {"post_ops": [Eltwise("relu")]}),
        ("pool", (1, 16, 12, 40), LAST, ["max", 5], {"padding": 2}),
        ("resample_gradient", (1, 32, 20, 30), LAST, [noise((1, 32, 4, 7)), "linear"], {}),
    ],
)
def test_results_so_large_that_they_may_be_stored_past_the_cache(
    isa, name, shape, layout, arguments, options
):
    """Only whole cache lines may be, so the result starts at one, and then 16 bytes later."""
    x = noise(shape)
    expected = getattr(reference, name)(x, *arguments, **options).astype(np.float32)
    batch = Sweep(copies=CACHED // expected.nbytes + 1).repeated([x, *arguments])
    job = getattr(run, name).job(*batch, layout=layout, **options)
    inputs = {arg: Tensor(desc, values).memory for arg, (values, desc) in job.inputs.items()}
    ((argument, query),) = job.outputs.items()
    desc = getattr(job.desc, query)()
    plans = [job.kind(plan) for plan in every_kernel(job.desc) if kernels_of(plan) <= ACROSS | {"van_herk"}]
    assert plans
    spare = np.empty(desc.get_size() // 4 + 64, np.float32)
    for offset in 0, 4:
        start = -spare.ctypes.data % 64 // 4 + 16 + offset
        result = np.lib.stride_tricks.as_strided(
            spare[start:], desc.get_dims(), 4 * np.array(desc.get_strides())
        )
        for plan in plans:
            spare.fill(np.nan)
            with sw.num_threads(1):  # More threads would keep it in cache.
                plan.execute(STREAM, inputs | {argument: dnnl.memory(desc, ENGINE, result)})
            for extreme in result.min(0), result.max(0):
                np.testing.assert_allclose(extreme, expected[0], atol=1e-5)
            assert np.isnan(spare).sum() == spare.size - result.size
