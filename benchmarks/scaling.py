"""Time at ten times the size, beside ten calls at the usual size. A ratio of 1 is linear growth.

The ten calls take the ten parts of the large array, so both sides move the same bytes through the caches.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import stridewise as sw

from .reference import check_close
from .suites import Conditions, Job, Suite, Trial
from .timing import Contender

CHANNELS, SIDE = 64, 112


def _layer(*shape: int, **options: Any) -> sw.Conv:
    return sw.Conv(np.random.default_rng(0).standard_normal(shape, np.float32), padding="same", **options)


CALLS: dict[str, Callable[[], Callable[..., Any]]] = {
    "conv.3x3": partial(_layer, CHANNELS, CHANNELS, 3, 3),
    "conv.1x1": partial(_layer, CHANNELS, CHANNELS, 1, 1),
    "conv.depthwise": partial(_layer, CHANNELS, 1, 5, 5, groups=CHANNELS),
    "max_pool": lambda: partial(sw.max_pool, kernel=3, stride=2, padding=1),
    "resize": lambda: partial(sw.resize, scale=0.75, method="cubic", antialias=True),
}


def _prepare(name: str, channels_last: bool, conditions: Conditions) -> Trial:
    call, x = (
        CALLS[name](),
        np.random.default_rng(1).standard_normal((1, CHANNELS, 10 * SIDE, SIDE), np.float32),
    )
    if channels_last:
        x = np.ascontiguousarray(x.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)
    parts = [part.copy("K") for part in np.split(x, 10, axis=2)]
    whole, results = call(x), [call(part) for part in parts]
    check_close(whole[:, :, :8], results[0][:, :, :8])
    ten = Contender(
        "ten calls", lambda: [call(part, out=out) for part, out in zip(parts, results, strict=True)]
    )
    return Trial(Contender("one call", partial(call, x, out=whole)), [ten])


def suites() -> list[Suite]:
    jobs = [
        Job(f"{name}/{layout}", partial(_prepare, name, layout == "last"))
        for name in CALLS
        for layout in ("first", "last")
    ]
    return [Suite("scaling", jobs)]
