"""Some kernels prefetch for large tensors, which random problems never reach."""

import numpy as np
import pytest

from support import run, verify
from support.attributes import Sum
from support.problems import Convolution
from support.sweep import Sweep, every_kernel, plans_named
from support.values import noise

SCHEMES = {
    "depthwise": ("channels_last", (1, 37, 171, 175)),
    "planar": ("channels_first", (1, 3, 601, 611)),
    "interleaved": ("channels_last", (1, 2, 801, 711)),
}


def large_layer(scheme):
    layout, shape = SCHEMES[scheme]
    problem = Convolution(shape, (shape[1], 1, 3, 3), {"groups": shape[1], "padding": 1})
    assert np.prod(problem.output_shape) * 4 > 4 << 20
    return problem, {"layout": layout, **problem.options}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_large_result(scheme):
    problem, options = large_layer(scheme)
    sweep = Sweep(lambda desc: (p for p in every_kernel(desc) if p.impl_info_str().startswith(f"{scheme}:")))
    verify.convolve(*problem.forward(), sweep=sweep, **options)
    sweep.assert_ran({scheme})


@pytest.mark.parametrize("inputs", [9, 300])
def test_a_large_signal_of_many_planes(inputs):
    problem = Convolution((1, inputs, 2_200_000 // inputs), (1, inputs, 3), {"padding": 1})
    sweep = plans_named("planar", every_kernel)
    verify.convolve(*problem.forward(), layout="channels_first", sweep=sweep, **problem.options)
    sweep.assert_ran({"planar"})


def test_the_weight_gradients_of_a_large_depthwise_layer(isa):
    problem, options = large_layer("depthwise")
    arrays = problem.backward()
    assert run.weight_gradients.job(*arrays, **options).describe().impl_info_str().startswith("depthwise")
    verify.weight_gradients(*arrays, guard="end", **options)


@pytest.mark.parametrize(
    "layout", ["channels_last", "channels_first", "cropped", "channel_slice", "8c", "16c"]
)
@pytest.mark.parametrize(("stride", "transposed"), [(1, False), (2, False), (1, True), (2, True)])
def test_the_probe_for_a_cold_source_stays_inside_it(isa, layout, stride, transposed):
    options = {"groups": 64, "padding": 2, "stride": stride, "transposed": transposed}
    problem = Convolution((1, 64, 47, 45), (64, 1, 5, 5), options)
    assert np.prod(problem.shape) * 4 > 512 << 10
    verify.convolve(*problem.forward(), layout=layout, guard="end", **options)
    verify.weight_gradients(*problem.backward(), layout=layout, guard="end", **options)


@pytest.mark.parametrize("shape", [(1, 40, 131, 127), (1, 40, 17001), (3, 40, 11, 23, 22)], ids=str)
@pytest.mark.parametrize("groups", [1, 2])
def test_winograd_on_large_tensors(isa, shape, groups):
    options = {"groups": groups, "padding": 1}
    problem = Convolution(shape, (24, 40 // groups, *[3] * len(shape[2:])), options)
    assert (np.prod(shape) + np.prod(problem.output_shape)) * 4 > 3 << 20
    options = {"layout": "channels_last", "algorithm": "winograd", "guard": "end", **options}
    verify.convolve(*problem.forward(), post_ops=[Sum(noise(problem.output_shape, "f32", 3), 0.5)], **options)
    verify.weight_gradients(*problem.backward(), **options)


@pytest.mark.parametrize(("channels", "groups"), [(24, 24), (112, 112), (32, 8)])
def test_a_large_source_under_windows_that_share_no_pixels(channels, groups):
    side = int((2.3e6 / channels) ** 0.5)
    shapes = (1, channels, side, side + 1), (channels, channels // groups, 3, 3)
    problem = Convolution(*shapes, {"groups": groups, "stride": 3})
    for check, arrays in (verify.convolve, problem.forward()), (verify.weight_gradients, problem.backward()):
        sweep = plans_named("depthwise", every_kernel)
        check(*arrays, layout="channels_last", sweep=sweep, **problem.options)
        assert any(sweep.ran.values())


@pytest.mark.parametrize("guard", ["start", "end"])
@pytest.mark.parametrize("mode", ["zeros", "reflect", "replicate", "circular"])
def test_reading_a_large_source_first_leaves_out_its_padding(mode, guard):
    options = {"groups": 8, "stride": 3, "padding": 1, "padding_mode": mode}
    problem, sweep = (
        Convolution((1, 32, 268, 268), (32, 4, 3, 3), options),
        plans_named("depthwise", every_kernel),
    )
    verify.convolve(*problem.forward(), layout="channels_last", guard=guard, sweep=sweep, **options)
    assert any(sweep.ran.values())
