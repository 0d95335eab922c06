"""A constructor call that fits no overload says which argument is wrong."""

import pytest

from bindings.samples import ALG, ENGINE, LARGE, ONE, SMALL, TAG, TRAINING, TYPE, WEIGHTS, ZERO
from stridewise import dnnl

RESAMPLING, CONVOLUTION = dnnl.resampling_forward.primitive_desc, dnnl.convolution_forward.primitive_desc
START = ENGINE, TRAINING, ALG.resampling_linear

CALLS = {
    "argument 3, aalgorithm, is 'linear'; expected algorithm": lambda: RESAMPLING(
        ENGINE, TRAINING, "linear", SMALL, LARGE
    ),
    "argument 5, dst_desc, is missing": lambda: RESAMPLING(*START, SMALL),
    "there is no argument 'atr'": lambda: RESAMPLING(*START, SMALL, LARGE, atr=None),
    r"argument 7, strides, is \[1.5, 1\]": lambda: CONVOLUTION(
        ENGINE, TRAINING, ALG.convolution_auto, LARGE, WEIGHTS, SMALL, [1.5, 1], ZERO, ZERO
    ),
    "argument 9, padding_r, is 0": lambda: CONVOLUTION(
        ENGINE, TRAINING, ALG.convolution_auto, LARGE, WEIGHTS, SMALL, ONE, ZERO, 0
    ),
    "argument 2, adata_type, is 'f32'; expected memory.data_type": lambda: dnnl.memory.desc(
        [2], "f32", TAG.a
    ),
    "argument 4, allow_empty, is None; expected bool": lambda: dnnl.memory.desc([2], TYPE.f32, TAG.a, None),
    "argument 6, alpha, is '1'; expected float": lambda: dnnl.eltwise_forward.primitive_desc(
        ENGINE, TRAINING, ALG.eltwise_relu, SMALL, SMALL, alpha="1"
    ),
}


@pytest.mark.parametrize("reason", CALLS)
def test_the_wrong_argument_is_named_in_a_few_lines(reason):
    with pytest.raises(TypeError, match=reason) as raised:
        CALLS[reason]()
    assert len(str(raised.value)) < 330
