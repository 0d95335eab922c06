"""Separable filters, minima and borders, beside SciPy, OpenCV and `np.pad`."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import stridewise as sw
from stridewise import dnnl
from support import reference
from support.checks import assert_close, assert_same_bits, assert_within_one, magnitude
from support.tensors import ENGINE, STREAM
from support.values import noise, sprinkled
from support.views import layout_of, random_shape, random_view

#: The names of NumPy and of SciPy.
MODES = {
    "zeros": ("constant", "constant"),
    "reflect": ("reflect", "mirror"),
    "symmetric": ("symmetric", "reflect"),
    "replicate": ("edge", "nearest"),
    "circular": ("wrap", "wrap"),
}
PHOTO = noise([45, 70, 3], "u8")


def padded(x, padding, mode):
    # An axis at a time, through indices: np.pad's wide reflections differ between versions.
    for axis, (before, after) in enumerate(padding, 2):
        size = x.shape[axis]
        at = np.arange(-before, size + after)
        period = {"reflect": max(2 * size - 2, 1), "symmetric": 2 * size, "circular": size}.get(mode)
        source = at % period if period else at.clip(0, size - 1)
        x = x.take(np.where(source < size, source, (period or 0) - source - (mode == "symmetric")), axis)
        if mode == "zeros":
            x[(slice(None),) * axis + ((at < 0) | (at >= size),)] = 0
    return x


@pytest.mark.parametrize("mode", MODES)
def test_the_reference_pads_as_numpy_does(mode):
    x = noise([1, 1, 5, 4])
    assert_same_bits(
        padded(x, [(3, 1), (0, 3)], mode), np.pad(x, [(0, 0), (0, 0), (3, 1), (0, 3)], MODES[mode][0])
    )


def random_windows(random, shape):
    """A kernel, strides and padding that fit. The padding may be wider than the axis."""
    longest = [80, 14, 5][len(shape) - 3]
    kernel = [int(random.integers(1, random.choice([4, longest]) + 1)) for _ in shape[2:]]
    padding = [
        random.integers(0, random.choice([taps, taps, 2 * side + 2]), 2).tolist()
        for taps, side in zip(kernel, shape[2:], strict=True)
    ]
    for sides, taps, side in zip(padding, kernel, shape[2:], strict=True):
        sides[1] = max(sides[1], taps - side - sides[0])
    return kernel, [int(random.choice([1, 1, 1, 2, 3])) for _ in kernel], padding


def windows_of(x, kernel, stride):
    windows = sliding_window_view(x, kernel, tuple(range(2, x.ndim)))
    windows = windows[(..., *(slice(None, None, step) for step in stride), *[slice(None)] * len(kernel))]
    return windows.reshape(*windows.shape[: x.ndim], -1)


@pytest.mark.parametrize("mode", MODES)
def test_separable_conv_on_any_view(isa, mode):
    random = np.random.default_rng(list(MODES).index(mode))
    for _ in range(60):
        shape = random_shape(random, (1, 3, 4, 19))
        x = random_view(
            random, shape, random.choice(["u8", "u8", "f32", "f32", "u16", "s8", "f64", "f16", "s32"])
        )
        kernel, stride, padding = random_windows(random, shape)
        kernels = [random.random(taps) - random.choice([0, 0.3]) for taps in kernel]
        kernels = [
            None if len(each) == 1 and each[0] < 0.5 else each / np.abs(each).sum() for each in kernels
        ]
        expected = padded(x.astype(float), padding, mode)
        for axis, (weights, step) in enumerate(zip(kernels, stride, strict=True), 2):
            weights = np.ones(1) if weights is None else weights
            expected = sliding_window_view(expected, len(weights), axis) @ weights
            expected = expected.take(range(0, expected.shape[axis], step), axis)
        result = sw.separable_conv(x, kernels, stride, padding, padding_mode=mode, layout=layout_of(x))
        assert result.dtype == x.dtype
        if x.dtype == np.uint8:
            assert_within_one(result, expected)
        else:
            assert_close(
                result, expected, (1e-12 if x.dtype in (np.float64, np.int32) else 2e-6) * magnitude(x)
            )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["max", "min", "avg"])
def test_pools_with_a_border_on_any_view(isa, mode, name):
    random = np.random.default_rng([list(MODES).index(mode), len(name)])
    for _ in range(40):
        shape = random_shape(random, (1, 3, 4, 19))
        x = random_view(random, shape, random.choice(["u8", "f32", "s16", "f64", "bf16", "s32", "s8"]))
        kernel, stride, padding = random_windows(random, shape)
        pool, options = getattr(sw, f"{name}_pool"), {"padding_mode": mode, "layout": layout_of(x)}
        expected = getattr(np, name.replace("avg", "mean"))(
            windows_of(padded(x.astype(float), padding, mode), kernel, stride), -1
        )
        slack = 2e-6 * magnitude(x) if name == "avg" and x.dtype.kind not in "iu" else 0
        assert_close(pool(x, kernel, stride, padding, **options), expected, slack)
        if name != "avg" and mode != "zeros":
            values, indices = pool(x, kernel, stride, padding, return_indices=True, **options)
            flat = x.reshape(*shape[:2], -1), indices.reshape(*shape[:2], -1)
            assert_close(values, expected)
            assert_close(np.take_along_axis(*flat, -1).reshape(values.shape), expected)


@pytest.mark.parametrize("mode", MODES)
def test_conv_with_a_border_on_any_view(isa, mode):
    random = np.random.default_rng(list(MODES).index(mode))
    for _ in range(50):
        shape = random_shape(random, (1, 3, 4, 17))
        x = random_view(random, shape, random.choice(["u8", "f32", "f32", "s16", "f64", "s32"]))
        kernel, stride, padding = random_windows(random, shape)
        groups = int(random.choice([1, shape[1]]))
        weight = noise([groups * int(random.choice([1, 1, 2, 9])), shape[1] // groups, *kernel])
        weight /= np.sqrt(weight[0].size)
        dtype = random.choice([None, None, "uint8", "int16", "float16", "float64"])
        expected = reference.convolve(
            padded(x.astype(float), padding, mode), weight.astype(float), stride=stride, groups=groups
        )
        result = sw.conv(
            x,
            weight,
            None,
            stride,
            padding,
            groups=groups,
            padding_mode=mode,
            dtype=dtype,
            layout=layout_of(x),
        )
        assert_close(result, expected, 2e-5 * max(magnitude(x), magnitude(expected)))


@pytest.mark.parametrize("mode", MODES)
def test_scipys_filters(isa, mode):
    ndimage, theirs = pytest.importorskip("scipy.ndimage"), MODES[mode][1]
    for shape, sigma, size in (
        ((300,), 7.3, 31),
        ((40, 50), (1.5, 0), (3, 7)),
        ((3, 9, 20), (2, 0.4, 9), (5, 5, 1)),
    ):
        x, options = noise(shape, "f64"), {"padding_mode": mode, "layout": "dhw"[-len(shape) :]}
        np.testing.assert_allclose(
            sw.gaussian_blur(x, sigma, **options), ndimage.gaussian_filter(x, sigma, mode=theirs), atol=1e-13
        )
        np.testing.assert_allclose(
            sw.gaussian_blur(x, sigma, radius=2, **options),
            ndimage.gaussian_filter(x, sigma, radius=2, mode=theirs),
            atol=1e-13,
        )
        for pool, name in (sw.avg_pool, "uniform"), (sw.max_pool, "maximum"), (sw.min_pool, "minimum"):
            expected = getattr(ndimage, f"{name}_filter")(x, size, mode=theirs)
            np.testing.assert_allclose(pool(x, size, 1, "same", **options), expected, atol=1e-13)


def test_a_gaussian_blur_has_scipys_defaults():
    ndimage, x = pytest.importorskip("scipy.ndimage"), noise([30, 40])
    np.testing.assert_allclose(sw.gaussian_blur(x, 2.2), ndimage.gaussian_filter(x, 2.2), atol=1e-6)
    assert_within_one(
        sw.gaussian_blur(PHOTO, 1.4, layout="hwc"),
        ndimage.gaussian_filter(PHOTO.astype(float), (1.4, 1.4, 0)),
    )


def test_opencvs_filters(isa):
    cv2, options = pytest.importorskip("cv2"), {"padding_mode": "reflect", "layout": "hwc"}
    binomial, floats = np.array([1, 4, 6, 4, 1]) / 16, PHOTO.astype(np.float32)
    np.testing.assert_allclose(
        sw.gaussian_blur(floats, 1.1, radius=2, **options), cv2.GaussianBlur(floats, (5, 5), 1.1), atol=1e-3
    )
    assert_within_one(
        sw.separable_conv(PHOTO, [binomial] * 2, 2, 2, **options), cv2.pyrDown(floats).astype(float)
    )
    sobel = sw.separable_conv(PHOTO, [[1, 2, 1], [-1, 0, 1]], dtype=np.int16, **options)
    assert_same_bits(sobel, cv2.Sobel(PHOTO, cv2.CV_16S, 1, 0))
    assert_same_bits(sw.avg_pool(PHOTO, 3, 1, "same", **options), cv2.blur(PHOTO, (3, 3)))
    assert_same_bits(sw.min_pool(PHOTO, 5, 1, "same", layout="hwc"), cv2.erode(PHOTO, np.ones((5, 5))))


def test_full_padding_gives_every_overlap():
    x, kernel = noise([20], "f64"), noise([7], "f64")
    for result in sw.conv(x, kernel, padding="full"), sw.separable_conv(x, [kernel], padding="full"):
        np.testing.assert_allclose(result, np.correlate(x, kernel, "full"), atol=1e-14)


def test_conv_rounds_and_saturates_to_its_dtype():
    x = np.uint8([1, 3, 200, 0])
    for correlate in sw.conv, sw.conv_transpose, lambda x, weight, dtype: sw.Conv(weight, dtype=dtype)(x):
        assert_same_bits(correlate(x, [1.5], dtype=np.uint8), np.uint8([2, 4, 255, 0]))
        assert_same_bits(correlate(x, [-1], dtype="int8"), np.int8([-1, -3, -128, 0]))
    assert sw.conv(np.int32([2**30 + 1]), [1], dtype=np.int32).tolist() == [2**30 + 1]


def test_a_minimum_mirrors_a_maximum_in_nans_and_ties(isa):
    x = sprinkled(np.round(noise([2, 3, 20, 30])), [np.nan, np.inf, -np.inf], 0.05)
    (values, indices), (negated, expected) = (
        pool(each, 3, 2, 1, return_indices=True) for pool, each in ((sw.min_pool, x), (sw.max_pool, -x))
    )
    np.testing.assert_array_equal(values, -negated)
    assert_same_bits(indices, expected)


@pytest.mark.parametrize(
    ("dtype", "base"), [(np.int64, -(2**62)), (np.int64, 2**62), (np.uint32, 2**32 - 300)]
)
@pytest.mark.parametrize("layout", ["hwc", "chw"])
def test_pools_keep_every_bit_of_wide_integers(isa, dtype, base, layout):
    small = np.einsum(f"hwc->{layout}", PHOTO).copy()
    for pool in sw.max_pool, sw.min_pool:
        for window in (2,), (3, 1, 1), (15, 1), (20, 20):
            values, indices = pool(small, *window, return_indices=True, layout=layout)
            assert_same_bits(
                pool(small.astype(dtype) + base, *window, layout=layout), values.astype(dtype) + base
            )
            assert_same_bits(
                pool(small.astype(dtype) + base, *window, return_indices=True, layout=layout)[1], indices
            )


def test_a_mean_of_wide_integers_is_exact_or_refused():
    assert sw.avg_pool(np.uint32([2**32 - 1, 2**32 - 3]), 2).tolist() == [2**32 - 2]
    assert sw.adaptive_avg_pool(np.int64([2**45 + 1, 2**45 + 3]), 1).tolist() == [2**45 + 2]
    with pytest.raises(ValueError, match=r"x: got the value .* exact mean"):
        sw.avg_pool(np.int64([2**60 + 1, 2**60 + 3]), 2)


def test_a_separable_filter_is_a_primitive_with_a_blob():
    x, kernels = noise([1, 3, 20, 30]), [noise([5], "f64"), noise([300], "f64")]
    desc, result = (
        dnnl.memory.desc(x.shape, dnnl.memory.data_type.f32, dnnl.memory.format_tag.nchw),
        np.empty_like(x),
    )
    pd = dnnl.separable_forward.primitive_desc(
        ENGINE,
        dnnl.prop_kind.forward_inference,
        desc,
        desc,
        kernels,
        [1, 1],
        [2, 149],
        [2, 150],
        dnnl.padding_mode.symmetric,
    )
    restored = dnnl.primitive.from_cache_blob(ENGINE, dnnl.separable_forward(pd).get_cache_blob())
    assert type(restored) is dnnl.separable_forward and restored.plan_origin == "restored"
    restored.execute(
        STREAM,
        {
            dnnl.DNNL_ARG_SRC: dnnl.memory(desc, ENGINE, x),
            dnnl.DNNL_ARG_DST: dnnl.memory(desc, ENGINE, result),
        },
    )
    assert_same_bits(result, sw.separable_conv(x, kernels, padding_mode="symmetric"))


GREY = PHOTO[..., 0]
BAD_CALLS = [
    *[
        ("sigma: got", lambda sigma=sigma: sw.gaussian_blur(GREY, sigma))
        for sigma in (-1, (1, -0.1), np.nan, np.inf, 1e9, "1", None)
    ],
    *[
        ("radius: got", lambda radius=radius: sw.gaussian_blur(GREY, 1, radius=radius))
        for radius in (-1, 1.5, 10**6)
    ],
    ("layout='hwc'", lambda: sw.gaussian_blur(PHOTO, 1)),
    *[
        ("kernels: got", lambda kernels=kernels: sw.separable_conv(GREY, kernels, layout="hw"))
        for kernels in (
            [0.5, 0.5],
            [[1]],
            [[1], []],
            [[1], [[1, 2]]],
            [[1], [np.nan]],
            [[1], [1j]],
            None,
            [None, np.ones(40000)],
        )
    ],
    (
        "padding_mode: got 'mirror'; expected 'zeros', ",
        lambda: sw.gaussian_blur(GREY, 1, padding_mode="mirror"),
    ),
    (
        "padding_mode: got reflect",
        lambda: sw.avg_pool(GREY, 3, 1, 1, count_include_pad=False, padding_mode="reflect"),
    ),
    ("indices: got", lambda: sw.max_pool(GREY, 3, 1, 1, return_indices=True, padding_mode="zeros")),
    ("dtype: got", lambda: sw.conv(GREY, np.ones((3, 3)), dtype=complex)),
    ("dtype: got", lambda: sw.Conv(np.ones((3, 3)), dtype="text")),
]


@pytest.mark.parametrize(("message", "call"), BAD_CALLS, ids=[message[:14] for message, _ in BAD_CALLS])
def test_a_bad_value_is_named(message, call):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
