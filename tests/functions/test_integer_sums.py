"""Integer arrays with integer-valued weights are convolved exactly."""

import numpy as np
import pytest

import stridewise as sw
from support import reference
from support.checks import assert_same_bits
from support.values import noise

CORRELATIONS = {
    "conv": lambda x, weight, **more: sw.conv(x, weight, **more),
    "Conv": lambda x, weight, **more: sw.Conv(weight, **more)(x),
    "conv_transpose": lambda x, weight, **more: sw.conv_transpose(
        x,
        np.flip(weight) if np.ndim(weight) == 1 else np.flip(weight, (2, 3)).swapaxes(0, 1),
        padding=np.shape(weight)[-1] - 1,
        **more,
    ),
}
each_correlation = pytest.mark.parametrize("correlate", CORRELATIONS.values(), ids=CORRELATIONS)
WEIGHT = np.random.default_rng(0).integers(-8, 9, (32, 32, 3, 3))


@pytest.fixture(params=["default", "exact", "fast"])
def policy(request):
    before = sw.get_convolution_policy()
    sw.set_convolution_policy(request.param)
    yield
    sw.set_convolution_policy(before)


@each_correlation
@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8", ">i4"])
def test_wide_integers_are_summed_in_float64(isa, correlate, dtype):
    x = np.array([10**8, 10**8 + 1, 10**8 + 3], dtype)
    assert_same_bits(correlate(x, [-1, 1]), np.float32([1, 2]))
    assert_same_bits(correlate(x, [-0.5, 0.5]), np.float32([0.5, 1]))


@each_correlation
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "i4"])
@pytest.mark.parametrize("weight_type", [np.int8, np.float32])
def test_many_channels_sum_exactly_under_any_policy(policy, correlate, dtype, weight_type):
    x = noise([1, 32, 24, 24], "u16").astype(dtype)
    expected = reference.convolve(x.astype(float), WEIGHT.astype(float))
    assert_same_bits(correlate(x, WEIGHT.astype(weight_type)), expected.astype(np.float32))


@pytest.mark.parametrize("algorithm", ["direct", "winograd"])
@pytest.mark.parametrize("dtype", ["u1", "i4"])
def test_no_algorithm_spoils_the_sums(policy, algorithm, dtype):
    x = noise([1, 32, 24, 24], "u8").astype(dtype)
    expected = reference.convolve(x.astype(float), WEIGHT.astype(float))
    assert_same_bits(sw.conv(x, WEIGHT, algorithm=algorithm), expected.astype(np.float32))


@each_correlation
def test_terms_too_large_for_float32_cancel(isa, correlate):
    assert correlate(np.uint16([65535, 65533]), [1001, -1001]).tolist() == [2002]
    assert correlate(np.uint8([255, 253]), [10**8 + 1, -(10**8)]).tolist() == [np.float32(2 * 10**8 + 255)]
    assert correlate(np.uint8([1, 1]), [10**8 + 1, -(10**8)]).tolist() == [1]
    assert correlate(np.uint8([1, 1]), [1, 2], bias=[2**24 + 1]).tolist() == [2**24 + 4]
    assert correlate(np.uint8([1, 1]), [-1, -2], bias=[2**24 + 1]).tolist() == [2**24 - 2]


def test_a_change_of_weights_is_noticed():
    x, weight = np.ones(100, np.uint8), np.array([0] * 98 + [2, -1])
    assert sw.conv(x, weight).tolist() == [1]
    weight[-2:] += [10**8, -(10**8)]
    assert sw.conv(x, weight).tolist() == [1]


def test_a_residual_joins_the_sums_unrounded(isa):
    assert sw.conv(np.uint8([2]), [-1], residual=np.int32([2**24 + 1])).tolist() == [2**24 - 1]
    x, out = np.int32([10**8 + 1, 10**8 + 3]), np.float32([-1e8, -1e8])
    assert sw.conv(x, [1], residual=out, activation=("clip", 0, 2), out=out) is out
    assert out.tolist() == [1, 2]


def test_a_layer_serves_narrow_and_wide_inputs_in_turn():
    layer = sw.Conv([-1, 1])
    for x in (np.uint8([5, 6]), np.int32([10**8, 10**8 + 1]), np.float32([5, 6])):
        assert_same_bits(layer(x), np.float32([1]))


def test_a_large_residual_does_not_round_a_deep_sum(isa):
    x = np.zeros((1, 3, 4, 3000), np.uint8)
    x[..., [0, -1]] = 1
    residual = np.full((1, 3, 4, 40), 2**24, np.float32)
    result = sw.conv(x, np.ones((40, 3000, 1, 1)), residual=residual, layout="nhwc")
    assert (result == 2**24 + 2).all()
