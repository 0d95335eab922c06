"""Our kernels for PyTorch's convolution operators."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from stridewise import _core
from stridewise._functions.windows import window_of
from stridewise.torch._packing import snapshot_of
from stridewise.torch._tensors import OperatorKernel, are_floats, array_of, empty, format_of, layout_of

#: Arguments of the compiled functions, by name.
Settings = dict[str, Any]

#: With fewer multiplications, our Python overhead exceeds the time of PyTorch's kernel.
LEAST_PRODUCTS = 1 << 18


@functools.lru_cache(maxsize=1024)
def _geometry(
    x: torch.Size, weight: torch.Size, groups: int, transposed: bool, *window: tuple[int, ...]
) -> tuple[Settings, tuple[int, ...]]:
    """The settings, and the shape of the result."""
    stride, padding, dilation, extra = (each[0] if len(each) == 1 else each for each in window)
    layout, output_padding = layout_of(len(x), len(x) - 2), extra if transposed else None
    sizes = window_of(x[2:], weight[2:], stride, padding, dilation, output_padding=output_padding).outputs
    settings = {
        "stride": stride,
        "padding": padding,
        "dilation": dilation,
        "groups": groups,
        "layout": layout,
        "output_padding": output_padding,
    }
    return settings, (x[0], weight[1] * groups if transposed else weight[0], *sizes)


def _problem(
    x: Tensor, weight: Tensor, bias: Tensor | None, arguments: Sequence[Any]
) -> tuple[Settings, tuple[int, ...], torch.memory_format] | None:
    """The geometry and the results' memory format, or None to leave the call to PyTorch."""
    stride, padding, dilation, transposed, extra, groups = arguments
    if not are_floats(x, weight, bias) or not 3 <= x.dim() == weight.dim() <= 5:
        return None
    if any(extra) and not transposed:
        return None
    window = tuple(stride), tuple(padding), tuple(dilation), tuple(extra)
    settings, shape = _geometry(x.shape, weight.shape, groups, transposed, *window)
    if math.prod(x.shape if transposed else shape) * math.prod(weight.shape[1:]) < LEAST_PRODUCTS:
        return None
    # The format depends on which of its kernels PyTorch would take. Asking also runs its checks.
    backend = torch._C._select_conv_backend(x, weight, bias, *arguments)
    if x.dim() == 3:
        # PyTorch makes the input contiguous and both tensors 2-D. Either may still look channels-last.
        planes = [tensor.unsqueeze(2) for tensor in ((weight, x) if x.is_contiguous() else (weight,))]
        plain = all(format_of(tensor) == torch.contiguous_format for tensor in planes)
        return (settings, shape, torch.contiguous_format) if plain else None
    order = torch._C._conv_determine_backend_memory_format(x, weight, backend)
    # Some of its kernels join the groups' results, and so lose the format if they have just one pixel.
    if order != torch.contiguous_format and groups > 1 and math.prod(shape[2:]) == 1:
        return None
    return settings, shape, order


def _convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *arguments: Any) -> Tensor | None:
    if not (problem := _problem(x, weight, bias, arguments[:6])):  # The others are for cuDNN.
        return None
    settings, shape, order = problem
    # Weights that are being trained, or that were just computed, would be packed anew in every call.
    lasting = (
        isinstance(weight, torch.nn.Parameter)
        and not (weight.requires_grad and torch.is_grad_enabled())
        and (weight.is_contiguous() or weight.is_contiguous(memory_format=format_of(weight)))
    )
    result = empty(shape, x.dtype, order)
    weights, cache = snapshot_of(weight, array_of(weight)) if lasting else (array_of(weight), None)
    row = None if bias is None else array_of(bias)
    _core._conv(array_of(x), weights, row, out=array_of(result), cache=cache, **settings)
    return result


def _convolution_backward(
    gradient: Tensor, x: Tensor, weight: Tensor, bias_sizes: Any, *arguments: Any
) -> tuple[Tensor | None, ...] | None:
    *window, wanted = arguments
    if not are_floats(x, gradient) or not (problem := _problem(x, weight, None, window)):
        return None
    settings, shape, order = problem
    if gradient.shape != shape:
        return None
    of_x = empty(x.shape, x.dtype, order) if wanted[0] else None
    of_weight = empty(weight.shape, x.dtype, order) if wanted[1] or wanted[2] else None
    of_bias = empty(shape[1:2], x.dtype, torch.contiguous_format) if wanted[2] else None
    tensors = gradient, x, weight, of_x, of_weight, of_bias
    _core._conv_gradients(*[None if each is None else array_of(each) for each in tensors], **settings)
    return of_x, of_weight if wanted[1] else None, of_bias


# `convolution` calls `_convolution`, and only the latter is recorded by `torch.jit.trace`.
KERNELS: dict[str, OperatorKernel] = {
    "_convolution": _convolution,
    "convolution_backward": _convolution_backward,
}
