"""A run of our layers, which executes as one native call."""

import functools
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.fx import Node

from stridewise import _core
from stridewise._errors import error, out_of_memory
from stridewise._functions.inputs import native
from stridewise._functions.types import Array
from stridewise.torch._freeze.elements import NotOurs, require
from stridewise.torch._freeze.graph import Shape, evaluate, example_of, order_of, shape_of
from stridewise.torch._freeze.layers import Layer
from stridewise.torch._freeze.memory import Arena, concatenated_in_place, offsets_in_arena

#: Input sizes whose recordings are cached. Each takes a few kilobytes per layer.
_MOST_SIZES = 32


class _Strided(NamedTuple):
    shape: Shape
    strides: Shape
    dtype: torch.dtype

    @classmethod
    def dense(cls, shape: Shape, order: Shape, dtype: torch.dtype) -> "_Strided":
        strides, stride = [0] * len(shape), 1
        for axis in reversed(order):
            strides[axis], stride = stride, stride * shape[axis]
        return cls(shape, tuple(strides), dtype)

    def stand_in(self) -> Array:
        """A placeholder buffer of this extent. Recording uses only its addresses."""
        span = 1 + sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return np.empty(span * self.dtype.itemsize, np.uint8)

    def view(self, memory: Array, offset: int = 0) -> Array:
        strides = [stride * self.dtype.itemsize for stride in self.strides]
        return np.ndarray(self.shape, native(str(self.dtype).removeprefix("torch.")), memory, offset, strides)


class _Planned(NamedTuple):
    sequence: Any
    arena_size: int
    outputs: list[_Strided]


def _channels_last(rank: int) -> Shape:
    return 0, *range(2, rank), 1


class Run:
    def __init__(
        self,
        nodes: list[Node],
        layers: Mapping[Node, Layer],
        constants: Mapping[Node, Tensor],
        free: Collection[Node],
        arena: Arena,
    ) -> None:
        """The tensors in `free` may have any strides."""
        self._nodes, self._layers, self._constants, self._arena = nodes, layers, constants, arena
        own = set(nodes)
        read = (each for node in nodes for each in node.all_input_nodes)
        self.inputs = list(dict.fromkeys(each for each in read if each not in own and each not in constants))
        self.outputs = [node for node in nodes if not own.issuperset(node.users)]
        self._orders = [
            _channels_last(len(shape_of(node))) if node in free else order_of(node) for node in self.outputs
        ]
        self._planned = functools.lru_cache(_MOST_SIZES)(self._plan)
        #: Why PyTorch has had to run it.
        self.declined: set[str] = set()

    @property
    def layers(self) -> Collection[Layer]:
        return self._layers.values()

    def run(self, *values: Any) -> list[Tensor]:
        key, addresses, held = [], [], []
        for value in values:
            if isinstance(value, Tensor):
                held.append(value := value.contiguous() if 0 in value.stride() else value)
                addresses.append(value.data_ptr())
                value = _Strided(value.shape, value.stride(), value.dtype)
            key.append(value)
        # A sequence is recorded again once the stored plans, the instruction set or the policy have changed.
        for if_current in True, False:
            if (planned := self._planned(*key)) is None:
                break
            results = [
                torch.empty_strided(shape, strides, dtype=dtype, device="cpu")
                for shape, strides, dtype in planned.outputs
            ]
            buffers = [*addresses, *map(Tensor.data_ptr, results), self._arena.address(planned.arena_size)]
            if _core._run_sequence(planned.sequence, buffers, if_current):
                return results
            self._planned.cache_clear()
        return self._in_pytorch(values)

    def _in_pytorch(self, inputs: tuple[Any, ...]) -> list[Tensor]:
        values = {**self._constants, **dict(zip(self.inputs, inputs, strict=True))}
        for node in self._nodes:
            values[node] = evaluate(node, values)
        results: list[Tensor] = [values[node] for node in self.outputs]
        return [
            torch.empty_permuted(x.shape, order, dtype=x.dtype, device="cpu").copy_(x)
            for x, order in zip(results, self._orders, strict=True)
        ]

    def _plan(self, *key: Any) -> _Planned | None:
        given = dict(zip(self.inputs, key, strict=True))
        inputs = {node: value for node, value in given.items() if isinstance(value, _Strided)}
        shapes = given | {node: value.shape for node, value in inputs.items()}
        try:
            for node, layer in self._layers.items():
                require(all(min(shapes[read]) > 0 for read in layer.reads()))
                shapes[node] = layer.shape(shapes.__getitem__)
            return self._record(given, inputs, shapes)
        except out_of_memory:
            raise
        except (NotOurs, error, TypeError) as reason:
            self.declined.add(str(reason) or " + ".join(layer.names))
            return None

    def _record(
        self, given: Mapping[Node, Any], inputs: Mapping[Node, _Strided], shapes: Mapping[Node, Shape]
    ) -> _Planned:
        def dense(node: Node, order: Shape) -> _Strided:
            return _Strided.dense(shapes[node], order, example_of(node).dtype)

        outputs = {node: dense(node, order) for node, order in zip(self.outputs, self._orders, strict=True)}
        slices = concatenated_in_place(self._layers, outputs, shapes)
        offsets, arena_size = offsets_in_arena(self._layers, outputs, shapes, slices)
        values, buffers = dict(given), []
        for node, strided in {**inputs, **outputs}.items():
            buffers.append(strided.stand_in())
            values[node] = strided.view(buffers[-1])
        buffers.append(np.empty(arena_size, np.uint8))
        for node, offset in offsets.items():
            values[node] = dense(node, _channels_last(len(shapes[node]))).view(buffers[-1], offset)
        for part in sorted(slices, key=lambda part: slices[part][0], reverse=True):
            whole, channel = slices[part]
            values[part] = values[whole][:, channel : channel + shapes[part][1]]

        def calls() -> None:
            for node, layer in self._layers.items():
                layer.call(values.__getitem__, values[node])

        return _Planned(_core._record_sequence(buffers, calls), arena_size, list(outputs.values()))
