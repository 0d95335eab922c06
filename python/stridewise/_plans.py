"""Primitives that take arrays, and the bounded cache in which the functions keep them."""

import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from stridewise import _core
from stridewise._arrays import memory_of
from stridewise._axes import Layout
from stridewise._errors import refusal, warn
from stridewise._operands import Array, Operand, check_unmasked

MOST_PLANS = 1024
MOST_BYTES = 64 << 20
#: A primitive's tables grow with its spatial sizes. This is above what any filter takes for one position.
_BYTES_PER_POSITION = 128
#: What a primitive keeps of the tables for a long axis.
_MOST_TABLE_BYTES = 32 << 20

_serials = itertools.count()


def cpu() -> _core.engine:
    return _core.engine(_core.engine.kind.cpu, 0)


@contextmanager
def unscoped() -> Iterator[None]:
    """Keeps the caller's PointerScopes from freeing what is made inside."""
    scopes = _core._open_scopes()
    hidden, scopes[:] = scopes[:], []
    try:
        yield
    finally:
        scopes[:] = hidden


class Plan:
    """Takes one array for each input. An input without an operand is packed weights, and takes a memory."""

    def __init__(
        self,
        desc: _core.primitive_desc,
        layout: Layout,
        inputs: Mapping[int, Operand | None],
        outputs: Mapping[int, Operand],
    ) -> None:
        self.desc, self.layout = desc, layout
        self.inputs, self.outputs = list(inputs.values()), list(outputs.values())
        # Before the primitive builds its tables, which for absurd sizes takes minutes and gigabytes.
        for operand in (*self.inputs, *self.outputs):
            if operand is not None and operand.copied:
                operand.check_allocation()
        self._execute = _core._caller(_core.primitive(desc), [*inputs, *outputs])
        self._copies = [(place, how) for place, how in enumerate(self.inputs) if how and how.copied]
        # The commonest small call takes a short cut.
        first, *others = self.outputs
        simple = first.is_small_and_row_major and not others and not self._copies and not layout.doubt
        self._allocate = functools.partial(np.empty, first.shape, first.dtype) if simple else None
        self._serial = next(_serials)
        tensors = desc.src_desc(), desc.dst_desc(), desc.diff_src_desc(), desc.diff_dst_desc()
        positions = sum(sum(tensor.get_dims()[2:]) for tensor in tensors)
        self.nbytes = min(_BYTES_PER_POSITION * positions, _MOST_TABLE_BYTES)

    def __repr__(self) -> str:
        """Unique, so that a plan can be part of its gradient's key."""
        return f"<plan {self._serial}, {self.desc.impl_info_str()}>"

    def fill(self, arrays: Sequence[Any], outputs: Sequence[Array]) -> None:
        """As `run`, into arrays that have the layouts of all of its outputs."""
        if self._copies:
            arrays = list(arrays)
            for place, how in self._copies:
                arrays[place] = how.take(arrays[place])
        self._execute(*arrays, *outputs)

    def run(self, arrays: Any, out: Array | None = None) -> Any:
        """The result, or a tuple if there are several. The first goes to `out`."""
        if out is None and self._allocate is not None:
            result = self._allocate()
            self._execute(*arrays, result)
            return result
        if self.layout.doubt:
            warn(self.layout.doubt)
        first = self.outputs[0]
        result = first.empty() if out is None or first.copied else out
        others = [operand.empty() for operand in self.outputs[1:]]
        self.fill(arrays, (result, *others))
        if out is not None and out is not result:
            np.copyto(out, result)
            result = out
        return (result, *others) if others else result


Built = TypeVar("Built", bound=Plan)


def writable(out: Any, **inputs: Array | None) -> Array:
    """`out` as an array, if results can be written there."""
    if type(out) is np.ndarray:
        array = out
    elif isinstance(out, np.ndarray):
        check_unmasked(array := out, "out")
    elif hasattr(out, "__dlpack__"):
        array = memory_of(out, "out")
    else:
        raise TypeError(f"out: got a {type(out).__name__}; expected a NumPy array or a DLPack tensor")
    if not array.flags.writeable:
        raise refusal("out: got a read-only array; expected a writable one")
    for name, other in inputs.items():
        if other is not None and np.shares_memory(array, other):
            raise refusal(
                f"out: got an array that overlaps {name}; expected it to share no element with an input"
            )
    return array


class _Cache:
    """The oldest plan makes way. Lookups take no lock and change nothing, which keeps small calls quick."""

    def __init__(self) -> None:
        self.plans: dict[bytes, Any] = {}
        self.reset()

    def reset(self) -> None:
        self.lock = threading.RLock()
        self.nbytes = sum(plan.nbytes for plan in self.plans.values())

    def add(self, key: bytes, plan: Built) -> Built:
        with self.lock:
            if plan.nbytes <= MOST_BYTES and self.plans.setdefault(key, plan) is plan:
                self.nbytes += plan.nbytes
            while len(self.plans) > MOST_PLANS or self.nbytes > MOST_BYTES:
                self.nbytes -= self.plans.pop(next(iter(self.plans))).nbytes
        return plan


_cache = _Cache()
os.register_at_fork(after_in_child=_cache.reset)  # Another thread may have held the lock.


def plan_for(
    build: Callable[..., Built], arrays: tuple[Array | None, ...], options: tuple[Any, ...]
) -> Built:
    """`build(*arrays, *options)`, which may depend on everything about the arrays but their contents."""
    key = _core._signature(build, arrays, options)
    plan: Built | None = _cache.plans.get(key)
    if plan is None:
        with unscoped():
            plan = _cache.add(key, build(*arrays, *options))
    return plan


def clear_cache() -> None:
    """Forgets the plans that the functions have made. A `Conv` keeps its packed weights."""
    with _cache.lock:
        _cache.plans.clear()
        _cache.nbytes = 0
