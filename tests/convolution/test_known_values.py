"""Small inputs with known answers, of the kinds that are easy to get wrong."""

import numpy as np
import pytest

from stridewise import dnnl
from support import run, verify
from support.checks import assert_same_bits
from support.tensors import DENSE_LAYOUTS
from support.values import noise, signal

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize(
    ("values", "kernel", "options", "expected"),
    [
        ([1] * 16, [1] * 8, {"padding": 7}, [*range(1, 8), *[8] * 9, *range(7, 0, -1)]),
        ([1, 2, 3, 4, 5], [1, 1, 1], {"dilation": 2, "padding": 2}, [4, 6, 9, 6, 8]),
        ([1, 2, 3], [1, 1, 1], {"transposed": True, "stride": 2}, [1, 1, 3, 2, 5, 3, 3]),
        ([1, 2, 3], [1, 10], {}, [21, 32]),
        ([1, 2, 3], [1, 10], {"transposed": True}, [1, 12, 23, 30]),
        ([1, 2, 3, 4, 5], [1], {"stride": 2, "padding": [(0, -1)]}, [1, 3]),
        ([1, 2, 3], [1], {"padding": 2}, [0, 0, 1, 2, 3, 0, 0]),
        ([1, 2, 3], [1], {"padding": 2, "padding_mode": "reflect"}, [3, 2, 1, 2, 3, 2, 1]),
        ([1, 2, 3], [1], {"padding": 2, "padding_mode": "replicate"}, [1, 1, 1, 2, 3, 3, 3]),
        ([1, 2, 3], [1], {"padding": 2, "padding_mode": "circular"}, [2, 3, 1, 2, 3, 1, 2]),
    ],
)
def test_a_signal_gives_these_values(values, kernel, options, expected, layout):
    assert run.convolve(signal(values), signal(kernel), layout=layout, **options).ravel().tolist() == expected


def test_a_strided_weight_gradient_counts_every_pixel_once():
    x, weights, gradient = (
        np.ones(shape, np.float32) for shape in [(32, 4, 32, 32), (8, 4, 1, 1), (32, 8, 16, 16)]
    )
    for result in run.weight_gradients.job(x, weights, gradient, stride=2).reproducible_result():
        assert (result == 8192).all()


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize(("groups", "kernel"), [(1, 1), (1, 3), (85, 3), (17, 3)])
def test_poisoned_memory_never_shows_in_85_channels(groups, kernel, layout):
    x, weights, gradient = (
        noise((1, 85, 7, 9)),
        noise((85, 85 // groups, kernel, kernel)),
        noise((1, 85, 7, 9), seed=1),
    )
    options = {
        "groups": groups,
        "padding": kernel // 2,
        "algorithm": "auto",
        "layout": layout,
        "every_plan": True,
    }
    verify.convolve(x, weights, weights_layout="any", **options)
    verify.source_gradient(x, weights, gradient, **options)
    verify.weight_gradients(x, weights, gradient, **options)


@pytest.mark.parametrize("strides", [[16, 1, 16, 16], [1, 1, 1, 1], [999, 1, 7, 3]])
def test_the_strides_of_axes_of_size_one_do_not_matter(strides):
    x = noise((1, 16, 1, 1))
    job = run.convolve.job(x, noise((8, 16, 1, 1)))
    packed = job.run()
    job.arguments[2] = src = dnnl.memory.desc(x.shape, dnnl.memory.data_type.f32, strides)
    job.inputs[dnnl.DNNL_ARG_SRC] = x, src
    assert_same_bits(job.run(desc=job.describe()), packed)


@pytest.mark.parametrize("transposed", [False, True])
def test_an_empty_batch_gives_empty_results_and_zero_weight_gradients(transposed):
    x, weights, options = noise((0, 5, 6, 6)), noise((5, 5, 3, 3)), {"padding": 1, "transposed": transposed}
    assert run.convolve(x, weights, **options).shape == x.shape
    assert run.source_gradient(x, weights, x, **options).shape == x.shape
    for result in run.weight_gradients(x, weights, x, **options):
        assert (result == 0).all()
