"""Watching which of PyTorch's operators run on our kernels, and comparing their results with its own."""

from collections import Counter
from contextlib import contextmanager

import pytest
import torch

from stridewise.torch import _convolution, _dispatch, _pooling, _upsampling

_NAMES = {kernel: name for name, kernel in _dispatch.KERNELS.items()}


@contextmanager
def counting(*, tiny=True):
    """Counts the operators that our kernels complete. With `tiny`, no problem is too small for them."""
    counts, run = Counter(), _dispatch._run

    def counted(kernel, arguments):
        if (result := run(kernel, arguments)) is not None:
            counts[_NAMES[kernel]] += 1
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_dispatch, "_run", counted)
        if tiny:
            patch.setattr(_convolution, "LEAST_PRODUCTS", 0)
            patch.setattr(_pooling, "LEAST_ELEMENTS", 0)
            patch.setattr(_upsampling, "LEAST_ELEMENTS", 0)
        yield counts


def with_gradients(function, tensors, options=None, arrange=None):
    """The results, and then the gradients. `arrange` lays out the gradient that flows in."""
    tensors = [tensor.detach().requires_grad_() for tensor in tensors]
    results = function(*tensors, **(options or {}))
    results = results if isinstance(results, tuple) else (results,)
    first = results[0]
    incoming = torch.arange(first.numel()).remainder(7).sub(3).view(first.shape).to(first.dtype)
    return *results, *torch.autograd.grad(first, tensors, arrange(incoming) if arrange else incoming)


def steps(tensor):
    return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]


def assert_same(actual, expected):
    """Strides are equal, and values are within some roundings of the largest.

    The first tensor's stride along an axis of size 1 counts too, since it decides the next layer's format.
    """
    assert actual[0].stride() == expected[0].stride()
    for ours, theirs in zip(actual, expected, strict=True):
        assert steps(ours) == steps(theirs)
        tolerance = 0
        if theirs.is_floating_point() and theirs.numel():
            roundings = {2: 4, 4: 100, 8: 1000}[theirs.element_size()]
            largest = theirs.detach().nan_to_num(0, 0, 0).abs().max().item()
            tolerance = roundings * torch.finfo(theirs.dtype).eps * max(largest, 1)
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance, equal_nan=True)


def channels_last(tensor):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1) if tensor.dim() > 2 else tensor
