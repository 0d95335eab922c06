"""Memory planning for a run's intermediate tensors."""

import math
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from torch.fx import Node

from stridewise.torch._freeze.graph import Shape
from stridewise.torch._freeze.layers import Concatenation, Layer

_CACHE_LINE = 64
#: Offsets neighbouring tensors, to avoid 4K aliasing between loads and stores.
_STAGGER = 3 * _CACHE_LINE


class Arena(threading.local):
    """Each thread's memory, which all of a model's runs share."""

    def __init__(self) -> None:
        self._memory, self._size, self._address = np.empty(0, np.uint8), 0, 0

    def address(self, size: int) -> int:
        if size > self._size:
            self._memory = np.empty(size + _CACHE_LINE, np.uint8)
            self._size, self._address = size, _aligned(self._memory.ctypes.data)
        return self._address


def _aligned(offset: int, unit: int = _CACHE_LINE) -> int:
    return offset + -offset % unit


@dataclass
class _ArenaBlock:
    size: int
    #: The layers that first write and last read it.
    first: int
    last: int
    offset: int = 0


def concatenated_in_place(
    layers: Mapping[Node, Layer], outputs: Collection[Node], shapes: Mapping[Node, Shape]
) -> dict[Node, tuple[Node, int]]:
    """Maps each tensor that is written straight into a concatenation to (that result, first channel)."""
    slices: dict[Node, tuple[Node, int]] = {}
    for whole, layer in layers.items():
        channel = 0
        for part in layer.reads() if isinstance(layer, Concatenation) else ():
            if part in layers and part not in outputs:
                slices.setdefault(part, (whole, channel))
            channel += shapes[part][1]
    return slices


def offsets_in_arena(
    layers: Mapping[Node, Layer],
    outputs: Collection[Node],
    shapes: Mapping[Node, Shape],
    slices: Mapping[Node, tuple[Node, int]],
) -> tuple[dict[Node, int], int]:
    """The arena offset of each intermediate tensor, and the arena's size."""
    blocks: dict[Node, _ArenaBlock] = {}
    for time, (result, layer) in enumerate(layers.items()):
        for tensor in result, *layer.reads():
            while tensor in slices:
                tensor = slices[tensor][0]
            if tensor in layers and tensor not in outputs:
                size = _aligned(math.prod(shapes[tensor]) * layer.dtype.itemsize, 512) + _STAGGER
                blocks.setdefault(tensor, _ArenaBlock(size, time, time)).last = time
    # First fit: the lowest gap was used most recently, so is likeliest to be in cache.
    live: list[_ArenaBlock] = []
    for block in blocks.values():
        live = sorted((other for other in live if other.last >= block.first), key=lambda other: other.offset)
        for other in live:
            if block.offset + block.size > other.offset:
                block.offset = other.offset + other.size
        live.append(block)
    total = max((block.offset + block.size for block in blocks.values()), default=0)
    return {tensor: block.offset for tensor, block in blocks.items()}, total
