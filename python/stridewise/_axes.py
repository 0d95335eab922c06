"""Which axes of an array are the batch, the channels and space, and the arguments that come once per axis."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from stridewise._errors import refusal

T = TypeVar("T")
PerAxis = int | Sequence[int]
Padding = int | Sequence[int | Sequence[int]] | str

LARGEST = 2**31 - 1
_SPATIAL = {1: "w", 2: "hw", 3: "dhw"}


@dataclass(frozen=True)
class Layout:
    """One letter for each axis of an array."""

    letters: str
    #: The warning that goes with a guess which is probably not what was meant.
    doubt: str | None = None

    @property
    def spatial(self) -> list[int]:
        return [axis for axis, letter in enumerate(self.letters) if letter in "dhw"]

    def logical(self, values: Sequence[int]) -> list[int]:
        """An array's sizes or strides in the order N, C, spatial, with 1 for an axis that it lacks."""
        leading = [values[self.letters.index(letter)] if letter in self.letters else 1 for letter in "nc"]
        return leading + [values[axis] for axis in self.spatial]

    def shape(self, dims: Sequence[int]) -> tuple[int, ...]:
        """The inverse of `logical`."""
        sizes = iter(dims[2:])
        return tuple(dims["nc".index(letter)] if letter in "nc" else next(sizes) for letter in self.letters)


def spelled_layout(layout: str, shape: tuple[int, ...]) -> Layout:
    if not isinstance(layout, str):
        raise TypeError(f"layout: got {layout!r}; expected a string such as 'hwc'")
    letters = layout.lower()
    if set(letters) - set("ncdhw") or len(set(letters)) < len(letters) or not set(letters) & set("dhw"):
        raise refusal(f"layout: got {layout!r}; expected some of n, c, d, h and w, each once, such as 'hwc'")
    if len(letters) != len(shape):
        raise refusal(f"layout: got {layout!r}; expected one letter for each axis of the shape {shape}")
    return Layout(letters)


def usual_layout(ndim: int, rank: int) -> Layout:
    """The last `ndim` of N, C and `rank` spatial axes."""
    return Layout(("nc" + _SPATIAL[rank])[-ndim:])


def _request_for_layout(shape: tuple[int, ...], reason: str) -> str:
    usual = {1: "w", 2: "hw wc cw", 3: "hwc chw dhw ncw nwc", 4: "nhwc nchw dhwc cdhw", 5: "ndhwc ncdhw"}
    if len(shape) not in usual:
        return f"x: got the shape {shape}; expected 1 to 5 axes"
    choices = " or ".join(f"layout={name!r}" for name in usual[len(shape)].split())
    return f"x: got the shape {shape}, {reason}; say what its axes are, such as {choices}"


def unclear_layout(shape: tuple[int, ...], reason: str) -> ValueError:
    return refusal(_request_for_layout(shape, reason))


def _spares_last_axis(sizes: list[Any]) -> bool:
    """Whether sizes such as (3, 1) show that the caller knows the last axis to be spatial and of size 1."""
    ones = [isinstance(size, int | float | np.number) and size == 1 for size in sizes]
    return ones[-1] and not all(ones)


def layout_of(shape: tuple[int, ...], layout: str | None, *arguments: object) -> Layout:
    """The layout that is spelled out, or else the one that the first sequence in `arguments` implies."""
    if layout is not None:
        return spelled_layout(layout, shape)
    given = [entries for entries in map(entries_of, arguments) if entries is not None]
    rank = len(given[0]) if given else {1: 1, 2: 2, 4: 2, 5: 3}.get(len(shape), 0)
    if rank not in _SPATIAL or len(shape) not in (rank, rank + 2):
        raise unclear_layout(
            shape, f"and sizes for {rank} axes" if given else "which could mean several things"
        )
    guess = usual_layout(len(shape), rank)
    if shape[0 if len(shape) == rank else 1] <= 4:
        return guess
    if 2 <= shape[-1] <= 4:
        raise unclear_layout(shape, "which looks channels-last")
    # One channel, last, is only a warning: columns and tall feature maps have that shape too.
    # A size for every axis leaves none to be the channels.
    meant = bool(given) and (len(shape) == rank or _spares_last_axis(given[0]))
    if shape[-1] == 1 and shape[-2] > 1 and not meant:
        reason = f"which looks channels-last but is taken as {guess.letters!r}"
        return replace(guess, doubt=_request_for_layout(shape, reason))
    return guess


def entries_of(value: object) -> list[Any] | None:
    """None for a scalar."""
    if isinstance(value, np.ndarray):
        return list(value) if value.ndim else None
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str | bytes) else None


def per_axis(value: object, rank: int, name: str) -> list[Any]:
    entries = entries_of(value)
    if entries is not None and len(entries) != rank:
        raise refusal(f"{name}: got {value!r}; expected one value, or one for each of {rank} spatial axes")
    return entries or [value] * rank


def integer(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name}: got {value!r}; expected an integer")
    number = operator.index(value)
    if not least <= number <= LARGEST:
        raise refusal(f"{name}: got {number}; expected {least} to {LARGEST}")
    return number


def integers(value: object, rank: int, name: str, least: int = 1) -> list[int]:
    return [integer(entry, name, least) for entry in per_axis(value, rank, name)]


def real(value: Any, name: str) -> float:
    if isinstance(value, bool) or not hasattr(value, "__float__"):
        raise TypeError(f"{name}: got {value!r}; expected a number")
    return float(value)


def choice(value: object, choices: Mapping[str, T], name: str) -> T:
    if not isinstance(value, str) or value not in choices:
        raise refusal(f"{name}: got {value!r}; expected {listed(map(repr, choices))}")
    return choices[value]


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}"
