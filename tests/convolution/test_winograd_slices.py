"""Winograd plans that take many inputs a slice at a time."""

import pytest

from support import reference, run, verify
from support.attributes import Eltwise, Sum
from support.checks import relative_error
from support.problems import Convolution
from support.sweep import every_kernel, move_to_plan, plans_named
from support.values import noise

# No count of inputs makes whole slices.
LAYERS = {
    "one_piece": Convolution((2, 643, 9, 14), (19, 643, 3, 3), {"padding": 1}),
    "several_blocks": Convolution((1, 700, 6, 7), (83, 700, 3, 3), {"padding": 1}),
    "short_pieces": Convolution((1, 205, 15, 12), (21, 205, 7, 7), {"stride": 2, "padding": 3}),
    "dilated": Convolution((1, 650, 11, 13), (5, 650, 3, 3), {"dilation": 2, "padding": 2}),
    "groups": Convolution((1, 1290, 6, 7), (34, 645, 3, 3), {"groups": 2, "padding": 1}),
    "signal": Convolution((1, 1301, 50), (18, 1301, 11), {"padding": 5}),
    "volume": Convolution((1, 330, 5, 6, 7), (9, 330, 3, 3, 3), {"padding": 1}),
    "reflected": Convolution((1, 643, 7, 6), (16, 643, 5, 5), {"padding": 2, "padding_mode": "reflect"}),
    "transposed": Convolution((1, 643, 5, 6), (643, 17, 4, 4), {"stride": 2, "transposed": True}),
}


def check(function, arrays, problem, **options):
    sweep = plans_named("_sliced", every_kernel)
    function(*arrays, algorithm="winograd", sweep=sweep, **problem.options, **options)
    assert all(sweep.ran.values())


@pytest.mark.parametrize("layout", ["channels_last", "channels_first", "8c"])
@pytest.mark.parametrize("problem", LAYERS.values(), ids=LAYERS)
def test_each_input_is_summed_once(problem, layout):
    post_ops = [Sum(noise(problem.output_shape)), Eltwise("relu")]
    check(verify.convolve, problem.forward(), problem, layout=layout, post_ops=post_ops)


@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_narrow_types(dtype):
    problem = LAYERS["one_piece"]
    check(verify.convolve, problem.forward(dtype), problem, layout="channels_last")


def test_threads_and_blobs_change_no_bit_with_packed_weights():
    problem = LAYERS["several_blocks"]
    options = {"layout": "channels_last", "weights_layout": "any", "algorithm": "winograd"}
    job = move_to_plan(run.convolve.job(*problem.forward(), **problem.options, **options), "_sliced")
    expected = reference.convolve(*problem.forward(), **problem.options)
    assert relative_error(job.reproducible_result(), expected) <= verify.BOUNDS["winograd"]


def test_the_gradient_of_the_source():
    problem = Convolution((1, 19, 9, 14), (643, 19, 3, 3), {"padding": 1})
    check(verify.source_gradient, problem.backward(), problem, layout="channels_last")
