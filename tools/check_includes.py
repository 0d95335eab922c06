"""Fails if a file under csrc/ includes one from a folder that is not below its own."""

import re
import sys
from pathlib import Path

CSRC = Path(__file__).resolve().parents[1] / "csrc"

#: From the bottom. Folders on one level may not include each other.
LEVELS = [
    ["include"],
    ["base"],
    ["simd"],
    ["tensor"],
    ["eltwise"],
    ["window"],
    ["reorder", "resampling", "pooling", "convolution", "separable"],
    ["api"],
    ["arrays"],
    ["c_api", "bindings"],
]
#: The surfaces use the public API like any other program.
SURFACES = {"c_api": {"include"}, "bindings": {"include"}}
#: All inline, so it needs no symbol that the library hides.
FOR_ALL = {"base/error.hpp"}

LEVEL_OF = {folder: level for level, folders in enumerate(LEVELS) for folder in folders}


def faults(path: Path) -> list[str]:
    own = path.relative_to(CSRC).parts[0]
    allowed = SURFACES.get(own, {folder for folder in LEVEL_OF if LEVEL_OF[folder] < LEVEL_OF[own]}) | {own}
    found = []
    for name in re.findall(r'^#include "(.+)"', path.read_text(), re.M):
        places = (base / name for base in (path.parent, CSRC, CSRC / "include"))
        folder = next(place for place in places if place.exists()).resolve().relative_to(CSRC).parts[0]
        if folder not in allowed and name not in FOR_ALL:
            found.append(f"{path}: {own}/ may not include {name}")
        elif folder == "simd" != own and "kernels" not in path.parts:
            found.append(f"{path}: only kernels may include {name}")
    return found


if __name__ == "__main__":
    sources = sorted(path for path in CSRC.rglob("*") if path.suffix in (".cpp", ".hpp", ".h"))
    sys.exit("\n".join(fault for path in sources for fault in faults(path)) or 0)
