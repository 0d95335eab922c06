"""stridewise, through its classes."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from .cases import Case, Sizes
from .primitives import ARGUMENTS, Call, Handle
from .tensors import Array


class Stridewise:
    """A `primitives.Library` on this build's package, or on another's."""

    def __init__(self, package: ModuleType) -> None:
        self._dnnl = package.dnnl
        self._engine = self._dnnl.engine(self._dnnl.engine.kind.cpu, 0)
        self._stream = self._dnnl.stream(self._engine)

    def desc(self, dims: Sizes, dtype: str, strides: Sizes | None) -> Handle:
        if not dims:
            return self._dnnl.memory.desc()
        layout: Any = self._dnnl.memory.format_tag.any if strides is None else list(strides)
        return self._dnnl.memory.desc(list(dims), getattr(self._dnnl.memory.data_type, dtype), layout)

    def attributes(
        self,
        scales_mask: int | None = None,
        post: str = "none",
        addend: Handle = None,
        zero_point: bool = False,
    ) -> Handle:
        attributes = self._dnnl.primitive_attr()
        if scales_mask is not None:
            attributes.set_scales_mask(ARGUMENTS["weights"], scales_mask)
        if zero_point:
            attributes.set_zero_points_mask(ARGUMENTS["src"], 0)
        if post != "none":
            steps = self._dnnl.post_ops()
            if post == "relu":
                steps.append_eltwise(self._dnnl.algorithm.eltwise_relu)
            else:
                steps.append_binary(self._dnnl.algorithm.binary_add, addend)
            attributes.set_post_ops(steps)
        return attributes

    def describer(self, case: Case, primitive: str, *arguments: Handle) -> Callable[[], Handle]:
        def convert(value: Handle) -> Handle:
            if isinstance(value, str):
                return getattr(
                    self._dnnl.prop_kind if value.startswith("forward") else self._dnnl.algorithm, value
                )
            return list(value) if isinstance(value, tuple) else value

        values = list(map(convert, arguments))
        if primitive == "resampling_forward" and case.filter == "pillow":
            values.insert(-1, self._dnnl.resampling_options(match=self._dnnl.match_mode.pillow))
        elif primitive == "resampling_forward" and case.filter == "antialias":
            values.insert(-1, self._dnnl.resampling_options(antialias=True))
        return partial(getattr(self._dnnl, primitive).primitive_desc, self._engine, *values)

    def query(self, descriptor: Handle, role: str) -> Handle:
        return getattr(descriptor, f"{role}_desc")()

    def same(self, first: Handle, second: Handle) -> bool:
        return bool(first == second)

    def size(self, desc: Handle) -> int:
        return int(desc.get_size())

    def kernel(self, descriptor: Handle) -> str:
        return str(descriptor.impl_info_str())

    def memory(self, desc: Handle, array: Array) -> Handle:
        return self._dnnl.memory(
            desc, self._engine, array.data if array.ndim == 1 and array.dtype == "uint8" else array
        )

    def create(self, primitive: str, descriptor: Handle) -> Handle:
        return getattr(self._dnnl, primitive)(descriptor)

    def bind(self, primitive: Handle, arguments: dict[int, Handle]) -> Call:
        return partial(primitive.execute, self._stream, arguments)

    def reorder(self, source: Handle, target: Handle) -> Call:
        return self.bind(
            self._dnnl.reorder(source, target), {ARGUMENTS["src"]: source, ARGUMENTS["dst"]: target}
        )
