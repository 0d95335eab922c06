"""What primitive descriptors can be asked for beyond oneDNN's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stridewise import _core
from stridewise._core import coordinate_mode, edge_mode, match_mode, rounding_mode


class _Options:
    __slots__ = ()

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """Fields that a pickle lacks take their defaults."""
        self.__init__(**state[1])  # type: ignore[misc]


@dataclass(kw_only=True, slots=True)
class resampling_options(_Options):
    """Resampling conventions. None is the default; giving one that `match` decides raises."""

    antialias: bool | None = None
    """Widens the filter when shrinking. Off by default."""
    coordinates: coordinate_mode | None = None
    """`half_pixel` by default."""
    rounding: rounding_mode | None = None
    """For nearest; `half_up` by default."""
    cubic_a: float | None = None
    """For cubic; -0.75 by default."""
    edge: edge_mode | None = None
    """`clamp` by default, or `renormalize` with antialias."""
    match: match_mode = match_mode.none
    """The library whose conventions to follow."""
    scales: Sequence[float] = ()
    """One per spatial axis. They set the coordinates, and the sizes of a zero destination descriptor."""
    box: Sequence[tuple[float, float]] = ()
    """The part of the source to resize: (start, stop) for each spatial axis. Taps may reach outside it."""
    alpha: bool = False
    """Whether the last channel is opacity, by which the others are weighted."""
    integer_passes: bool = False
    """With `match_mode.pillow` and a source of u8, u16 or s32, each pass rounds to that type."""


@dataclass(kw_only=True, slots=True)
class pooling_options(_Options):
    """Pooling conventions."""

    ceil_mode: bool = False
    """Rounds the number of windows up."""
    indices: bool = False
    """Makes the workspace the s64 flat spatial index of each maximum or minimum."""
    padding_mode: _core.padding_mode | None = None
    """What the padding holds in a forward pass. By default it holds nothing."""
