"""Our layers, each made from the arguments of one of PyTorch's functions.

For each size of input, a layer's `shape` and then its `call` run once. Both get a `Lookup` from a node to its
value. For a tensor, that is its shape in `shape`, and an array in `call`.
"""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.node import map_arg

from stridewise import _core
from stridewise._core import algorithm
from stridewise._functions.types import Array
from stridewise._functions.windows import window_of
from stridewise.torch._freeze.elements import ElementStep, NotOurs, as_affine, require
from stridewise.torch._freeze.graph import Shape, arguments_of, example_of, is_data, name_of, shape_of
from stridewise.torch._tensors import array_of, layout_of
from stridewise.torch._upsampling import OPERATORS, Filter, resizing

Lookup = Callable[[Node], Any]

#: The most binary steps (`kMostStepOperands` in C++), and the most steps of any kind.
_MOST_OPERANDS, _MOST_STEPS = 3, 16


def _per_axis(value: Any, rank: int) -> list[Any]:
    entries = list(value) if isinstance(value, list | tuple) else [value]
    return entries * rank if len(entries) == 1 else entries


class Layer:
    def __init__(self, x: Node) -> None:
        require(is_data(x))
        self.x, self.dtype, self.rank = x, example_of(x).dtype, len(shape_of(x)) - 2
        self.layout = layout_of(self.rank + 2, self.rank)
        #: The PyTorch functions fused into this layer, for the report.
        self.names: list[str] = []

    def reads(self) -> list[Node]:
        """The nodes of its input tensors."""
        return [self.x]

    def absorb(self, steps: list[ElementStep]) -> bool:
        """Fuses the steps into this layer if it can, and returns whether it did."""
        return False

    def shape(self, value: Lookup) -> Shape:
        """Raises NotOurs for sizes at which PyTorch's result would differ from ours."""
        raise NotImplementedError

    def call(self, value: Lookup, out: Array) -> None:
        raise NotImplementedError


class Elementwise(Layer):
    def __init__(self, x: Node) -> None:
        super().__init__(x)
        self.steps: list[ElementStep] = []

    def reads(self) -> list[Node]:
        return [self.x, *(step.operand for step in self.steps if isinstance(step.operand, Node))]

    def absorb(self, steps: list[ElementStep]) -> bool:
        joined = [*self.steps, *map(self._for_kernels, steps)]
        fits = (
            sum(step.operand is not None for step in joined) <= _MOST_OPERANDS and len(joined) <= _MOST_STEPS
        )
        self.steps = joined if fits else self.steps
        return fits

    def _for_kernels(self, step: ElementStep) -> ElementStep:
        if not isinstance(step.operand, Tensor):
            return step
        if step.operand.numel() == 1 and (affine := as_affine(step)):
            return ElementStep(algorithm.eltwise_linear, float(affine[0]), float(affine[1]))
        return step._replace(operand=self._widened(step.operand.movedim(1, -1)).movedim(-1, 1))

    def _widened(self, constant: Tensor) -> Tensor:
        """Converted to the accumulator's type."""
        return constant.to(torch.float64 if self.dtype is torch.float64 else torch.float32).contiguous()

    def _bound_steps(self, value: Lookup) -> list[tuple[Any, ...]]:
        def bound(operand: Node | Tensor | None) -> Any:
            if isinstance(operand, Tensor):
                return array_of(operand)
            return operand and value(operand)

        return [(*step[:3], bound(step.operand)) for step in self.steps]

    def shape(self, value: Lookup) -> Shape:
        return tuple(value(self.x))

    def call(self, value: Lookup, out: Array) -> None:
        _core._map(value(self.x), out, self.layout, self._bound_steps(value))


class Convolution(Elementwise):
    def __init__(
        self,
        input: Node,
        weight: Any,
        bias: Any = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        *,
        output_padding: Any = None,
    ) -> None:
        super().__init__(input)
        require(isinstance(weight, Tensor) and weight.dim() == self.rank + 2 and weight.dtype is self.dtype)
        require(weight.numel() and not isinstance(bias, Node) and isinstance(groups, int))
        self.weight, self.groups, self.is_transposed = weight, groups, output_padding is not None
        self.outputs = weight.shape[1] * groups if self.is_transposed else weight.shape[0]
        # What has been folded in, applied when the weights are first needed.
        self.scale = torch.ones(self.outputs, dtype=torch.float64)
        self.shift = None if bias is None else bias.double()
        padding = 0 if padding == "valid" else padding
        self.geometry = {
            "stride": _per_axis(stride, self.rank),
            "padding": padding if isinstance(padding, str) else _per_axis(padding, self.rank),
            "dilation": _per_axis(dilation, self.rank),
            "output_padding": _per_axis(output_padding, self.rank) if self.is_transposed else None,
        }
        self.border: list[Any] = []
        self.padding_mode = "zeros"

    @classmethod
    def transposed(
        cls,
        input: Node,
        weight: Any,
        bias: Any = None,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        dilation: Any = 1,
    ) -> "Convolution":
        return cls(input, weight, bias, stride, padding, dilation, groups, output_padding=output_padding)

    def absorb_padding(self, input: Node, pad: Any, mode: str = "constant", value: Any = None) -> None:
        """Fuses the `pad` call that made its input, given that call's arguments."""
        own = self.geometry["padding"]
        require(is_data(input, self.dtype) and isinstance(pad, list | tuple) and len(pad) <= 2 * self.rank)
        require(not self.is_transposed and not isinstance(own, str) and value in (None, 0))
        require(
            all(isinstance(each, Node) or each >= 0 for each in pad)
            and (mode == "constant" or own == [0] * self.rank)
        )
        self.x, self.border = input, [*pad, *[0] * (2 * self.rank - len(pad))]
        self.padding_mode = "zeros" if mode == "constant" else mode

    def absorb(self, steps: list[ElementStep]) -> bool:
        affines = [affine for step in steps if (affine := as_affine(step))]
        if self.steps or len(affines) < len(steps):
            return super().absorb(steps)
        for scale, shift in affines:
            self.shift = torch.zeros_like(self.scale) if self.shift is None else self.shift
            self.scale, self.shift = self.scale * scale, self.shift * scale + shift
        return True

    @functools.cached_property
    def _folded(self) -> tuple[Array, Array | None, Any]:
        """The weights, the bias, and the cache of the packed weights."""
        weight = self.weight.contiguous()
        if (self.scale != 1).any():
            grouped = weight.view(self.groups, -1, weight.shape[1], weight[0, 0].numel())
            shape = (self.groups, 1, -1, 1) if self.is_transposed else (self.groups, -1, 1, 1)
            weight = (grouped * self.scale.view(shape)).to(self.dtype).view(weight.shape)
        return (
            array_of(weight),
            None if self.shift is None else array_of(self._widened(self.shift)),
            _core._weight_cache(),
        )

    def _geometry(self, value: Lookup) -> dict[str, Any]:
        geometry: dict[str, Any] = {name: map_arg(each, value) for name, each in self.geometry.items()}
        if border := map_arg(self.border, value):
            sides = zip(geometry["padding"], border[-2::-2], border[::-2], strict=True)
            geometry["padding"] = [(own + before, own + after) for own, before, after in sides]
            require(min(border) >= 0)
        return geometry

    def shape(self, value: Lookup) -> Shape:
        batch, _, *sizes = value(self.x)
        return batch, self.outputs, *window_of(sizes, self.weight.shape[2:], **self._geometry(value)).outputs

    def call(self, value: Lookup, out: Array) -> None:
        weight, bias, cache = self._folded
        options = {"groups": self.groups, "padding_mode": self.padding_mode, **self._geometry(value)}
        _core._conv(
            value(self.x),
            weight,
            bias,
            layout=self.layout,
            out=out,
            cache=cache,
            steps=self._bound_steps(value),
            **options,
        )


class Pooling(Layer):
    def __init__(
        self, reduction: algorithm, x: Node, kernel: Any, stride: Any, *others: Any, ceil_mode: bool
    ) -> None:
        super().__init__(x)
        self.reduction, self.ceil_mode = reduction, bool(ceil_mode)
        self.window = [_per_axis(each, self.rank) for each in (kernel, stride or kernel, *others)]

    @classmethod
    def maximum(
        cls,
        input: Node,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> "Pooling":
        return cls(algorithm.pooling_max, input, kernel_size, stride, padding, dilation, ceil_mode=ceil_mode)

    @classmethod
    def average(
        cls,
        input: Node,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: Any = None,
    ) -> "Pooling":
        require(divisor_override is None)
        reduction = (
            algorithm.pooling_avg_include_padding
            if count_include_pad
            else algorithm.pooling_avg_exclude_padding
        )
        return cls(reduction, input, kernel_size, stride, padding, 1, ceil_mode=ceil_mode)

    def _window(self, value: Lookup) -> list[list[int]]:
        return [_per_axis(_flat(each), self.rank) for each in map_arg(self.window, value)]

    def shape(self, value: Lookup) -> Shape:
        batch, channels, *sizes = value(self.x)
        return batch, channels, *window_of(sizes, *self._window(value), ceil_mode=self.ceil_mode).outputs

    def call(self, value: Lookup, out: Array) -> None:
        kernel, stride, padding, dilation = self._window(value)
        _core._pool(
            value(self.x),
            self.reduction,
            kernel,
            stride,
            padding,
            dilation,
            self.ceil_mode,
            layout=self.layout,
            out=out,
        )


class AdaptivePooling(Layer):
    def __init__(
        self, reduction: algorithm, input: Node, output_size: Any, return_indices: bool = False
    ) -> None:
        super().__init__(input)
        self.reduction, self.sizes = reduction, _per_axis(output_size, self.rank)

    @classmethod
    def mean(cls, input: Node, dim: Any, keepdim: bool = False) -> "AdaptivePooling":
        layer = cls(algorithm.pooling_avg_exclude_padding, input, 1)
        axes = {axis % (layer.rank + 2) for axis in _per_axis(dim, 1)}
        require(keepdim and min(axes, default=0) >= 2)
        layer.sizes = [1 if 2 + axis in axes else None for axis in range(layer.rank)]
        return layer

    def shape(self, value: Lookup) -> Shape:
        batch, channels, *sizes = value(self.x)
        wanted = _per_axis(_flat(map_arg(self.sizes, value)), self.rank)
        return batch, channels, *(old if new is None else new for old, new in zip(sizes, wanted, strict=True))

    def call(self, value: Lookup, out: Array) -> None:
        _core._adaptive_pool(value(self.x), self.reduction, out.shape[2:], layout=self.layout, out=out)


def _flat(entries: list[Any]) -> Any:
    """A node may stand for all the sizes at once."""
    return entries[0] if isinstance(entries[0], tuple | list) else entries


class Resizing(Layer):
    def __init__(
        self,
        input: Node,
        size: Any = None,
        scale_factor: Any = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
        antialias: bool = False,
    ) -> None:
        super().__init__(input)
        self.filter = Filter(mode, self.rank, antialias)
        require(self.filter in OPERATORS)
        self.size, self.scale, self.align_corners = size, scale_factor, bool(align_corners)
        self.keeps_scale = scale_factor is not None and not recompute_scale_factor

    def _request(self, inputs: Shape, value: Lookup) -> tuple[Shape, dict[str, Any]]:
        scales = _per_axis(map_arg(self.scale, value), self.rank)
        if self.size is None:
            sizes = tuple(math.floor(old * scale) for old, scale in zip(inputs, scales, strict=True))
        else:
            sizes = tuple(_per_axis(map_arg(self.size, value), self.rank))
        require(all(type(size) is int and size > 0 for size in sizes))
        options = [] if self.filter.is_nearest else [self.align_corners]
        conventions = resizing(self.filter, inputs, sizes, self.dtype, *options, *scales * self.keeps_scale)
        if conventions is None:
            raise NotOurs
        return sizes, conventions

    def shape(self, value: Lookup) -> Shape:
        shape = tuple(value(self.x))
        return *shape[:2], *self._request(shape[2:], value)[0]

    def call(self, value: Lookup, out: Array) -> None:
        sizes, conventions = self._request(value(self.x).shape[2:], value)
        _core._resize(value(self.x), None if conventions["scale"] else sizes, out=out, **conventions)


class Concatenation(Layer):
    """Along the channels. Where it can, the memory plan has a part's producer write into the result."""

    def __init__(self, tensors: Any, dim: int = 0) -> None:
        super().__init__(tensors[0])
        require(dim in (1, -1 - self.rank) and all(is_data(part, self.dtype) for part in tensors))
        self.parts: list[Node] = list(tensors)

    def reads(self) -> list[Node]:
        return self.parts

    def shape(self, value: Lookup) -> Shape:
        shapes = [tuple(value(part)) for part in self.parts]
        require(len({(shape[0], shape[2:]) for shape in shapes}) == 1)
        return shapes[0][0], sum(shape[1] for shape in shapes), *shapes[0][2:]

    def call(self, value: Lookup, out: Array) -> None:
        arrays = [value(part) for part in self.parts]
        places = np.split(out, np.cumsum([array.shape[1] for array in arrays[:-1]], dtype=int), 1)
        for array, place in zip(arrays, places, strict=True):
            if array.ctypes.data != place.ctypes.data:
                _core._map(array, place, self.layout, None)


_FAMILIES: dict[str, Callable[..., Layer]] = {
    "conv": Convolution,
    "conv_transpose": Convolution.transposed,
    "max_pool": Pooling.maximum,
    "avg_pool": Pooling.average,
    "adaptive_avg_pool": functools.partial(AdaptivePooling, algorithm.pooling_avg_exclude_padding),
    "adaptive_max_pool": functools.partial(AdaptivePooling, algorithm.pooling_max),
}
#: By function name: the layer's maker, and the spatial rank that it must have, to rule out unbatched inputs.
_MAKERS: dict[str, tuple[Callable[..., Layer], int | None]] = {
    **{f"{family}{rank}d": (maker, rank) for family, maker in _FAMILIES.items() for rank in (1, 2, 3)},
    "interpolate": (Resizing, None),
    "mean": (AdaptivePooling.mean, None),
    "cat": (Concatenation, None),
    "concat": (Concatenation, None),
}


def layer_of(node: Node, constants: Mapping[Node, Tensor]) -> Layer | None:
    if name_of(node) not in _MAKERS or not is_data(node):
        return None
    maker, rank = _MAKERS[name_of(node)]
    args, kwargs = arguments_of(node, constants)
    try:
        layer = maker(*args, **kwargs)
    except (NotOurs, TypeError):
        return None
    layer.names.append(name_of(node))
    return layer if layer.dtype is example_of(node).dtype and rank in (None, layer.rank) else None
