"""Convolution and deconvolution through the classes.

`algorithm` is "direct", "winograd" or "auto". `weights_layout` is a layout's name, or "any" for packed
weights.
"""

from stridewise import dnnl
from support.attributes import UNQUANTIZED
from support.reference.convolution import output_shape
from support.run.job import Attr, Job, layout_pair, runner, window_arguments
from support.tensors import ENGINE, describe, describe_array
from support.values import type_name
from support.window import window


class _Layer:
    """What the descriptors of the three directions have in common."""

    def __init__(
        self,
        x,
        weights,
        dtype,
        *,
        algorithm="direct",
        layout="channels_last",
        weights_layout="channels_first",
        groups=1,
        transposed=False,
        output_padding=0,
        padding_mode="zeros",
        **geometry,
    ):
        self.name = "deconvolution" if transposed else "convolution"
        self.algorithm = getattr(dnnl.algorithm, f"{self.name}_{algorithm}")
        self.groups, self.transposed, self.dtype = groups, transposed, dtype
        shape = output_shape(
            x, weights, groups=groups, transposed=transposed, output_padding=output_padding, **geometry
        )
        src_layout, dst_layout = layout_pair(layout)
        self.src, self.dst = describe_array(x, src_layout), describe(shape, dtype, dst_layout)
        self.values = self._grouped(weights)
        self.weights = describe_array(self.values, weights_layout)
        self.window = window_arguments(window(x.ndim - 2, weights.shape[2:], **geometry))
        self.mode = [] if padding_mode == "zeros" else [getattr(dnnl.padding_mode, padding_mode)]

    def _grouped(self, weights):
        weights = weights.reshape(self.groups, -1, *weights.shape[1:])
        weights = weights.swapaxes(1, 2) if self.transposed else weights
        return weights if self.groups > 1 else weights[0]

    def ungrouped(self, weights):
        weights = weights if self.groups > 1 else weights[None]
        weights = weights.swapaxes(1, 2) if self.transposed else weights
        return weights.reshape(-1, *weights.shape[2:])

    def kind(self, direction):
        return getattr(dnnl, f"{self.name}_{direction}")

    def forward_arguments(self, src, weights, bias):
        tensors = src, weights, bias, self.dst
        return [dnnl.prop_kind.forward_training, self.algorithm, *tensors, *self.window, *self.mode]

    def backward_arguments(self, *bias):
        # A gradient may be wider than the tensor that the forward pass takes.
        factors = (describe(desc.get_dims(), self.dtype, "any") for desc in (self.src, self.weights))
        hint = self.kind("forward").primitive_desc(
            ENGINE, *self.forward_arguments(*factors, dnnl.memory.desc())
        )
        return [self.algorithm, self.src, self.weights, *bias, self.dst, *self.window, hint]


@runner
def convolve(x, weights, bias=None, *, dtype=None, post_ops=(), quantization=UNQUANTIZED, **options):
    layer = _Layer(x, weights, dtype or type_name(x), **options)
    inputs = {dnnl.DNNL_ARG_SRC: (x, layer.src), dnnl.DNNL_ARG_WEIGHTS: (layer.values, layer.weights)}
    bias_desc = dnnl.memory.desc()
    if bias is not None:
        bias_desc = describe_array(bias)
        inputs[dnnl.DNNL_ARG_BIAS] = bias, bias_desc
    attr = Attr(post_ops).quantize(quantization, layer.groups > 1)
    return Job(
        layer.kind("forward"),
        layer.forward_arguments(layer.src, layer.weights, bias_desc),
        inputs,
        {dnnl.DNNL_ARG_DST: "dst_desc"},
        attr,
    )


@runner
def source_gradient(x, weights, gradient, **options):
    layer = _Layer(x, weights, type_name(gradient), **options)
    inputs = {
        dnnl.DNNL_ARG_DIFF_DST: (gradient, layer.dst),
        dnnl.DNNL_ARG_WEIGHTS: (layer.values, layer.weights),
    }
    outputs = {dnnl.DNNL_ARG_DIFF_SRC: "diff_src_desc"}
    return Job(layer.kind("backward_data"), layer.backward_arguments(), inputs, outputs)


class _WeightGradients(Job):
    def __init__(self, layer, x, gradient, bias):
        self.layer = layer
        inputs = {dnnl.DNNL_ARG_SRC: (x, layer.src), dnnl.DNNL_ARG_DIFF_DST: (gradient, layer.dst)}
        outputs = {dnnl.DNNL_ARG_DIFF_WEIGHTS: "diff_weights_desc"}
        outputs |= {dnnl.DNNL_ARG_DIFF_BIAS: "diff_bias_desc"} if bias else {}
        super().__init__(layer.kind("backward_weights"), layer.backward_arguments(*bias), inputs, outputs)

    def as_reference(self, results):
        weights, *bias = results if isinstance(results, tuple) else [results]
        return (self.layer.ungrouped(weights), *bias)


@runner
def weight_gradients(x, weights, gradient, *, with_bias=True, **options):
    """A tuple: the gradient of the weights, then that of the bias if it is wanted."""
    bias = [describe(gradient.shape[1:2], type_name(weights))] if with_bias else []
    return _WeightGradients(_Layer(x, weights, type_name(gradient), **options), x, gradient, bias)
