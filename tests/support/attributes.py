"""Post-ops and quantisation parameters, as plain values that know their formulas."""

import math
from typing import NamedTuple

import numpy as np


def _logistic(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


ELTWISE = {
    "relu": lambda x, a, b: np.where(x > 0, x, a * x) if a else np.maximum(x, 0),
    "tanh": lambda x, a, b: np.tanh(x),
    "elu": lambda x, a, b: np.where(x > 0, x, a * np.expm1(np.minimum(x, 0))),
    "square": lambda x, a, b: x * x,
    "abs": lambda x, a, b: np.abs(x),
    "sqrt": lambda x, a, b: np.sqrt(x),
    "linear": lambda x, a, b: a * x + b,
    "soft_relu": lambda x, a, b: np.logaddexp(0, a * x) / a,
    "hardsigmoid": lambda x, a, b: np.clip(a * x + b, 0, 1),
    "logistic": lambda x, a, b: _logistic(x),
    "exp": lambda x, a, b: np.exp(x),
    "gelu_tanh": lambda x, a, b: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "swish": lambda x, a, b: x * _logistic(a * x),
    "log": lambda x, a, b: np.log(x),
    "clip": lambda x, a, b: np.clip(x, a, b),
    "clamp": lambda x, a, b: np.clip(x, a, b),
    "clip_v2": lambda x, a, b: np.clip(x, a, b),
    "pow": lambda x, a, b: a * x**b,
    "gelu_erf": lambda x, a, b: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
    "round": lambda x, a, b: np.rint(x),
    "mish": lambda x, a, b: x * np.tanh(np.logaddexp(0, x)),
    "hardswish": lambda x, a, b: x * np.clip(a * x + b, 0, 1),
}

BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "ge": np.greater_equal,
    "gt": np.greater,
    "le": np.less_equal,
    "lt": np.less,
    "eq": np.equal,
    "ne": np.not_equal,
}


class Sum(NamedTuple):
    """Adds what the destination held: `old`."""

    old: np.ndarray
    scale: float = 1.0
    zero_point: int = 0

    def __call__(self, x):
        return x + self.scale * (self.old.astype(np.float64) - self.zero_point)


class Eltwise(NamedTuple):
    name: str
    alpha: float = 0.0
    beta: float = 0.0

    def __call__(self, x):
        return ELTWISE[self.name](x, self.alpha, self.beta)


class Binary(NamedTuple):
    """`operand` has the destination's rank, and size 1 on the axes that broadcast."""

    name: str
    operand: np.ndarray
    layout: str = "channels_first"

    def __call__(self, x):
        return BINARY[self.name](x, self.operand.astype(np.float64)).astype(np.float64)


class Prelu(NamedTuple):
    """`slopes` broadcast like a binary operand."""

    slopes: np.ndarray

    def __call__(self, x):
        return np.where(x > 0, x, x * self.slopes)


def after(post_ops, values):
    for post_op in post_ops:
        values = post_op(values)
    return values


class Quantization(NamedTuple):
    """Each is absent, one number or an array with one for each channel."""

    src_scale: object = None
    weights_scale: object = None
    dst_scale: object = None
    src_zero_point: object = None
    dst_zero_point: object = None


UNQUANTIZED = Quantization()
