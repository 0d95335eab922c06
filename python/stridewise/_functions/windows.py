"""The geometry of pooling and convolution."""

from collections.abc import Sequence
from typing import NamedTuple

from stridewise import _core


class Window(NamedTuple):
    outputs: list[int]
    kernel: list[int]
    strides: list[int]
    dilations: list[int]
    before: list[int]
    after: list[int]


def window_of(
    inputs: Sequence[int],
    kernel: object,
    stride: object,
    padding: object,
    dilation: object,
    *,
    ceil_mode: bool = False,
    output_padding: object = None,
) -> Window:
    """With an `output_padding`, the window of a transposed convolution."""
    return Window(*_core._windows(inputs, kernel, stride, padding, dilation, ceil_mode, output_padding))
