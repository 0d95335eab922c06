"""Outputs, indices and gradients are PyTorch's."""

import pytest
from hypothesis import assume, given

from support import run
from support.checks import assert_close, magnitude
from support.problems import adaptive_poolings, layouts, sliding_poolings
from support.values import noise

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("isa")


def check(x, method, options, name, *arguments, **keywords):
    source = torch.from_numpy(x).double().requires_grad_()
    function = getattr(torch.nn.functional, f"{name}_pool{x.ndim - 2}d")
    if method == "max":
        expected, indices = function(source, *arguments, return_indices=True, **keywords)
        actual, places = run.pool(x, method, record="indices", **options)
        assert_close(places, indices.numpy())
    else:
        expected, actual = function(source, *arguments, **keywords), run.pool(x, method, **options)
    assert_close(actual, expected.detach().numpy(), 2e-6)
    gradient = noise(actual.shape, seed=1)
    expected.backward(torch.from_numpy(gradient).double())
    slack = 2e-6 * max(magnitude(source.grad.numpy()), 1)
    assert_close(run.pool_gradient(x, gradient, method, **options), source.grad.numpy(), slack)


@given(problem=sliding_poolings(), layout=layouts)
def test_sliding_windows(problem, layout):
    shape, method, options = problem
    kernel, stride, ceil_mode = options["kernel"], options["stride"], options["ceil_mode"]
    # PyTorch pads evenly by at most half the kernel, and dilates no average.
    padding = [min(before, size // 2) for (before, _), size in zip(options["padding"], kernel, strict=True)]
    dilation = options["dilation"] if method == "max" else [1] * len(kernel)
    x = noise(
        (*shape[:2], *(max(i, (k - 1) * d + 1) for i, k, d in zip(shape[2:], kernel, dilation, strict=True)))
    )
    assume(x.size < 100_000)
    options = options | {"padding": padding, "dilation": dilation, "layout": layout}
    extra = (
        {"dilation": dilation} if method == "max" else {"count_include_pad": method == "avg_include_padding"}
    )
    check(x.round(), method, options, method[:3], kernel, stride, padding, ceil_mode=ceil_mode, **extra)


@given(problem=adaptive_poolings(), layout=layouts)
def test_adaptive_windows(problem, layout):
    shape, method, options = problem
    check(
        noise(shape).round(), method, options | {"layout": layout}, f"adaptive_{method[:3]}", options["size"]
    )
