"""The product for a few outputs, whose lanes lie along the sum."""

import numpy as np
import pytest

from support import verify
from support.attributes import Eltwise, Sum
from support.problems import PADDING_MODES, Convolution
from support.sweep import MASKED_ISAS, Sweep, every_plan
from support.values import noise

FIRST, LAST = "channels_first", "channels_last"

PROBLEMS = {
    "to_rgb": ((1, 37, 11, 19), (3, 37, 3, 3), {"padding": 1}),
    "one_output": ((2, 16, 5, 7), (1, 16, 1, 1), {}),
    "fewer_inputs_than_lanes": ((1, 3, 9, 10), (2, 3, 5, 5), {"padding": [(2, 6), 1], "stride": 2}),
    "groups": ((1, 42, 6, 9), (4, 21, 3, 2), {"groups": 2, "padding": 1}),
    "dilated": ((1, 19, 80), (3, 19, 7), {"dilation": 9, "padding": 40}),
    "volume": ((1, 9, 4, 5, 6), (2, 9, 3, 3, 3), {"padding": 1}),
    "sum_in_two_parts": ((1, 1000, 3, 5), (2, 1000, 3, 3), {"padding": 1}),
}


def check(function, arrays, problem, layout=LAST, on=None, **options):
    sweep = Sweep(lambda desc: (p for p in every_plan(desc) if p.impl_info_str().startswith("narrow")))
    function(*arrays, layout=layout, sweep=sweep, **problem.options, **options)
    sweep.assert_ran({"narrow_f64" if arrays[1].dtype == np.float64 else "narrow"}, on)


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("name", PROBLEMS)
def test_forward(name, layout):
    problem = Convolution(*PROBLEMS[name])
    check(verify.convolve, problem.forward("f32"), problem, layout)


@pytest.mark.parametrize("outputs", [4, 5, 7, 13])
def test_outputs_in_several_blocks(outputs):
    problem = Convolution((1, 21, 6, 7), (outputs, 21, 3, 3), {"padding": 1})
    check(verify.convolve, problem.forward("f32"), problem, on=["avx512_base", "avx512"])


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_the_gradient_of_a_source_with_few_channels(stride):
    problem = Convolution((2, 3, 12, 13), (35, 3, 5, 5), {"padding": 2, "stride": stride})
    check(verify.source_gradient, problem.backward(), problem)


# A vector of f64 has 2, 4 or 8 lanes, and a group must have fewer outputs.
F64_ISAS = {1: None, 2: ["avx2", *MASKED_ISAS], 3: ["avx2", *MASKED_ISAS], 7: MASKED_ISAS}


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("name", PROBLEMS)
def test_f64(name, layout):
    problem = Convolution(*PROBLEMS[name])
    outputs = problem.weights_shape[0] // problem.options.get("groups", 1)
    check(verify.convolve, problem.forward("f64", "f64"), problem, layout, F64_ISAS[outputs])


@pytest.mark.parametrize("function", ["relu", "tanh"])
@pytest.mark.parametrize(("inputs", "outputs"), [(13, 7), (1000, 1)])
def test_f64_post_ops(inputs, outputs, function):
    problem = Convolution((1, inputs, 3, 5), (outputs, inputs, 3, 3), {"padding": 1})
    post_ops = [Sum(noise(problem.output_shape, "f64", 5)), Eltwise(function)]
    check(verify.convolve, problem.forward("f64", "f64"), problem, on=F64_ISAS[outputs], post_ops=post_ops)


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("channels", [1, 3])
def test_f64_source_gradients(channels, stride):
    problem = Convolution((2, channels, 6, 7), (11, channels, 3, 3), {"padding": 1, "stride": stride})
    check(verify.source_gradient, problem.backward("f64"), problem, on=F64_ISAS[channels])


@pytest.mark.parametrize("mode", PADDING_MODES)
def test_padding_modes(mode):
    problem = Convolution((1, 20, 8, 9), (3, 20, 3, 5), {"padding": [1, 3], "padding_mode": mode})
    check(verify.convolve, problem.forward("f32"), problem)


@pytest.mark.parametrize("dtype", ["f32", "bf16", "f16"])
@pytest.mark.parametrize("function", ["relu", "tanh"])
@pytest.mark.parametrize("name", ["to_rgb", "sum_in_two_parts"])
def test_post_ops(name, function, dtype):
    problem = Convolution(*PROBLEMS[name])
    post_ops = [Sum(noise(problem.output_shape, dtype, 5)), Eltwise(function)]
    check(verify.convolve, problem.forward(dtype), problem, post_ops=post_ops)


def test_a_nan_reaches_only_the_outputs_that_see_it():
    problem = Convolution(*PROBLEMS["groups"])
    x, weights, bias = problem.forward("f32")
    x[0, 21, 3, 4] = np.nan
    check(verify.convolve, (x, weights, bias), problem)


@pytest.mark.parametrize(
    ("shape", "weights", "options"),
    [
        ((1, 80, 6000), (4, 40, 5), {"groups": 2, "padding": 2, "padding_mode": "reflect"}),
        ((1, 33, 6000), (16, 33, 3), {"padding": 1, "padding_mode": "reflect", "layout": "channel_slice"}),
        ((1, 101, 41, 35), (16, 101, 41, 3), {"layout": FIRST}),
        ((1, 201, 81, 35), (3, 201, 81, 3), {"layout": FIRST}),
    ],
)
def test_bits_do_not_depend_on_which_boxes_are_staged(shape, weights, options):
    verify.convolve(noise(shape), noise(weights, seed=1), **options, threads=True)
