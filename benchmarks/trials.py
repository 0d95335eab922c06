"""Turns the cases of a workload file into suites."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from types import ModuleType

import numpy as np

import stridewise

from . import peers
from .cases import Case
from .limits import limit
from .ours import Stridewise
from .primitives import Handle, Setup
from .reference import Reference, WrongResult
from .suites import Conditions, Job, Suite, Trial
from .tensors import Array, make_tensors
from .timing import Contender

TARGETS = {
    "conv-3x3": 2.8,
    "conv-3x3/ncnn": 1.6,
    "conv-fast": 1.7,
    "conv-direct": 1.0,
    "conv-thin": 1.9,
    "conv-nchw": 1.75,
    "conv-backward": 2.0,
    "conv-lowp": 1.15,
    "pool": 2.6,
    "pool-backward": 2.6,
    "resize": 3.3,
    "resize-backward": 8.5,
    "photos": 2.1,
    "photos/pillow": 1.6,
    "conv-f16": 0.85,
    "creation": 5.0,
}
# For random cases.
FRESH_TARGETS = TARGETS | {
    "conv-3x3": 2.4,
    "conv-fast": 1.5,
    "conv-direct": 1.03,
    "conv-nchw": 1.5,
    "conv-backward": 1.5,
    "conv-lowp": 1.3,
    "conv-thin": 2.4,
    "pool": 3.0,
    "pool-backward": 2.0,
    "resize": 2.6,
    "resize-backward": 5.0,
    "photos": 2.8,
    "photos/pillow": 2.8,
}
LIBRARY = Stridewise(stridewise)


def make_suite(name: str, cases: list[Case], is_random: bool) -> Suite:
    target = (FRESH_TARGETS if is_random else TARGETS).get(name)
    return Suite(name, [Job(case.name, partial(_prepare, case), case.settings()) for case in cases], target)


class _Bench:
    """One case's arrays, on which each contender's result is checked."""

    def __init__(self, case: Case) -> None:
        self.case, self.tensors = case, make_tensors(case)
        self.setup = Setup(LIBRARY, case, self.tensors)
        self.descriptor = self.setup.describer()()
        self.rejected: dict[str, str] = {}
        self._reference = Reference(case, self.tensors)

    def plan(self, name: str, descriptor: Handle) -> Contender:
        """One of ours, whose wrong result fails the case."""
        contender = self.setup.contender(name, descriptor)
        try:
            self._reference.check(self._result(contender))
        except WrongResult as error:
            raise WrongResult(f"{name} plan {contender.kernel}: {error}") from None
        return contender

    def other_build(self, package: ModuleType, is_creation: bool) -> Contender | None:
        setup = Setup(Stridewise(package), self.case, self.tensors)
        with self._rejecting("against"):
            if is_creation:
                return setup.creation("against")
            contender = setup.contender("against", setup.describer()())
            self._reference.check(self._result(contender))
            return contender
        return None

    def peer(self, name: str, threads: int) -> Iterator[Contender]:
        """Its ways that do the work."""
        with self._rejecting(name):
            for way in peers.contenders([name], self.case, self.tensors, threads):
                with self._rejecting(way.name):
                    self._reference.check_peer(self._result(way))
                    yield way

    @contextmanager
    def _rejecting(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each library raises its own kinds.
            self.rejected[name] = " ".join(str(error).split())

    def _result(self, contender: Contender) -> Array:
        result = self.tensors.result
        result[...] = 0x55 if self.case.is_integer else np.nan
        contender.run()
        contender.collect()
        return result


def _prepare(case: Case, conditions: Conditions) -> Trial:
    bench = _Bench(case)
    tensors, descriptor = bench.tensors, bench.descriptor
    ours = bench.plan("default", descriptor)
    is_creation = case.measure == "creation" and not (conditions.plans or conditions.tune)
    other = bench.other_build(conditions.against, is_creation) if conditions.against else None
    rivals: list[Contender] = []
    if conditions.plans:
        while descriptor.next_impl():
            rivals.append(bench.plan(f"#{len(rivals) + 1}", descriptor))
    elif conditions.tune is not None:
        ours, rivals = bench.plan("tuned", descriptor.tune(conditions.tune, layouts=True)), [ours]
    elif is_creation:
        only_onednn = [name for name in conditions.peers if name == "onednn"]
        rivals = peers.contenders(only_onednn, case, tensors, conditions.threads)
        return Trial(bench.setup.creation("default"), rivals, against=other, rejected=bench.rejected)
    elif case.measure == "f32":
        single = _Bench(replace(case, dtype="f32"))
        rivals = [single.plan("f32", single.descriptor)]
    else:
        names = [name for name in conditions.peers if (name == "ncnn") == (case.measure == "ncnn")]
        rivals = [way for name in names for way in bench.peer(name, conditions.threads)]
    bound = partial(limit, case, tensors, stridewise.isa(), conditions.threads)
    return Trial(ours, rivals, bound, other, bench.rejected)
