"""The dnnl_ and mkldnn_ C functions through cffi, declared from the headers that C programs include.

`lib` has the functions, enumerators and integer constants. Use `ffi.NULL` for DNNL_MEMORY_NONE.
"""

from stridewise._cffi import last_error as last_error
from stridewise._cffi import load

__all__ = ["DNNL_MEMORY_ALLOCATE", "ffi", "last_error", "lib"]

ffi, lib = load("capi")

DNNL_MEMORY_ALLOCATE = ffi.cast("void*", -1)
