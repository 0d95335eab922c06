"""Layers with few inputs, few outputs or one tap, for which the tile takes other shapes and roles."""

import numpy as np
import pytest

from support import reference, run, verify
from support.attributes import Eltwise, Sum
from support.problems import Convolution
from support.values import noise

LAST = {"layout": "channels_last"}


@pytest.mark.parametrize(
    ("shape", "weights", "options"),
    [
        ((2, 70, 9, 11), (14, 70, 1, 1), {}),
        ((2, 264, 10, 13), (3, 264, 1, 1), {"stride": [3, 2]}),
        ((1, 33, 3, 5, 6), (16, 33, 1, 1, 1), {"stride": 2}),
        ((2, 5, 6, 7), (5, 48, 1, 1), {"stride": 2, "transposed": True}),
        ((4, 16, 9, 8), (96, 16, 1, 1), {}),
        ((3, 2, 40, 300), (32, 2, 3, 3), {"padding": 1}),
    ],
)
def test_a_weight_gradient_with_few_rows_or_columns(isa, shape, weights, options):
    problem = Convolution(shape, weights, options)
    verify.weight_gradients(*problem.backward(), **options, **LAST, guard="end", every_plan=True)
    verify.weight_gradients(*problem.backward(), **options, **LAST, threads=True)


@pytest.mark.parametrize("outputs", [12, 16, 24, 32])
@pytest.mark.parametrize("width", [12, 23, 31, 67])
def test_tall_tiles_cover_any_number_of_pixels(isa, outputs, width):
    problem = Convolution((1, 21, 3, width), (outputs, 21, 3, 3), {"padding": 1})
    verify.convolve(*problem.forward(), **problem.options, **LAST, guard="end", every_plan=True, threads=True)


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 32), (3, 64), (7, 40)])
@pytest.mark.parametrize("geometry", [{"padding": 1}, {"stride": 2}, {"dilation": 4, "padding": 4}])
def test_first_layers_with_a_sum_and_a_clamp(isa, inputs, outputs, geometry):
    problem = Convolution((1, inputs, 17, 45), (outputs, inputs, 3, 3), geometry)
    post_ops = [Sum(noise(problem.output_shape)), Eltwise("relu")]
    verify.convolve(*problem.forward(), **geometry, **LAST, post_ops=post_ops, guard="end", threads=True)


@pytest.mark.parametrize("source", ["u8", "s8"])
@pytest.mark.parametrize("inputs", [1, 2, 3, 5, 6, 7, 9, 13, 15])
def test_pixels_that_fill_no_whole_word_sum_exactly(low_precision_isa, inputs, source):
    x, weights = noise((2, inputs, 9, 37), source), noise((19, inputs, 3, 3), "s8")
    expected = reference.convolve(x.astype(float), weights.astype(float), padding=1)
    np.testing.assert_array_equal(
        run.convolve(x, weights, dtype="s32", padding=1, guard="end", **LAST), expected
    )
