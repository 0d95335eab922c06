"""Kernels prefetch if they find that their tensors have left the cache, which must not change a bit."""

from functools import partial

import numpy as np
import pytest

import stridewise as sw
from support.values import noise

FILTERS = noise((48, 1, 5, 5), "f32", 1)
CALLS = {
    "growth": ((1, 9, 90, 131), partial(sw.resize, size=(200, 301))),
    "repeats": ((1, 9, 90, 131), partial(sw.resize, scale=3, method="nearest")),
    "shrinking": ((301, 503, 3), partial(sw.resize, size=(120, 99), layout="hwc")),
    "maxima": ((2, 37, 61, 75), partial(sw.max_pool, kernel=3, stride=2, padding=1)),
    "means of planes": ((3, 200, 21, 19), partial(sw.avg_pool, kernel=3, stride=1, padding=1)),
    "means of pixels": ((131, 140, 12), partial(sw.avg_pool, kernel=5, layout="hwc")),
    "depthwise": ((70, 81, 48), partial(sw.conv, weight=FILTERS, padding=2, groups=48, layout="hwc")),
}


@pytest.fixture(scope="module")
def ballast():
    """More than a core's share of any L3."""
    return np.ones(128 << 20, np.uint8)


@pytest.mark.parametrize("name", CALLS)
def test_cold_tensors_give_the_bits_of_warm_ones(name, ballast, isa):
    shape, call = CALLS[name]
    x = noise(shape)
    cold = call(x)
    warm = call(x, out=cold.copy())
    cold[...] = 1
    ballast += 1
    assert call(x, out=cold).tobytes() == warm.tobytes()
