"""oneDNN's classes, in the hierarchy and with the object model that JavaCPP gives them."""

from stridewise import _core
from stridewise._core import *  # noqa: F403
from stridewise._errors import error as error
from stridewise._errors import invalid_argument as invalid_argument
from stridewise._errors import out_of_memory as out_of_memory
from stridewise._javacpp.options import pooling_options as pooling_options
from stridewise._javacpp.options import resampling_options as resampling_options
from stridewise._javacpp.pointers import BytePointer as BytePointer
from stridewise._javacpp.pointers import FloatPointer as FloatPointer
from stridewise._javacpp.pointers import IntPointer as IntPointer
from stridewise._javacpp.pointers import LongPointer as LongPointer
from stridewise._javacpp.pointers import PointerScope as PointerScope

# Tracebacks and pickles name classes by this public module.
for _member in list(globals().values()):
    if isinstance(_member, type):
        _member.__module__ = __name__


# Stored pickles call the next two by name.
def _load_primitive(blob: bytes) -> _core.primitive:
    return _core.primitive.from_cache_blob(_core.engine(_core.engine.kind.cpu, 0), blob)


def _load_primitive_desc(blob: bytes) -> _core.primitive_desc_base:
    return _load_primitive(blob).get_primitive_desc()
