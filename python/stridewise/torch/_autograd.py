"""Running plans on tensors, and their backward plans on gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

from stridewise._conv_plan import ConvolutionPlan
from stridewise._gradients import plan_source_gradient, plan_weight_gradients
from stridewise._operands import Array, native
from stridewise._plans import Plan, plan_for

_FLOATS = torch.float32, torch.bfloat16, torch.float16, torch.float64


def serves(x: Tensor, *others: Tensor | None) -> bool:
    """Whether these are plain CPU tensors of one floating-point type, and nothing traces the call."""
    if (
        torch.compiler.is_compiling()
        or torch._C._get_tracing_state()
        or torch._C._are_functorch_transforms_active()
    ):
        return False
    for tensor in (x, *others):
        if tensor is not None and not (
            type(tensor) in (Tensor, torch.nn.Parameter)
            and tensor.is_cpu
            and tensor.layout is torch.strided
            and tensor.dtype is x.dtype
            and not tensor.is_nested
            and not tensor.is_neg()
        ):
            return False
    return x.dtype in _FLOATS and not torch.is_autocast_enabled("cpu") and forward_ad._current_level < 0


def needs_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in tensors)


def to_array(tensor: Tensor) -> Array:
    if tensor.dtype is torch.bfloat16:
        return tensor.detach().view(torch.int16).numpy().view(native("bfloat16", None, "dtype"))
    return tensor.detach().numpy() if tensor.requires_grad else tensor.numpy()


def to_tensor(array: Array) -> Tensor:
    if array.dtype.kind in "fiu":
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16).detach()


def run(plan: Plan, arrays: list[Any]) -> tuple[Tensor, ...]:
    results = plan.run(arrays)
    return tuple(map(to_tensor, results)) if isinstance(results, tuple) else (to_tensor(results),)


class _Differentiable(torch.autograd.Function):
    """`plan` on x and a convolution's weights and bias. `theirs` is PyTorch's function of the same."""

    @staticmethod
    def forward(ctx: Any, plan: Plan, theirs: Callable[..., Any], *tensors: Tensor) -> tuple[Tensor, ...]:
        results = run(plan, [to_array(tensor) for tensor in tensors])
        ctx.plan, ctx.theirs = plan, theirs
        ctx.mark_non_differentiable(*results[1:])
        ctx.set_materialize_grads(False)
        # Resizing and averaging are linear, so their gradients need nothing from this pass.
        if len(tensors) + len(results) > 2:
            ctx.save_for_backward(*tensors, *results[1:])
        return results

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None, *unused: Tensor | None) -> tuple[Tensor | None, ...]:
        plan, saved, wanted = ctx.plan, ctx.saved_tensors, ctx.needs_input_grad[2:]
        found: list[Tensor | None] = [None] * len(wanted)
        if gradient is None:
            return None, None, *found
        if torch.is_grad_enabled() or not serves(gradient):  # These gradients will be differentiated in turn.
            inputs = saved[: len(wanted)] or [
                torch.zeros(plan.inputs[0].shape, dtype=gradient.dtype, requires_grad=True)
            ]
            with torch.enable_grad():
                result = ctx.theirs(*inputs)
            chosen = [tensor for tensor, needed in zip(inputs, wanted, strict=True) if needed]
            first = result[0] if isinstance(result, tuple) else result
            theirs = iter(torch.autograd.grad(first, chosen, gradient, create_graph=torch.is_grad_enabled()))
            return None, None, *(next(theirs) if needed else None for needed in wanted)
        incoming = to_array(gradient)
        if wanted[0]:
            others = [to_array(tensor) for tensor in saved[1:2]]
            backward = plan_for(plan_source_gradient, (incoming, others[0] if others else None), (plan,))
            found[0] = to_tensor(backward.run([incoming, *others]))
        if isinstance(plan, ConvolutionPlan) and any(wanted[1:]):
            found[1:] = run(
                plan_for(plan_weight_gradients, (incoming,), (plan,)), [to_array(saved[0]), incoming]
            )
        return None, None, *found


def differentiably(plan: Plan, theirs: Callable[..., Any], *tensors: Tensor) -> tuple[Tensor, ...]:
    results: tuple[Tensor, ...] = _Differentiable.apply(plan, theirs, *tensors)  # type: ignore[no-untyped-call]
    return results


def apply(
    build: Callable[..., Plan], options: tuple[Any, ...], theirs: Callable[..., Any], x: Tensor
) -> tuple[Tensor, ...]:
    """A resizing or a pooling."""
    array = to_array(x)
    plan = plan_for(build, (array, None), options)
    return differentiably(plan, theirs, x) if needs_gradient(x) else run(plan, [array])
