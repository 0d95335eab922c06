"""The accuracy of every function, over the whole range of f32."""

import math

import numpy as np
import pytest

from support.attributes import ELTWISE
from support.checks import assert_close, assert_same_bits
from support.run.elementwise import eltwise
from support.values import noise

INF, NAN = math.inf, math.nan

#: With alpha and beta.
FUNCTIONS = [
    *[(name, 0, 0) for name in ["relu", "tanh", "square", "abs", "sqrt", "logistic", "exp", "log", "round"]],
    *[(name, 0, 0) for name in ["gelu_tanh", "gelu_erf", "mish"]],
    *[(name, alpha, 0) for name in ["relu", "elu", "soft_relu", "swish"] for alpha in [1, -0.5]],
    *[(name, 0.25, 0.5) for name in ["linear", "hardsigmoid", "hardswish", "clip", "clip_v2", "clamp"]],
    *[("pow", 2, power) for power in [0, 1, 2, 3, -1, -2, 0.5, -0.75, 2.25, 41]],
]


def logistic(x):
    return np.exp(-np.logaddexp(0, -x))


def gelu_argument(x):
    return 2 * math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x)


#: Where the textbook form cancels in its tail, one that does not.
EXACT = ELTWISE | {
    "logistic": lambda x, a, b: logistic(x),
    "swish": lambda x, a, b: x * logistic(a * x),
    "gelu_tanh": lambda x, a, b: x * logistic(gelu_argument(x)),
    "gelu_erf": lambda x, a, b: x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2)),
}


def samples():
    generator = np.random.default_rng(0)
    anywhere = generator.integers(2**32, size=20_000, dtype=np.uint32).view(np.float32)
    spread = [generator.uniform(-limit, limit, 10_000) for limit in (0.5, 2, 15, 110)]
    edges = [0, -0.0, 1, -1, 0.5, 1.5, 2.5, 1e-45, 2**-126, 88.72, 88.73, -87.4, -103.9, 3.4e38, -3.4e38]
    return np.concatenate([anywhere[np.isfinite(anywhere)], *spread, edges]).astype(np.float32)


@pytest.mark.parametrize(("name", "alpha", "beta"), FUNCTIONS)
def test_f32_is_within_a_few_ulp(isa, name, alpha, beta):
    x = samples()
    with np.errstate(all="ignore"):
        wide = x.astype(np.float64)
        expected = EXACT[name](wide, alpha, beta)
        error = 4 * 2.0**-23
        if name == "gelu_tanh":  # The exponent's own rounding is magnified by its size.
            error *= 1 + np.clip(-gelu_argument(wide), 0, 110) / 2
        # A denormal factor has a fixed spacing, and x multiplies it.
        slack = np.where(np.isfinite(expected), error * np.abs(expected) + 2.0**-149 * 128, 0)
    assert_close(eltwise(x, name, alpha, beta), expected, slack)


@pytest.mark.parametrize(("name", "alpha", "beta"), FUNCTIONS)
def test_f64_is_computed_in_f64(isa, name, alpha, beta):
    x = noise([1001], "f64") * 2
    with np.errstate(all="ignore"):
        expected = EXACT[name](x, alpha, beta)
    np.testing.assert_allclose(eltwise(x, name, alpha, beta), expected, rtol=1e-13)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "alpha", "beta", "expected"),
    [
        ("relu", 0, 0, [0, INF, NAN]),
        ("relu", 0.5, 0, [-INF, INF, NAN]),
        ("tanh", 0, 0, [-1, 1, NAN]),
        ("elu", 2, 0, [-2, INF, NAN]),
        ("sqrt", 0, 0, [NAN, INF, NAN]),
        ("log", 0, 0, [NAN, INF, NAN]),
        ("round", 0, 0, [-INF, INF, NAN]),
        ("logistic", 0, 0, [0, 1, NAN]),
        ("hardsigmoid", 0.25, 0.5, [0, 1, NAN]),
        ("clip", -1, 6, [-1, 6, -1]),
        ("clamp", -1, 6, [-1, 6, np.nan]),
        ("pow", 1, 3, [-INF, INF, NAN]),
        ("pow", 1, -1.5, [0, 0, NAN]),
        ("pow", 1, 0, [1, 1, 1]),
        *[
            (name, 1, 0.5, [0, INF, NAN])
            for name in ["exp", "soft_relu", "swish", "hardswish", "gelu_tanh", "gelu_erf", "mish"]
        ],
    ],
)
def test_infinities_give_limits(isa, dtype, name, alpha, beta, expected):
    x = np.array([-INF, INF, NAN] * 7, dtype)
    np.testing.assert_array_equal(eltwise(x, name, alpha, beta), expected * 7)


@pytest.mark.parametrize("name", ["tanh", "relu", "abs"])
def test_denormals_pass_through(isa, name):
    x = np.array([1e-45, 3e-42, 1e-38], np.float32)
    assert_same_bits(eltwise(x, name), x)


@pytest.mark.parametrize("name", ["relu", "tanh", "elu", "sqrt", "logistic", "exp", "clip_v2"])
def test_the_variants_for_training_agree(name):
    x = np.abs(noise([50]))
    assert_same_bits(eltwise(x, f"{name}_use_dst_for_bwd", 0.5, 1), eltwise(x, name, 0.5, 1))
