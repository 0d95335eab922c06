"""What the functions' arguments may be."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


class SupportsDLPack(Protocol):
    """Anything with DLPack."""

    def __dlpack__(self) -> Any: ...


class SupportsArrayInterface(Protocol):
    """Anything with NumPy's array interface, such as a Pillow image."""

    @property
    def __array_interface__(self) -> dict[str, Any]: ...


Input = ArrayLike | SupportsDLPack | SupportsArrayInterface | Sequence[SupportsArrayInterface]
Output = Array | SupportsDLPack

PerAxis = SupportsIndex | Sequence[SupportsIndex] | NDArray[np.integer[Any]]
Reals = SupportsFloat | Sequence[SupportsFloat] | Array
CropBox = Sequence[Reals] | Array

ResizeMethod = Literal["nearest", "linear", "cubic", "lanczos", "area", "bilinear", "trilinear", "bicubic"]
Coordinates = Literal[
    "half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel", "half_pixel_symmetric"
]
Rounding = Literal["half_up", "half_down", "floor", "ceil"]
Edge = Literal["clamp", "renormalize"]
Match = Literal["pillow", "torch", "opencv"]

Padding = PerAxis | Sequence[PerAxis] | Literal["valid", "same", "same_lower", "full"]
PaddingMode = Literal["zeros", "reflect", "symmetric", "replicate", "circular"]
Algorithm = Literal["auto", "direct", "winograd"]
Activation = (
    Literal["relu", "relu6", "gelu", "silu", "hardswish", "sigmoid", "tanh"]
    | tuple[Literal["leaky_relu"], float]
    | tuple[Literal["clip"], float, float]
)
