"""Fits the cycles that the window kernels' cost model gives each unit of work, by timing random plans.

Run it from the repository's root on a quiet machine, and copy the rows into csrc/window/catalogue.cpp:

    python -m tools.fit_costs [cases per suite]

Only differences between the plans of one problem matter, so each problem gets a floor of its own, which
stands for memory, and a plan's error counts in proportion to its time.
"""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from statistics import geometric_mean, median
from time import perf_counter

import numpy as np
from scipy.optimize import nnls

import stridewise
from benchmarks import workloads
from benchmarks.cases import Case
from benchmarks.ours import Stridewise
from benchmarks.primitives import Setup
from benchmarks.random_cases import random_cases
from benchmarks.tensors import make_tensors

SUITES = "pool", "pool-backward", "resize", "resize-backward", "photos", "photos/pillow"
CYCLES_PER_SECOND = 3.3e9
#: Plans this many times slower than the best are timed once, and left out of the fit.
HOPELESS = 3
ROUNDS = 5
FLOOR_PENALTY = 0.7

#: Visits, loads, taps and stores, for each kernel that a plan runs.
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


def cycles(run: Callable[[], object]) -> float:
    run()
    start = perf_counter()
    run()
    return (perf_counter() - start) * CYCLES_PER_SECOND


def measure(case: Case) -> list[tuple[Work, float]]:
    """Each choice of kernels, the default first, with its time."""
    setup = Setup(Stridewise(stridewise), case, make_tensors(case))
    descriptor, plans = setup.describer()(), []
    job_bytes = re.search(r"job_bytes: \d+", descriptor.describe())
    while job_bytes and job_bytes[0] in descriptor.describe():
        plans.append(logged_work(lambda: setup.contender("", descriptor).run))
        descriptor.next_impl()
    first = [cycles(run) for run, _ in plans]
    plans = [
        plan
        for plan, time in zip(plans, first, strict=True)
        if time < HOPELESS * min(first) or plan is plans[0]
    ]
    rounds = [[cycles(run) for run, _ in plans] for _ in range(ROUNDS)]
    return [(work, median(times)) for (_, work), times in zip(plans, zip(*rounds, strict=True), strict=True)]


def fit(problems: list[list[tuple[Work, float]]]) -> None:
    names = sorted({name for plans in problems for work, _ in plans for name, _ in work})
    rows = []
    for number, plans in enumerate(problems):
        for work, time in plans:
            row = np.zeros(4 * len(names) + len(problems))
            for name, counts in work:
                row[4 * names.index(name) :][:4] += counts
            row[4 * len(names) + number] = min(time for _, time in plans)
            rows.append(row / time)
    # A floor is no excuse for leaving the kernels' own work out.
    floors = FLOOR_PENALTY * np.eye(len(problems), len(rows[0]), 4 * len(names))
    matrix, scale = np.array(rows), np.ones(len(rows))
    for _ in range(4):
        # Reweighted, so that a guess of half the time is as bad as one of double.
        weighted, wanted = (
            np.vstack([matrix * scale[:, None], floors]),
            np.append(scale, np.zeros(len(floors))),
        )
        solution = nnls(weighted, wanted, maxiter=100_000)[0]
        scale = 1 / np.sqrt(np.maximum(matrix @ solution, 0.05))
    costs = dict(zip(names, solution[: 4 * len(names)].reshape(-1, 4), strict=True))
    for name, cost in costs.items():
        print(f"{name:10} {{{', '.join(f'{each:.2g}' for each in cost)}}}")

    def predicted(plan: tuple[Work, float]) -> float:
        return float(sum(costs[name] @ counts for name, counts in plan[0]))

    for title, choose in (
        ("today's", lambda plans: plans[0]),
        ("these", lambda plans: min(plans, key=predicted)),
    ):
        losses = [choose(plans)[1] / min(time for _, time in plans) for plans in problems]
        print(
            f"With {title} costs the chosen plan takes {geometric_mean(losses):.3f} of the best's time, "
            f"at worst {max(losses):.2f}"
        )


if __name__ == "__main__":
    stridewise.set_num_threads(1)
    listed, count = workloads.load(workloads.DEFAULT_FILE), int(sys.argv[1]) if sys.argv[1:] else 60
    fit(
        [
            measure(case)
            for suite in SUITES
            for case in random_cases(listed[suite], count, f"{suite} costs", wide=True)
        ]
    )
