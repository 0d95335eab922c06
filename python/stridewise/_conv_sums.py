"""How an integer array must be summed for its convolution to be exact."""

import math
from typing import Any, Literal

import numpy as np

from stridewise._operands import Array, check_real

#: "float" is like any float32 array. The others are direct: "exact" in float32, and "wide" in float64.
Sums = Literal["float", "exact", "wide"]

#: float32 holds every integer up to this.
_LAST_EXACT = 2**24
#: How many weights are remembered, and the bytes of each: 8 MiB at most.
_MOST_RECENT, _LARGEST_RECENT = 32, 256 << 10

_recent: dict[tuple[Any, ...], tuple[object, float | None]] = {}


def headroom_of(weight: Array, bias: Array | None, transposed: bool) -> float | None:
    """The largest |x| at which float32 holds every partial sum; None unless the weights are all integers."""
    check_real(weight, "weight")
    # Most trained weights are told by the first.
    if weight.size == 0 or not float(weight.flat[0]).is_integer():
        return None
    sizes = np.abs(weight.astype(np.float64))
    if (sizes != np.rint(sizes)).any():
        return None
    # Fewer axes may all be spatial. Summing over too many only errs towards float64.
    outputs = int(transposed) if weight.ndim > 3 else None
    gain = float(sizes.sum(tuple(axis for axis in range(weight.ndim) if axis != outputs)).max())
    room = float(_LAST_EXACT)
    if bias is not None:
        check_real(bias, "bias")
        room -= float(np.abs(bias.astype(np.float64)).max(initial=0))
    return room / gain if gain else math.inf


def quick_headroom_of(weight: Array, bias: Array | None, transposed: bool) -> float | None:
    """The same, for weights that come again with every call: comparing bytes is far quicker than a scan."""
    if weight.nbytes > _LARGEST_RECENT:
        return headroom_of(weight, bias, transposed)
    data = weight.tobytes()
    # Hashing is slow too, so only the first bytes choose the entry.
    key = weight.shape, weight.dtype, transposed, data[:64]
    contents = data if bias is None else (data, bias.dtype, bias.tobytes())
    entry = _recent.get(key)
    if entry is None or entry[0] != contents:
        if len(_recent) >= _MOST_RECENT:
            _recent.clear()
        entry = _recent[key] = contents, headroom_of(weight, bias, transposed)
    return entry[1]


def sums_for(x: Array, headroom: float | None, residual: Array | None) -> Sums:
    """`x` is an integer array."""
    if x.itemsize >= 4:
        return "wide"
    if headroom is None:
        return "float"
    # Kernels add a residual partway through a deep sum, so a large one would round the terms after it.
    return "exact" if residual is None and 256**x.itemsize <= headroom else "wide"
