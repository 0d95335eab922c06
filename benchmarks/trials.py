"""Turns the cases of a workload file into suites."""

from dataclasses import replace
from functools import partial

import numpy as np

import stridewise

from . import peers
from .cases import Case
from .limits import limit
from .ours import Stridewise
from .primitives import Handle, Setup
from .reference import Reference, WrongResult
from .suites import Conditions, Job, Suite, Trial
from .tensors import make_tensors
from .timing import Contender

TARGETS = {
    "conv-3x3": 2.2,
    "conv-direct": 1.0,
    "conv-thin": 2.5,
    "conv-nchw": 1.8,
    "conv-backward": 1.5,
    "conv-lowp": 1.05,
    "pool": 2.2,
    "pool-backward": 2.0,
    "resize": 3.0,
    "resize-backward": 12.0,
    "photos": 1.5,
    "photos/pillow": 1.0,
    "conv-f16": 0.85,
    "creation": 5.0,
}
LIBRARY = Stridewise()


def make_suite(name: str, cases: list[Case]) -> Suite:
    return Suite(
        name, [Job(case.name, partial(_prepare, case), case.settings()) for case in cases], TARGETS.get(name)
    )


class _Plans:
    """Makes contenders of our plans for one case, and checks each one's result."""

    def __init__(self, case: Case) -> None:
        self.setup = Setup(LIBRARY, case, make_tensors(case))
        self.descriptor = self.setup.describer()()
        self._reference = Reference(case, self.setup.tensors)

    def checked(self, name: str, descriptor: Handle) -> Contender:
        contender, result = self.setup.contender(name, descriptor), self.setup.tensors.result
        result[...] = 0x55 if result.dtype == np.uint8 else np.nan
        contender.run()
        contender.collect()
        try:
            self._reference.check(result)
        except WrongResult as error:
            raise WrongResult(f"{name} plan {contender.kernel}: {error}") from None
        return contender


def _prepare(case: Case, conditions: Conditions) -> Trial:
    plans = _Plans(case)
    tensors, descriptor = plans.setup.tensors, plans.descriptor
    ours = plans.checked("default", descriptor)
    rivals: list[Contender] = []
    if conditions.plans:
        while descriptor.next_impl():
            rivals.append(plans.checked(f"#{len(rivals) + 1}", descriptor))
    elif conditions.tune is not None:
        ours, rivals = plans.checked("tuned", descriptor.tune(conditions.tune, layouts=True)), [ours]
    elif case.measure == "creation":
        only_onednn = [name for name in conditions.peers if name == "onednn"]
        return Trial(
            plans.setup.creation("default"), peers.contenders(only_onednn, case, tensors, conditions.threads)
        )
    elif case.measure == "f32":
        single = _Plans(replace(case, dtype="f32"))
        rivals = [single.checked("f32", single.descriptor)]
    else:
        rivals = peers.contenders(conditions.peers, case, tensors, conditions.threads)
    return Trial(ours, rivals, partial(limit, case, tensors, stridewise.isa(), conditions.threads))
