"""Fixtures for the tests of `stridewise.torch`."""

import pytest


@pytest.fixture
def served():
    """How often each of PyTorch's operators has run on our kernels, for which no problem is too small."""
    import torch

    from stridewise.torch import disable
    from support.pytorch import counting

    torch.manual_seed(0)
    with counting() as counts:
        yield counts
    disable()
