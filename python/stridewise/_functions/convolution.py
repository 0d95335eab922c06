"""Convolving arrays."""

from copy import deepcopy
from typing import Any, SupportsIndex

from numpy.typing import DTypeLike

from stridewise._core import _conv, _layer, _run_layer, _weight_cache
from stridewise._functions.inputs import as_input
from stridewise._functions.types import (
    Activation,
    Algorithm,
    Array,
    Input,
    Output,
    Padding,
    PaddingMode,
    PerAxis,
)


def conv(
    x: Input,
    weight: Input,
    bias: Input | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: SupportsIndex = 1,
    *,
    padding_mode: PaddingMode = "zeros",
    activation: Activation | None = None,
    residual: Input | None = None,
    algorithm: Algorithm = "auto",
    dtype: DTypeLike | None = None,
    layout: str | None = None,
    out: Output | None = None,
) -> Array:
    """activation(x correlated with weight + bias + residual), in 1 to 3 dimensions.

    The weights are packed during each call; `Conv` packs them once.

    With integer-valued weights, the sums of an integer `x` are exact wherever float32 can hold them, and
    32- and 64-bit integers are summed in float64. Both go direct, whatever `algorithm` says.

    Otherwise the default algorithm, "auto", may use Winograd's, which mixes the inputs of a tile of up to
    6 outputs along each axis. An exact zero can become 1e-4, a huge value swamps outputs whose windows do not
    hold it, and NaN and Inf spread over the tile. Long kernels may go by Fourier transforms, which mix long
    stretches of a row in the same way, but keep NaN and Inf in their place. `algorithm="direct"` avoids both
    (but for the "fast" policy), and so does `set_convolution_policy("exact")`.

    Args:
        weight: (outputs, inputs / groups, *kernel), or just the kernel to filter every channel alike.
        padding: A number, one number or (before, after) pair per axis, "valid", "same", "same_lower" or
            "full".
        padding_mode: "zeros", "reflect", "symmetric", "replicate" or "circular".
        activation: "relu", "relu6", "gelu", "silu", "hardswish", "sigmoid", "tanh", ("leaky_relu", slope) or
            ("clip", low, high).
        residual: Has the result's shape.
        algorithm: "auto", "direct" or "winograd".
        dtype: The result's type, if not that of `x` or, for an integer `x`, float32. Integers are rounded
            and saturated.
        layout: One letter for each axis, such as "nhwc". Without it, `x` is a Pillow image, or
            [N,] C, spatial.
        out: Receives the result. It may be `residual`.

    >>> import numpy as np
    >>> conv(np.float32([1, 2, 3, 4, 5]), np.ones(3), dilation=2, padding="same").tolist()
    [4.0, 6.0, 9.0, 6.0, 8.0]
    >>> conv(np.zeros((480, 640, 3), np.uint8), np.full((5, 5), 1 / 25), padding=2, layout="hwc").shape
    (480, 640, 3)
    """
    # fmt: off
    result: Array = _conv(
        x, weight, bias, stride, padding, dilation, groups, padding_mode, activation, algorithm, dtype,
        layout, residual, out,
    )
    # fmt: on
    return result


def conv_transpose(
    x: Input,
    weight: Input,
    bias: Input | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    groups: SupportsIndex = 1,
    dilation: PerAxis = 1,
    *,
    dtype: DTypeLike | None = None,
    layout: str | None = None,
    out: Output | None = None,
) -> Array:
    """The transpose of `conv`, with a weight of (inputs, outputs / groups, *kernel).

    `output_padding` adds outputs at the end of each axis, and padding="same" gives input * stride of them.
    Integers are summed as in `conv`.

    >>> import numpy as np
    >>> conv_transpose(np.float32([1, 2, 3]), np.ones(3), stride=2).tolist()
    [1.0, 1.0, 3.0, 2.0, 5.0, 3.0, 3.0]
    """
    if output_padding is None:
        raise TypeError("output_padding: got None; expected an integer")
    geometry = stride, padding, dilation, groups
    result: Array = _conv(
        x, weight, bias, *geometry, dtype=dtype, layout=layout, out=out, output_padding=output_padding
    )
    return result


class Conv:
    """A convolution that keeps a copy of its weights, and packs them once for each layout that calls need.

    The arguments are those of `conv`. It can be called from several threads, and pickles its plain weights.

    >>> import numpy as np
    >>> layer = Conv(np.ones((8, 3, 3, 3), np.float32), padding=1, activation="relu", layout="nhwc")
    >>> layer(np.ones((1, 32, 32, 3), np.float32)).shape
    (1, 32, 32, 8)
    """

    def __init__(
        self,
        weight: Input,
        bias: Input | None = None,
        stride: PerAxis = 1,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        groups: SupportsIndex = 1,
        *,
        padding_mode: PaddingMode = "zeros",
        activation: Activation | None = None,
        algorithm: Algorithm = "auto",
        dtype: DTypeLike | None = None,
        layout: str | None = None,
    ) -> None:
        self._weight = _frozen(weight, "weight")
        self._bias = None if bias is None else _frozen(bias, "bias")
        self._packed = _weight_cache()
        self._parsed = _layer(
            self._weight, self._bias, groups, padding_mode, activation, algorithm, dtype, self._packed
        )
        # `_layer` has parsed these once, so a pickle must not see the caller's later changes to them.
        groups, activation = deepcopy((groups, activation))
        self._settings = stride, padding, dilation, groups, padding_mode, activation, algorithm, dtype, layout
        self._geometry = stride, padding, dilation, layout

    @property
    def weight(self) -> Array:
        """Read-only, since packed copies could not follow a change."""
        return self._weight

    @property
    def bias(self) -> Array | None:
        return self._bias

    def __call__(self, x: Input, residual: Input | None = None, out: Output | None = None) -> Array:
        stride, padding, dilation, layout = self._geometry
        result: Array = _run_layer(self._parsed, x, stride, padding, dilation, layout, residual, out)
        return result

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._options().items())
        return (
            f"Conv({self._weight.dtype}{list(self._weight.shape)}, bias={self._bias is not None}, {options})"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_conv, (self._weight, self._bias, self._options())

    def _options(self) -> dict[str, Any]:
        names = (
            "stride",
            "padding",
            "dilation",
            "groups",
            "padding_mode",
            "activation",
            "algorithm",
            "dtype",
            "layout",
        )
        options = zip(names, self._settings, strict=True)
        return {name: value for name, value in options if name != "dtype" or value is not None}


def _load_conv(weight: Array, bias: Array | None, options: dict[str, Any]) -> Conv:
    """Stored pickles call this by name, as `stridewise._conv._load_conv`."""
    return Conv(weight, bias, **options)


_load_conv.__module__ = "stridewise._conv"


def _frozen(value: Input, name: str) -> Array:
    array = as_input(value, name)[0].copy()
    array.flags.writeable = False
    return array
