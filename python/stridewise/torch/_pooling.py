"""Our kernels for PyTorch's pooling operators. It does 1-D pooling with the 2-D ones."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from stridewise._axes import usual_layout
from stridewise._gradients import plan_source_gradient
from stridewise._operands import Array
from stridewise._plans import Plan
from stridewise._pool import plan_pool
from stridewise._window import window_of
from stridewise.torch._tensors import Kernel, are_floats, compute, empty, format_of

#: Inputs below which PyTorch's kernel is done before a call has passed through Python to ours.
LEAST_ELEMENTS = 1 << 13


class _Request(threading.local):
    #: PyTorch's operator always finds the maxima's indices, which takes several times as long as the maxima.
    skips_indices = False


request = _Request()


def only_caller_sees_indices(x: Any) -> bool:
    """Whether no derivative, transform or mode would get the indices of a max pooling of `x`."""
    return (
        type(x) is Tensor
        and not torch.overrides.has_torch_function_unary(x)
        and not (x.requires_grad and torch.is_grad_enabled())
        and forward_ad._current_level < 0
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._len_torch_dispatch_stack()
    )


class _Pooling(NamedTuple):
    """As `plan_pool` takes them."""

    reduction: str
    sizes: tuple[int, ...]
    sliding: Any = None


def _sliding(
    reduction: str, rank: int, ceil_mode: bool, kernel: Sequence[int], *others: Sequence[int]
) -> _Pooling | None:
    """`others` are the stride, the padding and the dilation. None if PyTorch would refuse them."""
    given = kernel, others[0] or kernel, *others[1:]
    if any(len(each) not in (1, rank) for each in given):
        return None
    sizes, stride, padding, dilation = (tuple(each) * (rank // len(each)) for each in given)
    if any(2 * pad > size for pad, size in zip(padding, sizes, strict=True)):
        return None
    return _Pooling(reduction, sizes, (stride, padding, dilation, ceil_mode))


def _maximum(
    rank: int,
    x: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    ceil_mode: bool = False,
) -> _Pooling | None:
    return _sliding("max", rank, ceil_mode, kernel, stride, padding, dilation)


def _average(
    rank: int,
    x: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor: int | None = None,
) -> _Pooling | None:
    reduction = "avg_include_padding" if count_include_pad else "avg_exclude_padding"
    pooling = _sliding(reduction, rank, ceil_mode, kernel, stride, padding, (1,))
    if not pooling or divisor is not None:
        return None
    # In 3-D, PyTorch refuses half precision, and windows that fit only with their padding.
    if rank == 3 and (x.element_size() == 2 or any(map(int.__lt__, x.shape[-3:], pooling.sizes))):
        return None
    return pooling


@functools.lru_cache(maxsize=1024)
def _result_shape(shape: torch.Size, pooling: _Pooling) -> tuple[int, ...]:
    rank, sizes = len(pooling.sizes), pooling.sizes
    if pooling.sliding:
        *window, ceil_mode = pooling.sliding
        sizes = tuple(window_of(shape[-rank:], sizes, *window, ceil_mode=ceil_mode).outputs)
    return (*shape[:-rank], *sizes)


def _is_odd_volume(rank: int, x: Tensor) -> bool:
    """PyTorch treats a channels-last volume without a batch in several ways, and refuses it in some."""
    return rank == 3 and x.dim() == 4 and not x.is_contiguous()


def _format(rank: int, x: Tensor, pooling: _Pooling) -> torch.memory_format | None:
    """That of the results and of the gradient, if the pooling is ours."""
    if x.numel() < LEAST_ELEMENTS or not are_floats(x) or x.dim() - rank not in (1, 2):
        return None
    if len(pooling.sizes) != rank or min(pooling.sizes) < 1 or _is_odd_volume(rank, x):
        return None
    keeps_format = rank == 2 or (pooling.reduction == "max" and pooling.sliding)
    return format_of(x) if keeps_format and x.dim() == rank + 2 else torch.contiguous_format


def _plan(x: Array, result: Array | None, indexed: bool, pooling: _Pooling) -> Plan:
    layout = usual_layout(x.ndim, len(pooling.sizes)).letters
    return plan_pool(x, result, *pooling, "indices" if indexed else None, layout)


def _plan_forward(x: Array, result: Array, *rest: Any) -> Plan:
    *indices, pooling = rest
    return _plan(x, result, bool(indices), pooling)


def _plan_backward(gradient: Array, *rest: Any) -> Plan:
    *indices, result, pooling = rest
    forward = _plan(result, None, bool(indices), pooling)
    return plan_source_gradient(gradient, indices[0] if indices else None, forward)


def _forward(rank: int, x: Tensor, pooling: _Pooling | None) -> Tensor | tuple[Tensor, ...] | None:
    if pooling is None or (order := _format(rank, x, pooling)) is None:
        return None
    result = empty(_result_shape(x.shape, pooling), x.dtype, order)
    if pooling.reduction != "max" or request.skips_indices:
        compute(_plan_forward, [x], [result], pooling)
        # Skipped indices are empty, so that nothing can take them for real ones.
        return (result, result.new_empty(0, dtype=torch.int64)) if pooling.reduction == "max" else result
    indices = empty(result.shape, torch.int64, order)
    compute(_plan_forward, [x], [result, indices], pooling)
    return result, indices


def _backward(
    rank: int, gradient: Tensor, x: Tensor, pooling: _Pooling | None, *indices: Tensor
) -> Tensor | None:
    if pooling is None or (order := _format(rank, x, pooling)) is None or not are_floats(x, gradient):
        return None
    if _is_odd_volume(rank, gradient):
        return None
    shape = _result_shape(x.shape, pooling)
    if gradient.shape != shape or any(each.shape != shape or each.dtype != torch.int64 for each in indices):
        return None
    result = empty(x.shape, x.dtype, order)
    compute(_plan_backward, [gradient, *indices], [result], pooling)
    return result


def _kernels(rank: int) -> dict[str, Kernel]:
    def adaptive(reduction: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
        return (
            lambda x, sizes: _forward(rank, x, _Pooling(reduction, tuple(sizes))),
            lambda gradient, x, *indices: _backward(
                rank, gradient, x, _Pooling(reduction, tuple(gradient.shape[-rank:])), *indices
            ),
        )

    pairs = {
        f"max_pool{rank}d_with_indices": (
            lambda x, *window: _forward(rank, x, _maximum(rank, x, *window)),
            lambda gradient, x, *rest: _backward(rank, gradient, x, _maximum(rank, x, *rest[:-1]), rest[-1]),
        ),
        f"avg_pool{rank}d": (
            lambda x, *window: _forward(rank, x, _average(rank, x, *window)),
            lambda gradient, x, *window: _backward(rank, gradient, x, _average(rank, x, *window)),
        ),
        f"adaptive_max_pool{rank}d": adaptive("max"),
        f"_adaptive_avg_pool{rank}d": adaptive("avg_exclude_padding"),
    }
    return {
        name + suffix: kernel
        for name, pair in pairs.items()
        for suffix, kernel in zip(("", "_backward"), pair, strict=True)
    }


KERNELS = _kernels(2) | _kernels(3)
