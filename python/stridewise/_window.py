"""The geometry of pooling and convolution."""

from collections.abc import Sequence
from dataclasses import dataclass

from stridewise._axes import LARGEST, choice, entries_of, integer, integers, per_axis
from stridewise._errors import refusal


@dataclass
class Window:
    """In the terms of the classes: `gaps` is their dilation, where 0 means dense."""

    outputs: list[int]
    strides: list[int]
    gaps: list[int]
    before: list[int]
    after: list[int]


def _paddings(padding: object, totals: list[int]) -> list[tuple[int, int]]:
    """`totals` is what "same" must add to each axis."""
    if isinstance(padding, str):
        odd_before = choice(padding, {"valid": None, "same": 0, "same_lower": 1}, "padding")
        if odd_before is None:
            return [(0, 0)] * len(totals)
        halves = [max(total + odd_before, 0) // 2 for total in totals]
        return [(half, total - half) for half, total in zip(halves, totals, strict=True)]
    pairs = []
    for entry in per_axis(padding, len(totals), "padding"):
        sides = entries_of(entry) or [entry, entry]
        if len(sides) != 2:
            raise refusal(f"padding: got {entry!r} for an axis; expected a number, or (before, after)")
        pairs.append((integer(sides[0], "padding", 0), integer(sides[1], "padding", 0)))
    return pairs


def window_of(
    inputs: Sequence[int],
    kernel: Sequence[int],
    stride: object,
    padding: object,
    dilation: object,
    *,
    ceil_mode: bool = False,
    output_padding: object = None,
) -> Window:
    """With an `output_padding`, the window of a transposed convolution."""
    rank = len(inputs)
    strides, dilations = integers(stride, rank, "stride"), integers(dilation, rank, "dilation")
    extents = [(size - 1) * step + 1 for size, step in zip(kernel, dilations, strict=True)]
    axes = list(zip(inputs, extents, strides, strict=True))
    window = Window([], strides, [step - 1 for step in dilations], [], [])
    if output_padding is None:
        extras = [0] * rank
        totals = [max(extent - 1 - (size - 1) % step, 0) for size, extent, step in axes]
    else:
        extras = integers(output_padding, rank, "output_padding", 0)
        if any(extra >= max(steps) for extra, *steps in zip(extras, strides, dilations, strict=True)):
            raise refusal(
                f"output_padding: got {output_padding!r}; expected less than the stride or the dilation"
            )
        totals = [extent + extra - step for (_, extent, step), extra in zip(axes, extras, strict=True)]

    for axis, (before, after) in enumerate(_paddings(padding, totals)):
        size, extent, step = axes[axis]
        after -= extras[axis]
        room = size + before + after - extent
        if output_padding is not None:
            count = (size - 1) * step + extent - before - after
        elif ceil_mode:
            last = -(-room // step)
            count = last if last * step >= size + before else last + 1
        else:
            count = room // step + 1
        if not 1 <= count <= LARGEST or size == 0:
            raise refusal(
                f"x: {'too many windows fit' if count > LARGEST else 'no window fits'} its axis {axis} "
                f"in space, of size {size}, with kernel {kernel[axis]}, stride {step}, "
                f"dilation {dilations[axis]} and padding ({before}, {after + extras[axis]})"
            )
        window.outputs.append(count)
        window.before.append(before)
        window.after.append(after)
    return window
