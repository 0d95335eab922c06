"""Backward eltwise, against differences of the functions' formulas."""

import numpy as np
import pytest

from stridewise import dnnl
from support.attributes import ELTWISE
from support.tensors import ENGINE, STREAM, Tensor, describe, describe_array
from support.values import noise

SUFFIX = "_use_dst_for_bwd"
NAMES = [
    each.name[8:] for each in dnnl.algorithm if each.name.startswith("eltwise_") and "round" not in each.name
]
NO_HINT = dnnl.eltwise_forward.primitive_desc()


def gradient_of(name, data, given, alpha=0.0, beta=0.0, layouts=("channels_first",) * 3, in_place=False):
    descs = [describe_array(data, layout) for layout in layouts]
    pd = dnnl.eltwise_backward.primitive_desc(
        ENGINE, dnnl.algorithm[f"eltwise_{name}"], *descs, alpha, beta, NO_HINT
    )
    diff_dst, values = Tensor(descs[1], given), Tensor(descs[2], data)
    diff_src = diff_dst if in_place else Tensor(descs[0])
    restored = dnnl.primitive.from_cache_blob(ENGINE, dnnl.eltwise_backward(pd).get_cache_blob())
    assert isinstance(restored, dnnl.eltwise_backward)
    arguments = {
        dnnl.DNNL_ARG_DST if name.endswith(SUFFIX) else dnnl.DNNL_ARG_SRC: values.memory,
        dnnl.DNNL_ARG_DIFF_DST: diff_dst.memory,
        dnnl.DNNL_ARG_DIFF_SRC: diff_src.memory,
    }
    restored.execute(STREAM, arguments)
    return diff_src.result()


@pytest.mark.parametrize(("dtype", "error"), [("float32", 3e-6), ("float64", 2e-8)])
@pytest.mark.parametrize("name", NAMES)
def test_each_function(isa, name, dtype, error):
    function, alpha, beta = ELTWISE[name.removesuffix(SUFFIX)], 0.25, 1.5
    # No sample lies on a corner.
    x = (np.arange(-300, 300).reshape(2, 3, 100) + 0.5) / 32
    x = abs(x) + 0.25 if name.startswith(("sqrt", "log", "pow")) and "logistic" not in name else x
    slope = (function(x + 1e-5, alpha, beta) - function(x - 1e-5, alpha, beta)) / 2e-5
    data, given = function(x, alpha, beta) if name.endswith(SUFFIX) else x, noise(x.shape)
    actual = gradient_of(name, data.astype(dtype), given.astype(dtype), alpha, beta)
    np.testing.assert_allclose(actual, given * slope, error, error)


@pytest.mark.parametrize(
    "name", ["tanh", "logistic", "swish", "gelu_erf", "gelu_tanh", "mish", "elu", "soft_relu"]
)
def test_far_from_zero_the_slope_is_its_limit(isa, name):
    x = np.float32([[[-np.inf, -1e30, 1e30, np.inf]]])
    high = 0 if name in ("tanh", "logistic") else 1
    np.testing.assert_allclose(
        gradient_of(name, x, np.ones_like(x), 1).ravel(), [0, 0, high, high], atol=1e-6
    )


@pytest.mark.parametrize(
    ("layouts", "in_place"),
    [(("8c", "channels_last", "cropped"), False), (("16c", "16c", "scattered"), True)],
)
def test_any_layouts_and_in_place(layouts, in_place):
    x, given = noise([2, 19, 7, 9]), noise([2, 19, 7, 9])[::-1].copy()
    assert np.array_equal(gradient_of("relu", x, given, layouts=layouts, in_place=in_place), given * (x > 0))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("round", ([2, 3], "f32"), "has a gradient"),
        ("relu", ([2, 4], "f32"), "data: got"),
        ("relu", ([2, 3], "u8"), "u8"),
    ],
)
def test_what_has_no_gradient_is_refused(name, data, message):
    desc = describe([2, 3], "f32")
    with pytest.raises(dnnl.error, match=message):
        dnnl.eltwise_backward.primitive_desc(
            ENGINE, dnnl.algorithm[f"eltwise_{name}"], desc, desc, describe(*data), NO_HINT
        )
