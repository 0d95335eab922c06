"""oneDNN's classes, in the hierarchy and with the object model that JavaCPP gives them."""

from stridewise import _core
from stridewise._core import *  # noqa: F403
from stridewise._errors import error, invalid_argument, out_of_memory
from stridewise._options import pooling_options, resampling_options
from stridewise._pointers import BytePointer, FloatPointer, IntPointer, LongPointer, PointerScope

__all__ = [
    "BytePointer",
    "FloatPointer",
    "IntPointer",
    "LongPointer",
    "PointerScope",
    "error",
    "invalid_argument",
    "out_of_memory",
    "pooling_options",
    "resampling_options",
]
# Tracebacks and pickles name these by their public home.
for _name in __all__:
    globals()[_name].__module__ = __name__
__all__ += _core.__all__


# Stored pickles call the next two by name.
def _load_primitive(blob: bytes) -> _core.primitive:
    return _core.primitive.from_cache_blob(_core.engine(_core.engine.kind.cpu, 0), blob)


def _load_primitive_desc(blob: bytes) -> _core.primitive_desc_base:
    return _load_primitive(blob).get_primitive_desc()
