"""Channels-first layers whose jobs transpose a few planes at a time, to have channels in the lanes."""

import pytest

from support import verify
from support.attributes import Eltwise, Sum
from support.problems import Convolution
from support.sweep import plans_named
from support.values import noise


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (1, 2), (3, 3)])
@pytest.mark.parametrize("stride", [1, 2])
def test_more_groups_than_one_job_takes(stride, inputs, outputs):
    groups, sweep = 203 // inputs, plans_named("depthwise")
    geometry = {"groups": groups, "stride": stride, "padding": 1}
    problem = Convolution((2, groups * inputs, 13, 14), (groups * outputs, inputs, 3, 3), geometry)
    options = {"layout": "channels_first", "sweep": sweep, **geometry}
    chain = [Sum(noise(problem.output_shape)), Eltwise("relu")]
    verify.convolve(*problem.forward(), post_ops=chain, **options)
    verify.source_gradient(*problem.backward(), **options)
    verify.weight_gradients(*problem.backward(), **options)
    sweep.assert_ran({"depthwise"}, on=["avx2", "avx512_base", "avx512"])
