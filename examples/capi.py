"""Max pooling through the C API, call for call as a C program would do it."""

from typing import Any

import numpy as np

from stridewise.capi import ffi, last_error, lib


def made(c_type: str, function: Any, *arguments: Any) -> Any:
    """Calls a function whose first argument receives its result."""
    result = ffi.new(f"{c_type}*")
    check(function(result, *arguments))
    return result


def check(status: int) -> None:
    if status != lib.dnnl_success:
        raise RuntimeError(last_error())


source = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
result = np.empty((1, 1, 2, 2), np.float32)

engine = made("dnnl_engine_t", lib.dnnl_engine_create, lib.dnnl_cpu, 0)[0]
stream = made("dnnl_stream_t", lib.dnnl_stream_create, engine, lib.dnnl_stream_default_flags)[0]
descs, memories = [], []
for array in (source, result):
    descs.append(
        made(
            "dnnl_memory_desc_t",
            lib.dnnl_memory_desc_init_by_tag,
            4,
            array.shape,
            lib.dnnl_f32,
            lib.dnnl_nchw,
        )
    )
    memories.append(
        made("dnnl_memory_t", lib.dnnl_memory_create, descs[-1], engine, ffi.from_buffer(array))[0]
    )

strides, kernel, padding = [2, 2], [2, 2], [0, 0]
pooling = made(
    "dnnl_pooling_desc_t", lib.dnnl_pooling_forward_desc_init,
    lib.dnnl_forward_inference, lib.dnnl_pooling_max, *descs, strides, kernel, padding, ffi.NULL,
)  # fmt: skip
pd = made("dnnl_primitive_desc_t", lib.dnnl_primitive_desc_create, pooling, ffi.NULL, engine, ffi.NULL)[0]
primitive = made("dnnl_primitive_t", lib.dnnl_primitive_create, pd)[0]
arguments = [(lib.DNNL_ARG_SRC, memories[0]), (lib.DNNL_ARG_DST, memories[1])]
check(lib.dnnl_primitive_execute(primitive, stream, len(arguments), arguments))
print(result.ravel().tolist())

lib.dnnl_primitive_destroy(primitive)
lib.dnnl_primitive_desc_destroy(pd)
for memory in memories:
    lib.dnnl_memory_destroy(memory)
lib.dnnl_stream_destroy(stream)
lib.dnnl_engine_destroy(engine)
