"""What primitive descriptors can be asked for beyond oneDNN's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass

from stridewise._core import coordinate_mode, edge_mode, match_mode, rounding_mode


@dataclass(kw_only=True, slots=True)
class resampling_options:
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


@dataclass(kw_only=True, slots=True)
class pooling_options:
    """Pooling conventions."""

    ceil_mode: bool = False
    """Rounds the number of windows up."""
    indices: bool = False
    """Makes the workspace the s64 flat spatial index of each maximum."""
