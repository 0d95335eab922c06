"""Calls that PyTorch refuses and version 0.1.0 took, against the NumPy functions."""

import numpy as np
import pytest

torch = pytest.importorskip("torch", minversion="2.9")

from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402

import stridewise as sw  # noqa: E402
import stridewise.torch as ours  # noqa: E402

PAIRS = [(2, 0), (0, 1)]
#: A function, the shapes of its tensors after the input, and its other arguments.
CALLS = [
    ("conv", [(4, 3, 2, 3), (4,)], {"stride": 2, "padding": "same_lower"}),
    ("conv", [(4, 3, 2, 3)], {"padding": PAIRS, "dilation": np.array([2, 1])}),
    ("conv_transpose", [(3, 4, 2, 3), (4,)], {"stride": 3, "padding": "same_lower"}),
    ("conv_transpose", [(3, 4, 2, 3), (4,)], {"stride": 2, "padding": PAIRS, "output_padding": 1}),
    ("max_pool", [], {"stride": 1, "padding": 2, "dilation": 2}),
    ("max_pool", [], {"stride": 2, "padding": "same"}),
    ("max_pool", [], {"padding": PAIRS, "ceil_mode": True}),
    ("avg_pool", [], {"stride": 2, "padding": 2}),
    ("avg_pool", [], {"stride": 2, "padding": "same_lower", "count_include_pad": False}),
    ("avg_pool", [], {"stride": 4, "padding": PAIRS, "ceil_mode": True}),
]


@pytest.mark.parametrize(("name", "shapes", "options"), CALLS, ids=[call[0] for call in CALLS])
def test_any_padding_has_values_and_two_derivatives(served, name, shapes, options):
    tensors = [torch.randn(shape).double().requires_grad_() for shape in [(2, 3, 7, 8), *shapes]]
    kernel = [] if shapes else [3]

    def function(*tensors, library=ours):
        return getattr(library, f"{name}2d")(*tensors, *kernel, **options)

    with pytest.raises((RuntimeError, TypeError)):
        function(*tensors, library=functional)
    expected = getattr(sw, name)(*(each.detach().numpy() for each in tensors), *kernel, **options)
    torch.testing.assert_close(function(*tensors), torch.from_numpy(expected))
    assert served
    assert torch.autograd.gradcheck(function, tensors, fast_mode=True)
    assert torch.autograd.gradgradcheck(lambda *each: function(*each).square(), tensors, fast_mode=True)


def test_indices_never_point_into_the_padding(served):
    x = torch.randn(2, 3, 7, 8).masked_fill(torch.rand(2, 3, 7, 8) < 0.8, -torch.inf)
    actual = ours.max_pool2d(x, 3, 1, 2, return_indices=True)
    expected = sw.max_pool(x.numpy(), 3, 1, 2, return_indices=True)
    assert all(map(np.array_equal, actual, expected))


def test_layers_take_the_same(served):
    x = torch.randn(2, 3, 7, 8)
    conv, transposed = (
        nn.Conv2d(3, 4, 3, 1, PAIRS, padding_mode="reflect"),
        nn.ConvTranspose2d(3, 4, 3, 2, PAIRS),
    )
    for layer, expected in [
        (conv, functional.conv2d(functional.pad(x, (0, 1, 2, 0), "reflect"), conv.weight, conv.bias)),
        (transposed, functional.conv_transpose2d(x, transposed.weight, transposed.bias, 2)[..., 2:, :-1]),
        (nn.MaxPool2d(3, 1, "same"), functional.max_pool2d(x, 3, 1, 1)),
        (nn.AvgPool2d(3, 1, 2), functional.avg_pool2d(functional.pad(x, [2] * 4), 3, 1)),
        (nn.AdaptiveMaxPool2d([2]), functional.adaptive_max_pool2d(x, 2)),
        (nn.AdaptiveAvgPool2d(None), x),
        (nn.UpsamplingNearest2d(np.array([4, 5])), functional.interpolate(x, (4, 5))),
    ]:
        torch.testing.assert_close(ours.accelerate(layer)(x), expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_half_precision_that_pytorch_lacks(served, dtype):
    x = torch.randn(2, 4, 6, 8).to(dtype)
    for call in (
        lambda library, x: library.avg_pool3d(x, 2),
        lambda library, x: library.interpolate(x, 3, mode="bilinear", antialias=True),
    ):
        torch.testing.assert_close(call(ours, x), call(functional, x.float()).to(dtype))


def test_other_errors_stay_pytorchs(served):
    x, weight = torch.randn(1, 2, 8, 8), torch.randn(2, 2, 3, 3)
    wrapping, replaced = nn.ConvTranspose2d(2, 2, 3), nn.Conv2d(2, 2, 3)
    wrapping.padding_mode, replaced._conv_forward = "circular", lambda x, *others: x.view(5)
    for bad, message in [
        (lambda: ours.avg_pool2d(x, 2, padding=2), "at most half"),
        (lambda: ours.avg_pool2d(x, 3, padding=2, divisor_override=1), "at most half"),
        (lambda: ours.conv_transpose2d(x, weight, torch.ones(1)), "expected bias"),
        (lambda: ours.accelerate(wrapping)(x), "Only `zeros`"),
        (lambda: ours.accelerate(replaced)(x), "invalid for input"),
        (lambda: ours.accelerate(nn.ConvTranspose2d(2, 2, 3))(x, [99, 99]), "requested an output size"),
    ]:
        with pytest.raises((RuntimeError, ValueError), match=message):
            bad()
