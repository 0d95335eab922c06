"""Depthwise signals whose pixels go through the lanes without regard to where a vector ends."""

import numpy as np
import pytest

from support import reference, run, verify
from support.attributes import Eltwise
from support.problems import Convolution
from support.sweep import max_isa, move_to_plan, plans_named


@pytest.mark.parametrize("length", [5, 131, 9001])
@pytest.mark.parametrize("channels", [3, 5, 12, 23])
def test_stretches_of_whole_vectors_and_pixels(channels, length):
    """The longest takes several jobs, each of which needs all the channels."""
    options = {"groups": channels, "padding": [(7, 2)], "dilation": 2}
    problem, sweep = Convolution((2, channels, length), (channels, 1, 4), options), plans_named("interleaved")
    arrays = problem.forward()
    verify.convolve(*arrays, layout="channels_last", sweep=sweep, post_ops=[Eltwise("relu")], **options)
    sweep.assert_ran({"interleaved"}, on=["avx2", "avx512"] if channels < 8 else ["avx2"])


@pytest.mark.parametrize("layout", [("channel_slice", "channels_last"), "channels_first"], ids=str)
def test_weights_packed_for_wide_pixels_serve_other_layouts(layout):
    arrays = Convolution((1, 5, 300), (5, 1, 3), {"groups": 5}).forward()
    options = {"groups": 5, "weights_layout": "any"}
    with max_isa("portable"):
        dense = move_to_plan(run.convolve.job(*arrays, layout="channels_last", **options), "interleaved")
        other = run.convolve.job(*arrays, layout=layout, **options)
        other.arguments[3] = dense.desc.weights_desc()
        result = other.run(desc=other.describe())
    np.testing.assert_allclose(result, reference.convolve(*arrays, groups=5), atol=1e-5)
