"""Winograd's tiles on every kind of kernel: long, strided, dilated and transposed, in one to three axes."""

import numpy as np
import pytest

from support import reference, run, verify
from support.attributes import Eltwise, Sum
from support.checks import relative_error
from support.problems import PADDING_MODES, Convolution
from support.sweep import Sweep, every_kernel
from support.values import noise

FIRST, LAST = "channels_first", "channels_last"

# The source, the weights, the options, and tiles that the forward pass must have.
PROBLEMS = {
    "3 taps": ((2, 19, 47), (21, 19, 3), {"padding": 1}, "2 4 6"),
    "11 taps in pieces": ((1, 20, 60), (17, 20, 11), {"padding": [(9, 2)]}, "5_by4"),
    "5 taps, dilated": ((1, 64, 53), (64, 64, 5), {"padding": 6, "dilation": 3}, "4_by5"),
    "16 taps at stride 8": ((1, 5, 150), (18, 5, 16), {"stride": 8, "padding": 4}, "3_by2 5_by2"),
    "stride and dilation": ((1, 6, 90), (7, 6, 7), {"stride": 4, "dilation": 6, "padding": 5}, "5_by4"),
    "5 x 5": ((1, 17, 11, 14), (5, 17, 5, 5), {"padding": 2}, "4x4 4_by5"),
    "3 x 3 at stride 2": ((2, 18, 13, 24), (33, 18, 3, 3), {"stride": 2, "padding": 1}, "3x3_by2 5x5_by2"),
    "a stem": ((1, 3, 23, 26), (20, 3, 7, 7), {"stride": 2, "padding": 3}, "3x3_by4"),
    "dilated": ((1, 9, 21, 19), (16, 9, 3, 3), {"dilation": [2, 3], "padding": [2, 0]}, "4x4"),
    "a column": ((1, 16, 17, 5), (16, 16, 7, 1), {"padding": [3, 0], "stride": [1, 2]}, "5x1_by4"),
    "unlike sides": ((1, 34, 12, 15), (14, 17, 2, 9), {"groups": 2, "padding": 1}, "4_by5"),
    "a volume": ((1, 17, 9, 6, 7), (18, 17, 3, 3, 3), {"padding": 1}, "2x2x2 4x4x4 4x4"),
    "a strided volume": ((2, 4, 13, 7, 9), (5, 4, 5, 3, 4), {"stride": 2, "padding": 2}, "5x5x5_by2"),
    "time and width": ((1, 5, 14, 3, 9), (6, 5, 3, 1, 3), {"dilation": 2, "padding": [2, 0, 2]}, "4x1x4"),
    "transposed": ((1, 20, 7, 9), (20, 6, 4, 4), {"stride": 2, "padding": 1, "transposed": True}, "5x5_by2"),
    "unlike phases": ((1, 7, 6, 8), (7, 18, 5, 7), {"stride": [2, 3], "transposed": True}, "4x4"),
}


def problem_named(name):
    return Convolution(*PROBLEMS[name][:3])


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("name", PROBLEMS)
def test_forward_and_both_gradients(name, layout):
    problem, sweep = problem_named(name), Sweep(every_kernel)
    options = problem.options | {"layout": layout, "algorithm": "winograd"}
    verify.convolve(*problem.forward(), **options, sweep=sweep)
    sweep.assert_ran({f"winograd{tile}" for tile in PROBLEMS[name][3].split()})
    verify.source_gradient(*problem.backward(), **options, sweep=Sweep(every_kernel))
    verify.weight_gradients(*problem.backward(), **options, every_plan=True, guard="end")


@pytest.mark.parametrize("name", PROBLEMS)
def test_packed_weights_and_post_ops(name):
    problem = problem_named(name)
    post_ops = [Sum(noise(problem.output_shape, "f32", 5)), Eltwise("relu")]
    options = problem.options | {"layout": LAST, "algorithm": "winograd", "weights_layout": "any"}
    verify.convolve(*problem.forward(), **options, post_ops=post_ops, guard="end")


@pytest.mark.parametrize("mode", PADDING_MODES)
@pytest.mark.parametrize("name", ["5 taps, dilated", "3 x 3 at stride 2", "a volume"])
def test_padding_modes(name, mode):
    problem = problem_named(name)
    options = problem.options | {"algorithm": "winograd", "padding_mode": mode}
    verify.convolve(*problem.forward(), **options, sweep=Sweep(every_kernel))
    verify.source_gradient(*problem.backward(), **options, sweep=Sweep(every_kernel))


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize(
    "problem",
    [
        Convolution((1, 48, 1500), (40, 48, 9), {"dilation": 3, "padding": 12}),
        Convolution((1, 40, 61, 67), (48, 40, 7, 5), {"stride": [3, 2], "padding": 2}),
        Convolution((1, 32, 14, 15, 16), (32, 32, 3, 3, 3), {"padding": 1}),
        Convolution((1, 64, 30, 31), (64, 40, 5, 5), {"stride": 2, "transposed": True}),
    ],
    ids=["dilated", "strided", "volume", "transposed"],
)
def test_threads_and_cache_blobs_change_no_bit(problem, layout):
    options = problem.options | {"layout": layout, "algorithm": "winograd", "threads": True}
    verify.convolve(*problem.forward(), **options)
    verify.weight_gradients(*problem.backward(), **options)


@pytest.mark.parametrize(
    ("channels", "kernel", "stride", "rank"),
    [
        (512, 3, 1, 1),
        (512, 9, 1, 1),
        (512, 3, 2, 2),
        (176, 5, 1, 2),
        (80, 7, 1, 2),
        (160, 3, 1, 3),
        (160, 3, 2, 3),
        (64, 4, 1, 3),
        (32, 5, 1, 3),
    ],
)
def test_every_tile_keeps_the_error_bound_up_to_4608_terms(channels, kernel, stride, rank):
    side = {1: 200, 2: 20, 3: 10}[rank]
    x, weights = noise((1, channels, *[side] * rank)), noise((16, channels, *[kernel] * rank), seed=1)
    options = {"stride": stride, "padding": kernel // 2}
    expected = reference.convolve(x, weights, **options)

    def check(actual):
        assert relative_error(actual, expected) <= verify.BOUNDS["winograd"]

    Sweep(every_kernel).check(run.convolve.job(x, weights, algorithm="winograd", **options), check)


@pytest.mark.parametrize(("kernel", "stride", "dilation"), [(3, 1, 1), (9, 1, 1), (7, 3, 1), (5, 1, 4)])
def test_a_nan_reaches_no_further_than_a_tile_from_the_outputs_that_see_it(kernel, stride, dilation):
    x, weights = noise((1, 16, 400)), noise((16, 16, kernel), seed=1)
    x[0, 3, 200] = np.nan
    options = {"stride": stride, "dilation": dilation}
    seeing = np.flatnonzero(np.isnan(reference.convolve(x, weights, **options)[0, 0]))

    def check(actual):
        reached = np.flatnonzero(np.isnan(actual).any((0, 1)))
        assert set(seeing) <= set(reached)
        assert np.abs(reached[:, None] - seeing).min(1).max() <= 5 * dilation

    Sweep(every_kernel).check(run.convolve.job(x, weights, algorithm="winograd", **options), check)
