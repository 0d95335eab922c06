"""Subclasses of PyTorch's modules that add no state, so a module can become one in place."""

from typing import Any, TypeVar

from torch import Tensor, nn

from stridewise.torch._dispatch import call

Model = TypeVar("Model", bound=nn.Module)

_FAMILIES = "Conv", "ConvTranspose", "MaxPool", "AvgPool", "AdaptiveMaxPool", "AdaptiveAvgPool"
_NAMES = [f"{family}{rank}d" for family in _FAMILIES for rank in (1, 2, 3)]
_NAMES += ["Upsample", "UpsamplingNearest2d", "UpsamplingBilinear2d"]


class _Packed(dict[bytes, Any]):
    """Needed only to load older pickles of models, which hold an empty instance."""


def _subclass(base: Any) -> type:
    def forward(self: nn.Module, input: Tensor) -> Any:
        drops_indices = not getattr(self, "return_indices", True)
        return call(lambda x: base.forward(self, x), input, drops_indices=drops_indices, layer=self)

    def transposed(self: nn.Module, input: Tensor, output_size: list[int] | None = None) -> Any:
        return call(lambda x, size: base.forward(self, x, size), input, output_size, layer=self)

    method = transposed if base.__name__.startswith("ConvTranspose") else forward
    return type(base.__name__, (base,), {"forward": method, "__module__": __name__})


_REPLACEMENTS = {getattr(nn, name): _subclass(getattr(nn, name)) for name in _NAMES}
# Stored pickles of whole models find the classes here by name.
globals().update({subclass.__name__: subclass for subclass in _REPLACEMENTS.values()})


def accelerate(model: Model) -> Model:
    """Moves the model's convolution, pooling and upsampling modules to stridewise, in place, and returns it.

    Parameters, hooks and `state_dict` keys stay as they are. Subclasses of those modules are left alone;
    `enable` reaches them.

    >>> import torch
    >>> model = accelerate(nn.Sequential(nn.Conv2d(3, 8, 3), nn.MaxPool2d(2)))
    >>> model(torch.ones(1, 3, 10, 10)).shape
    torch.Size([1, 8, 4, 4])
    """
    for module in model.modules():
        module.__class__ = _REPLACEMENTS.get(type(module), type(module))
    return model
