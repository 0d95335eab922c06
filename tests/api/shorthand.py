"""Short ways to ask for primitives, and to run any of them."""

import numpy as np

from stridewise import dnnl
from support.tensors import ENGINE, STREAM, describe

ALG, PROP, TAG, TYPE = dnnl.algorithm, dnnl.prop_kind, dnnl.memory.format_tag, dnnl.memory.data_type
SRC, DST, WEIGHTS, BIAS = dnnl.DNNL_ARG_SRC, dnnl.DNNL_ARG_DST, dnnl.DNNL_ARG_WEIGHTS, dnnl.DNNL_ARG_BIAS
OPERAND = dnnl.DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | dnnl.DNNL_ARG_SRC_1
NONE = dnnl.memory.desc()


def md(*shape, dtype="f32", layout="channels_first"):
    return describe(shape, dtype, layout)


def attributes(*post_ops):
    """Each post-op is the end of an append_ method's name, and its arguments."""
    chain, attr = dnnl.post_ops(), dnnl.primitive_attr()
    for kind, *arguments in post_ops:
        getattr(chain, f"append_{kind}")(*arguments)
    attr.set_post_ops(chain)
    return attr


def resize(src, dst, alg=ALG.resampling_linear, attr=None, **options):
    options = dnnl.resampling_options(**options)
    make = dnnl.resampling_forward.primitive_desc
    return make(ENGINE, PROP.forward_inference, alg, src, dst, options, attr or attributes())


def per_axis(tensor, *values):
    return [[value] * (tensor.get_ndims() - 2) for value in values]


def pool(src, dst, kernel, stride=1, dilation=0, pad=(0, 0), alg=ALG.pooling_max, **options):
    window, options = per_axis(src, stride, kernel, dilation, *pad), dnnl.pooling_options(**options)
    return dnnl.pooling_forward.primitive_desc(ENGINE, PROP.forward_training, alg, src, dst, *window, options)


def conv(
    src, weights, dst, bias=NONE, stride=1, dilation=0, pad=(0, 0), alg="direct", mode="zeros", attr=None
):
    head = ENGINE, PROP.forward_training, ALG[f"convolution_{alg}"], src, weights, bias, dst
    window = per_axis(src, stride, dilation, *pad)
    return dnnl.convolution_forward.primitive_desc(
        *head, *window, dnnl.padding_mode[mode], attr or attributes()
    )


def weight_gradient(forward, weights, bias=NONE, prop=PROP.backward_weights):
    window = forward.get_strides(), forward.get_dilations(), forward.get_padding_l(), forward.get_padding_r()
    tensors = forward.src_desc(), weights, bias, forward.dst_desc()
    make = dnnl.convolution_backward_weights.primitive_desc
    return make(ENGINE, prop, ALG.convolution_direct, *tensors, *window, forward)


_PLAIN = [1, 17, 33, 41, 64, 129, 145, 161, 169]
_ARGUMENTS = [
    *_PLAIN,
    *(
        kind | arg
        for kind in (dnnl.DNNL_ARG_ATTR_SCALES, dnnl.DNNL_ARG_ATTR_ZERO_POINTS)
        for arg in _PLAIN[:3]
    ),
    *(
        dnnl.DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | arg
        for i in range(4)
        for arg in (dnnl.DNNL_ARG_SRC_1, WEIGHTS)
    ),
]


def descriptors(pd):
    found = {arg: pd.query_md(dnnl.query.exec_arg_md, arg) for arg in _ARGUMENTS}
    return {arg: desc for arg, desc in found.items() if not desc.is_zero()}


def outputs(primitive):
    """The bytes that a primitive writes for fixed inputs, which are small whole numbers in any layout."""
    pd, buffers, args = primitive.get_primitive_desc(), {}, {}
    for arg, desc in descriptors(pd).items():
        buffers[arg] = bytearray(desc.get_extent())
        args[arg] = dnnl.memory(desc, ENGINE, buffers[arg])
        values = np.random.default_rng(arg).integers(1, 9, desc.get_dims()).astype(np.float32)
        source = dnnl.memory(md(*values.shape), ENGINE, values)
        dnnl.reorder(source, args[arg]).execute(STREAM, source, args[arg])
    primitive.execute(STREAM, args)
    return [bytes(buffer) for arg, buffer in buffers.items() if pd.writes(arg)]
