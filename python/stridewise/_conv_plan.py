"""Turning the arguments of the convolution functions into a plan."""

import functools
from typing import Any, NamedTuple

import numpy as np

from stridewise import _core, dnnl
from stridewise._axes import (
    Layout,
    choice,
    entries_of,
    integer,
    layout_of,
    real,
    spelled_layout,
    unclear_layout,
    usual_layout,
)
from stridewise._conv_sums import Sums
from stridewise._errors import refusal
from stridewise._operands import Array, Operand, check_real, native
from stridewise._plans import Plan, cpu, unscoped
from stridewise._window import window_of

#: An eltwise algorithm with its alpha and beta. None takes the next of the caller's numbers.
_ACTIVATIONS: dict[str, tuple[str, float | None, float | None]] = {
    "relu": ("relu", 0, 0),
    "relu6": ("clamp", 0, 6),
    "gelu": ("gelu_erf", 0, 0),
    "silu": ("swish", 1, 0),
    "hardswish": ("hardswish", 1 / 6, 0.5),
    "sigmoid": ("logistic", 0, 0),
    "tanh": ("tanh", 0, 0),
    "leaky_relu": ("relu", None, 0),
    "clip": ("clamp", None, None),
}
_RESIDUAL = dnnl.DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | dnnl.DNNL_ARG_SRC_1


class Settings(NamedTuple):
    """The arguments that are not arrays, as they came."""

    stride: Any
    padding: Any
    dilation: Any
    groups: Any
    padding_mode: Any = "zeros"
    activation: Any = None
    algorithm: Any = "auto"
    layout: Any = None
    #: Not None makes it a transposed convolution.
    output_padding: Any = None


def append_activation(post_ops: dnnl.post_ops, activation: Any, *, f64: bool = False) -> None:
    """With `f64`, its parameters are not rounded to float32."""
    if activation is None:
        return
    name, *given = entries_of(activation) or [activation]
    function, *parameters = choice(name, _ACTIVATIONS, "activation")
    if len(given) != parameters.count(None):
        raise refusal(
            f"activation: got {activation!r}; expected a name, ('leaky_relu', slope) or ('clip', low, high)"
        )
    alpha, beta = (real(given.pop(0), "activation") if value is None else value for value in parameters)
    if function == "clamp" and not alpha <= beta:
        raise refusal(f"activation: got {activation!r}; expected low <= high")
    append = post_ops.append_eltwise_f64 if f64 else post_ops.append_eltwise
    append(dnnl.algorithm[f"eltwise_{function}"], alpha, beta)


def algorithm_of(settings: Settings) -> dnnl.algorithm:
    family = "convolution" if settings.output_padding is None else "deconvolution"
    methods = {name: dnnl.algorithm[f"{family}_{name}"] for name in ("auto", "direct", "winograd")}
    return choice(settings.algorithm, methods, "algorithm")


def padding_mode_of(settings: Settings) -> dnnl.padding_mode:
    return choice(settings.padding_mode, dnnl.padding_mode.__members__, "padding_mode")


def _layout_of(x: Array, weight: Array, layout: str | None) -> Layout:
    if layout is not None:
        axes = spelled_layout(layout, x.shape)
        rank = len(axes.spatial)
        if weight.ndim not in (rank, rank + 2):
            raise refusal(
                f"weight: got the shape {weight.shape}; expected {rank + 2} axes, "
                f"or {rank} spatial ones, for the layout {layout!r}"
            )
        return axes
    if weight.ndim == x.ndim < 3:
        return layout_of(x.shape, None, weight.shape)
    if not 3 <= weight.ndim <= 5 or x.ndim not in (weight.ndim, weight.ndim - 1):
        raise unclear_layout(x.shape, f"and a weight of the shape {weight.shape}")
    return usual_layout(x.ndim, weight.ndim - 2)


def describe_weights(weights: Operand, groups: int, transposed: bool) -> dnnl.memory.desc:
    """From PyTorch's order to groups, outputs, inputs, spatial."""
    (first, *sizes), (step, *steps) = weights.shape, weights.steps
    sizes, steps = [groups, first // groups, *sizes], [step * (first // groups), step, *steps]
    if transposed:
        sizes[1:3], steps[1:3] = sizes[2:0:-1], steps[2:0:-1]
    return dnnl.memory.desc(sizes, weights.data_type, steps)


def _channels(x: Array, weight: Array, axes: Layout, settings: Settings) -> tuple[tuple[int, ...], int, int]:
    """The weights' whole shape, the groups, and the result's channels."""
    channels, groups = axes.logical(x.shape)[1], integer(settings.groups, "groups")
    if weight.size == 0 or channels == 0:
        raise refusal(
            f"weight and x: got the shapes {weight.shape} and {x.shape}; expected no empty axis but the batch"
        )
    if weight.ndim == len(axes.spatial):
        if groups not in (1, channels):
            raise refusal(f"groups: got {groups}; expected 1, as this weight filters every channel alike")
        return (channels, 1, *weight.shape), channels, channels
    if weight.shape[0] % groups:
        raise refusal(
            f"groups: got {groups}; expected a divisor of the weight's first size, {weight.shape[0]}"
        )
    inputs, outputs = weight.shape[1] * groups, weight.shape[0]
    if settings.output_padding is not None:
        inputs, outputs = outputs, inputs
    if channels != inputs:
        reason = f"with {channels} channels where the weight {weight.shape} and groups={groups} take {inputs}"
        raise (
            unclear_layout(x.shape, reason)
            if settings.layout is None
            else refusal(f"x: got the shape {x.shape}, {reason}")
        )
    if "c" not in axes.letters and outputs != 1:
        raise refusal(
            f"layout: got {axes.letters!r}; expected a c axis, as the weight gives {outputs} channels"
        )
    return weight.shape, groups, outputs


class ConvolutionPlan(Plan):
    """Takes x, the weights, and then the bias and the residual if it has them.

    A residual that is `out` is not passed again.
    """

    def __init__(
        self,
        x: Array,
        weight: Array,
        bias: Array | None,
        residual: Array | None,
        out: Array | None,
        given: tuple[Any, ...],
        packed: bool,
        in_place: bool,
        sums: Sums = "float",
    ) -> None:
        settings = Settings(*given)
        self.transposed, self.algorithm = settings.output_padding is not None, algorithm_of(settings)
        for name, array in {"x": x, "weight": weight, "bias": bias, "residual": residual}.items():
            if array is not None:
                check_real(array, name)
        result_type = native(np.float32 if x.dtype.kind in "biu" else x.dtype, None, "x")
        dtype = np.dtype(np.float64) if sums == "wide" else result_type
        if sums != "float":
            self.algorithm = algorithm_of(settings._replace(algorithm="direct"))
        axes = _layout_of(x, weight, settings.layout)
        shape, self.groups, channels = _channels(x, weight, axes, settings)
        dims = axes.logical(x.shape)
        window = window_of(
            dims[2:],
            shape[2:],
            settings.stride,
            settings.padding,
            settings.dilation,
            output_padding=settings.output_padding,
        )

        source = Operand.of(x, dtype)
        target = source.result(axes.shape([dims[0], channels, *window.outputs]), result_type, out)
        self.weights = (
            Operand.of(weight, dtype) if weight.shape == shape else Operand(shape, dtype, range(len(shape)))
        )
        self.plain = describe_weights(self.weights, self.groups, self.transposed)
        inputs = {dnnl.DNNL_ARG_SRC: source, dnnl.DNNL_ARG_WEIGHTS: None if packed else self.weights}
        bias_desc = dnnl.memory.desc()
        if bias is not None:
            if bias.shape != (channels,) and not (bias.size == 1 and bias.ndim < 2 and weight.shape != shape):
                raise refusal(
                    f"bias: got the shape {bias.shape}; expected ({channels},), one per output channel"
                )
            wide = np.promote_types(dtype, np.float32)
            inputs[dnnl.DNNL_ARG_BIAS] = row = (
                Operand.of(bias, wide) if bias.shape == (channels,) else Operand((channels,), wide, [0])
            )
            bias_desc = dnnl.memory.desc(row.shape, row.data_type, row.steps)

        post_ops, attr = dnnl.post_ops(), dnnl.primitive_attr()
        if in_place:
            post_ops.append_sum()
        elif residual is not None:
            if residual.shape != target.shape:
                raise refusal(
                    f"residual: got the shape {residual.shape}; expected the result's {target.shape}"
                )
            inputs[_RESIDUAL] = addend = Operand.of(residual, dtype)
            post_ops.append_binary(dnnl.algorithm.binary_add, addend.describe(axes))
        append_activation(post_ops, settings.activation, f64=dtype == np.float64)
        attr.set_post_ops(post_ops)

        family = dnnl.deconvolution_forward if self.transposed else dnnl.convolution_forward
        any_layout = dnnl.memory.desc(self.plain.get_dims(), source.data_type, dnnl.memory.format_tag.any)
        describe = functools.partial(
            family.primitive_desc,
            cpu(),
            dnnl.prop_kind.forward_inference,
            self.algorithm,
            source.describe(axes),
            any_layout if packed else self.plain,
            bias_desc,
            target.describe(axes),
            window.strides,
            window.gaps,
            window.before,
            window.after,
            padding_mode_of(settings),
            attr,
        )
        # The "fast" policy would treat a request for direct as auto.
        desc = describe() if sums == "float" else _core._under_exact_policy(describe)
        super().__init__(desc, axes, inputs, {dnnl.DNNL_ARG_DST: target})
        #: Equal for plans that can share packed weights.
        self.packing = desc.weights_desc().get_blob()

    def packed(self, weight: Array, copies: dict[bytes, dnnl.memory]) -> dnnl.memory:
        """The weights in this plan's layout, packed into `copies` on first use."""
        if self.packing in copies:
            return copies[self.packing]
        with unscoped():
            packed = dnnl.memory(self.desc.weights_desc(), cpu())
            reorder = dnnl.reorder(dnnl.reorder.primitive_desc(cpu(), self.plain, cpu(), packed.get_desc()))
            _core._caller(reorder, [dnnl.DNNL_ARG_FROM, dnnl.DNNL_ARG_TO])(self.weights.take(weight), packed)
        return copies.setdefault(self.packing, packed)
