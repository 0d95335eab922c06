"""Subclasses of PyTorch's modules that add no state, so a module can become one in place."""

import inspect
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from stridewise._conv_plan import ConvolutionPlan, Settings
from stridewise._operands import Array
from stridewise._plans import plan_for
from stridewise.torch import _functional
from stridewise.torch._autograd import needs_gradient, run, serves, to_array
from stridewise.torch._functional import convolve, layout_of

Model = TypeVar("Model", bound=nn.Module)

_SAMPLES, _SAMPLE_LENGTH = 64, 256


def _fingerprint(weight: Tensor, array: Array) -> tuple[Any, ...]:
    """Changes with the weights.

    PyTorch's version counter misses writes through `.data`, so the values count too: all of a small tensor's,
    and evenly spaced runs of a large one's, since reading it all would cost as much as a convolution.
    """
    values = array.ravel("K")
    if (spacing := values.size // _SAMPLES) > _SAMPLE_LENGTH:
        values = values[: spacing * _SAMPLES].reshape(_SAMPLES, spacing)[:, :_SAMPLE_LENGTH]
    version = None if torch.is_inference(weight) else weight._version
    return version, weight.data_ptr(), array.shape, array.strides, array.dtype, values.tobytes()


class _Packed(dict[bytes, Any]):
    """Packed copies of one state of a module's weights. A copy or a pickle starts empty."""

    fingerprint: tuple[Any, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Packed, ()


def _convolve(module: Any, x: Tensor, theirs: Any, output_padding: Any = None) -> Tensor:
    weight, bias, layout = module.weight, module.bias, layout_of(x, len(module.kernel_size))
    settings = Settings(
        module.stride,
        module.padding,
        module.dilation,
        module.groups,
        module.padding_mode,
        layout=layout,
        output_padding=output_padding,
    )
    if not serves(x, weight, bias) or not layout or needs_gradient(x, weight, bias):
        return convolve(theirs, x, weight, bias, settings)
    source, plain, biases = to_array(x), to_array(weight), [] if bias is None else [to_array(bias)]
    plan = plan_for(ConvolutionPlan, (source, plain, *biases, None, None, None)[:5], (settings, True, False))
    packed, fingerprint = getattr(module, "_stridewise_packed", None), _fingerprint(weight, plain)
    if packed is None or packed.fingerprint != fingerprint:
        module._stridewise_packed = packed = _Packed()
        packed.fingerprint = fingerprint
    return run(plan, [source, plan.packed(plain, packed), *biases])[0]


def _conv_forward(self: Any, input: Tensor) -> Tensor:
    if not serves(input):
        result: Tensor = self._conv_forward(input, self.weight, self.bias)
        return result
    return _convolve(self, input, self._conv_forward)


def _conv_transpose_forward(self: Any, input: Tensor, output_size: list[int] | None = None) -> Tensor:
    rank = len(self.kernel_size)
    extra = self._output_padding(
        input, output_size, self.stride, self.padding, self.kernel_size, rank, self.dilation
    )
    theirs = _functional._theirs(
        "conv_transpose", rank, self.stride, self.padding, extra, self.groups, self.dilation
    )
    return _convolve(self, input, theirs, extra) if serves(input) else theirs(input, self.weight, self.bias)


def _forward_through(function: Any) -> Any:
    """A `forward` that passes on those of the function's arguments that the module has as attributes."""
    names = list(inspect.signature(function).parameters)[1:]

    def forward(self: nn.Module, input: Tensor) -> Any:
        return function(input, **{name: vars(self)[name] for name in names if name in vars(self)})

    return forward


def _replacements() -> dict[type, type]:
    forwards = dict.fromkeys(
        ["Upsample", "UpsamplingNearest2d", "UpsamplingBilinear2d"], _forward_through(_functional.interpolate)
    )
    pools = {
        "MaxPool": "max_pool",
        "AvgPool": "avg_pool",
        "AdaptiveMaxPool": "adaptive_max_pool",
        "AdaptiveAvgPool": "adaptive_avg_pool",
    }
    for rank in ("1d", "2d", "3d"):
        forwards |= {f"Conv{rank}": _conv_forward, f"ConvTranspose{rank}": _conv_transpose_forward}
        forwards |= {
            name + rank: _forward_through(getattr(_functional, function + rank))
            for name, function in pools.items()
        }
    classes = {
        name: type(name, (getattr(nn, name),), {"forward": forward, "__module__": __name__})
        for name, forward in forwards.items()
    }
    globals().update(classes)  # Stored pickles of whole models find them here by name.
    return {getattr(nn, name): replacement for name, replacement in classes.items()}


_REPLACEMENTS = _replacements()


def accelerate(model: Model) -> Model:
    """Moves the model's convolution, pooling and upsampling modules to stridewise, in place, and returns it.

    Parameters, hooks and `state_dict` keys stay as they are. Subclasses of those modules are left alone.
    Without gradients, weights are packed once, and again when they change.

    >>> model = accelerate(nn.Sequential(nn.Conv2d(3, 8, 3), nn.MaxPool2d(2)))
    >>> model(torch.ones(1, 3, 10, 10)).shape
    torch.Size([1, 8, 4, 4])
    """
    for module in model.modules():
        module.__class__ = _REPLACEMENTS.get(type(module), type(module))
    return model
