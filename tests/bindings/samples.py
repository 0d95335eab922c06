"""Small problems for every primitive class."""

import numpy as np

from stridewise import dnnl

ENGINE = dnnl.engine(dnnl.engine.kind.cpu, 0)
STREAM = dnnl.stream(ENGINE)
TYPE, TAG, ALG = dnnl.memory.data_type, dnnl.memory.format_tag, dnnl.algorithm
SRC, DST = dnnl.DNNL_ARG_SRC, dnnl.DNNL_ARG_DST
TRAINING = dnnl.prop_kind.forward_training


def desc(*dims, tag=None, data_type=TYPE.f32):
    return dnnl.memory.desc(dims, data_type, tag or TAG["abcdef"[: len(dims)]])


LARGE, SMALL, WEIGHTS, BIAS = desc(1, 2, 4, 4), desc(1, 2, 2, 2), desc(2, 2, 3, 3), desc(2)
ONE, TWO, ZERO = [1, 1], [2, 2], [0, 0]


def descriptor(name):
    """A descriptor for the class of this name."""
    make = getattr(dnnl, name).primitive_desc
    family, _, direction = name.partition("_")
    if name == "reorder":
        return make(ENGINE, LARGE, ENGINE, desc(1, 2, 4, 4, tag=TAG.nhwc))
    if name == "separable_forward":
        return make(ENGINE, TRAINING, LARGE, SMALL, [[1, 2], None], TWO, ZERO, ZERO, dnnl.padding_mode.zeros)
    algorithm, *rest = {
        "eltwise": [ALG.eltwise_relu, LARGE, LARGE],
        "resampling": [ALG.resampling_linear, SMALL, LARGE],
        "pooling": [ALG.pooling_avg_include_padding, LARGE, SMALL, TWO, TWO, ZERO, ZERO, ZERO],
        "convolution": [ALG.convolution_direct, LARGE, WEIGHTS, SMALL, ONE, ZERO, ZERO],
        "deconvolution": [ALG.deconvolution_direct, SMALL, WEIGHTS, LARGE, ONE, ZERO, ZERO],
    }[family]
    if direction == "forward":
        return make(ENGINE, TRAINING, algorithm, *rest)
    return make(ENGINE, algorithm, *rest, descriptor(f"{family}_forward"))


PRIMITIVES = [
    "reorder",
    "eltwise_forward",
    "separable_forward",
    *(f"{family}_{way}" for family in ("resampling", "pooling") for way in ("forward", "backward")),
    *(
        f"{family}_{way}"
        for family in ("convolution", "deconvolution")
        for way in ("forward", "backward_data", "backward_weights")
    ),
]


def resize():
    return dnnl.resampling_forward(descriptor("resampling_forward"))


def results(primitive):
    """The bytes of a primitive's outputs for fixed inputs."""
    pd, random, args = primitive.get_primitive_desc(), np.random.default_rng(0), {}
    for name in ("SRC", "DST", "WEIGHTS", "BIAS", "DIFF_SRC", "DIFF_DST", "DIFF_WEIGHTS", "DIFF_BIAS"):
        arg = getattr(dnnl, f"DNNL_ARG_{name}")
        if md := pd.query_md(dnnl.query.exec_arg_md, arg):
            values = random.standard_normal(md.get_size() // 4, np.float32)
            args[arg] = dnnl.memory(md, ENGINE, values * np.float32("nan" if pd.writes(arg) else 1))
    primitive.execute(STREAM, args)
    outputs = [memory.numpy() for arg, memory in args.items() if pd.writes(arg)]
    assert outputs and all(np.isfinite(output).all() for output in outputs)
    return [output.tobytes() for output in outputs]
