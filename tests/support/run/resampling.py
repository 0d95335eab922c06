"""Resampling and separable filters through the classes."""

from stridewise import dnnl
from support.reference.resampling import scaled
from support.run.job import Attr, Job, layout_pair, runner
from support.tensors import describe, describe_array
from support.values import type_name

ENUMS = {
    "coordinates": dnnl.coordinate_mode,
    "rounding": dnnl.rounding_mode,
    "edge": dnnl.edge_mode,
    "match": dnnl.match_mode,
}


@runner
def resample(x, size, method="linear", *, layout="channels_first", dtype=None, post_ops=(), **options):
    src_layout, dst_layout = layout_pair(layout)
    size = size or [scaled(*axis)[0] for axis in zip(x.shape[2:], options["scales"], strict=True)]
    src = describe_array(x, src_layout)
    dst = describe([*x.shape[:2], *size], dtype or type_name(x), dst_layout)
    options = {
        name: getattr(ENUMS[name], value) if name in ENUMS else value for name, value in options.items()
    }
    algorithm = getattr(dnnl.algorithm, f"resampling_{method}")
    arguments = [dnnl.prop_kind.forward_training, algorithm, src, dst, dnnl.resampling_options(**options)]
    inputs = {dnnl.DNNL_ARG_SRC: (x, src)}
    return Job(dnnl.resampling_forward, arguments, inputs, {dnnl.DNNL_ARG_DST: "dst_desc"}, Attr(post_ops))


@runner
def resample_gradient(x, gradient, method="linear", **options):
    hint = resample.job(x, gradient.shape[2:], method, dtype=type_name(gradient), **options).desc
    arguments = [hint.get_algorithm(), hint.src_desc(), hint.dst_desc(), hint]
    inputs = {dnnl.DNNL_ARG_DIFF_DST: (gradient, hint.dst_desc())}
    return Job(dnnl.resampling_backward, arguments, inputs, {dnnl.DNNL_ARG_DIFF_SRC: "diff_src_desc"})


@runner
def filter_separably(x, kernels, layout="channels_last"):
    """With kernels of odd lengths, into a result of the same shape."""
    desc, padding = describe_array(x, layout), [len(kernel) // 2 for kernel in kernels]
    arguments = [dnnl.prop_kind.forward_inference, desc, desc, kernels, [1] * len(kernels), padding, padding]
    inputs, outputs = {dnnl.DNNL_ARG_SRC: (x, desc)}, {dnnl.DNNL_ARG_DST: "dst_desc"}
    return Job(dnnl.separable_forward, [*arguments, dnnl.padding_mode.symmetric], inputs, outputs)
