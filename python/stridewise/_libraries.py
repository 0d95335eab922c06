"""Where the native libraries are. Windows has to be told before it loads the compiled module."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path


def _installation() -> Path:
    """The compiled module's folder, which in an editable installation is not this file's."""
    spec = find_spec("stridewise._core")
    if spec is None or spec.origin is None:
        raise ImportError("stridewise's compiled module is missing; install the package")
    return Path(spec.origin).parent


INCLUDE, LIB = _installation() / "include", _installation() / "lib"
C_LIBRARY = LIB / f"libstridewise_c.{ {'win32': 'dll', 'darwin': 'dylib'}.get(sys.platform, 'so') }"

if sys.platform == "win32":
    os.add_dll_directory(str(LIB))
