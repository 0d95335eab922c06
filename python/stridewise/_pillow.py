"""Pillow images whose mode says that their numbers are not plain intensities. Pillow is never imported."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stridewise._errors import refusal

_INDICES = "whose palette indices cannot be blended"
_UNBLENDABLE = {"P": _INDICES, "PA": _INDICES, "LAB": "whose signed a and b bytes wrap around when blended"}
#: Pillow filters each channel of these as we do.
_MATCHED = {"L", "La", "PA", "RGB", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV", "F"}


def modes_of(parts: Collection[Any]) -> set[str]:
    """The modes of those `parts` that are Pillow images."""
    module = sys.modules.get("PIL.Image")
    image_type = getattr(module, "Image", ())
    return {part.mode for part in parts if isinstance(part, image_type)}


def check_blendable(modes: set[str], name: str) -> None:
    for mode in modes & _UNBLENDABLE.keys():
        raise refusal(
            f"{name}: got a Pillow image of mode {mode}, {_UNBLENDABLE[mode]}; "
            "expected image.convert('RGB'), or np.asarray(image) for the numbers as they are"
        )


def method_for(modes: set[str], method: str) -> str:
    """The method that Pillow uses when it is asked for this one."""
    return "nearest" if modes <= {"1", "P"} else method


def check_matched(modes: set[str], x: NDArray[Any]) -> None:
    """Refuses images that Pillow filters in another way than we do."""
    for mode in modes - _MATCHED:
        if mode in ("RGBA", "LA"):
            if (x[..., -1] == 255).all():
                continue
            reason = "with transparency, by which Pillow weights the colours"
            remedy = f"an opaque image, or image.convert({mode[:-1] + 'a'!r})"
        else:
            reason = "whose filtered values would not be Pillow's"
            remedy = f"image.convert({'F' if mode.startswith('I') else 'RGB'!r})"
        raise refusal(
            f"x: got a Pillow image of mode {mode}, {reason}; expected, with match='pillow', {remedy}"
        )


def has_own_nearest(modes: set[str]) -> bool:
    return any(mode.startswith("I;16") for mode in modes)


def pick_nearest(x: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """For 16-bit images Pillow multiplies to find a position. For others it adds, so ties fall elsewhere."""
    for axis, (old, new) in enumerate(zip(x.shape, shape, strict=True)):
        if old != new:
            x = x.take(((np.arange(new) + 0.5) * (old / new)).astype(np.intp), axis)
    return x
