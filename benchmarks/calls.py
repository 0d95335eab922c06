"""The cost of calling a NumPy function on a tiny array, beside PyTorch's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import stridewise as sw

from .reference import check_close
from .suites import Conditions, Job, Suite, Trial
from .timing import Contender

X = np.random.default_rng(0).standard_normal((1, 3, 8, 8), np.float32)
WEIGHT = np.random.default_rng(1).standard_normal((4, 3, 3, 3), np.float32)
LAYER = sw.Conv(WEIGHT, padding=1)

#: Ours, and PyTorch's as a function of its `functional` module, x and the weight.
CALLS: dict[str, tuple[Callable[[], Any], Callable[..., Any]]] = {
    "resize": (lambda: sw.resize(X, (16, 16)), lambda f, x, w: f.interpolate(x, (16, 16), mode="bilinear")),
    "resize.nearest": (
        lambda: sw.resize(X, (16, 16), method="nearest"),
        lambda f, x, w: f.interpolate(x, (16, 16)),
    ),
    "max_pool": (lambda: sw.max_pool(X, 2), lambda f, x, w: f.max_pool2d(x, 2)),
    "avg_pool": (lambda: sw.avg_pool(X, 2), lambda f, x, w: f.avg_pool2d(x, 2)),
    "adaptive_avg_pool": (lambda: sw.adaptive_avg_pool(X, 1), lambda f, x, w: f.adaptive_avg_pool2d(x, 1)),
    "conv": (lambda: sw.conv(X, WEIGHT, padding=1), lambda f, x, w: f.conv2d(x, w, padding=1)),
    "Conv": (lambda: LAYER(X), lambda f, x, w: f.conv2d(x, w, padding=1)),
}


def _prepare(name: str, conditions: Conditions) -> Trial:
    ours, theirs = CALLS[name]
    if "torch" not in conditions.peers:
        return Trial(Contender("stridewise", ours), [])
    import torch

    torch.set_num_threads(conditions.threads)
    rival = partial(theirs, torch.nn.functional, torch.from_numpy(X), torch.from_numpy(WEIGHT))
    check_close(ours(), rival().numpy())
    return Trial(Contender("stridewise", ours), [Contender("torch", rival)])


def suites() -> list[Suite]:
    return [Suite("calls", [Job(name, partial(_prepare, name), "src=1x3x8x8") for name in CALLS], 1.0)]
