"""Calls that PyTorch refuses and our functions accept for compatibility, such as asymmetric padding.

Each is rewritten in calls that PyTorch accepts, so derivatives of every order are still its own.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stridewise._errors import refusal
from stridewise._functions.pooling import max_pool
from stridewise._functions.windows import window_of


def _padded(x: Tensor, before: Sequence[int], after: Sequence[int], **how: Any) -> Tensor:
    """Negative padding crops."""
    pairs = list(zip(before, after, strict=True))
    return functional.pad(x, [side for pair in reversed(pairs) for side in pair], **how)


def _widened(x: Tensor) -> Tensor:
    """Some of PyTorch's kernels lack half precision."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _conv(
    theirs: Any,
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: int,
    padding_mode: str = "zeros",
) -> Any:
    window = window_of(x.shape[-rank:], weight.shape[2:], stride, padding, dilation)
    if padding == "same" and max(window.strides) > 1:
        raise refusal("padding: got 'same' with a stride")
    x = _padded(x, window.before, window.after, mode=padding_mode.replace("zeros", "constant"))
    return theirs(x, weight, bias, stride, 0, dilation, groups)


def _conv_transpose(
    theirs: Any,
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Any,
    padding: Any,
    output_padding: Any,
    groups: int,
    dilation: Any,
) -> Any:
    window = window_of(
        x.shape[-rank:], weight.shape[2:], stride, padding, dilation, output_padding=output_padding
    )
    whole = theirs(x, weight, None, stride, 0, 0, groups, dilation)
    result = _padded(whole, [-side for side in window.before], [-side for side in window.after])
    if bias is not None and (bias.shape, bias.dtype) != ((result.shape[-rank - 1],), weight.dtype):
        raise refusal("bias: expected one value of the weight's type for each channel")
    return result if bias is None else result + bias.to(result.dtype).view(-1, *[1] * rank)


class _PaddedPooling:
    """A pooling's geometry. `cover` pads a tensor explicitly, so that PyTorch can pool it unpadded."""

    def __init__(
        self, sizes: Sequence[int], kernel: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool
    ) -> None:
        window = window_of(sizes, kernel, stride or kernel, padding, dilation, ceil_mode=ceil_mode)
        # This refuses a window that holds only padding.
        nothing, layout = np.empty((0, *sizes), np.float32), "n" + "dhw"[-len(sizes) :]
        max_pool(nothing, kernel, window.strides, padding, dilation, ceil_mode=ceil_mode, layout=layout)
        self.kernel, self.strides, self.before, self.after = (
            window.kernel,
            window.strides,
            window.before,
            window.after,
        )
        self.ends = [
            (count - 1) * step + (taps - 1) * dilation + 1
            for count, step, taps, dilation in zip(
                window.outputs, window.strides, self.kernel, window.dilations, strict=True
            )
        ]

    def cover(self, x: Tensor, padding: float, overhang: float) -> Tensor:
        x, rank = _padded(x, self.before, self.after, value=padding), len(self.ends)
        rest = [end - size for end, size in zip(self.ends, x.shape[-rank:], strict=True)]
        return _padded(x, [0] * rank, rest, value=overhang).contiguous()


def _max_pool(
    theirs: Any,
    rank: int,
    x: Tensor,
    kernel_size: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    ceil_mode: bool,
    return_indices: bool,
) -> Any:
    sizes = x.shape[-rank:]
    windows = _PaddedPooling(sizes, kernel_size, stride, padding, dilation, ceil_mode)
    flat_indices = windows.cover(
        torch.arange(math.prod(sizes), device=x.device).view(sizes), -1, -1
    ).flatten()

    def argmax(x: Tensor) -> Tensor:
        covered = windows.cover(x, -math.inf, -math.inf)
        return flat_indices[theirs(covered, windows.kernel, windows.strides, 0, dilation, False, True)[1]]

    # Padding can win where all inputs are -inf. The first of them is then the maximum.
    indices = argmax(x.detach())
    indices = indices.where(indices >= 0, argmax(x.new_zeros(1, *sizes)))
    values = x.flatten(-rank).gather(-1, indices.flatten(-rank)).view(indices.shape)
    return (values, indices) if return_indices else values


def _avg_pool(
    theirs: Any,
    rank: int,
    x: Tensor,
    kernel_size: Any,
    stride: Any,
    padding: Any,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None = None,
) -> Any:
    if divisor_override is not None:
        raise refusal("divisor_override: expected None")
    windows = _PaddedPooling(x.shape[-rank:], kernel_size, stride, padding, 1, ceil_mode)
    wide = _widened(x)
    counted = windows.cover(wide.new_ones(1, *x.shape[-rank:]), float(count_include_pad), 0)
    means, shares = (
        theirs(each, windows.kernel, windows.strides) for each in (windows.cover(wide, 0, 0), counted)
    )
    return (means / shares).to(x.dtype)


def _adaptive_pool(theirs: Any, rank: int, x: Tensor, output_size: Any, *return_indices: bool) -> Any:
    kept = zip(
        output_size if _is_sequence(output_size) else [output_size] * rank, x.shape[-rank:], strict=True
    )
    return theirs(x.contiguous(), [own if size is None else size for size, own in kept], *return_indices)


def _interpolate(
    theirs: Any, rank: int, x: Tensor, size: Any, scale: Any, mode: str, corners: Any, *options: Any
) -> Any:
    corners = None if corners is None else bool(corners)
    return theirs(_widened(x), size, scale, mode, corners, *options).to(x.dtype)


#: For each family of functions, the rewrite, and the attributes of a layer that hold its arguments.
_FAMILIES: dict[str, tuple[Callable[..., Any], str]] = {
    "conv": (_conv, "weight bias stride padding dilation groups padding_mode"),
    "conv_transpose": (_conv_transpose, "weight bias stride padding output_padding groups dilation"),
    "max_pool": (_max_pool, "kernel_size stride padding dilation ceil_mode return_indices"),
    "avg_pool": (_avg_pool, "kernel_size stride padding ceil_mode count_include_pad divisor_override"),
    "adaptive_max_pool": (_adaptive_pool, "output_size return_indices"),
    "adaptive_avg_pool": (_adaptive_pool, "output_size"),
    "interpolate": (_interpolate, "size scale_factor mode align_corners recompute_scale_factor"),
}


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _plain(value: Any) -> Any:
    """Any sequence as a list."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return [_plain(each) for each in value] if _is_sequence(value) else value


def _one_for_all(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 and not _is_sequence(value[0]) else value


def _rewritten(name: str, x: Tensor, *arguments: Any) -> Any:
    """Computes `torch.nn.functional.<name>` by its rewrite."""
    family, rank = (name, 0) if name == "interpolate" else (name[:-2], int(name[-2]))
    given = [_plain(each) for each in arguments]
    if any(isinstance(each, str) and each == "full" for each in given):
        raise refusal("padding: got 'full', which only the NumPy functions take")
    if rank:
        if x.dim() - rank not in (1, 2):
            raise refusal(f"input: got {x.dim()} axes")
        given = [_one_for_all(each) for each in given]
    return _FAMILIES[family][0](getattr(functional, name), rank, x, *given)


def _rewritten_layer(layer: nn.Module, x: Tensor, output_size: Any = None) -> Any:
    name = re.sub("(?<=[a-z])(?=[A-Z])", "_", type(layer).__name__).lower()
    name = "interpolate" if name.startswith("upsampl") else name
    odd_mode = "transpose" in name and layer.padding_mode != "zeros"
    if odd_mode or output_size is not None or "_conv_forward" in vars(layer):
        raise refusal("layer: its attributes do not say what it does")
    attributes = _FAMILIES[re.sub("[123]d$", "", name)][1].split()
    return _rewritten(name, x, *(getattr(layer, each, None) for each in attributes))


def rewriting(refused: Callable[..., Any]) -> Callable[..., Any]:
    """What stands in for a function of `torch.nn.functional`, or for one of PyTorch's own layers."""
    if isinstance(refused, nn.Module):
        return partial(_rewritten_layer, refused)
    return partial(_rewritten, refused.__name__)
