"""The loops that stand in for wide vectors and masks: overlapping groups, copied rows and unrolled bytes."""

import numpy as np
import pytest

from support import verify
from support.attributes import Eltwise
from support.problems import AVERAGES, Pooling
from support.sweep import Sweep, every_kernel, plans_named
from support.values import noise

FIRST, LAST = "channels_first", "channels_last"


@pytest.mark.parametrize("channels", [33, 40, 49, 56, 64, 95])
@pytest.mark.parametrize("size", [[7, 9], [13, 25], [5, 7]], ids=["shrinks", "grows", "hits pixels"])
def test_linear_resizing_of_several_vectors(size, channels):
    x, sweep = noise((2, channels, 9, 21)), plans_named("pixels")
    x[1, -1, 3, 5] = np.inf
    verify.resample(x, size, "linear", layout=LAST, sweep=sweep)
    verify.resample(x[:1], size, "linear", layout=LAST, post_ops=[Eltwise("relu")], sweep=sweep)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("size", [[150, 160], [330, 300]], ids=str)
def test_streamed_pixels_of_a_group_and_a_half(size):
    sweep = plans_named("pixels", every_kernel, copies=3)
    verify.resample(noise((1, 48, 130, 140)), size, "linear", layout=LAST, sweep=sweep)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("layout", [FIRST, LAST, "8c"])
@pytest.mark.parametrize("channels", [3, 8, 24])
def test_rows_that_repeat(channels, layout):
    sweep, x = Sweep(), noise((3, channels, 17, 22))
    verify.resample(x, [45, 30], "nearest", layout=layout, sweep=sweep)
    # Neighbouring rows have the same one tap here, but at the ends not the same weight.
    verify.resample_gradient(
        x, noise((3, channels, 1, 9)), "linear", layout=layout, antialias=True, sweep=sweep
    )
    for method in AVERAGES:
        geometry = {"kernel": 5, "stride": [6, 5], "padding": 2, "ceil_mode": True}
        gradient = noise(Pooling(x.shape, method, geometry).output_shape, "f32", 1)
        verify.pool_gradient(x, gradient, method, layout=layout, sweep=sweep, **geometry)
    sweep.assert_ran({"pixels_2d"})


@pytest.mark.parametrize("channels", [1, 3, 32, 50, 130, 200])
@pytest.mark.parametrize(("kernel", "stride"), [(2, 1), (2, 2), (3, 1), (3, 2)])
def test_small_maxima_of_bytes(kernel, stride, channels):
    sweep = Sweep(same_bits=True)
    x = noise((2, channels, 7, 38), "u8")
    verify.pool(x, "max", layout=LAST, kernel=kernel, stride=stride, padding=kernel // 3, sweep=sweep)
    sweep.assert_ran({"pixels_2d", "rows"})
