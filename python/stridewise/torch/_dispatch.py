"""Our kernels in PyTorch's dispatcher, and the switches that say which calls they take.

They sit at the CPU key, below autograd, autocast, `vmap`, tracing and dispatch modes, so all of those see
PyTorch's own operators and stay PyTorch's own code.
"""

import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import torch
from torch import Tensor

from stridewise._errors import error
from stridewise.torch import _convolution, _lenient, _pooling, _upsampling
from stridewise.torch._packing import forget_packed_weights
from stridewise.torch._tensors import OperatorKernel
from stridewise.torch._threads import following_torchs_threads

Result = TypeVar("Result")

KERNELS = {
    name: kernel
    for name, kernel in (_convolution.KERNELS | _pooling.KERNELS | _upsampling.KERNELS).items()
    if hasattr(torch.ops.aten, name)
}
#: Falling back to PyTorch's kernel needs `get_kernel`.
SUPPORTED = hasattr(torch.library, "get_kernel")
_MARK = "stridewise"
_REFUSALS = RuntimeError, TypeError, ValueError
_MAX_POOL_NODES = {
    f"{family}Backward0"
    for rank in (2, 3)
    for family in (f"MaxPool{rank}DWithIndices", f"AdaptiveMaxPool{rank}D")
}


class _Thread(threading.local):
    #: Whether this thread is inside one of our functions or layers.
    chosen = False


_thread = _Thread()
_enablings: set["Enabled"] = set()
_libraries: list[torch.library.Library] = []


def _backward_is_ours() -> bool:
    node: Any = torch._C._current_autograd_node()
    return node is not None and _MARK in node.metadata


def _indices_come_from_forward() -> bool:
    """Whether the indices come from a forward pass. Our kernels need each to lie in its window."""
    node: Any = torch._C._current_autograd_node()
    return node is not None and node.name() in _MAX_POOL_NODES


def _run(kernel: OperatorKernel, arguments: tuple[Any, ...]) -> Any:
    """The kernel's result, or None."""
    try:
        with following_torchs_threads(), torch._C.DisableTorchFunction():
            return kernel(*arguments)
    except error:
        return None


def _replacement(name: str, kernel: OperatorKernel) -> Callable[..., Any]:
    theirs: Any = torch.library.get_kernel(f"aten::{name}", "CPU")
    backward = name.endswith("_backward")
    takes_indices = backward and "max_pool" in name

    def replacement(keys: torch.DispatchKeySet, *arguments: Any) -> Any:
        enabled = _enablings and (not takes_indices or _indices_come_from_forward())
        ours = enabled or _thread.chosen or (backward and _backward_is_ours())
        result = _run(kernel, arguments) if ours else None
        return theirs.call_boxed(keys, *arguments) if result is None else result

    # After a graph break `torch.compile` would try to compile this. `torch.compiler.disable` says the same,
    # but imports the compiler, which takes seconds.
    frames: Any = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(replacement.__code__, frames._FrameExecStrategy(skip, skip))
    return replacement


_installing = threading.Lock()


def _install() -> bool:
    """Registers our kernels once, and returns whether they are in place.

    They stay for good, since removing one would free it under any thread that is about to run it.
    """
    if not SUPPORTED:
        message = f"stridewise.torch needs PyTorch 2.9 or later; {torch.__version__} will run its own kernels"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    elif not _libraries:
        with _installing, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            if not _libraries:
                library: Any = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
                for name, kernel in KERNELS.items():
                    library.impl(
                        name, _replacement(name, kernel), "CPU", with_keyset=True, allow_override=True
                    )
                _libraries.append(library)
    return SUPPORTED


class Enabled:
    """What `enable` returns. Leaving its `with` block undoes that one call."""

    def __enter__(self) -> None:
        if _install():
            _enablings.add(self)

    def __exit__(self, *exception: object) -> None:
        _enablings.discard(self)


def enable() -> Enabled:
    """Runs PyTorch's CPU convolution, pooling and upsampling on our kernels, on every thread.

    This lasts until `disable()`, or to the end of a `with enable():` block. Blocks may nest.
    """
    enabled = Enabled()
    enabled.__enter__()
    return enabled


def disable() -> None:
    """Undoes every `enable()`, and frees packed weights. The functions and `accelerate` are not affected."""
    _enablings.clear()
    forget_packed_weights()


def nodes_between(x: Any, result: Any) -> list[Any]:
    """The autograd nodes on the way from `x`, which is the first input of each, to the result."""
    first, nodes = result[0] if isinstance(result, tuple) else result, []
    with torch._C.DisableTorchFunction():
        node = first.grad_fn if isinstance(first, Tensor) else None
        end = x.grad_fn if node is not None and isinstance(x, Tensor) else None
    while node is not None and node is not end and node.next_functions:
        nodes.append(node)
        node = node.next_functions[0][0]
    return nodes


def on_our_kernels(
    function: Callable[..., Result], x: Any, *arguments: Any, drops_indices: bool = False
) -> Result:
    """`function(x, *arguments)`, and later its backward pass, as if under `enable()`.

    `drops_indices` says that it is a max pooling which returns only the maxima.
    """
    if not _install():
        return function(x, *arguments)
    before = _thread.chosen, _pooling.request.skips_indices
    try:
        _thread.chosen = True
        _pooling.request.skips_indices = drops_indices and _pooling.only_caller_sees_indices(x)
        result = function(x, *arguments)
    finally:
        _thread.chosen, _pooling.request.skips_indices = before
    for node in nodes_between(x, result):
        node.metadata[_MARK] = True
    return result


def call(
    function: Callable[..., Result],
    x: Any,
    *arguments: Any,
    drops_indices: bool = False,
    layer: torch.nn.Module | None = None,
) -> Result:
    """As `on_our_kernels`, also under `torch.compile`. An exported program has only PyTorch's operators.

    `function` is one of `torch.nn.functional`, or the forward pass of `layer`.
    """
    if not torch.compiler.is_dynamo_compiling():
        try:
            return on_our_kernels(function, x, *arguments, drops_indices=drops_indices)
        except _REFUSALS:
            if isinstance(x, Tensor) and x.is_cpu and x.is_floating_point():
                with suppress(*_REFUSALS):  # If the rewritten call fails too, the error is PyTorch's.
                    rewritten: Callable[..., Result] = _lenient.rewriting(layer or function)
                    return on_our_kernels(rewritten, x, *arguments)
            raise
    # In PyTorch 2.9, Dynamo takes `is_exporting()` to be true even when it only compiles.
    if not SUPPORTED or torch.compiler._is_exporting_flag:
        return function(x, *arguments)
    from stridewise.torch._compile import redirected  # It imports the compiler.

    return redirected(function, x, *arguments)
