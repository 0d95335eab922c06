"""Sets a case up on a library with oneDNN's object model. Ours and oneDNN go through these same steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from .cases import Case, Sizes
from .tensors import NUMPY_NAMES, RESULTS, UNREAD, Array, Tensors, aligned
from .timing import Contender

Call = Callable[[], object]
#: A library's memory descriptor, memory, primitive descriptor or attributes.
Handle = Any

ARGUMENTS = {
    "src": 1,
    "dst": 17,
    "weights": 33,
    "bias": 41,
    "workspace": 64,
    "diff_src": 129,
    "diff_dst": 145,
    "diff_weights": 161,
    "scales": 4096 | 33,
    "zero_point": 8192 | 1,
    "addend": 32768 | 2,  # The second source of the first post-op.
}
TYPE_NAMES = {numpy_name: name for name, numpy_name in NUMPY_NAMES.items()}


def in_turn(calls: list[Call]) -> Call:
    return calls[0] if len(calls) == 1 else lambda: [call() for call in calls]


class Library(Protocol):
    def desc(self, dims: Sizes, dtype: str, strides: Sizes | None) -> Handle:
        """Without strides, the library chooses the layout."""

    def attributes(
        self,
        scales_mask: int | None = None,
        post: str = "none",
        addend: Handle = None,
        zero_point: bool = False,
    ) -> Handle: ...

    def describer(self, case: Case, primitive: str, *arguments: Handle) -> Callable[[], Handle]:
        """A call that makes a primitive descriptor. Strings among the arguments name enumerators."""

    def query(self, descriptor: Handle, role: str) -> Handle: ...

    def same(self, first: Handle, second: Handle) -> bool: ...

    def size(self, desc: Handle) -> int: ...

    def kernel(self, descriptor: Handle) -> str: ...

    def memory(self, desc: Handle, array: Array) -> Handle: ...

    def create(self, primitive: str, descriptor: Handle) -> Handle: ...

    def bind(self, primitive: Handle, arguments: dict[int, Handle]) -> Call: ...

    def reorder(self, source: Handle, target: Handle) -> Call: ...


@dataclass
class Setup:
    library: Library
    case: Case
    tensors: Tensors
    #: Lets the library choose a convolution's data layouts, and pays for reorders in every call.
    any_layout: bool = False

    @property
    def primitive(self) -> str:
        family = {"conv": "convolution", "pool": "pooling", "resize": "resampling"}[self.case.op]
        if self.case.prop == "fwd":
            return f"{family}_forward"
        return f"{family}_backward" + {"bwd_d": "_data", "bwd_w": "_weights"}[self.case.prop] * (
            self.case.op == "conv"
        )

    def describer(self) -> Callable[[], Handle]:
        """A call that makes the case's primitive descriptor and nothing else."""
        return self._forward() if self.case.prop == "fwd" else self._backward(self._forward()())

    def contender(self, name: str, descriptor: Handle) -> Contender:
        """Weights are packed beforehand, and their gradient stays packed."""
        library, case = self.library, self.case
        result = RESULTS[case.prop]
        arguments, steps = {}, {}
        for role in self._arrays().keys() - {UNREAD[case.prop]}:
            memory = self._plain_memory(role)
            if role not in ("bias", "scales", "zero_point", "addend") and not library.same(
                wanted := library.query(descriptor, role), self._plain(role)
            ):
                plain, memory = memory, self._new_memory(wanted)
                steps[role] = (
                    library.reorder(memory, plain) if role == result else library.reorder(plain, memory)
                )
            arguments[ARGUMENTS[role]] = memory
        if case.alg == "max" and case.prop != "fwd":
            arguments[ARGUMENTS["workspace"]] = self._run_forward()
        if "weights" in steps:
            steps.pop("weights")()
        collect = steps.pop("diff_weights", lambda: None)
        last = [steps.pop(result)] if result in steps else []
        calls = [*steps.values(), library.bind(library.create(self.primitive, descriptor), arguments), *last]
        return Contender(name, in_turn(calls), collect, library.kernel(descriptor))

    def creation(self, name: str) -> Contender:
        """Makes a descriptor and its primitive in every call."""
        describe, create, primitive = self.describer(), self.library.create, self.primitive
        return Contender(name, lambda: create(primitive, describe()), kernel=self.library.kernel(describe()))

    def keeps_layout(self, descriptor: Handle) -> bool:
        """Whether the descriptor takes the data tensors as they are."""
        roles = self._arrays().keys() & {
            "dst",
            "diff_dst",
            "diff_src" if self.case.prop == "bwd_d" else "src",
        }
        return all(
            self.library.same(self.library.query(descriptor, role), self._plain(role)) for role in roles
        )

    def _arrays(self) -> dict[str, Array]:
        arrays = self.tensors.inputs | {RESULTS[self.case.prop]: self.tensors.result}
        if (groups := self.case.groups) > 1:
            for role in arrays.keys() & {"weights", "diff_weights"}:
                arrays[role] = arrays[role].reshape(groups, -1, *self.case.weights[1:])
        return arrays

    def _plain(self, role: str, any_layout: bool = False) -> Handle:
        arrays = self._arrays()
        array = arrays[role if role in arrays else f"diff_{role}"]
        strides = tuple(stride // array.itemsize for stride in array.strides)
        return self.library.desc(array.shape, TYPE_NAMES[array.dtype.name], None if any_layout else strides)

    def _plain_memory(self, role: str) -> Handle:
        return self.library.memory(self._plain(role), self._arrays()[role])

    def _new_memory(self, desc: Handle) -> Handle:
        return self.library.memory(desc, aligned((self.library.size(desc),), "uint8"))

    def _algorithm(self) -> str:
        alg = "avg_exclude_padding" if self.case.alg == "avg" else self.case.alg
        return f"{self.primitive.partition('_')[0]}_{alg}"

    def _operands(self) -> tuple[list[Handle], list[Handle], list[Sizes]]:
        """The descriptors before a bias and after it, and the window."""
        case = self.case
        src, dst = self._plain("src", self.any_layout), self._plain("dst", self.any_layout)
        if case.op == "resize":
            return [src], [dst], []
        rest = [tuple(dilation - 1 for dilation in case.dilation), case.padding, case.padding]
        if case.op == "pool":
            return [src], [dst], [case.stride, case.kernel, *rest]
        return [src, self._plain("weights", any_layout=True)], [dst], [case.stride, *rest]

    def _forward(self) -> Callable[[], Handle]:
        case, (before, after, window) = self.case, self._operands()
        if case.op == "conv":
            before.append(self._plain("bias") if case.prop == "fwd" else self.library.desc((), "f32", None))
        scales_mask = (3 if case.groups > 1 else 1) if "scales" in self.tensors.inputs else None
        prop = "forward_inference" if case.prop == "fwd" else "forward_training"
        addend = self._plain("addend") if case.post == "add" else None
        attributes = self.library.attributes(scales_mask, case.post, addend, case.zero_point != 0)
        arguments = [prop, self._algorithm(), *before, *after, *window, attributes]
        return self.library.describer(case, f"{self.primitive.partition('_')[0]}_forward", *arguments)

    def _backward(self, hint: Handle) -> Callable[[], Handle]:
        before, after, window = self._operands()
        if self.case.prop == "bwd_w":
            before.append(self.library.desc((), "f32", None))
        arguments = [self._algorithm(), *before, *after, *window, hint, self.library.attributes()]
        return self.library.describer(self.case, self.primitive, *arguments)

    def _run_forward(self) -> Handle:
        """The workspace that max pooling leaves for its backward pass."""
        library, descriptor = self.library, self._forward()()
        memories = {role: self._new_memory(library.query(descriptor, role)) for role in ("dst", "workspace")}
        memories["src"] = self._plain_memory("src")
        library.bind(
            library.create("pooling_forward", descriptor),
            {ARGUMENTS[role]: memories[role] for role in memories},
        )()
        return memories["workspace"]
