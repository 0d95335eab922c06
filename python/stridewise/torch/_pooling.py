"""Our kernels for PyTorch's pooling operators. PyTorch does 1-D pooling with the 2-D ones."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from stridewise import _core
from stridewise._functions.windows import window_of
from stridewise.torch._tensors import OperatorKernel, are_floats, array_of, empty, format_of, layout_of

_MAX = _core.algorithm.pooling_max
_MEAN, _PADDED_MEAN = _core.algorithm.pooling_avg_exclude_padding, _core.algorithm.pooling_avg_include_padding

#: With fewer inputs, our Python overhead exceeds the time of PyTorch's kernel.
LEAST_ELEMENTS = 1 << 13


class _IndexSkipping(threading.local):
    #: PyTorch's operator always finds the maxima's indices, which takes several times as long as the maxima.
    skips_indices = False


request = _IndexSkipping()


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


class _PoolArgs(NamedTuple):
    reduction: _core.algorithm
    #: The kernel's sizes, or the result's if it is adaptive.
    sizes: tuple[int, ...]
    #: The stride, the padding, the dilation and the ceil mode, unless it is adaptive.
    sliding: Any = None


def _sliding(
    reduction: _core.algorithm, rank: int, ceil_mode: bool, kernel: Sequence[int], *others: Sequence[int]
) -> _PoolArgs | None:
    """`others` are the stride, the padding and the dilation. None if PyTorch would refuse them."""
    given = kernel, others[0] or kernel, *others[1:]
    if any(len(each) not in (1, rank) for each in given):
        return None
    sizes, stride, padding, dilation = (tuple(each) * (rank // len(each)) for each in given)
    if any(2 * pad > size for pad, size in zip(padding, sizes, strict=True)):
        return None
    return _PoolArgs(reduction, sizes, (stride, padding, dilation, ceil_mode))


def _maximum(
    rank: int,
    x: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    ceil_mode: bool = False,
) -> _PoolArgs | None:
    return _sliding(_MAX, rank, ceil_mode, kernel, stride, padding, dilation)


def _average(
    rank: int,
    x: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor: int | None = None,
) -> _PoolArgs | None:
    reduction = _PADDED_MEAN if count_include_pad else _MEAN
    pooling = _sliding(reduction, rank, ceil_mode, kernel, stride, padding, (1,))
    if not pooling or divisor is not None:
        return None
    # In 3-D, PyTorch refuses half precision, and windows that fit only with their padding.
    if rank == 3 and (x.element_size() == 2 or any(map(int.__lt__, x.shape[-3:], pooling.sizes))):
        return None
    return pooling


@functools.lru_cache(maxsize=1024)
def _result_shape(shape: torch.Size, pooling: _PoolArgs) -> tuple[int, ...]:
    rank, sizes = len(pooling.sizes), pooling.sizes
    if pooling.sliding:
        *window, ceil_mode = pooling.sliding
        sizes = tuple(window_of(shape[-rank:], sizes, *window, ceil_mode=ceil_mode).outputs)
    return (*shape[:-rank], *sizes)


def _is_odd_volume(rank: int, x: Tensor) -> bool:
    """PyTorch treats a channels-last volume without a batch in several ways, and refuses it in some."""
    return rank == 3 and x.dim() == 4 and not x.is_contiguous()


def _format(rank: int, x: Tensor, pooling: _PoolArgs) -> torch.memory_format | None:
    """The memory format of the results and the gradient, or None to leave the call to PyTorch."""
    if x.numel() < LEAST_ELEMENTS or not are_floats(x) or x.dim() - rank not in (1, 2):
        return None
    if len(pooling.sizes) != rank or min(pooling.sizes) < 1 or _is_odd_volume(rank, x):
        return None
    keeps_format = rank == 2 or (pooling.reduction is _MAX and pooling.sliding)
    return format_of(x) if keeps_format and x.dim() == rank + 2 else torch.contiguous_format


def _forward(rank: int, x: Tensor, pooling: _PoolArgs | None) -> Tensor | tuple[Tensor, ...] | None:
    if pooling is None or (order := _format(rank, x, pooling)) is None:
        return None
    result = empty(_result_shape(x.shape, pooling), x.dtype, order)
    is_indexed = pooling.reduction is _MAX and not request.skips_indices
    indices = empty(result.shape, torch.int64, order) if is_indexed else None
    function: Callable[..., Any] = _core._pool if pooling.sliding else _core._adaptive_pool
    function(
        array_of(x),
        pooling.reduction,
        pooling.sizes,
        *pooling.sliding or (),
        indices=indices is not None and array_of(indices),
        layout=layout_of(x.dim(), rank),
        out=array_of(result),
    )
    if pooling.reduction is not _MAX:
        return result
    # Skipped indices are empty, so that nothing can take them for real ones.
    return result, result.new_empty(0, dtype=torch.int64) if indices is None else indices


def _backward(
    rank: int, gradient: Tensor, x: Tensor, pooling: _PoolArgs | None, *indices: Tensor
) -> Tensor | None:
    if pooling is None or (order := _format(rank, x, pooling)) is None or not are_floats(x, gradient):
        return None
    if _is_odd_volume(rank, gradient):
        return None
    shape = _result_shape(x.shape, pooling)
    if gradient.shape != shape or any(each.shape != shape or each.dtype != torch.int64 for each in indices):
        return None
    result = empty(x.shape, x.dtype, order)
    places, layout = array_of(indices[0]) if indices else None, layout_of(x.dim(), rank)
    window = (pooling.sizes, *pooling.sliding) if pooling.sliding else ()
    _core._pool_gradient(array_of(gradient), array_of(result), pooling.reduction, layout, places, *window)
    return result


def _kernels(rank: int) -> dict[str, OperatorKernel]:
    def adaptive(reduction: _core.algorithm) -> tuple[Callable[..., Any], Callable[..., Any]]:
        return (
            lambda x, sizes: _forward(rank, x, _PoolArgs(reduction, tuple(sizes))),
            lambda gradient, x, *indices: _backward(
                rank, gradient, x, _PoolArgs(reduction, tuple(gradient.shape[-rank:])), *indices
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
        f"adaptive_max_pool{rank}d": adaptive(_MAX),
        f"_adaptive_avg_pool{rank}d": adaptive(_MEAN),
    }
    return {
        name + suffix: kernel
        for name, pair in pairs.items()
        for suffix, kernel in zip(("", "_backward"), pair, strict=True)
    }


KERNELS = _kernels(2) | _kernels(3)
