"""Small inputs with known answers, of the kinds that are easy to get wrong."""

import numpy as np
import pytest

from support import run, verify
from support.checks import assert_close, assert_same_bits
from support.problems import AVERAGES, REDUCTIONS
from support.tensors import DENSE_LAYOUTS
from support.values import DTYPES, FLOATS, INTEGERS, noise, signal

pytestmark = pytest.mark.usefixtures("isa")

INF, NAN = np.inf, np.nan


@pytest.mark.parametrize(
    ("length", "kernel", "stride", "padding", "outputs"),
    [(5, 2, 2, 1, 3), (32, 1, 2, 0, 16), (2, 3, 3, 0, 1)],
)
def test_ceil_mode_gives_this_size_and_no_other(length, kernel, stride, padding, outputs):
    x, options = noise((1, 1, length)), {"stride": stride, "padding": padding, "ceil_mode": True}
    assert run.pool(x, "max", kernel, size=[outputs], **options).shape == (1, 1, outputs)
    verify.pool(x, "max", kernel, **options)
    with pytest.raises(ValueError, match="dst"):
        run.pool(x, "max", kernel, size=[outputs + 1], **options)


def test_a_window_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match=r"kernel|window"):
        run.pool(noise((1, 1, 3)), "max", 3, dilation=2, stride=2, size=[1])


@pytest.mark.parametrize("method", AVERAGES)
def test_the_overhang_of_ceil_mode_is_not_counted(method):
    assert run.pool(signal([1, 2, 3, 4, 5]), method, 2, stride=2, ceil_mode=True).ravel().tolist() == [
        1.5,
        3.5,
        5,
    ]


def test_declared_padding_is_counted_in_ceil_mode():
    actual = run.pool(signal([6, 6, 6, 6]), "avg_include_padding", 3, stride=2, padding=1, ceil_mode=True)
    assert_close(actual, signal([4, 6, 3]), 1e-6)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize(
    ("pair", "maximum", "place"),
    [
        ([NAN, 1], NAN, 0),
        ([1, NAN], NAN, 1),
        ([NAN, NAN], NAN, 1),
        ([INF, NAN], NAN, 1),
        ([-INF, -INF], -INF, 0),
        ([2, 2], 2, 0),
    ],
)
def test_max_treats_special_values_alike_in_every_lane(pair, maximum, place, layout, dtype):
    lanes = 37
    # Channel c has the pair in window c, so it passes through every lane in both layouts.
    x = np.zeros((1, lanes, lanes, 2), DTYPES[dtype])
    x[0, range(lanes), range(lanes)] = pair
    expected, places = np.diag([maximum] * lanes)[None], np.diag([place] * lanes)[None]
    for source, kernel in (x.reshape(1, lanes, -1), [2]), (x.swapaxes(2, 3), [2, 1]):
        options = {"stride": kernel, "layout": layout}
        assert_close(run.pool(source, "max", kernel, **options).reshape(expected.shape), expected)
        values, taps = run.pool(source, "max", kernel, record="workspace", **options)
        assert_close(values.reshape(expected.shape), expected)
        assert_close(taps.reshape(places.shape), places)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("kernel", [2, 5, 19])
def test_a_maximum_of_zeros_has_the_sign_of_its_place(kernel, layout, dtype):
    negative = np.full((1, 17, 23, 37), -0.0, DTYPES[dtype])
    assert np.signbit(run.pool(negative, "max", kernel, layout=layout)).all()
    for x in negative, np.where(noise(negative.shape) > 0, negative, -negative):
        values, indices = run.pool(x, "max", kernel, record="indices", layout=layout)
        picked = np.take_along_axis(x.reshape(17, -1), indices.reshape(17, -1), 1)
        assert_same_bits(values, picked.reshape(values.shape))


def test_a_dilated_window_needs_only_one_real_element():
    assert run.pool(signal([-3]), "max", 3, dilation=2, padding=2).ravel().tolist() == [-3]


@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
def test_a_window_of_only_padding_is_refused(method):
    with pytest.raises(ValueError, match=r"axis|width"):
        run.pool(signal([1]), method, 2, dilation=2, padding=1)
    with pytest.raises(ValueError, match=r"axis|height"):
        run.pool(noise((1, 1, 5, 5)), method, 2, padding=[(0, 2), (0, 0)])


def test_a_window_of_only_padding_averages_to_zero_when_padding_counts():
    assert run.pool(signal([NAN]), "avg_include_padding", 2, dilation=2, padding=1).ravel().tolist() == [0]


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize("window", [{"kernel": 64}, {"size": [1, 1]}])
def test_half_precision_sums_do_not_stall(window, dtype, layout):
    assert (
        run.pool(np.ones((1, 3, 64, 64), DTYPES[dtype]), "avg_include_padding", layout=layout, **window) == 1
    ).all()


@pytest.mark.parametrize("method", AVERAGES)
def test_integer_averages_round_ties_to_even(method):
    assert run.pool(signal([0, 1, 2, 3], "u8"), method, 2).ravel().tolist() == [0, 2, 2]
    assert run.pool(signal([0, -1, -2, -3], "s8"), method, 2).ravel().tolist() == [0, -2, -2]


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("side", [17, 300])
@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_sums_do_not_overflow(dtype, side, layout):
    limits = np.iinfo(DTYPES[dtype])
    ends = np.array([limits.max, limits.min], limits.dtype).reshape(1, 2, 1, 1)
    assert_close(run.pool(np.tile(ends, (side, side)), "avg_exclude_padding", side, layout=layout), ends)


@pytest.mark.parametrize("method", REDUCTIONS)
@pytest.mark.parametrize("channels", [14, 17, 23, 35])
def test_interleaved_bytes_may_end_at_an_unmapped_page(channels, method):
    for guard in "end", "start":
        x = noise((1, channels, 5, 7), "u8")
        verify.pool(x, method, 3, stride=2, padding=1, layout="channels_last", guard=guard, every_plan=True)


@pytest.mark.parametrize("method", REDUCTIONS)
@pytest.mark.parametrize("leading", [(0, 3), (2, 0)])
def test_an_empty_batch_or_channel_axis_gives_an_empty_result(leading, method):
    assert run.pool(noise((*leading, 8, 8)), method, 2, stride=2).shape == (*leading, 4, 4)
