"""Packed weights, kept beside a copy of the values that they were made from."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from torch import Tensor

from stridewise import _core
from stridewise._functions.types import Array


class _Snapshot:
    """A copy of a weight, compared by value since many writes do not bump a tensor's version."""

    def __init__(self, weight: Array, values: Array) -> None:
        self.form = weight.shape, weight.strides, weight.dtype
        self.values = bytearray(values.data)
        self.array: Array = np.ndarray(weight.shape, weight.dtype, self.values, 0, weight.strides)
        self.packed = _core._weight_cache()

    def matches(self, weight: Array, values: Array) -> bool:
        # A bytearray compares by memcmp, which is quick and tells NaNs and zeros apart by their bits.
        return self.form == (weight.shape, weight.strides, weight.dtype) and self.values == values.data


# By storage and offset. A weak reference to the tensor would make `torch.utils.swap_tensors` refuse it.
_snapshots: WeakKeyDictionary[Any, dict[Any, _Snapshot]] = WeakKeyDictionary()


def snapshot_of(weight: Tensor, array: Array) -> tuple[Array, Any]:
    """A copy of a dense `weight`, which `array` views, and the cache of that copy's packed forms."""
    kept, offset = _snapshots.setdefault(weight.untyped_storage(), {}), weight.storage_offset()
    snapshot, values = kept.get(offset), array.ravel("K").view(np.uint8)
    if snapshot is None or not snapshot.matches(array, values):
        kept[offset] = snapshot = _Snapshot(array, values)
    return snapshot.array, snapshot.packed


def forget_packed_weights() -> None:
    _snapshots.clear()
