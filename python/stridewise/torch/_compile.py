"""Keeping the functions and accelerated layers on our kernels under `torch.compile`.

The compiler would generate its own code for PyTorch's operators, so each gets an opaque twin in the namespace
`stridewise`. Dynamo records a call of `_traced` whole. When AOTAutograd then runs it, PyTorch's function and
its derivative break down into operators as usual, and `_Twins` swaps those just below autograd.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._dispatch.python import enable_python_dispatcher, no_python_dispatcher
from torch._dynamo.utils import _disable_side_effect_safety_checks_for_current_subtracer
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from stridewise.torch._dispatch import KERNELS, nodes_between, on_our_kernels
from stridewise.torch._tensors import CHANNELS_LAST, format_of
from stridewise.torch._upsampling import OPERATORS, Filter

Result = TypeVar("Result")

_library: Any = torch.library.Library("stridewise", "DEF")  # type: ignore[no-untyped-call]
#: Other tensor subclasses keep PyTorch's operators, since they would not know the twins.
_TRACED_TYPES = {FakeTensor, FunctionalTensor}


def _is_served(x: Tensor) -> bool:
    return type(x) in _TRACED_TYPES and x.is_cpu and x.is_floating_point()


def _results(result: Any) -> Sequence[Tensor | None]:
    return result if isinstance(result, tuple) else (result,)


def _fake_results(operator: Any, arguments: Sequence[Any]) -> Any:
    """The operator's results on fake tensors, for their shapes and strides."""
    if "upsample" in operator.name() and "backward" in operator.name():
        # Most of these cannot be run with symbolic sizes.
        gradient, _, shape, *_ = arguments
        return torch.empty(shape, dtype=gradient.dtype, device="cpu", memory_format=format_of(gradient))
    with enable_python_dispatcher():
        return operator(*arguments)


def _define_twin(name: str) -> Any:
    """Defines an opaque custom op. Its first argument fixes the results' memory formats for the compiler."""
    theirs = getattr(torch.ops.aten, name).default

    def arranged(result: Any, channels_last: Sequence[bool]) -> Any:
        tensors = []
        for tensor, last in zip(_results(result), channels_last, strict=True):
            if tensor is not None:
                order = CHANNELS_LAST[tensor.dim()] if last else torch.contiguous_format
                tensor = tensor.contiguous(memory_format=order)
            tensors.append(tensor)
        return tuple(tensors) if isinstance(result, tuple) else tensors[0]

    def real(channels_last: Sequence[bool], *arguments: Any) -> Any:
        return arranged(on_our_kernels(theirs, *arguments), channels_last)

    def fake(channels_last: Sequence[bool], *arguments: Any) -> Any:
        return arranged(_fake_results(theirs, arguments), channels_last)

    _library.define(f"{name}(bool[] channels_last, {str(theirs._schema).partition('(')[2]}")
    _library.impl(name, real, "CPU")
    torch.library.register_fake(f"stridewise::{name}", fake, lib=_library)
    return getattr(torch.ops.stridewise, name).default


# `convolution` has not yet become `_convolution` where a dispatch mode sees it.
_TWINS = {
    getattr(torch.ops.aten, name).default: _define_twin(name)
    for name in ["convolution", *(name for name in KERNELS if name != "_convolution")]
}


class _Twins(TorchDispatchMode):  # type: ignore[no-untyped-call]
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not set(types) <= _TRACED_TYPES:
            return func(*args, **kwargs)
        if func not in _TWINS:
            # In inference mode, composite operators such as `conv2d` get here whole.
            if "conv" in func.name() or "pool" in func.name():
                with self:
                    if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                        return result
            return func(*args, **kwargs)
        if not _is_served(args[0]):
            return func(*args)
        # This call's results are unused, so dead-code elimination removes it.
        outline = _results(_fake_results(func, args))
        formats = [each is not None and format_of(each) != torch.contiguous_format for each in outline]
        return _TWINS[func](formats, *args)


def _interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """The compiler breaks `interpolate` into indexing above autograd, so this calls its operator by name."""
    result: Tensor = functional.interpolate(
        input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    )
    filter = Filter(mode, input.dim() - 2, antialias)
    if filter not in OPERATORS or not _is_served(input):
        return result
    scales = None if recompute_scale_factor else scale_factor
    options: list[Any] = [] if filter.is_nearest else [bool(align_corners)]
    options += scales if isinstance(scales, tuple | list) else [scales] * filter.rank
    operator: Callable[..., Tensor] = getattr(torch.ops.aten, OPERATORS[filter]).default
    with no_python_dispatcher():
        return operator(input.to(result.dtype), result.shape[2:], *options)  # Autocast may change the type.


_NAMES: dict[Callable[..., Any], str] = {
    getattr(functional, name): name
    for name in [
        "interpolate",
        *(
            family.format(f"{rank}d")
            for family in (
                "conv{}",
                "conv_transpose{}",
                "max_pool{}",
                "max_pool{}_with_indices",
                "avg_pool{}",
                "adaptive_max_pool{}",
                "adaptive_max_pool{}_with_indices",
                "adaptive_avg_pool{}",
            )
            for rank in (1, 2, 3)
        ),
    ]
}


def _traced(name: str, x: Tensor, *arguments: Any, **options: Any) -> Any:
    function = getattr(functional, name)
    if torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is None:
        # A backend that runs Dynamo's graph as it is.
        return on_our_kernels(lambda x: function(x, *arguments, **options), x)
    twins: Any = _Twins()  # type: ignore[no-untyped-call]
    with twins:
        result = (_interpolate if name == "interpolate" else function)(x, *arguments, **options)

    def enter(*gradients: Any) -> None:
        twins.__enter__()

    def leave(*gradients: Any) -> None:
        twins.__exit__(None, None, None)

    for node in nodes_between(x, result):
        node.register_prehook(enter)
        node.register_hook(leave)
    return result


torch.compiler.allow_in_graph(_traced)  # type: ignore[no-untyped-call]


class _Redirection(TorchFunctionMode):
    """Dynamo traces through this, so it also finds the calls inside a layer's `forward`."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _NAMES and args:
            return _traced(_NAMES[func], *args, **(kwargs or {}))
        return func(*args, **(kwargs or {}))


def redirected(function: Callable[..., Result], *arguments: Any) -> Result:
    """For Dynamo to trace in place of `function(*arguments)`."""

    def inside_mode() -> Result:
        with _Redirection():
            return function(*arguments)

    # Inside `checkpoint`, Dynamo would refuse entering a mode as a side effect, though leaving undoes it.
    return _disable_side_effect_safety_checks_for_current_subtracer(inside_mode)
