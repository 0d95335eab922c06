"""Convolving arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stridewise import dnnl
from stridewise._axes import Padding, PerAxis, integer
from stridewise._conv_plan import (
    ConvolutionPlan,
    Settings,
    algorithm_of,
    append_activation,
    padding_mode_of,
)
from stridewise._conv_sums import headroom_of, quick_headroom_of, sums_for
from stridewise._operands import Array, Operand, as_array, check_real
from stridewise._plans import plan_for, writable

Activation = str | tuple[str, float] | tuple[str, float, float]


def conv(
    x: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    *,
    padding_mode: str = "zeros",
    activation: Activation | None = None,
    residual: ArrayLike | None = None,
    algorithm: str = "auto",
    layout: str | None = None,
    out: Array | None = None,
) -> Array:
    """activation(x correlated with weight + bias + residual), in 1 to 3 dimensions.

    The weights are packed during each call; `Conv` packs them once.

    An integer `x` gives float32. With integer-valued weights its sums are exact wherever float32 can hold
    them, and 32- and 64-bit integers are summed in float64. Both go direct, whatever `algorithm` says.

    Otherwise the default algorithm, "auto", may use Winograd's, which mixes the inputs of a tile of up to
    6 outputs along each axis. An exact zero can become 1e-4, a huge value swamps outputs whose windows do not
    hold it, and NaN and Inf spread over the tile. Long kernels may go by Fourier transforms, which mix long
    stretches of a row in the same way, but keep NaN and Inf in their place. `algorithm="direct"` avoids both
    (but for the "fast" policy), and so does `set_convolution_policy("exact")`.

    Args:
        weight: (outputs, inputs / groups, *kernel), or just the kernel to filter every channel alike.
        padding: A number, one number or (before, after) pair per axis, "valid", "same" or "same_lower".
        padding_mode: "zeros", "reflect", "replicate" or "circular".
        activation: "relu", "relu6", "gelu", "silu", "hardswish", "sigmoid", "tanh", ("leaky_relu", slope) or
            ("clip", low, high).
        residual: Has the result's shape.
        algorithm: "auto", "direct" or "winograd".
        layout: One letter for each axis, such as "nhwc". Without it, `x` is [N,] C, spatial.
        out: Receives the result. It may be `residual`.

    >>> conv(np.float32([1, 2, 3, 4, 5]), np.ones(3), dilation=2, padding="same").tolist()
    [4.0, 6.0, 9.0, 6.0, 8.0]
    >>> conv(np.zeros((480, 640, 3), np.uint8), np.full((5, 5), 1 / 25), padding=2, layout="hwc").shape
    (480, 640, 3)
    """
    settings = stride, padding, dilation, groups, padding_mode, activation, algorithm, layout
    return _convolve(x, weight, bias, residual, out, settings, None)


def conv_transpose(
    x: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
    *,
    layout: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transpose of `conv`, with a weight of (inputs, outputs / groups, *kernel).

    `output_padding` adds outputs at the end of each axis, and padding="same" gives input * stride of them.
    Integers are summed as in `conv`.

    >>> conv_transpose(np.float32([1, 2, 3]), np.ones(3), stride=2).tolist()
    [1.0, 1.0, 3.0, 2.0, 5.0, 3.0, 3.0]
    """
    if output_padding is None:
        raise TypeError("output_padding: got None; expected an integer")
    settings = Settings(stride, padding, dilation, groups, layout=layout, output_padding=output_padding)
    return _convolve(x, weight, bias, None, out, settings, None)


class Conv:
    """A convolution that keeps a copy of its weights, and packs them once for each layout that calls need.

    The arguments are those of `conv`. It can be called from several threads, and pickles its plain weights.

    >>> layer = Conv(np.ones((8, 3, 3, 3), np.float32), padding=1, activation="relu", layout="nhwc")
    >>> layer(np.ones((1, 32, 32, 3), np.float32)).shape
    (1, 32, 32, 8)
    """

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        stride: PerAxis = 1,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        *,
        padding_mode: str = "zeros",
        activation: Activation | None = None,
        algorithm: str = "auto",
        layout: str | None = None,
    ) -> None:
        self._weight = _frozen(weight, "weight")
        self._bias = None if bias is None else _frozen(bias, "bias")
        self._settings = Settings(
            stride, padding, dilation, integer(groups, "groups"), padding_mode, activation, algorithm, layout
        )
        self._headroom = headroom_of(self._weight, self._bias, False)
        self._packed: dict[bytes, dnnl.memory] = {}
        # What needs no input is checked now.
        append_activation(dnnl.post_ops(), activation)
        algorithm_of(self._settings)
        padding_mode_of(self._settings)

    @property
    def weight(self) -> Array:
        """Read-only, since packed copies could not follow a change."""
        return self._weight

    @property
    def bias(self) -> Array | None:
        return self._bias

    def __call__(self, x: ArrayLike, residual: ArrayLike | None = None, out: Array | None = None) -> Array:
        return _convolve(x, self._weight, self._bias, residual, out, self._settings, self)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._options().items())
        return (
            f"Conv({self._weight.dtype}{list(self._weight.shape)}, bias={self._bias is not None}, {options})"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_conv, (self._weight, self._bias, self._options())

    def _options(self) -> dict[str, Any]:
        return {name: value for name, value in self._settings._asdict().items() if name != "output_padding"}


def _load_conv(weight: Array, bias: Array | None, options: dict[str, Any]) -> Conv:
    """Stored pickles call this by name, as `stridewise._conv._load_conv`."""
    return Conv(weight, bias, **options)


def _frozen(value: ArrayLike, name: str) -> Array:
    array = as_array(value, name).copy()
    check_real(array, name)
    array.flags.writeable = False
    return array


def _convolve(
    x: Any,
    weight: Any,
    bias: Any,
    residual: Any,
    out: Array | None,
    settings: tuple[Any, ...],
    layer: Conv | None,
) -> Array:
    """A `layer` keeps the packed weights."""
    if type(x) is not np.ndarray:
        x = as_array(x, "x")
    if type(weight) is not np.ndarray:
        weight = as_array(weight, "weight")
    if bias is not None and type(bias) is not np.ndarray:
        bias = as_array(bias, "bias")
    if residual is not None and type(residual) is not np.ndarray:
        residual = as_array(residual, "residual")
    in_place = False
    if out is not None:
        # A layer's weights are its own.
        out = writable(out, x=x, weight=weight, bias=bias) if layer is None else writable(out, x=x)
        if residual is not None and (
            residual is out or residual.__array_interface__ == out.__array_interface__
        ):
            # A destination that goes through a copy does not hold the residual.
            in_place = (out.flags.c_contiguous and out.flags.aligned) or not Operand.of(out, out.dtype).copied
        elif residual is not None:
            writable(out, residual=residual)
    options: tuple[Any, ...] = settings, layer is not None, in_place
    if x.dtype.kind in "biu":
        transposed = type(settings) is Settings and settings.output_padding is not None
        headroom = quick_headroom_of(weight, bias, transposed) if layer is None else layer._headroom
        options += (sums_for(x, headroom, residual),)
    plan = plan_for(ConvolutionPlan, (x, weight, bias, residual, out), options)
    if layer is not None:
        weight = plan.packed(weight, layer._packed)
    arrays = [x, weight]
    if bias is not None:
        arrays.append(bias)
    if residual is not None and not in_place:
        arrays.append(residual)
    result: Array = plan.run(arrays, out)
    return result
