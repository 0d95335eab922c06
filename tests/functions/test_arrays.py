"""What the functions make of arrays: their strides, types and layouts, and `out`."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import stridewise as sw
from support.checks import assert_same_bits
from support.values import noise

WEIGHT = noise([6, 5, 3, 3])
FUNCTIONS = {
    "resize": lambda x, **more: sw.resize(x, (7, 13), method="cubic", **more),
    "nearest": lambda x, **more: sw.resize(x, scale=1.5, method="nearest", **more),
    "max_pool": lambda x, **more: sw.max_pool(x, 3, 2, 1, **more),
    "avg_pool": lambda x, **more: sw.avg_pool(x, 2, **more),
    "adaptive_avg_pool": lambda x, **more: sw.adaptive_avg_pool(x, (3, 2), **more),
    "adaptive_max_pool": lambda x, **more: sw.adaptive_max_pool(x, 4, **more),
    "conv": lambda x, **more: sw.conv(x, WEIGHT, padding=1, **more),
    "conv_transpose": lambda x, **more: sw.conv_transpose(x, WEIGHT.swapaxes(0, 1), stride=2, **more),
    "Conv": lambda x, layout=None, **more: sw.Conv(WEIGHT, stride=2, layout=layout)(x, **more),
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
X = noise([2, 5, 10, 12])


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


def unaligned(x):
    result = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    result[...] = x
    return result


def channels_last(x):
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(x, 1, -1)), -1, 1)


def field(x):
    records = np.zeros(x.shape, [("tag", "u1"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


class Exported:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Convertible:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


#: Each keeps the values.
WRITABLE = {
    "flipped": lambda x: x[:, ::-1, :, ::-1].copy()[:, ::-1, :, ::-1],
    "cropped": lambda x: np.pad(x, 1)[1:-1, 1:-1, 1:-1, 1:-1],
    "stepped": lambda x: x.repeat(2, -1)[..., ::2],
    "fortran": np.asfortranarray,
    "channels_last": channels_last,
    "unaligned": unaligned,
    "field": field,
}
READABLE = WRITABLE | {
    "read_only": read_only,
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "dlpack": Exported,
    "array": Convertible,
}


@each_function
@pytest.mark.parametrize("disguise", READABLE)
@pytest.mark.parametrize("dtype", ["f32", "u8"])
def test_any_array_gives_what_its_packed_copy_gives(function, disguise, dtype):
    x = noise(X.shape, dtype)
    result, expected = function(READABLE[disguise](x)), function(x)
    assert type(result) is np.ndarray and result.dtype == expected.dtype
    if (
        disguise in ("fortran", "channels_last") and expected.dtype.kind == "f"
    ):  # Sums may go in another order.
        np.testing.assert_allclose(result, expected, atol=1e-6 * abs(expected).max())
    else:
        assert_same_bits(result, expected)


@each_function
def test_broadcast_and_overlapping_views(function):
    windows = np.lib.stride_tricks.sliding_window_view(noise([2, 5, 21]), 12, -1)
    for view in (np.broadcast_to(X[:1, :, :1], X.shape), windows):
        assert_same_bits(function(view), function(view.copy()))


@each_function
def test_the_result_has_the_inputs_memory_order(function):
    assert function(X).flags.c_contiguous and function(X[:, :, ::-1]).flags.c_contiguous
    assert function(np.asfortranarray(X)).flags.f_contiguous
    assert np.moveaxis(function(channels_last(X)), 1, -1).flags.c_contiguous


@each_function
@pytest.mark.parametrize("layout", ["nhwc", "NHWC", "hwc", "chw", "hwcn", "cnhw"])
def test_a_layout_names_the_axes(function, layout):
    letters = layout.lower()

    def arranged(x):
        return np.einsum(f"nchw->{letters}", x) if "n" in letters else np.einsum(f"chw->{letters}", x[0])

    np.testing.assert_allclose(function(arranged(X).copy(), layout=layout), arranged(function(X)), atol=2e-5)


@each_function
def test_an_empty_batch_gives_an_empty_result(function):
    assert function(X[:0]).shape == (0, *function(X).shape[1:])
    with pytest.raises(ValueError, match=r"src|x:"):
        function(X[:, :, :0])


@pytest.mark.parametrize(
    "arrange", [np.ascontiguousarray, channels_last, np.asfortranarray, lambda x: x[:, :, 3:-3]]
)
def test_usual_orders_are_not_copied(arrange):
    x = arrange(np.ones((2, 8, 256, 256), np.float32))
    tracemalloc.start()
    sw.adaptive_avg_pool(x, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


@each_function
@pytest.mark.parametrize("disguise", WRITABLE)
def test_out_is_really_written(function, disguise):
    expected = function(X)
    out = WRITABLE[disguise](np.full_like(expected, np.nan))
    assert function(X, out=out) is out
    np.testing.assert_allclose(out, expected, atol=2e-5)


@each_function
def test_a_bad_out_is_refused_and_left_alone(function):
    zeros = np.zeros_like(function(X))
    repeating = np.lib.stride_tricks.as_strided(zeros, strides=(0, *zeros.strides[1:]))
    for out in (
        zeros[:1],
        zeros.astype(float),
        zeros.astype(">f4"),
        read_only(zeros),
        repeating,
        zeros.tolist(),
    ):
        with pytest.raises((ValueError, TypeError), match=r"^out: "):
            function(X, out=out)
        assert not np.any(out)


def test_out_may_share_a_buffer_with_x_but_no_element():
    both = noise([1, 8, 6, 6])
    sw.max_pool(both[:, :4], 1, layout="nchw", out=both[:, 4:])
    assert_same_bits(both[:, 4:], both[:, :4])
    for x in (both[:, 3:7], both[:, 3:7, ::-1]):
        with pytest.raises(ValueError, match="overlaps x"):
            sw.max_pool(x, 1, out=both[:, :4])


@pytest.mark.parametrize("dtype", [*"?bBhHiIqQefdgFDG", ml_dtypes.bfloat16, ">i8", ">c16"])
def test_nearest_copies_any_number_bit_for_bit(isa, dtype):
    dtype = np.dtype(dtype)
    x = (
        np.random.default_rng(0)
        .integers(0, 2 if dtype.kind == "b" else 256, (5, 7 * dtype.itemsize), np.uint8)
        .view(dtype)
    )
    y = sw.resize(x, scale=2, method="nearest")
    assert (
        y.dtype == dtype.newbyteorder("=")
        and y.tobytes() == x.astype(y.dtype).repeat(2, 0).repeat(2, 1).tobytes()
    )


@pytest.mark.parametrize("dtype", [*"bBhHiefd", ml_dtypes.bfloat16])
def test_results_keep_the_type(dtype):
    x = np.array([0, 4, 8, 4], dtype)
    for y, expected in [(sw.resize(x, 2), [2, 6]), (sw.avg_pool(x, 2), [2, 6]), (sw.max_pool(x, 2), [4, 8])]:
        assert_same_bits(y, np.array(expected, dtype))
    assert_same_bits(sw.conv(x, [1, 0.5, 0]), np.array([2, 8], np.float32 if x.dtype.kind in "iu" else dtype))


def test_dtype_converts_and_max_pooling_takes_bool():
    assert_same_bits(sw.resize(np.uint8([0, 1]), 4, dtype=np.float32), np.float32([0, 0.25, 0.75, 1]))
    assert_same_bits(sw.resize(np.float32([-9, 300]), 2, dtype="uint8"), np.uint8([0, 255]))
    assert sw.resize(np.uint8([0, 1]), 4, dtype="bfloat16").dtype == ml_dtypes.bfloat16
    assert_same_bits(sw.max_pool(np.array([False, True, False, False]), 2), np.array([True, False]))


def test_float64_is_computed_in_float64():
    x = 1 + np.arange(4) * 1e-12
    np.testing.assert_allclose(
        [sw.resize(x, 1)[0], sw.avg_pool(x, 4)[0], sw.conv(x, np.full(4, 0.25))[0]], 1 + 1.5e-12, 1e-15
    )


@each_function
def test_masked_elements_are_refused(function):
    masked = np.ma.masked_greater(X, 0)
    for x in (masked, list(masked), Convertible(masked)):
        with pytest.raises(ValueError, match=r"^x: .* fill the mask"):
            function(x)
    with pytest.raises(ValueError, match=r"^out: .* fill the mask"):
        function(X, out=np.ma.masked_all_like(function(X)))
    assert_same_bits(function(np.ma.masked_invalid(X)), function(X))


@pytest.mark.parametrize("name", ["weight", "bias", "residual"])
def test_a_convolutions_other_arrays_may_not_be_masked(name):
    arrays = {"weight": WEIGHT, "bias": noise([6]), "residual": noise([2, 6, 8, 10])}
    arrays[name] = np.ma.masked_equal(arrays[name], arrays[name].max())
    weight, bias, residual = arrays.values()
    for call in (lambda: sw.conv(X, **arrays), lambda: sw.Conv(weight, bias)(X, residual)):
        with pytest.raises(ValueError, match=f"^{name}: .* fill the mask"):
            call()


@pytest.mark.parametrize(
    "mask", [lambda self: self, "name.fits", np.arange(3)], ids=["method", "text", "ints"]
)
def test_another_attribute_named_mask_is_no_reason_to_refuse(mask):
    subclass = type("Subclass", (np.ndarray,), {"mask": mask})
    assert_same_bits(sw.resize(X.view(subclass), 4), sw.resize(X, 4))
