"""Transposed depthwise layers whose `by_pixel` plans make all phases in one pass."""

import numpy as np
import pytest

from support import verify
from support.problems import Convolution
from support.sweep import every_plan, plans_named
from support.values import sprinkled

KERNEL = "depthwise_by_pixel"
LAYOUTS = ["channels_last", "channels_first"]


def layer(channels, sizes, kernel, **geometry):
    return Convolution((2, channels, *sizes), (channels, 1, *kernel), {"groups": channels, **geometry})


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("kernel", "stride", "padding"),
    [
        ((3, 3), (3, 3), 0),
        ((2, 1), (3, 4), 0),
        ((5, 4), (3, 3), 2),
        ((8, 8), (4, 4), 2),
        ((2, 7), (1, 5), [(0, 1), (6, 2)]),
        ((6, 3), (3, 2), [(7, 0), (5, 1)]),
    ],
    ids=str,
)
@pytest.mark.parametrize("channels", [3, 16, 37, 150])
def test_results_that_no_one_or_two_taps_reach(channels, kernel, stride, padding, layout):
    geometry = {"stride": stride, "padding": padding, "transposed": True, "output_padding": [0, 1]}
    problem, sweep = layer(channels, (4, 5), kernel, **geometry), plans_named(KERNEL)
    x, weights, bias = problem.forward()
    for arrays in (x, weights, bias), (sprinkled(x, [np.nan], 0.02), weights):
        verify.convolve(*arrays, layout=layout, sweep=sweep, **problem.options)
    sweep.assert_ran({KERNEL})


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("sizes", [(95, 101), (8, 3001), (20_003,)], ids=str)
@pytest.mark.parametrize(("kernel", "stride", "padding"), [(2, 3, 1), (3, 3, 0), (5, 3, 1), (8, 4, 3)])
def test_each_box_of_a_large_gradient_reads_only_its_own_source(kernel, stride, padding, sizes, layout):
    problem = layer(19, sizes, [kernel] * len(sizes), stride=stride, padding=padding)
    sweep = plans_named(KERNEL, every_plan)
    verify.source_gradient(*problem.backward(), layout=layout, sweep=sweep, **problem.options)
    sweep.assert_ran({KERNEL})
