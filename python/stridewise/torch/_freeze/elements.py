"""PyTorch's element-wise functions, as post-ops of our kernels."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx import Node

from stridewise._core import algorithm
from stridewise.torch._freeze.graph import arguments_of, example_of, is_data, name_of, shape_of


class ElementStep(NamedTuple):
    function: algorithm
    alpha: float = 0
    beta: float = 0
    #: The second operand of a binary function, with the result's rank.
    operand: Node | Tensor | None = None


class NotOurs(Exception):
    """The call stays with PyTorch."""


def require(condition: object) -> None:
    if not condition:
        raise NotOurs


def _real(value: Any) -> float:
    require(isinstance(value, int | float))
    return float(value)


def _clamp(min: Any = None, max: Any = None) -> ElementStep:
    low, high = _real(-torch.inf if min is None else min), _real(torch.inf if max is None else max)
    require(low <= high)
    return ElementStep(algorithm.eltwise_clamp, low, high)


def _elu(alpha: Any = 1, inplace: Any = False) -> ElementStep:
    require(isinstance(inplace, bool))  # `elu_` has a scale in that place.
    return ElementStep(algorithm.eltwise_elu, _real(alpha))


def _gelu(approximate: str = "none") -> ElementStep:
    return ElementStep(algorithm.eltwise_gelu_tanh if approximate == "tanh" else algorithm.eltwise_gelu_erf)


#: Each takes the function's arguments after the tensor.
_ACTIVATIONS: dict[str, Callable[..., ElementStep]] = {
    "relu": lambda inplace=False: ElementStep(algorithm.eltwise_relu),
    "relu6": lambda inplace=False: _clamp(0, 6),
    "hardtanh": lambda min_val=-1, max_val=1, inplace=False: _clamp(min_val, max_val),
    "clamp": _clamp,
    "leaky_relu": lambda negative_slope=0.01, inplace=False: ElementStep(
        algorithm.eltwise_relu, _real(negative_slope)
    ),
    "elu": _elu,
    "gelu": _gelu,
    "silu": lambda inplace=False: ElementStep(algorithm.eltwise_swish, 1),
    "mish": lambda inplace=False: ElementStep(algorithm.eltwise_mish),
    "hardswish": lambda inplace=False: ElementStep(algorithm.eltwise_hardswish, 1 / 6, 0.5),
    "sigmoid": lambda: ElementStep(algorithm.eltwise_logistic),
    "tanh": lambda: ElementStep(algorithm.eltwise_tanh),
}
_ARITHMETIC = {
    "add": algorithm.binary_add,
    "sub": algorithm.binary_sub,
    "mul": algorithm.binary_mul,
    "div": algorithm.binary_div,
    "truediv": algorithm.binary_div,
}


def _normalisation(
    x: Node,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: Any = 0.1,
    eps: Any = 1e-5,
) -> list[ElementStep]:
    require(training is False and running_mean is not None and running_var is not None)
    require(not any(isinstance(each, Node) for each in (running_mean, running_var, weight, bias)))
    scale = (running_var.double() + _real(eps)).rsqrt() * (1 if weight is None else weight.double())
    shift = (0 if bias is None else bias.double()) - running_mean.double() * scale
    shape = 1, -1, *[1] * (len(shape_of(x)) - 2)
    return [
        ElementStep(algorithm.binary_mul, operand=scale.view(shape)),
        ElementStep(algorithm.binary_add, operand=shift.view(shape)),
    ]


def _arithmetic(function: algorithm, x: Node, other: Any) -> list[ElementStep]:
    rank = len(shape_of(x))
    if isinstance(other, Node):
        require(is_data(other, example_of(x).dtype) and len(shape_of(other)) == rank)
        return [ElementStep(function, operand=other)]
    if not isinstance(other, Tensor):
        other = torch.tensor(_real(other), dtype=torch.float64)
    require(other.is_cpu and other.layout is torch.strided)
    return [ElementStep(function, operand=other.double()[(None,) * (rank - other.dim())])]


def steps_for(node: Node, constants: Mapping[Node, Tensor]) -> list[tuple[Node, list[ElementStep]]]:
    """The ways to compute the node as (input, steps). A commutative operator can have two."""
    name = name_of(node)
    args, kwargs = arguments_of(node, constants)
    orders = [args, args[::-1]] if name in ("add", "mul") else [args]
    found = []
    for x, *rest in filter(None, orders):
        if not is_data(x, example_of(node).dtype) or shape_of(x) != shape_of(node):
            continue
        try:
            if name in _ACTIVATIONS:
                found.append((x, [_ACTIVATIONS[name](*rest, **kwargs)]))
            elif name == "hardsigmoid":  # eltwise_hardsigmoid would turn NaN into 0.
                found.append((x, [ElementStep(algorithm.eltwise_linear, 1 / 6, 0.5), _clamp(0, 1)]))
            elif name in _ARITHMETIC and len(rest) == 1 and not kwargs:
                found.append((x, _arithmetic(_ARITHMETIC[name], x, *rest)))
            elif node.target is torch.nn.functional.batch_norm:
                found.append((x, _normalisation(x, *rest, **kwargs)))
        except (NotOurs, TypeError):
            continue
    return found


def as_affine(step: ElementStep) -> tuple[Tensor | float, Tensor | float] | None:
    """The step as a finite scale and shift for each channel, or None if it is anything else."""
    values = step.operand
    if not isinstance(values, Tensor) or values.numel() != values.shape[1]:
        return None
    values = 1 / values.flatten() if step.function is algorithm.binary_div else values.flatten()
    if not values.isfinite().all():
        return None
    is_factor = step.function in (algorithm.binary_mul, algorithm.binary_div)
    return (values, 0) if is_factor else (1, values if step.function is algorithm.binary_add else -values)
