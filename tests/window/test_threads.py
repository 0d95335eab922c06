"""However threads share a window problem, the bits are the same."""

from functools import partial

import numpy as np
import pytest

import stridewise as sw
from support import verify
from support.values import noise

FIRST, LAST = "channels_first", "channels_last"


@pytest.mark.parametrize("layout", [FIRST, LAST])
def test_windows_that_do_not_overlap_give_the_same_bits_on_any_threads(layout):
    verify.pool(noise((3, 150, 40, 44)), "avg_include_padding", 2, stride=2, layout=layout, threads=True)


@pytest.mark.parametrize(
    ("shape", "side"), [((1, 3, 224, 224), 448), ((1, 3, 200, 200), 700), ((50, 1, 40, 40), 120)]
)
@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_growing_gives_the_same_bits_on_any_threads(method, shape, side):
    verify.resample(noise(shape), [side, side], method, layout=FIRST, threads=True)


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize(
    ("method", "dtype"), [("avg_exclude_padding", "u8"), ("avg_exclude_padding", "f32"), ("max", "f32")]
)
def test_threads_share_the_columns_of_a_lone_window(method, dtype, layout):
    verify.pool(noise((1, 3, 700, 1111), dtype), method, size=[1, 1], layout=layout, threads=True)


@pytest.mark.parametrize(
    ("shape", "call"),
    [
        ((58, 58, 384), partial(sw.resize, scale=2)),
        ((40, 40, 384), partial(sw.resize, scale=3)),
        ((72, 72, 256), partial(sw.resize, scale=2)),
        ((283, 265, 48), partial(sw.resize, size=(140, 131))),
        ((283, 265, 48), partial(sw.avg_pool, kernel=3, stride=2)),
    ],
)
def test_a_streamed_result_has_the_same_bits_on_any_threads_and_at_any_address(isa, shape, call):
    x = noise(shape)
    expected = call(x, layout="hwc")
    spare = np.empty(expected.size + 32, np.float32)
    assert x.nbytes > 13 << 20 or x.nbytes + expected.nbytes > 20 << 20
    for threads, offset in (1, 0), (2, 0), (1, 4):
        out = spare[-spare.ctypes.data % 64 // 4 + offset :][: expected.size].reshape(expected.shape)
        with sw.num_threads(threads):
            call(x, layout="hwc", out=out)
        assert np.array_equal(out, expected)


@pytest.mark.parametrize(("layout", "channels"), [("nhwc", 37), ("nhwc", 130), ("nhwc", 3), ("nchw", 5)])
@pytest.mark.parametrize("factor", [2, 3.5])
def test_repeated_rows_of_a_large_result_are_streamed_from_any_address(factor, layout, channels):
    width = 2310 // (channels if layout == "nhwc" else 1)
    height = (28 << 20) // (4 * channels * width)
    rows, columns = np.arange(int(height / factor)), np.arange(width // 2)
    x = np.add.outer(rows * 4096, columns)[..., None].astype(np.float32) + np.arange(channels, dtype="f4") / 8
    picked = [
        sw.resize(axis.astype(np.float32), size, method="nearest").astype(int)
        for axis, size in ((rows, height), (columns, width))
    ]
    expected = x[picked[0]][:, picked[1]]
    if layout == "nchw":
        x, expected = np.ascontiguousarray(x.transpose(2, 0, 1)), expected.transpose(2, 0, 1)
    with sw.num_threads(1):
        assert np.array_equal(
            sw.resize(x[None], (height, width), method="nearest", layout=layout)[0], expected
        )
