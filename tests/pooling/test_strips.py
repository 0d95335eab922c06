"""The strips kernel, at every width around its groups of vectors."""

import numpy as np
import pytest

from support import run, verify
from support.problems import REDUCTIONS
from support.values import noise, sprinkled

pytestmark = pytest.mark.usefixtures("isa")

WIDTHS = [*range(9, 70, 3), 96, 97, 127, 193, 385, 770]


def check(x, method, kernel, **options):
    assert run.pool.job(x, method, kernel, **options).desc.impl_info_str().startswith("strips")
    for guard in ("start", "end"):
        verify.pool(x, method, kernel, guard=guard, **options)


@pytest.mark.parametrize("method", REDUCTIONS)
@pytest.mark.parametrize(
    ("taps", "stride", "padding"), [(3, 1, 1), (2, 2, 0), (3, 2, 1), (5, 2, 2), (4, 4, 0), (7, 4, 3)]
)
def test_planes(method, taps, stride, padding):
    options = {"stride": (2, stride), "padding": (1, padding), "ceil_mode": True}
    for width in WIDTHS:
        x = noise((2, 2, 7, width))
        check(x, method, (3, taps), **options)
        check(sprinkled(x, [np.nan, np.inf, -np.inf], 0.01), method, (3, taps), layout="cropped", **options)


@pytest.mark.parametrize(("method", "dtype"), [("max", "u8"), ("max", "bf16"), ("avg_exclude_padding", "u8")])
@pytest.mark.parametrize("channels", [1, 3, 15])
def test_dilated_windows_over_narrow_pixels(method, dtype, channels):
    for width in WIDTHS:
        x = noise((2, channels, 4, width), dtype)
        check(x, method, (2, 3), stride=1, padding=(1, 3), dilation=(1, 3), layout="channels_last")


@pytest.mark.parametrize("shape", [(1, 2, 300_001), (1, 1, 700, 900), (1, 3, 30, 31, 100), (3, 90, 19, 19)])
@pytest.mark.parametrize("method", ["max", "avg_include_padding"])
def test_jobs_meet_without_seams(shape, method):
    x = noise(shape)
    for stride in (1, 2):
        check(x, method, 3, stride=stride, padding=1)
        verify.pool(x, method, 3, stride=stride, padding=1, threads=True)
