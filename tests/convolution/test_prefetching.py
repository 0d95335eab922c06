"""The sliding kernels always prefetch for large tensors, which random problems never reach."""

import numpy as np
import pytest

from support import run, verify
from support.problems import Convolution
from support.sweep import Sweep, every_kernel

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


def test_the_weight_gradients_of_a_large_depthwise_layer(isa):
    problem, options = large_layer("depthwise")
    arrays = problem.backward()
    assert run.weight_gradients.job(*arrays, **options).describe().impl_info_str().startswith("depthwise")
    verify.weight_gradients(*arrays, guard="end", **options)
