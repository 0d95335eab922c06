"""The resize filter of Apple's BNNS, under its C names.

As in C, a failure gives None or -1, and `last_error()` says why. What C could not notice, such as an array
that is too small, raises. The enumerators are members of this module, and `ffi` and `lib` are cffi's own.

>>> import numpy as np
>>> def matrix(columns, rows):
...     return BNNSNDArrayDescriptor(layout=lib.BNNSDataLayoutRowMajorMatrix, size=(columns, rows))
>>> params = BNNSLayerParametersResize(lib.BNNSInterpolationMethodNearest, matrix(2, 1), matrix(4, 1))
>>> resize, out = BNNSFilterCreateLayerResize(params, None), np.empty(4, np.float32)
>>> BNNSFilterApply(resize, np.float32([1, 2]), out), out.tolist()
(0, [1.0, 1.0, 2.0, 2.0])
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from stridewise._cffi import bnns_symbol, load
from stridewise._cffi import last_error as last_error
from stridewise._errors import refusal

ffi, lib = load("bnns")
_create, _apply, _apply_batch, _destroy = (
    getattr(lib, bnns_symbol(f"BNNSFilter{name}"))
    for name in ("CreateLayerResize", "Apply", "ApplyBatch", "Destroy")
)

_DTYPES = {
    getattr(lib, f"BNNSDataType{name}"): name.lower()
    for name in ("Float16", "Float32", "BFloat16", "Int8", "Int16", "Int32", "UInt8", "UInt16", "UInt32")
} | {lib.BNNSDataTypeBoolean: "bool"}


def __getattr__(name: str) -> int:
    if name.startswith("BNNS"):
        return int(getattr(lib, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


@dataclass
class BNNSNDArrayDescriptor:
    flags: int = 0
    layout: int = 0
    size: Sequence[int] = ()
    stride: Sequence[int] = ()
    data: Any = None
    data_type: int = lib.BNNSDataTypeFloat32
    table_data: Any = None
    table_data_type: int = lib.BNNSDataTypeFloat32
    data_scale: float = 1
    data_bias: float = 0


@dataclass
class BNNSLayerParametersResize:
    method: int
    i_desc: BNNSNDArrayDescriptor
    o_desc: BNNSNDArrayDescriptor
    align_corners: bool = False


@dataclass
class BNNSFilterParameters:
    flags: int = 0
    n_threads: int = 0


class BNNSFilter:
    """Freed by `BNNSFilterDestroy` or with its last reference, once running calls have returned."""

    def __init__(self, handle: Any, layer: Any) -> None:
        self._handle = ffi.gc(handle, _destroy)
        self._types: tuple[int, int] = layer.i_desc.data_type, layer.o_desc.data_type
        self._extents = ffi.new("size_t[2]")
        lib.stridewise_bnns_extents(handle, self._extents, self._extents + 1)


def _fields(value: Any) -> Any:
    """What cffi initialises a struct from. The filter reads neither of a descriptor's pointers."""
    if not is_dataclass(value):
        return list(value) if isinstance(value, Sequence | np.ndarray) else value
    return {
        field.name: _fields(getattr(value, field.name))
        for field in fields(value)
        if not field.name.endswith("data")
    }


def _pointer(struct: str, value: Any) -> Any:
    if value is None or isinstance(value, ffi.CData):
        return value or ffi.NULL
    return ffi.new(f"{struct}*", _fields(value))


def _buffer(value: Any, name: str, data_type: int, elements: int, writable: bool) -> Any:
    if value is None or isinstance(value, ffi.CData):
        return value or ffi.NULL
    if isinstance(value, np.ndarray):
        if value.dtype.name != _DTYPES[data_type] or not value.dtype.isnative or not value.flags.forc:
            raise refusal(
                f"{name}: got {value.dtype} with strides {value.strides}; "
                f"expected contiguous {_DTYPES[data_type]}"
            )
        value = value.reshape(-1, order="A").view(np.uint8)
    view, needed = memoryview(value), elements * (data_type & 0xFF) // 8
    if view.nbytes < needed or (writable and view.readonly):
        raise refusal(
            f"{name}: got {view.nbytes} {'read-only ' * view.readonly}bytes; "
            f"expected {needed}{' to write to' * writable}"
        )
    return ffi.from_buffer(view)


def BNNSFilterCreateLayerResize(
    layer_params: BNNSLayerParametersResize | None, filter_params: BNNSFilterParameters | None = None
) -> BNNSFilter | None:
    layer = _pointer("BNNSLayerParametersResize", layer_params)
    handle = _create(layer, _pointer("BNNSFilterParameters", filter_params))
    return BNNSFilter(handle, layer) if handle else None


def BNNSFilterApply(filter: BNNSFilter | None, input: Any, output: Any) -> int:
    return BNNSFilterApplyBatch(filter, 1, input, 0, output, 0)


def BNNSFilterApplyBatch(
    filter: BNNSFilter | None, batch_size: int, input: Any, in_stride: int, output: Any, out_stride: int
) -> int:
    handle = filter and filter._handle
    if filter is None or handle is None:
        return int(_apply(ffi.NULL, ffi.NULL, ffi.NULL))
    buffers = [
        _buffer(
            value,
            name,
            filter._types[i],
            batch_size and (batch_size - 1) * stride + filter._extents[i],
            i == 1,
        )
        for i, (name, value, stride) in enumerate(
            [("input", input, in_stride), ("output", output, out_stride)]
        )
    ]
    return int(_apply_batch(handle, batch_size, buffers[0], in_stride, buffers[1], out_stride))


def BNNSFilterDestroy(filter: BNNSFilter | None) -> None:
    if filter is not None:
        filter._handle = None
