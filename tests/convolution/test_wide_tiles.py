"""Blocks of three and four vectors, which AVX2 has for 17 to 24 outputs and for gradients of a few rows."""

import pytest

from support import verify
from support.attributes import Eltwise, Sum
from support.problems import Convolution
from support.sweep import plans_named
from support.values import noise

LAST = "channels_last"


@pytest.mark.parametrize("dtype", ["f32", "f16"])
@pytest.mark.parametrize("outputs", [17, 24])
@pytest.mark.parametrize("width", [1, 2, 3, 5, 7, 14])
def test_three_vectors_of_outputs(width, outputs, dtype):
    problem = Convolution((1, 2 * 19, 3, width), (2 * outputs, 19, 3, 3), {"groups": 2, "padding": 1})
    sweep = plans_named("direct")
    options = {"layout": LAST, "sweep": sweep, **problem.options}
    for chain in [], [Sum(noise(problem.output_shape, dtype, 5)), Eltwise("relu")]:
        verify.convolve(*problem.forward(dtype, "f32"), post_ops=chain, **options)
    verify.weight_gradients(*problem.backward(), **options)
    sweep.assert_ran({"direct"})


@pytest.mark.parametrize("layout", ["channels_first", LAST])
@pytest.mark.parametrize("many", [25, 32, 75, 1100])
@pytest.mark.parametrize("few", [1, 2, 3, 4])
def test_a_weight_gradient_with_few_inputs_or_outputs(few, many, layout):
    sweep = plans_named("direct")
    for inputs, outputs in (few, many), (many, few):
        problem = Convolution((2, inputs, 3, 5), (outputs, inputs, 1, 1), {})
        verify.weight_gradients(*problem.backward(), layout=layout, sweep=sweep)
    sweep.assert_ran({"direct"})
