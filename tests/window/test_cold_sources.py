"""Kernels prefetch if they find that their source has left the cache, which must not change a bit."""

import numpy as np
import pytest

import stridewise as sw
from support.values import noise

FILTERS = noise((48, 1, 5, 5), "f32", 1)
CALLS = {
    "growth": ((1, 9, 90, 131), lambda x: sw.resize(x, (200, 301))),
    "shrinking": ((301, 503, 3), lambda x: sw.resize(x, (120, 99), layout="hwc")),
    "maxima": ((2, 37, 61, 75), lambda x: sw.max_pool(x, 3, 2, 1)),
    "means of planes": ((3, 200, 21, 19), lambda x: sw.avg_pool(x, 3, 1, 1)),
    "means of pixels": ((131, 140, 12), lambda x: sw.avg_pool(x, 5, layout="hwc")),
    "depthwise": ((70, 81, 48), lambda x: sw.conv(x, FILTERS, padding=2, groups=48, layout="hwc")),
}


@pytest.fixture(scope="module")
def ballast():
    """More than a core's share of any L3."""
    return np.ones(128 << 20, np.uint8)


@pytest.mark.parametrize("name", CALLS)
def test_a_cold_source_gives_the_bits_of_a_warm_one(name, ballast, isa):
    shape, call = CALLS[name]
    x = noise(shape)
    call(x)
    warm = call(x)
    ballast += 1
    assert call(x).tobytes() == warm.tobytes()
