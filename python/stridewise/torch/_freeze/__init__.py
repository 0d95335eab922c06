"""`freeze`: a back end for `torch.compile`, which puts native calls in place of runs of our layers.

`capture` talks to the compiler, and `graph` says what the nodes of its graphs are. `layers` and `elements`
recognise ours, `rewriting` fuses them into runs, and `runs` and `memory` plan a run for each size of input.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.weight_norm import WeightNorm

from stridewise._errors import warn
from stridewise.torch import _modules
from stridewise.torch._freeze.capture import Capture
from stridewise.torch._threads import following_torchs_threads


class Frozen:
    """What `freeze` returns. It is called like the model, from any number of threads."""

    def __init__(self, model: nn.Module) -> None:
        with torch.inference_mode(False):
            self._model = _for_inference(model)
        self._capture = Capture(self._model)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with torch.no_grad(), following_torchs_threads():
            result = self._capture.call(args, kwargs)
        for message in self._capture.take_warnings():
            warn(message)
        return result

    def report(self) -> str:
        """What the calls so far have had fused, and what they have left to PyTorch."""
        lines = list(self._capture.failings)
        for number, graph in enumerate(self._capture.graphs(), 1):
            lines += [f"graph {number}: {graph.report()}"]
        return "\n".join(lines) or "nothing has run yet"

    def __reduce__(self) -> tuple[Any, ...]:
        return freeze, (self._model,)


def _for_inference(model: nn.Module) -> nn.Module:
    # The older `weight_norm` leaves computed weights as attributes, which PyTorch refuses to copy.
    computed = [
        value
        for module in model.modules()
        for value in vars(module).values()
        if isinstance(value, Tensor) and not value.is_leaf
    ]
    own = copy.deepcopy(model, {id(tensor): tensor.detach().clone() for tensor in computed}).eval()
    for module in own.modules():
        # An accelerated layer would hide its operator from the rewriting.
        if type(module).__module__ == _modules.__name__:
            module.__class__ = type(module).__bases__[0]
        for hook in list(module._forward_pre_hooks.values()):
            if isinstance(hook, WeightNorm):
                nn.utils.remove_weight_norm(module, hook.name)
    for parameter in own.parameters():
        parameter.detach_()
    return own


def freeze(model: nn.Module) -> Frozen:
    """A copy of the model for inference, with batch norms folded and activations and residuals fused.

    It is in evaluation mode, and records no gradients. The first call takes seconds, as does the first at
    another size: `torch.compile` then captures the model. Other operators stay with PyTorch.

    >>> import torch
    >>> from torch import nn
    >>> frozen = freeze(nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten()))
    >>> frozen(torch.ones(1, 3, 10, 10)).shape
    torch.Size([1, 512])
    >>> print(frozen.report())
    graph 1: 1 native call
      ours: 1 x conv2d + batch_norm + relu
      PyTorch's: 1 x flatten
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model: got a {type(model).__name__}; expected a torch.nn.Module")
    return Frozen(model)


# Pickles refer to it by this public module.
freeze.__module__ = "stridewise.torch"
