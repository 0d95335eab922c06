"""Eltwise and reorder through the classes."""

import numpy as np

from stridewise import dnnl
from support.run.job import Attr, Job, layout_pair, runner
from support.tensors import ENGINE, describe, describe_array
from support.values import type_name

OUTPUT = {dnnl.DNNL_ARG_DST: "dst_desc"}


def _descriptors(x, layout, dtype):
    src_layout, dst_layout = layout_pair(layout)
    return describe_array(x, src_layout), describe(x.shape, dtype or type_name(x), dst_layout)


@runner
def eltwise(x, name, alpha=0.0, beta=0.0, *, layout="channels_first", dtype=None, post_ops=()):
    src, dst = _descriptors(x, layout, dtype)
    function = getattr(dnnl.algorithm, f"eltwise_{name}")
    arguments = [dnnl.prop_kind.forward_inference, function, src, dst, alpha, beta]
    return Job(dnnl.eltwise_forward, arguments, {dnnl.DNNL_ARG_SRC: (x, src)}, OUTPUT, Attr(post_ops))


@runner
def reorder(x, *, layout="channels_first", dtype=None, post_ops=(), scales=None, zero_points=None):
    """`scales` and `zero_points` map DNNL_ARG_SRC or DNNL_ARG_DST to an array that broadcasts to `x`."""
    src, dst = _descriptors(x, layout, dtype)
    attr = Attr(post_ops)
    for given, set_mask, kind in [
        (scales, attr.attr.set_scales_mask, dnnl.DNNL_ARG_ATTR_SCALES),
        (zero_points, attr.attr.set_zero_points_mask, dnnl.DNNL_ARG_ATTR_ZERO_POINTS),
    ]:
        for argument, values in (given or {}).items():
            set_mask(argument, sum(1 << axis for axis, size in enumerate(values.shape) if size > 1))
            flat = np.ravel(values)
            attr.inputs[kind | argument] = flat, describe_array(flat)
    return Job(dnnl.reorder, [src, ENGINE, dst], {dnnl.DNNL_ARG_SRC: (x, src)}, OUTPUT, attr)
