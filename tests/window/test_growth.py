"""The `grow` kernel: the lines that it keeps, and rows that end in a part of a vector."""

import pytest

from support import verify
from support.attributes import Eltwise
from support.sweep import GROW, plans_named
from support.values import SPECIALS, noise, sprinkled

# Odd factors leave rows and columns with a single tap, and shrinking skips lines.
GROWTHS = [
    ((9, 16), [18, 32]),
    ((7, 13), [21, 39]),
    ((5, 3), [41, 20]),
    ((2, 2), [3, 3]),
    ((29, 40), [21, 53]),
    ((10, 41), [13, 37]),
    ((3, 4, 9), [5, 7, 20]),
]


@pytest.mark.parametrize("coordinates", ["half_pixel", "align_corners", "asymmetric"])
@pytest.mark.parametrize(("channels", "layout"), [(5, "channels_first"), (2, "channels_last")])
def test_an_inf_reaches_only_the_outputs_that_weigh_it(channels, layout, coordinates):
    sweep = plans_named("grow")
    for sizes, target in GROWTHS:
        x = sprinkled(noise((2, channels, *sizes)), SPECIALS, 0.02)
        for chain in [], [Eltwise("relu")]:
            verify.resample(x, target, layout=layout, coordinates=coordinates, post_ops=chain, sweep=sweep)
    sweep.assert_ran(GROW, on=["avx2"])


@pytest.mark.parametrize(
    ("sizes", "target", "copies"), [((300, 210), [500, 431], 16), ((3, 4099), [5, 8203], 1)]
)
def test_a_picture_of_many_jobs_or_pieces(sizes, target, copies):
    sweep = plans_named("grow", copies=copies)
    verify.resample(noise((1, 1, *sizes)), target, sweep=sweep)
    sweep.assert_ran(GROW, on=["avx2"])


def test_threads_change_no_bit():
    verify.resample(noise((1, 1, 400, 300)), [790, 600], threads=True)


@pytest.mark.parametrize(("channels", "layout"), [(5, "channels_first"), (2, "channels_last")])
@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric"])
def test_nearest_rows_come_once_or_twice(coordinates, channels, layout):
    sweep = plans_named("grow")
    for sizes, target in (
        ((9, 16), [17, 32]),
        ((5, 3), [7, 20]),
        ((20, 41), [21, 53]),
        ((3, 4, 9), [5, 7, 20]),
    ):
        x = sprinkled(noise((2, channels, *sizes)), SPECIALS, 0.02)
        for chain in [], [Eltwise("relu")]:
            verify.resample(
                x, target, "nearest", layout=layout, coordinates=coordinates, post_ops=chain, sweep=sweep
            )
    sweep.assert_ran(GROW, on=["avx2"])
