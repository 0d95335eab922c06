"""Tensors in a chosen layout, in memory that shows stray reads and writes."""

import ctypes
import mmap
import sys

import numpy as np

from stridewise import dnnl
from support.values import DTYPES, type_name

ENGINE = dnnl.engine(dnnl.engine.kind.cpu, 0)
STREAM = dnnl.stream(ENGINE)

DENSE_LAYOUTS = ["channels_first", "channels_last"]
LAYOUTS = [*DENSE_LAYOUTS, "cropped", "channel_slice", "scattered", "8c", "16c"]

_MARGIN = 64
_LIBC = None if sys.platform == "win32" else ctypes.CDLL(None)


def describe(shape, dtype, layout="channels_first"):
    """A memory descriptor. `layout` is one of LAYOUTS, "any", or "spatial_first" (hwio, for weights)."""
    shape, data_type, rank = list(shape), getattr(dnnl.memory.data_type, dtype), len(shape)
    if layout in ("any", "8c", "16c"):
        tag = layout if layout == "any" else f"nC{'dhw'[5 - rank :]}{layout}"
        return dnnl.memory.desc(shape, data_type, getattr(dnnl.memory.format_tag, tag))
    spatial = list(range(2, rank))
    # The axes from the outermost, the innermost stride, and the unused steps after each axis.
    order, stride, gap = {
        "channels_first": (range(rank), 1, 0),
        "channels_last": ([0, *spatial, 1], 1, 0),
        "spatial_first": ([*spatial, 1, 0], 1, 0),
        "cropped": (range(rank), 1, 3),
        "channel_slice": ([0, *spatial, 1], 1, 1),
        "scattered": ([*spatial[:0:-1], 1, 0, 2], 2, 1),
    }[layout]
    strides = [0] * rank
    for axis in reversed(order):
        strides[axis] = stride
        stride *= max(shape[axis], 1) + gap
    return dnnl.memory.desc(shape, data_type, strides)


def describe_array(array, layout="channels_first"):
    return describe(array.shape, type_name(array), layout)


def _forbid(page):
    where = ctypes.c_void_p(page.ctypes.data), ctypes.c_size_t(len(page))
    if sys.platform == "win32":
        assert ctypes.windll.kernel32.VirtualProtect(*where, 1, ctypes.byref(ctypes.c_ulong()))  # No access.
    else:
        assert _LIBC.mprotect(*where, 0) == 0


def _allocate(size, guard):
    """Bytes of 0xFF, and where `size` of them begin. `guard` puts a forbidden page at "start" or "end"."""
    if not guard:
        return np.full(size + 2 * _MARGIN, 0xFF, np.uint8), _MARGIN
    page = mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, (size // page + 3) * page), np.uint8)
    for forbidden in (pages[:page], pages[-page:]):
        _forbid(forbidden)
    usable = pages[page:-page]
    usable[:] = 0xFF
    return usable, {"start": 0, "end": len(usable) - size}[guard]


def with_forbidden_gaps(rows):
    """A copy of a matrix of bytes, each of whose rows ends at a forbidden page."""
    page = mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, 2 * page * len(rows)), np.uint8).reshape(-1, 2 * page)
    for pair in pages:
        _forbid(pair[page:])
    copy = pages[:, page - rows.shape[1] : page]
    copy[...] = rows
    return copy


class Tensor:
    """A `dnnl.memory` whose elements the test places itself. It holds `values`, or else 0xFF bytes."""

    def __init__(self, desc, values=None, guard=None):
        self.shape = tuple(desc.get_dims())
        self.dtype = next(
            t for name, t in DTYPES.items() if desc.get_data_type() == getattr(dnnl.memory.data_type, name)
        )
        shape, strides = list(desc.get_padded_dims()), list(desc.get_strides())
        self.blocked = desc.get_inner_nblks() > 0
        if self.blocked:
            (block,) = desc.get_inner_blks()
            shape[1:2], strides[1:2] = (shape[1] // block, block), (strides[1], 1)
        span = (
            1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
            if all(shape)
            else 0
        )
        size = span * self.dtype.itemsize
        self.bytes, start = _allocate(size, guard)
        self._view = lambda data: np.ndarray(
            shape, self.dtype, data, start, [s * self.dtype.itemsize for s in strides]
        )
        self.elements = self._view(self.bytes)
        if values is not None:
            self._fill(values)
        self.before = self.bytes.copy()
        self.memory = dnnl.memory(
            desc, ENGINE, self.bytes[start : start + size].view(self.dtype) if self.blocked else self.elements
        )

    def _fill(self, values):
        assert (values.shape, values.dtype) == (self.shape, self.dtype)
        if self.blocked:
            whole = np.zeros((len(values), np.prod(self.elements.shape[1:3]), *self.shape[2:]), self.dtype)
            whole[:, : self.shape[1]] = values
            values = whole.reshape(self.elements.shape)
        self.elements[...] = values

    def assert_unchanged(self):
        assert np.array_equal(self.bytes, self.before), "an input was written to"

    def result(self):
        """A copy of the values, after checking that no byte around or between them has changed."""
        self._view(self.before)[...] = self.elements
        assert np.array_equal(self.bytes, self.before), "bytes outside the output were written to"
        values = self.elements.copy()
        if self.blocked:
            values = values.reshape(len(values), np.prod(values.shape[1:3]), *self.shape[2:])[
                :, : self.shape[1]
            ]
        return values
