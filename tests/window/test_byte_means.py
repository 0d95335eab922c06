"""Means of bytes are summed in narrow integers, and are exact all the same."""

import numpy as np
import pytest

import stridewise as sw
from support import run, verify
from support.problems import AVERAGES
from support.sweep import (
    MASKED_ISAS,
    Sweep,
    every_plan,
    kernels_of,
)
from support.values import noise

FIRST, LAST = "channels_first", "channels_last"


@pytest.mark.parametrize(
    "kernel", [2, 3, 4, [2, 3], [7, 9], [8, 16], [10, 13], 16, [1, 31], [17, 40]], ids=str
)
@pytest.mark.parametrize("method", AVERAGES)
def test_means_of_bytes_are_exact_on_both_sides_of_16_bits(method, kernel):
    padding = (np.broadcast_to(kernel, 2) // 2).tolist()
    for number, (shape, layout) in enumerate(
        [((1, 1, 21, 150), FIRST), ((1, 3, 18, 70), LAST), ((1, 70, 17, 40), LAST)]
    ):
        sweep = Sweep(same_bits=True)
        x = noise(shape, "u8")
        x[..., : shape[-1] // 3] = 255
        verify.pool(x, method, kernel, padding=padding, layout=layout, sweep=sweep)
        if number < 2 and padding[1] > 3 and np.prod(kernel) > 256:
            sweep.assert_ran({"scan"}, on=MASKED_ISAS)


@pytest.mark.parametrize("divisor", [2, 3, 6, 7, 49, 64, 100, 127, 128, 129])
def test_every_sum_of_bytes_is_divided_exactly(divisor):
    sums = np.arange(255 * divisor + 1)
    # Column s holds the sum s, spread over its rows.
    x = ((sums + np.arange(divisor)[:, None]) // divisor).astype(np.uint8)
    assert (x.sum(0) == sums).all()
    np.testing.assert_array_equal(sw.avg_pool(x[None], divisor, layout="nwc")[0, 0], np.rint(sums / divisor))


@pytest.mark.parametrize("channels", [1, 3, 20])
def test_bytes_are_halved_alike_on_every_instruction_set(channels):
    for size in [11, 75], [22, 75], [11, 150]:
        sweep = Sweep(extras=True, same_bits=True)
        verify.resample(noise((1, channels, 22, 150), "u8"), size, "linear", layout=LAST, sweep=sweep)


@pytest.mark.parametrize(("kernel", "stride"), [(2, 2), (3, 2), (3, 3), (4, 4)])
@pytest.mark.parametrize(("channels", "layout"), [(2, FIRST), (3, LAST), (4, LAST)])
def test_means_of_bytes_at_a_stride(channels, layout, kernel, stride):
    x, sweep = noise((1, channels, 13, 151), "u8"), Sweep(same_bits=True)
    verify.pool(x, "avg_exclude_padding", kernel, stride=stride, padding=1, layout=layout, sweep=sweep)


@pytest.mark.parametrize("result", ["u8", "f32"])
@pytest.mark.parametrize(
    ("rows", "length"), [(33, 16384 + 531), (48, 1024), (273, 577), (128, 280), (700, 300)]
)
def test_long_means_of_bytes_are_summed_in_blocks_of_rows(rows, length, result):
    """The sum of more than 257 rows outgrows 16 bits, and a row of over 16,384 elements goes in segments."""
    sweep = Sweep(lambda desc: (p for p in every_plan(desc) if kernels_of(p) == {"rows"}), same_bits=True)
    x = noise((1, length, rows), "u8")
    x[:, :200] = x[:, -70:] = 255
    # The sums are exact, so only the division rounds.
    means = x.mean(2, keepdims=True)
    expected = np.rint(means) if result == "u8" else means.astype(np.float32)
    job = run.pool.job(x, "avg_include_padding", rows, dtype=result, layout=LAST)
    sweep.check(job, lambda actual: np.testing.assert_array_equal(actual, expected))
    sweep.assert_ran({"rows"})
