"""Depthwise signals whose pixels go through the lanes without regard to where a vector ends."""

import pytest

from support import verify
from support.attributes import Eltwise
from support.problems import Convolution
from support.sweep import plans_named


@pytest.mark.parametrize("length", [5, 131, 9001])
@pytest.mark.parametrize("channels", [3, 5, 12, 23])
def test_stretches_of_whole_vectors_and_pixels(channels, length):
    """The longest takes several jobs, each of which needs all the channels."""
    options = {"groups": channels, "padding": [(7, 2)], "dilation": 2}
    problem, sweep = Convolution((2, channels, length), (channels, 1, 4), options), plans_named("interleaved")
    arrays = problem.forward()
    verify.convolve(*arrays, layout="channels_last", sweep=sweep, post_ops=[Eltwise("relu")], **options)
    sweep.assert_ran({"interleaved"}, on=["avx2", "avx512"] if channels < 8 else ["avx2"])
