"""The functions' options, and their errors."""

import math
from typing import get_args

import numpy as np
import pytest

import stridewise as sw
from stridewise import dnnl
from stridewise._functions import types
from support import reference
from support.checks import assert_same_bits
from support.values import noise

X, WEIGHT = noise([1, 4, 9, 8]), noise([6, 4, 3, 3])
RAMP = np.float32([1, 2, 3, 4, 5])


@pytest.mark.parametrize(
    ("shape", "size", "expected"),
    [
        ((9,), 3, (3,)),
        ((9, 8), 3, (3, 3)),
        ((4, 3), 6, (6, 6)),
        ((2, 9, 8), (5,), (2, 9, 5)),
        ((7, 9, 8), (1, 2, 3), (1, 2, 3)),
        ((1, 3, 9, 8), 2, (1, 3, 2, 2)),
        ((1, 3, 4, 4), np.array([5, 6]), (1, 3, 5, 6)),
        ((1, 2, 7, 9, 8), np.int64(2), (1, 2, 2, 2, 2)),
    ],
)
def test_the_layout_follows_from_the_sizes(shape, size, expected):
    assert sw.resize(noise(shape), size).shape == sw.adaptive_max_pool(noise(shape), size).shape == expected


@pytest.mark.parametrize(
    ("shape", "size", "suggestion"),
    [
        ((48, 64, 3), (8, 8), "hwc"),
        ((48, 64, 3), 8, "hwc"),
        ((3, 48, 64), 8, "chw"),
        ((2, 48, 64, 3), (8, 8), "nhwc"),
        ((1000, 2), 8, "wc"),
        ((1000, 2), (8,), "wc"),
    ],
)
def test_an_unclear_layout_is_not_guessed(shape, size, suggestion):
    for function in (sw.resize, sw.max_pool, sw.adaptive_avg_pool):
        with pytest.raises(ValueError, match=f"layout='{suggestion}'"):
            function(noise(shape), size)


@pytest.mark.parametrize("function", [sw.resize, sw.avg_pool, sw.adaptive_max_pool])
def test_one_channel_last_warns_in_every_call(function):
    x = noise([8, 64, 64, 1])
    size = (32, 32) if function is not sw.avg_pool else 1
    for _ in range(2):
        with pytest.warns(UserWarning, match="layout='nhwc'") as caught:
            result = function(x, size)
        assert [warning.filename for warning in caught] == [__file__]
    assert_same_bits(result, function(x, size, layout="nchw"))


@pytest.mark.filterwarnings("error")
def test_a_last_axis_of_1_that_is_plainly_meant_does_not_warn():
    assert sw.resize(noise([8, 64, 64, 1]), (32, 32), layout="nhwc").shape == (8, 32, 32, 1)
    assert sw.max_pool(noise([8, 64, 64, 1]), (2, 1)).shape == (8, 64, 32, 1)
    assert sw.resize(noise([8, 64, 1, 1]), 7).shape == (8, 64, 7, 7)
    assert sw.resize(noise([64, 1]), (32, 8)).shape == (32, 8)
    assert sw.conv(noise([64, 1]), noise([3, 3]), padding="same").shape == (64, 1)


@pytest.mark.parametrize(
    ("padding", "expected"),
    [
        ("valid", [3, 7]),
        ("same", [3, 7, 5]),
        ("same_lower", [1, 5, 9]),
        ("full", [1, 5, 9]),
        (3, [0, 1, 5, 9, 0]),
        ([(0, 1)], [3, 7, 5]),
        ([1], [1, 5, 9]),
    ],
)
def test_padding(padding, expected):
    assert sw.conv(RAMP, np.ones(2), stride=2, padding=padding).tolist() == expected
    assert (2 * sw.avg_pool(RAMP, 2, padding=padding)).tolist() == expected


@pytest.mark.parametrize("kernel", range(1, 6))
@pytest.mark.parametrize("stride", range(1, 4))
def test_same_padding_multiplies_a_transposed_size(kernel, stride):
    full = np.pad(sw.conv_transpose(RAMP, noise([kernel]), stride=stride), (0, stride))
    for padding, odd in (("same", 0), ("same_lower", 1)):
        result = sw.conv_transpose(RAMP, noise([kernel]), stride=stride, padding=padding)
        np.testing.assert_allclose(result, full[max(kernel - stride + odd, 0) // 2 :][: 5 * stride], 1e-6)


@pytest.mark.parametrize(
    ("mode", "numpy_mode"),
    [
        ("zeros", "constant"),
        ("reflect", "reflect"),
        ("symmetric", "symmetric"),
        ("replicate", "edge"),
        ("circular", "wrap"),
    ],
)
def test_a_spatial_weight_filters_every_channel_alike(mode, numpy_mode):
    photo, kernel = noise([20, 30, 3], "u8"), noise([3, 5], "f64")
    result = sw.conv(photo, kernel, 7, padding="same", padding_mode=mode, layout="hwc")
    planes = np.pad(photo, [(1, 1), (2, 2), (0, 0)], numpy_mode).transpose(2, 0, 1)[:, None]
    expected = reference.convolve(planes.astype(float), kernel[None, None]) + 7
    np.testing.assert_allclose(result, expected[:, 0].transpose(1, 2, 0), atol=1e-3)


ACTIVATIONS = {
    None: lambda y: y,
    "relu": lambda y: y.clip(0),
    "relu6": lambda y: y.clip(0, 6),
    "gelu": np.vectorize(lambda y: y * (1 + math.erf(y / 2**0.5)) / 2),
    "silu": lambda y: y / (1 + np.exp(-y)),
    "hardswish": lambda y: y * (y + 3).clip(0, 6) / 6,
    "sigmoid": lambda y: 1 / (1 + np.exp(-y)),
    "tanh": np.tanh,
    ("leaky_relu", 0.1): lambda y: np.where(y > 0, y, 0.1 * y),
    ("clip", -1, 2): lambda y: y.clip(-1, 2),
}


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=str)
def test_the_residual_comes_before_the_activation(isa, activation):
    bias, residual = noise([6]), noise([1, 6, 7, 6])
    expected = ACTIVATIONS[activation](reference.convolve(X, WEIGHT, bias) + residual)
    layer = sw.Conv(WEIGHT, bias, activation=activation)
    kept, flipped = residual.copy(), residual[..., ::-1].copy()[..., ::-1]
    results = [
        sw.conv(X, WEIGHT, bias, activation=activation, residual=residual),
        layer(X, residual.astype(float)),
        layer(X, kept, kept),
        layer(X, flipped, flipped),
    ]
    for result in results:
        np.testing.assert_allclose(result, expected, atol=2e-5)
    assert_same_bits(residual, noise([1, 6, 7, 6]))


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=str)
def test_every_activation_keeps_nan(isa, activation):
    for weight in (WEIGHT, np.ones((3, 3))):
        assert np.isnan(sw.conv(X * np.nan, weight, activation=activation, layout="nchw")).all()


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=str)
def test_float64_activations_have_float64_precision(isa, activation):
    x = np.linspace(-2, 7, 37)
    for result in (sw.conv(x, [1], activation=activation), sw.Conv([1], activation=activation)(x)):
        np.testing.assert_allclose(result, ACTIVATIONS[activation](x), rtol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_clip_gives_its_bounds_in_the_results_type(isa, dtype):
    assert_same_bits(sw.conv(dtype([-1, 1]), [1], activation=("clip", -0.3, 0.1)), dtype([-0.3, 0.1]))


def test_the_classes_round_an_activations_parameters_unless_asked():
    def blob(method, high):
        post_ops, attr = dnnl.post_ops(), dnnl.primitive_attr()
        getattr(post_ops, method)(dnnl.algorithm.eltwise_clip, 0, high)
        attr.set_post_ops(post_ops)
        desc = dnnl.memory.desc([1, 1, 4], dnnl.memory.data_type.f64, dnnl.memory.format_tag.ncw)
        primitive_desc = dnnl.resampling_forward.primitive_desc(
            dnnl.engine(dnnl.engine.kind.cpu, 0),
            dnnl.prop_kind.forward_inference,
            dnnl.algorithm.resampling_linear,
            desc,
            desc,
            attr,
        )
        return dnnl.primitive(primitive_desc).get_cache_blob()

    rounded = blob("append_eltwise_f64", float(np.float32(0.1)))
    assert blob("append_eltwise", 0.1) == rounded != blob("append_eltwise_f64", 0.1)


def test_a_scale_rounds_the_size_down_even_for_opencv():
    assert sw.resize(noise([7]), scale=0.5, match="opencv").shape == (3,)


@pytest.mark.parametrize(
    "call",
    [
        lambda: sw.resize(np.ones((8, 8)), (10**8, 10**5), method="lanczos"),
        lambda: sw.resize(np.ones((8, 8)), scale=(10**7, 10**4), method="nearest"),
        lambda: sw.resize(np.broadcast_to(1.0, (10**8, 10**5)), 8, method="area"),
        lambda: sw.adaptive_avg_pool(np.ones((8, 8)), (10**8, 10**5)),
        lambda: sw.conv_transpose(np.ones((2, 2)), np.ones((2, 2)), stride=(10**8, 10**5)),
    ],
)
def test_an_array_too_large_for_memory_raises_before_any_table_is_built(call):
    with pytest.raises(MemoryError, match=r"shape .* more than this machine's memory"):
        call()


def test_the_batch_axis_of_a_convolution_may_be_missing():
    assert_same_bits(sw.conv(X[0], WEIGHT), sw.conv(X, WEIGHT)[0])


def test_resize_options_reach_the_primitive():
    options = {"antialias": True, "coordinates": "asymmetric", "cubic_a": -0.6, "edge": "clamp"}
    np.testing.assert_allclose(
        sw.resize(X, (4, 11), method="bicubic", **options),
        reference.resample(X, (4, 11), "cubic", **options),
        atol=1e-5,
    )
    assert sw.resize(RAMP, 3, method="nearest", coordinates="asymmetric", rounding="floor").tolist() == [
        1,
        2,
        4,
    ]
    np.testing.assert_allclose(
        sw.resize(RAMP - 1, scale=1.5), [0, 0.5, 1.16667, 1.83333, 2.5, 3.16667, 3.83333], atol=1e-5
    )
    assert sw.resize(np.zeros(706), scale=np.float32(224 / 706)).shape == (224,)


BAD_CALLS = [
    ("size and scale", lambda: sw.resize(X)),
    ("size and scale", lambda: sw.resize(X, 2, scale=2)),
    *[
        ("size", lambda size=size: sw.resize(X, size))
        for size in (0, -1, 2.0, True, (2, 2.5), 2**31, 2**70, "8")
    ],
    *[
        ("scale", lambda scale=scale: sw.resize(X, scale=scale))
        for scale in (np.nan, np.inf, 0, -1e20, 1e20, 0.01, "2")
    ],
    ("2\\^48", lambda: sw.resize(X, 2**31 - 1)),
    ("method", lambda: sw.resize(X, 2, method="spline")),
    ("match", lambda: sw.resize(X, 2, match="gimp")),
    ("antialias", lambda: sw.resize(X, 2, match="pillow", antialias=False)),
    ("antialias", lambda: sw.resize(X, 2, antialias="no")),
    ("coordinates", lambda: sw.resize(X, 2, coordinates="corners")),
    ("dtype", lambda: sw.resize(X, 2, dtype=np.int64)),
    *[
        ("x: got", lambda x=x: sw.resize(x, 2))
        for x in (*(np.ones(4, t) for t in (np.int64, complex, bool)), np.array(["a"]), None, np.float32(1))
    ],
    *[
        ("layout", lambda layout=layout: sw.resize(X, 2, layout=layout))
        for layout in ("hwc", "nchh", "bchw", "", 4)
    ],
    ("size", lambda: sw.resize(X, (2, 2, 2), layout="nchw")),
    ("kernel", lambda: sw.max_pool(X, 0)),
    ("stride", lambda: sw.max_pool(X, 2, 0)),
    ("dilation", lambda: sw.max_pool(X, 2, dilation=3046875451)),
    ("dilation", lambda: sw.conv(X, WEIGHT, dilation=0)),
    ("no window fits", lambda: sw.max_pool(RAMP[:4], 3, 2, dilation=2)),
    ("only padding along the width", lambda: sw.max_pool(RAMP[:1], 2, padding=1, dilation=2)),
    *[
        ("padding", lambda padding=padding: sw.conv(X, WEIGHT, padding=padding))
        for padding in (-1, "whole", (1, 1, 1), [(1, 2, 3), 1], None)
    ],
    *[("groups", lambda groups=groups: sw.conv(X, WEIGHT, groups=groups)) for groups in (-(2**63), 0, 4, 2)],
    ("layout='nhwc'", lambda: sw.conv(noise([1, 9, 8, 4]), WEIGHT)),
    ("layout='hwc'", lambda: sw.conv(noise([9, 8, 3]), np.ones((3, 3)))),
    ("weight", lambda: sw.conv(X, WEIGHT.astype(complex))),
    ("weight", lambda: sw.conv(X, WEIGHT[:, :, :0])),
    ("bias", lambda: sw.conv(X, WEIGHT, np.ones(5))),
    ("residual", lambda: sw.conv(X, WEIGHT, residual=X)),
    ("output_padding", lambda: sw.conv_transpose(RAMP, RAMP, stride=2, output_padding=2)),
    *[
        ("activation", lambda how=how: sw.Conv(WEIGHT, activation=how))
        for how in ("swish", "clip", ("relu", 1), ("clip", 2, 1), ())
    ],
    ("algorithm", lambda: sw.Conv(WEIGHT, algorithm="fft")),
    ("padding_mode", lambda: sw.Conv(WEIGHT, padding_mode="mirror")),
]


@pytest.mark.parametrize(("message", "call"), BAD_CALLS, ids=[message for message, _ in BAD_CALLS])
def test_a_bad_argument_is_named(message, call):
    sw.resize(X, 2), sw.resize(X, 1)  # So that 2.0 and True could find plans.
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("annotation", "enum"),
    [
        (types.Coordinates, dnnl.coordinate_mode),
        (types.Rounding, dnnl.rounding_mode),
        (types.Edge, dnnl.edge_mode),
        (types.Match, dnnl.match_mode),
        (types.PaddingMode, dnnl.padding_mode),
    ],
)
def test_the_annotations_list_every_enumerator(annotation, enum):
    assert set(get_args(annotation)) == enum.__members__.keys() - {"none"}
