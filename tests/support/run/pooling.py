"""Pooling through the classes."""

from stridewise import dnnl
from support.run.job import Attr, Job, layout_pair, runner, window_arguments
from support.tensors import describe, describe_array
from support.values import type_name
from support.window import window


@runner
def pool(
    x,
    method,
    kernel=None,
    *,
    size=None,
    ceil_mode=False,
    record=None,
    layout="channels_first",
    dtype=None,
    post_ops=(),
    **geometry,
):
    """With `record` ("workspace" or "indices") the result is the maxima and their places."""
    sliding = []
    if kernel is not None:
        axes = window(x.ndim - 2, kernel, **geometry)
        size = size or [
            axis.outputs(inputs, ceil_mode) for axis, inputs in zip(axes, x.shape[2:], strict=True)
        ]
        sliding = list(window_arguments(axes))
        sliding.insert(1, [axis.kernel for axis in axes])
    src_layout, dst_layout = layout_pair(layout)
    src = describe_array(x, src_layout)
    dst = describe([*x.shape[:2], *size], dtype or type_name(x), dst_layout)
    propagation = (
        dnnl.prop_kind.forward_training if record == "workspace" else dnnl.prop_kind.forward_inference
    )
    options = dnnl.pooling_options(ceil_mode=ceil_mode, indices=record == "indices")
    arguments = [propagation, getattr(dnnl.algorithm, f"pooling_{method}"), src, dst, *sliding, options]
    outputs = {dnnl.DNNL_ARG_DST: "dst_desc"} | (
        {dnnl.DNNL_ARG_WORKSPACE: "workspace_desc"} if record else {}
    )
    return Job(dnnl.pooling_forward, arguments, {dnnl.DNNL_ARG_SRC: (x, src)}, outputs, Attr(post_ops))


@runner
def pool_gradient(
    x, gradient, method, kernel=None, *, record="workspace", tamper=lambda places: places, **options
):
    """For a maximum, the forward pass runs first, and `tamper` may replace the places that it recorded."""
    forward = pool.job(x, method, kernel, record=record, dtype=type_name(gradient), **options)
    hint = forward.desc
    inputs = {dnnl.DNNL_ARG_DIFF_DST: (gradient, hint.dst_desc())}
    if method == "max":
        inputs[dnnl.DNNL_ARG_WORKSPACE] = tamper(forward.run()[1]), hint.workspace_desc()
    without_propagation_and_options = forward.arguments[1:-2]
    outputs = {dnnl.DNNL_ARG_DIFF_SRC: "diff_src_desc"}
    return Job(dnnl.pooling_backward, [*without_propagation_and_options, hint], inputs, outputs)
