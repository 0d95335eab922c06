"""How each mode of a Pillow image may be filtered. Pillow is never imported."""

import sys
from collections.abc import Iterable
from typing import Any, Literal

from stridewise._errors import refusal

_INDICES = "whose palette indices cannot be blended"
_UNBLENDABLE = {"P": _INDICES, "PA": _INDICES, "LAB": "whose signed a and b bytes wrap around when blended"}
_SWAPPED = "whose bytes Pillow swaps when it filters them"
#: Modes that match="pillow" refuses. Not P or PA, which come out as in Pillow.
_UNMATCHED = {"LAB": _UNBLENDABLE["LAB"], "I;16B": _SWAPPED, "I;16N": _SWAPPED}

#: How Pillow resizes a mode.
Treatment = Literal["floats", "nearest", "alpha", "integers"]


def _is_image(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def modes_of(parts: Iterable[Any]) -> set[str]:
    """The modes of those `parts` that are Pillow images."""
    return {part.mode for part in parts if _is_image(part)}


def layout_of(value: Any) -> str:
    """The layout of an image or of a list of images. Empty for anything else."""
    is_batch = isinstance(value, list | tuple) and len(value) > 0
    image = value[0] if is_batch else value
    return "n" * is_batch + "hw" + "c" * (len(image.getbands()) > 1) if _is_image(image) else ""


def objection(modes: set[str], name: str, matches: bool = False) -> ValueError | None:
    """The error, if any, for filtering images of these modes; with `matches`, for matching Pillow."""
    reasons = _UNMATCHED if matches else _UNBLENDABLE
    for mode in modes & reasons.keys():
        remedy = "" if mode.startswith("I") else "image.convert('RGB'), or "
        return refusal(
            f"{name}: got a Pillow image of mode {mode}, {reasons[mode]}; "
            f"expected {remedy}np.asarray(image) for the numbers as they are"
        )
    return None


def _picked_modes() -> tuple[str, ...]:
    """Those that the loaded Pillow resizes by nearest, whatever it is asked for."""
    release = tuple(map(int, sys.modules["PIL"].__version__.split(".")[:2]))
    return ("1", "P", "PA") if release >= (13, 1) else ("1", "P")


def treatment_of(modes: set[str], is_nearest: bool) -> Treatment:
    def one(mode: str) -> tuple[Treatment, str]:
        """A mode's treatment, and the integer type that it is rounded to."""
        if mode.startswith("I;16") or (mode == "I" and not is_nearest):
            return "integers", mode[:4]
        if is_nearest or mode in _picked_modes():
            return "nearest", ""
        return ("floats" if mode == "F" else "alpha" if mode in ("RGBA", "LA") else "integers"), ""

    (treatment, _), *others = {one(mode) for mode in modes}
    if others:
        raise refusal(
            f"x: got Pillow images of the modes {', '.join(sorted(modes))}, which Pillow resizes in "
            "different ways; expected, with match='pillow', one mode"
        )
    return treatment
