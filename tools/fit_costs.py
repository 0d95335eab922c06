"""Fits the cycles that a cost model gives each unit of work, by timing random plans.

Run it from the repository's root on a quiet machine:

    python -m tools.fit_costs window [cases per suite]        # for the rows of csrc/window/catalogue.cpp
    python -m tools.fit_costs convolution [cases per suite]   # for those of csrc/convolution/cost.cpp

Only the choice among the plans of one problem matters, so it starts from today's costs and moves them to
where the chosen plans lose least. A third of the problems are kept out, to judge the result.
"""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from statistics import median
from time import perf_counter

import numpy as np
from scipy.optimize import minimize

import stridewise
from benchmarks import workloads
from benchmarks.cases import Case
from benchmarks.ours import Stridewise
from benchmarks.primitives import Setup
from benchmarks.random_cases import WIDE_SUITES, random_cases
from benchmarks.tensors import make_tensors

SUITES = {
    "window": ("pool", "pool-backward", "resize", "resize-backward", "photos", "photos/pillow"),
    "convolution": ("conv-3x3", "conv-fast", "conv-thin", "conv-nchw", "conv-backward"),
}
CYCLES_PER_SECOND = 3.3e9
#: Plans this many times slower than the best are timed once, and left out of the fit.
HOPELESS = 3
ROUNDS = 5
#: Plans whose predicted times differ by this share are nearly as likely to be chosen.
SOFTNESS = 0.06
#: The price of moving a cost, which keeps the costs near true cycles.
STIFFNESS = 4e-4

#: Visits, loads, taps and stores, and then their costs, for each kernel that a plan runs.
Work = list[tuple[str, list[float]]]


def logged_work(create: Callable[[], Callable[[], object]]) -> tuple[Callable[[], object], Work]:
    """A plan's call, and the work that the library logs for it."""
    with tempfile.TemporaryFile("w+") as log:
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        stridewise.dnnl.set_verbose(1)
        try:
            run = create()
        finally:
            stridewise.dnnl.set_verbose(0)
            os.dup2(stderr, 2)
            os.close(stderr)
        log.seek(0)
        last_plan = log.read().rpartition("stridewise: plan")[2]
    found = re.findall(r"work: (\w+) ([^;\n]+)", last_plan)
    return run, [(name, list(map(float, numbers.split()))) for name, numbers in found]


def predicted_cycles(work: Work) -> float:
    return sum(float(np.dot(numbers[:4], numbers[4:])) for _, numbers in work)


def cycles(run: Callable[[], object]) -> float:
    run()
    start = perf_counter()
    run()
    return (perf_counter() - start) * CYCLES_PER_SECOND


def measure(case: Case) -> list[tuple[Work, float]]:
    """Each choice of kernels, the default first, with its time."""
    setup = Setup(Stridewise(stridewise), case, make_tensors(case))
    descriptor, plans = setup.describer()(), []
    seen, job_bytes = set(), re.findall(r"job_bytes: \d+", descriptor.describe())
    # Each comes first at its best job size, which is the same for all window kernels.
    while case.op == "conv" or job_bytes[0] in descriptor.describe():
        name = descriptor.impl_info_str() if case.op == "conv" else descriptor.describe()
        if name not in seen:
            seen.add(name)
            plans.append(logged_work(lambda: setup.contender("", descriptor).run))
            if predicted_cycles(plans[-1][1]) > 2 * HOPELESS * predicted_cycles(plans[0][1]):
                plans.pop()
                break
        if not descriptor.next_impl():
            break
    first = [cycles(run) for run, _ in plans]
    plans = [
        plan
        for plan, time in zip(plans, first, strict=True)
        if time < HOPELESS * min(first) or plan is plans[0]
    ]
    rounds = [[cycles(run) for run, _ in plans] for _ in range(ROUNDS)]
    return [(work, median(times)) for (_, work), times in zip(plans, zip(*rounds, strict=True), strict=True)]


def fit(problems: list[list[tuple[Work, float]]]) -> None:
    known = {name: numbers[4:] for plans in problems for work, _ in plans for name, numbers in work}
    names, today = list(known), np.ravel(list(known.values()))
    counts = np.zeros((len(problems), max(map(len, problems)), len(today)))
    times = np.full(counts.shape[:2], np.nan)
    for number, plans in enumerate(problems):
        for place, (work, time) in enumerate(plans):
            times[number, place] = time
            for name, numbers in work:
                counts[number, place, 4 * names.index(name) :][:4] += numbers[:4]
    losses, exists = np.nan_to_num(times / np.nanmin(times, 1, keepdims=True) - 1), ~np.isnan(times)
    is_judge = np.arange(len(problems)) % 3 == 0

    def predicted(costs: np.ndarray) -> np.ndarray:
        return np.where(exists, counts @ costs + 1, np.inf)

    def expected_loss(moves: np.ndarray) -> tuple[float, np.ndarray]:
        costs = today * np.exp(moves)
        cycles = predicted(costs)
        odds = (cycles.min(1, keepdims=True) / cycles) ** (1 / SOFTNESS)
        odds *= ~is_judge[:, None] / odds.sum(1, keepdims=True) / (~is_judge).sum()
        each = (odds * losses).sum(1, keepdims=True)
        slopes = odds * (each * (~is_judge).sum() - losses) / cycles / SOFTNESS
        gradient = np.tensordot(slopes, counts, 2) * costs + 2 * STIFFNESS * moves
        return each.sum() + STIFFNESS * moves @ moves, gradient

    fitted = today * np.exp(minimize(expected_loss, np.zeros(len(today)), jac=True, method="L-BFGS-B").x)
    for name, cost in zip(names, fitted.reshape(-1, 4), strict=True):
        print(f"{name:12} {{{', '.join(f'{each:.3g}' for each in cost)}}}")
    for title, costs in ("today's", today), ("these", fitted):
        lost = 1 + losses[np.arange(len(problems)), predicted(costs).argmin(1)][is_judge]
        print(f"{title} costs: a choice takes {lost.mean():.3f} of the best, at worst {lost.max():.2f}")


if __name__ == "__main__":
    stridewise.set_num_threads(1)
    listed, count = workloads.load(workloads.DEFAULT_FILE), int(sys.argv[2]) if sys.argv[2:] else 200
    fit(
        [
            measure(case)
            for suite in SUITES[sys.argv[1]]
            for case in random_cases(listed[suite], count, f"{suite} costs", wide=suite in WIDE_SUITES)
        ]
    )
