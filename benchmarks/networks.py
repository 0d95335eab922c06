"""`enable` and `accelerate` beside plain PyTorch.

The weights are random, which takes the same time and needs no download.
"""

import copy
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from .reference import check_close
from .suites import Conditions, Job, Suite, Trial
from .timing import Contender


def _in_pytorch(way: str, name: str, channels_last: bool, conditions: Conditions) -> Trial:
    """ResNet-18 infers at batch 1. The U-Net runs forward and backward on four 128 x 128 images."""
    import torch

    from stridewise.torch import accelerate, enable

    from .torch_models import UNet, resnet

    torch.set_num_threads(conditions.threads)
    torch.manual_seed(0)
    order = torch.channels_last if channels_last else torch.contiguous_format
    model, shape = (UNet(32), (4, 3, 128, 128)) if name == "unet" else (resnet(name), (1, 3, 224, 224))
    model, x = model.to(memory_format=order), torch.randn(shape).contiguous(memory_format=order)

    def stepper(model: torch.nn.Module) -> Callable[[], Any]:
        def step() -> Any:
            with torch.set_grad_enabled(model.training):
                y = model(x)
            if model.training:
                model.zero_grad()
                y.square().mean().backward()
            return y.detach().numpy()

        return step

    def enabled() -> Any:
        with enable():
            return theirs()

    theirs = stepper(model)
    ours = enabled if way == "enable" else stepper(accelerate(copy.deepcopy(model)))
    check_close(ours(), theirs())
    return Trial(Contender("stridewise", ours), [Contender("torch", theirs)])


def suites() -> list[Suite]:
    if not find_spec("torch"):  # It makes the weights, and the results to check against.
        return []
    models = {
        way: [
            Job(f"{name}/{layout}", partial(_in_pytorch, way, name, layout == "last"))
            for name in ("unet", "resnet18")
            for layout in ("first", "last")
        ]
        for way in ("accelerate", "enable")
    }
    return [Suite("accelerate", models["accelerate"]), Suite("enable", models["enable"], 1.5)]
