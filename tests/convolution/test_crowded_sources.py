"""Sources whose pixels or rows lie a power of two apart, which some kernels read from a copy."""

import pytest

from support import verify
from support.problems import Convolution
from support.sweep import VECTOR_ISAS, plans_named


@pytest.mark.parametrize("layout", ["channels_last", "channels_first"])
@pytest.mark.parametrize("channels", [128, 512])
@pytest.mark.parametrize(("kernel", "stride", "padding"), [(3, 1, 1), (3, 2, 1), (5, 1, 2), (4, 2, 0)])
def test_depthwise_weight_gradients(kernel, stride, padding, channels, layout):
    options = {"groups": channels, "stride": stride, "padding": padding}
    problem = Convolution((2, channels, 7, 10), (channels, 1, kernel, kernel), options)
    sweep = plans_named("depthwise")
    verify.weight_gradients(*problem.backward(), layout=layout, sweep=sweep, **options)
    sweep.assert_ran({"depthwise"})


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize(
    ("scheme", "layout"), [("planar", "channels_first"), ("interleaved", "channels_last")]
)
def test_pictures_whose_rows_are_pages(scheme, layout, dtype):
    options = {"groups": 2, "padding": 2}
    problem, sweep = Convolution((2, 2, 21, 1024), (2, 1, 5, 5), options), plans_named(scheme)
    verify.convolve(*problem.forward(dtype, dtype), layout=layout, sweep=sweep, **options)
    sweep.assert_ran({scheme + "_f64" * (dtype == "f64")}, on=VECTOR_ISAS)


def test_several_channels_under_a_small_kernel_on_rows_that_are_pages():
    problem, sweep = Convolution((1, 2, 11, 1024), (3, 2, 3, 3), {"padding": 1}), plans_named("planar")
    verify.convolve(*problem.forward(), layout="channels_first", sweep=sweep, padding=1)
    sweep.assert_ran({"planar"})
