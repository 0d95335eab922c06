"""A PyTorch that cannot hand out its kernels, as before 2.9, runs them itself."""

import pytest

torch = pytest.importorskip("torch")

import stridewise.torch as ours  # noqa: E402
from stridewise.torch import _dispatch  # noqa: E402
from support.pytorch import assert_same, with_gradients  # noqa: E402


def test_everything_works_with_a_warning(served, monkeypatch):
    monkeypatch.setattr(_dispatch, "SUPPORTED", False)
    layer, x = torch.nn.Conv2d(3, 4, 3), torch.randn(1, 3, 8, 8)
    expected = with_gradients(lambda x: torch.nn.functional.max_pool2d(layer(x), 2), [x])
    with pytest.warns(RuntimeWarning, match="needs PyTorch 2.9"), ours.enable():
        layer(x)
    with pytest.warns(RuntimeWarning, match="needs PyTorch 2.9"):
        assert_same(with_gradients(lambda x: ours.max_pool2d(ours.accelerate(layer)(x), 2), [x]), expected)
    assert not served
