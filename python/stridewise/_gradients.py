"""The backward plans that go with the functions' plans. Each is a `build` for `plan_for`."""

from typing import Any

from stridewise import dnnl
from stridewise._conv_plan import ConvolutionPlan, describe_weights
from stridewise._operands import Array, Operand
from stridewise._plans import Plan, cpu


def _incoming(gradient: Array, forward: Plan) -> Operand:
    """A gradient that needs a copy anyway, such as a broadcast one, takes the forward result's order."""
    result = forward.outputs[0]
    operand = Operand.of(gradient, result.dtype)
    return result.result(result.shape, result.dtype) if operand.copied else operand


def _workspace(array: Array, forward: Plan) -> Operand:
    """The primitive takes the workspace in the forward pass's layout, so one in any other is copied."""
    given, expected = Operand.of(array, array.dtype), forward.outputs[1]
    strides = zip(array.shape, given.strides, expected.strides, strict=True)
    return given if all(size == 1 or own == wanted for size, own, wanted in strides) else expected


def _source(forward: Plan) -> Operand:
    source = forward.inputs[0]
    assert source is not None
    return source


def _window(desc: dnnl.primitive_desc) -> list[Any]:
    return [desc.get_strides(), desc.get_dilations(), desc.get_padding_l(), desc.get_padding_r()]


def plan_source_gradient(gradient: Array, other: Array | None, forward: Plan) -> Plan:
    """Takes the result's gradient, and then a convolution's weights or a max pooling's workspace."""
    hint, axes, source = forward.desc, forward.layout, _source(forward)
    incoming, outgoing = _incoming(gradient, forward), source.result(source.shape, source.dtype)
    inputs = {dnnl.DNNL_ARG_DIFF_DST: incoming}
    tensors: list[Any] = [outgoing.describe(axes), incoming.describe(axes)]
    family: Any = dnnl.resampling_backward
    algorithm, window = hint.get_algorithm(), []
    if isinstance(forward, ConvolutionPlan):
        family = dnnl.deconvolution_backward_data if forward.transposed else dnnl.convolution_backward_data
        algorithm, window = forward.algorithm, _window(hint)
        inputs[dnnl.DNNL_ARG_WEIGHTS] = forward.weights
        tensors.insert(1, forward.plain)
    elif hint.get_kind() is dnnl.primitive.kind.pooling:
        family = dnnl.pooling_backward
        if kernel := hint.get_kernel():
            window = _window(hint)
            window.insert(1, kernel)
        if other is not None:
            inputs[dnnl.DNNL_ARG_WORKSPACE] = _workspace(other, forward)
    desc = family.primitive_desc(cpu(), algorithm, *tensors, *window, hint)
    return Plan(desc, axes, inputs, {dnnl.DNNL_ARG_DIFF_SRC: outgoing})


def plan_weight_gradients(gradient: Array, forward: ConvolutionPlan) -> Plan:
    """Takes x and the result's gradient. Gives the weights' gradient, and the bias's if there is one."""
    hint, axes, source, incoming = (
        forward.desc,
        forward.layout,
        _source(forward),
        _incoming(gradient, forward),
    )
    weights = forward.weights.result(forward.weights.shape, source.dtype)
    outputs, bias = {dnnl.DNNL_ARG_DIFF_WEIGHTS: weights}, dnnl.memory.desc()
    if sizes := hint.bias_desc().get_dims():
        outputs[dnnl.DNNL_ARG_DIFF_BIAS] = row = Operand(tuple(sizes), source.dtype, [0])
        bias = dnnl.memory.desc(sizes, row.data_type, row.steps)
    family: Any = (
        dnnl.deconvolution_backward_weights if forward.transposed else dnnl.convolution_backward_weights
    )
    tensors = (
        source.describe(axes),
        describe_weights(weights, forward.groups, forward.transposed),
        bias,
        incoming.describe(axes),
    )
    desc = family.primitive_desc(cpu(), forward.algorithm, *tensors, *_window(hint), hint)
    return Plan(desc, axes, {dnnl.DNNL_ARG_SRC: source, dnnl.DNNL_ARG_DIFF_DST: incoming}, outputs)
