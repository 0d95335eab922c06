"""Forces kernels, by running a job under its plans on each instruction set, and notes which ones ran."""

import contextlib
import re

import numpy as np

import stridewise as sw
from support.checks import assert_same_bits
from support.tensors import STREAM, Tensor

# The kernels of csrc/window/catalogue.cpp, as plans name them: "_2d" and "_3d" filter further axes too.
ACROSS = {"rows", "pixels_2d"}
PERMUTES = {"permute1", "permute2"}
FUSED_PERMUTES = {"permute1_2d", "permute2_2d"}
UNIT_STRIDE = {"shift", "ladder"}
SHUFFLES = {"shuffle", "shuffle_2d"}
NOT_PORTABLE = {*SHUFFLES, "flat_2d"}
# NEON lacks these too.
STRIDED_KERNELS = {"strided", "strided_2d"}
SAMPLING_KERNELS = {"sample", "sample_2d"}
RAMP = {"ramp"}
TOTAL = {"total"}
BLENDS = {"blend", "blend_2d", "blend_3d"}
# Only AVX2 has these.
TREE_KERNELS = {"tree", "tree_2d"}
GROW = {"grow_2d"}
# Only AVX-512 has these.
HALVING_KERNELS = {"halve", "halve_2d"}
OTHERS = {"gather_2d", "van_herk", "dot", "across_rows", "scan", "flat_2d", "spread_2d", "pixels_3d"}
CATALOGUE = ACROSS | PERMUTES | FUSED_PERMUTES | UNIT_STRIDE | SHUFFLES | OTHERS
CATALOGUE |= (
    STRIDED_KERNELS | TREE_KERNELS | HALVING_KERNELS | SAMPLING_KERNELS | RAMP | TOTAL | GROW | {"sample_3d"}
)
CATALOGUE |= BLENDS
MASKED_ISAS = "avx512", "avx512_base"
VECTOR_ISAS = "avx2", *MASKED_ISAS


def instruction_sets(extras=False):
    """Those of this CPU. Each width comes once, unless the `extras`, VNNI and BF16, make a difference."""
    names = [name for name in sw.supported_isas() if extras or name != "avx2_vnni"]
    return [name for name in names if extras or name != "avx512_base" or "avx512" not in names]


@contextlib.contextmanager
def max_isa(name):
    before = sw.isa()
    sw.set_max_isa(name)
    try:
        yield
    finally:
        sw.set_max_isa(before)


def kernels_of(desc):
    return set(desc.impl_info_str().split(":")[0].removesuffix("_fixed_point").split("+"))


def every_plan(desc):
    """Moves the descriptor through its plans."""
    yield desc
    while desc.next_impl():
        yield desc


def _first_of_each(features):
    def choose(desc):
        seen = set()
        for plan in every_plan(desc):
            if not features(plan) <= seen:
                seen |= features(plan)
                yield plan

    return choose


# For problems of one tile: leaves out the plans that differ only in the size of a tile.
every_schedule = _first_of_each(lambda desc: {re.sub(r"plan\.job_bytes.*", "", desc.describe())})
# For large problems: as few plans as bring in every kernel.
every_kernel = _first_of_each(kernels_of)


class Sweep:
    """Runs each plan twice: with a forbidden page before every tensor, and with one after.

    `same_bits` demands one result of all plans and instruction sets. `copies` repeats the batch, which makes
    a problem large and leaves its reference cheap.
    """

    def __init__(self, plans=every_schedule, *, extras=False, same_bits=False, copies=1):
        self.plans, self.same_bits, self.copies = plans, same_bits, copies
        self.ran = {name: set() for name in instruction_sets(extras)}

    def repeated(self, arguments):
        if self.copies == 1:
            return arguments
        return [np.concatenate([a] * self.copies) if isinstance(a, np.ndarray) else a for a in arguments]

    def check(self, job, check):
        """Calls `check` with each distinct result."""
        runs, passed = [_Guarded(job, guard) for guard in ("start", "end")], {}
        for isa, ran in self.ran.items():
            with max_isa(isa):
                for desc in self.plans(job.describe()):
                    primitive = job.kind(desc)
                    try:
                        for run in runs:
                            self._check_copies(run(primitive), check, passed)
                    except AssertionError as failure:
                        raise AssertionError(
                            f"{desc.impl_info_str()}: {failure}\n{desc.describe()}"
                        ) from failure
                    ran |= kernels_of(desc)
        for run in runs:
            for tensor in run.inputs.values():
                tensor.assert_unchanged()

    def _check_copies(self, results, check, passed):
        for copy in zip(*(np.split(result, self.copies) for result in results), strict=True):
            bits = [array.tobytes() for array in copy]
            if any(bits == known for known, _ in passed.values()):
                continue
            check(copy if len(copy) > 1 else copy[0])
            if self.same_bits and passed:
                assert_same_bits(copy, passed[0][1])
            passed[len(passed)] = bits, copy

    def assert_ran(self, kernels, on=None):
        """On every instruction set, or on those among `on` that this CPU has."""
        missing = {isa: set(kernels) - ran for isa, ran in self.ran.items() if on is None or isa in on}
        missing.get("portable", set()).difference_update(NOT_PORTABLE)
        assert not any(missing.values()), f"no plan had these kernels: {missing}"


def plans_named(part, plans=every_schedule, **options):
    """A sweep of the plans that have `part` in their names."""
    return Sweep(lambda desc: (p for p in plans(desc) if part in p.impl_info_str()), **options)


def move_to_plan(job, part):
    """Moves the job's own descriptor to the first plan that has `part` in its name."""
    assert any(part in plan.impl_info_str() for plan in every_plan(job.desc)), f"no plan has {part}"
    return job


class _Guarded:
    """A job's tensors, which are mapped once for all its plans. Weights must not be packed."""

    def __init__(self, job, guard):
        self.inputs = {arg: Tensor(desc, values, guard) for arg, (values, desc) in job.inputs.items()}
        self.outputs = {
            arg: Tensor(getattr(job.desc, query)(), job.old, guard) for arg, query in job.outputs.items()
        }
        self.blanks = [tensor.bytes.copy() for tensor in self.outputs.values()]
        tensors = self.inputs | self.outputs
        self.memories = {arg: tensor.memory for arg, tensor in tensors.items()}

    def __call__(self, primitive):
        for tensor, blank in zip(self.outputs.values(), self.blanks, strict=True):
            tensor.bytes[:] = blank
        primitive.execute(STREAM, self.memories)
        return [tensor.result() for tensor in self.outputs.values()]
