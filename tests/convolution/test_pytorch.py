"""Outputs and gradients are PyTorch's."""

import math

import pytest
from hypothesis import given

from support import run
from support.checks import assert_close, magnitude
from support.problems import PADDING_MODES, convolutions, layouts, pick
from support.values import noise

torch = pytest.importorskip("torch")
functional = torch.nn.functional


def pytorch_layer(
    x, weights, bias, *, padding, padding_mode="zeros", transposed=False, output_padding=None, **options
):
    """PyTorch's layers pad evenly, so the padding is a step of its own."""
    rank = x.ndim - 2
    if transposed:
        crops = [
            (-before, more - after) for (before, after), more in zip(padding, output_padding, strict=True)
        ]
        whole = getattr(functional, f"conv_transpose{rank}d")(x, weights, **options)
        whole = functional.pad(whole, [max(side, 0) for pair in crops[::-1] for side in pair])
        return functional.pad(whole, [min(side, 0) for pair in crops[::-1] for side in pair]) + bias.view(
            -1, *[1] * rank
        )
    sides = [side for pair in padding[::-1] for side in pair]
    x = functional.pad(x, [max(side, 0) for side in sides], padding_mode.replace("zeros", "constant"))
    return getattr(functional, f"conv{rank}d")(
        functional.pad(x, [min(side, 0) for side in sides]), weights, bias, **options
    )


@given(
    problem=pick(None, None, None, *PADDING_MODES).flatmap(lambda mode: convolutions(padding_mode=mode)),
    layout=layouts,
)
def test_outputs_and_gradients(isa, problem, layout):
    x, weights, bias = problem.forward()
    gradient = noise(problem.output_shape, seed=3)
    leaves = [torch.from_numpy(array).double().requires_grad_() for array in (x, weights, bias)]
    output = pytorch_layer(*leaves, **problem.options)
    output.backward(torch.from_numpy(gradient).double())

    options = problem.options | {"algorithm": "auto", "layout": layout}
    ours = [
        run.convolve(x, weights, bias, **options),
        run.source_gradient(x, weights, gradient, **options),
        *run.weight_gradients(x, weights, gradient, **options),
    ]
    theirs = [output.detach(), *(leaf.grad for leaf in leaves)]
    pixels = gradient[:, 0].size
    terms = [weights.size / gradient.shape[1], weights.size / x.shape[1], pixels, pixels]
    for actual, expected, count in zip(ours, theirs, terms, strict=True):
        assert_close(actual, expected.numpy(), 2e-5 * max(magnitude(expected.numpy()), math.sqrt(count)))
