"""The weight gradient of small groups, whose kernel takes each stretch of a line's taps on its own."""

import numpy as np
import pytest

from support import verify
from support.problems import PADDING_MODES, Convolution
from support.sweep import MASKED_ISAS, VECTOR_ISAS, plans_named

GEOMETRIES = {
    "3x3": ((9, 11), 3, {"padding": 1}),
    "1x1": ((5, 7), 1, {"stride": 2}),
    "unpadded": ((8, 13), 4, {}),
    "strided": ((11, 16), 7, {"stride": 2, "padding": 3}),
    "strided and dilated": ((14, 23), 5, {"stride": [2, 3], "dilation": [3, 2], "padding": 4}),
    "wider than its map": ((3, 2), 9, {"padding": 5}),
    "taps that skip the outputs": ((4, 5), 3, {"dilation": 7, "padding": 7}),
    "signal of several jobs": ((9001,), 11, {"padding": 5, "dilation": 2}),
    "volume": ((4, 5, 6), 3, {"padding": 1, "stride": [2, 1, 1]}),
    "transposed": ((5, 6), 4, {"stride": 2, "padding": 1, "transposed": True}),
    **{mode: ((6, 7), 3, {"padding": 2, "padding_mode": mode}) for mode in PADDING_MODES},
}


def layer(geometry, groups, inputs, outputs):
    sizes, kernel, options = geometry
    channels = (groups * inputs, outputs) if options.get("transposed") else (groups * outputs, inputs)
    return Convolution(
        (2, groups * inputs, *sizes), (*channels, *[kernel] * len(sizes)), {"groups": groups, **options}
    )


@pytest.mark.parametrize(
    ("groups", "inputs", "outputs"), [(8, 2, 2), (7, 3, 4), (8, 4, 4), (3, 5, 2), (4, 8, 8)]
)
@pytest.mark.parametrize("geometry", GEOMETRIES.values(), ids=GEOMETRIES)
def test_every_job_size(geometry, groups, inputs, outputs):
    problem, sweep = layer(geometry, groups, inputs, outputs), plans_named("depthwise")
    verify.weight_gradients(*problem.backward(), layout="channels_last", sweep=sweep, **problem.options)
    sweep.assert_ran({"depthwise"}, on={2: None, 5: MASKED_ISAS}.get(inputs, VECTOR_ISAS))


@pytest.mark.parametrize("layout", ["channels_first", "channel_slice", "cropped", "16c"])
@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_other_layouts_and_types(layout, dtype):
    problem, sweep = layer(GEOMETRIES["3x3"], 16, 2, 2), plans_named("depthwise")
    verify.weight_gradients(*problem.backward(dtype), layout=layout, sweep=sweep, **problem.options)
    sweep.assert_ran({"depthwise"})


@pytest.mark.parametrize(
    ("sizes", "groups"), [((70, 66), 64), ((500, 520), 2)], ids=["prefetched", "long sums"]
)
def test_large_layers(sizes, groups):
    problem, sweep = layer((sizes, 3, {"padding": 1}), groups, 2, 2), plans_named("depthwise")
    verify.weight_gradients(*problem.backward(), layout="channels_last", sweep=sweep, **problem.options)
    sweep.assert_ran({"depthwise"})


def test_an_infinite_corner_reaches_only_the_taps_that_read_it():
    problem, sweep = layer(GEOMETRIES["3x3"], 8, 2, 2), plans_named("depthwise")
    x, *others = problem.backward()
    x[0, 0, -1, -1] = np.inf
    verify.weight_gradients(x, *others, layout="channels_last", sweep=sweep, **problem.options)
    sweep.assert_ran({"depthwise"})
