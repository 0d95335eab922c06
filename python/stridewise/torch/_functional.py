"""The functions. One that PyTorch has for each rank is written once, with the rank as its first argument."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

from torch import Tensor
from torch.nn import functional

from stridewise._axes import PerAxis, entries_of, per_axis, usual_layout
from stridewise._conv_plan import ConvolutionPlan, Settings
from stridewise._plans import plan_for
from stridewise._pool import plan_pool
from stridewise._resize import plan_resize
from stridewise.torch._autograd import apply, differentiably, needs_gradient, run, serves, to_array

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _ranks(function: Callable[Concatenate[int, Arguments], Result]) -> list[Callable[Arguments, Result]]:
    variants: list[Any] = [functools.partial(function, rank) for rank in (1, 2, 3)]
    for rank, variant in enumerate(variants, 1):
        variant.__name__ = f"{function.__name__[1:]}{rank}d"
        variant.__doc__ = f"As `torch.nn.functional.{variant.__name__}`."
    return variants


def _theirs(name: str, rank: int, *arguments: Any) -> Callable[..., Any]:
    """PyTorch's function, with all that follows its tensors."""
    return lambda *tensors: getattr(functional, f"{name}{rank}d")(*tensors, *arguments)


def layout_of(x: Tensor, rank: int) -> str | None:
    """None for a shape that is PyTorch's to refuse."""
    return usual_layout(x.dim(), rank).letters if x.dim() - rank in (1, 2) else None


def axes(value: Any) -> Any:
    """PyTorch lets one entry stand for every axis."""
    return value[0] if isinstance(value, tuple | list) and len(value) == 1 else value


def convolve(
    theirs: Callable[..., Tensor], x: Tensor, weight: Tensor, bias: Tensor | None, settings: Settings
) -> Tensor:
    """`theirs` takes x, the weight and the bias."""
    strided_same = settings.padding == "same" and set(entries_of(settings.stride) or [settings.stride]) != {1}
    if (
        not serves(x, weight, bias)
        or not settings.layout
        or strided_same
        or weight.dim() != len(settings.layout.lstrip("nc")) + 2
    ):
        return theirs(x, weight, bias)
    tensors = (x, weight) if bias is None else (x, weight, bias)
    arrays = [to_array(tensor) for tensor in tensors]
    plan = plan_for(ConvolutionPlan, (*arrays, None, None, None)[:5], (settings, False, False))
    if not needs_gradient(*tensors):
        return run(plan, arrays)[0]
    return differentiably(plan, lambda x, weight, bias=None: theirs(x, weight, bias), *tensors)[0]


def _conv(
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: PerAxis | str = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Tensor:
    settings = Settings(axes(stride), axes(padding), axes(dilation), groups, layout=layout_of(input, rank))
    return convolve(_theirs("conv", rank, stride, padding, dilation, groups), input, weight, bias, settings)


def _conv_transpose(
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
) -> Tensor:
    theirs = _theirs("conv_transpose", rank, stride, padding, output_padding, groups, dilation)
    settings = Settings(
        axes(stride),
        axes(padding),
        axes(dilation),
        groups,
        layout=layout_of(input, rank),
        output_padding=axes(output_padding),
    )
    return convolve(theirs, input, weight, bias, settings)


def _pool(
    theirs: Callable[..., Any],
    x: Tensor,
    rank: int,
    reduction: str,
    sizes: Any,
    sliding: Any,
    indices: bool = False,
) -> Any:
    if not serves(x) or not (layout := layout_of(x, rank)):
        return theirs(x)
    if sliding is None:
        kept = zip(per_axis(axes(sizes), rank, "output_size"), x.shape[-rank:], strict=True)
        sizes = [own if size is None else size for size, own in kept]
        if 0 in sizes:
            return theirs(x)
    record = "indices" if indices else "taps" if reduction == "max" and needs_gradient(x) else None
    results = apply(plan_pool, (reduction, axes(sizes), sliding, record, layout), theirs, x)
    return results if indices else results[0]


def _sliding(stride: Any, padding: Any, dilation: Any, ceil_mode: bool) -> tuple[Any, ...]:
    return None if stride in ((), []) else axes(stride), axes(padding), axes(dilation), ceil_mode


def _max_pool(
    rank: int,
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    theirs = _theirs("max_pool", rank, kernel_size, stride, padding, dilation, ceil_mode, return_indices)
    return _pool(
        theirs,
        input,
        rank,
        "max",
        kernel_size,
        _sliding(stride, padding, dilation, ceil_mode),
        return_indices,
    )


def _avg_pool(
    rank: int,
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    divisor = [] if divisor_override is None else [divisor_override]
    theirs = _theirs(
        "avg_pool",
        rank,
        kernel_size,
        kernel_size if stride is None else stride,
        padding,
        ceil_mode,
        count_include_pad,
        *divisor,
    )
    reduction = "avg_include_padding" if count_include_pad else "avg_exclude_padding"
    result: Tensor = (
        theirs(input)
        if divisor
        else _pool(theirs, input, rank, reduction, kernel_size, _sliding(stride, padding, 1, ceil_mode))
    )
    return result


def _adaptive_avg_pool(rank: int, input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    result: Tensor = _pool(
        _theirs("adaptive_avg_pool", rank, output_size), input, rank, "avg_exclude_padding", output_size, None
    )
    return result


def _adaptive_max_pool(
    rank: int, input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False
) -> Any:
    return _pool(
        _theirs("adaptive_max_pool", rank, output_size, return_indices),
        input,
        rank,
        "max",
        output_size,
        None,
        return_indices,
    )


conv1d, conv2d, conv3d = _ranks(_conv)
conv_transpose1d, conv_transpose2d, conv_transpose3d = _ranks(_conv_transpose)
max_pool1d, max_pool2d, max_pool3d = _ranks(_max_pool)
avg_pool1d, avg_pool2d, avg_pool3d = _ranks(_avg_pool)
adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = _ranks(_adaptive_avg_pool)
adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d = _ranks(_adaptive_max_pool)

#: The spatial rank of each of PyTorch's modes that has just one.
_FILTER_RANKS = {"linear": 1, "bilinear": 2, "bicubic": 2, "lanczos": 2, "trilinear": 3}


def interpolate(
    input: Tensor,
    size: PerAxis | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """As `torch.nn.functional.interpolate`."""

    def theirs(
        x: Tensor,
        /,
        given: tuple[Any, ...] = (size, scale_factor, mode, align_corners, recompute_scale_factor, antialias),
    ) -> Tensor:
        result: Tensor = functional.interpolate(x, *given)
        return result

    if (
        not serves(input)
        or not 3 <= input.dim() <= 5
        or (size is None) == (scale_factor is None)
        or (size is not None and recompute_scale_factor)
    ):
        return theirs(input)
    rank = input.dim() - 2
    if mode in _FILTER_RANKS:
        served = _FILTER_RANKS[mode] == rank and (
            rank == 2 and not align_corners if antialias else mode != "lanczos"
        )
    else:
        served = mode in ("nearest", "nearest-exact", "area") and align_corners is None and not antialias
    outputs = per_axis(size, rank, "size")
    if scale_factor is not None:
        factors = per_axis(scale_factor, rank, "scale_factor")
        products = [old * float(factor) for old, factor in zip(input.shape[2:], factors, strict=True)]
        outputs = [math.floor(product) for product in products]
        if recompute_scale_factor or align_corners or mode == "area" or outputs == products:
            size, scale_factor = outputs, None
        else:
            # PyTorch takes shortcuts when a fraction keeps or doubles a size, and never rounds a size up.
            served &= all(
                new == product or (new not in (old, 2 * old) and product - new < 0.99)
                for old, new, product in zip(input.shape[2:], outputs, products, strict=True)
            )
    if not served or (antialias and outputs[-1] == 1):
        return theirs(input)
    coordinates = "align_corners" if align_corners else None
    match = None if align_corners or mode == "nearest-exact" else "torch"
    options = (
        size,
        scale_factor,
        mode.removesuffix("-exact"),
        antialias,
        coordinates,
        None,
        None,
        None,
        match,
        None,
    )
    return apply(plan_resize, (*options, layout_of(input, rank)), theirs, input)[0]
