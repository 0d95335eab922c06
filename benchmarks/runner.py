"""Runs the chosen suites and reports on them."""

import json
import re
import sys
from argparse import Namespace
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from types import ModuleType

import stridewise
from stridewise import dnnl

from . import against, everyday, peers
from .cases import Case
from .limits import peak
from .reference import WrongResult
from .report import Report
from .results import CaseResult, SuiteResult
from .suites import Conditions, Job, Suite, more_suites
from .timing import race
from .trials import make_suite
from .workloads import DEFAULT_FILE

FLOOR = 0.85
# The share of a target that holds on several threads, or on AVX2.
RELAXED = 0.8
# These do not race kernels alone, so their targets hold under all conditions, and only for the mean.
FIXED_TARGETS = ("creation", "conv-f16", "calls")


class SelectionError(ValueError):
    """The command line asks for something that is not there."""


def run(options: Namespace, cases: dict[str, list[Case]], notes: list[str]) -> int:
    """Returns the exit status."""
    suites = [make_suite(name, listed, bool(options.random)) for name, listed in cases.items()]
    if options.workloads == DEFAULT_FILE and not (options.plans or options.tune or options.list):
        suites += [everyday.random_suite(options.random, options.seed)] if options.random else more_suites()
    suites = _select(suites, options.suites, options.filter.split(","))
    if options.list:
        for suite in suites:
            print(
                f"[{suite.name}]",
                *(f"{job.name.replace('/', '.')} {job.settings}" for job in suite.jobs),
                sep="\n",
            )
        return 0
    if options.isa:
        if options.isa not in (supported := stridewise.supported_isas()):
            raise SelectionError(
                f"--isa: expected one that this CPU has ({', '.join(supported)}), got {options.isa!r}"
            )
        stridewise.set_max_isa(options.isa)
    other = None if options.against is None else _other_build(options.against)

    names = [job.name for suite in suites for job in suite.jobs]
    stream = sys.stderr if options.json == Path("-") else sys.stdout
    details = options.verbose or options.plans, options.verbose or bool(options.random)
    report = Report(
        stream,
        len(names) * len(options.threads),
        max(map(len, ["case", *names])),
        *details,
        options.against,
        options.targets,
    )
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{model[1] if model else 'unknown CPU'}, {stridewise.isa()}"
    peaks = {dtype: 2e-9 * peak(dtype, stridewise.isa(), 1) for dtype in ("f32", "bf16", "u8")}
    rates = ", ".join(f"{dtype} {rate:.0f}" for dtype, rate in peaks.items())
    report.line(f"{machine}; one core's peak in GFLOP/s: {rates}")
    for note in notes:
        report.line(note)

    results: list[SuiteResult] = []
    try:
        _run_suites(suites, options, other, report, results)
        status = int(any(suite.failures for suite in results))
    except KeyboardInterrupt:  # What was measured is still written.
        report.line("interrupted")
        status = 130
    if len(results) > 1:
        report.line("")
        for result in results:
            report.summary(result)
    if versions := peers.versions():
        report.line(f"peers: {', '.join(f'{name} {version}' for name, version in versions.items())}")
    if options.json:
        header = {"machine": machine, "peak_gflops": peaks, "peers": versions, "notes": notes}
        header["against"] = options.against
        text = json.dumps(header | {"suites": [result.as_json() for result in results]}, indent=1) + "\n"
        (sys.stdout.write if options.json == Path("-") else options.json.write_text)(text)
    if options.chart:
        from .chart import draw

        draw(results, f"stridewise on {machine}", options.chart)
    return status


def _other_build(ref: str) -> ModuleType:
    try:
        other = against.load(ref)
    except against.BuildError as error:
        raise SelectionError(f"--against: {error}") from None
    other.set_max_isa(stridewise.isa())
    return other


def _select(suites: list[Suite], patterns: list[str], fragments: list[str]) -> list[Suite]:
    def matches(suite: Suite, pattern: str) -> bool:
        return fnmatchcase(suite.name, pattern) or suite.name.startswith(f"{pattern}/")

    for pattern in patterns:
        if not any(matches(suite, pattern) for suite in suites):
            raise SelectionError(
                f"no suite matches {pattern!r}; there are {', '.join(suite.name for suite in suites)}"
            )
    chosen = [
        replace(suite, jobs=jobs)
        for suite in suites
        if any(matches(suite, pattern) for pattern in patterns or ["*"])
        and (jobs := [job for job in suite.jobs if any(fragment in job.name for fragment in fragments)])
    ]
    if not chosen:
        raise SelectionError(
            f"--filter: no case's name contains {' or '.join(map(repr, fragments))}; --list shows them"
        )
    return chosen


def _run_suites(
    suites: list[Suite],
    options: Namespace,
    other: ModuleType | None,
    report: Report,
    results: list[SuiteResult],
) -> None:
    for threads in options.threads:
        stridewise.set_num_threads(threads)
        if other:
            other.set_num_threads(threads)
        conditions = Conditions(threads, options.peers, options.tune, options.plans, other)
        for suite in suites:
            results.append(result := SuiteResult(suite.name, threads, *_goals(suite, conditions)))
            report.start(result)
            for job in suite.jobs:
                report.progress(f"{suite.name} {job.name}")
                result.cases.append(_run_job(job, conditions, options.seconds))
                report.case(result, result.cases[-1])
            report.summary(result)


def _goals(suite: Suite, conditions: Conditions) -> tuple[float | None, float | None]:
    """The target for the mean, and the floor for a case."""
    if suite.target is None or conditions.plans or conditions.tune or stridewise.isa() == "portable":
        return None, None
    if suite.name in FIXED_TARGETS:
        return suite.target, None
    share = RELAXED if conditions.threads > 1 or stridewise.isa() == "avx2" else 1
    return suite.target * share, FLOOR * share


def _run_job(job: Job, conditions: Conditions, seconds: float) -> CaseResult:
    try:
        trial = job.prepare(conditions)
    except (WrongResult, dnnl.error, MemoryError) as error:
        return CaseResult(job.name, job.settings, error=str(error))
    limit = trial.limit()
    ours, rivals, other = race(
        trial.ours,
        trial.rivals,
        seconds,
        threaded=conditions.threads > 1,
        drop=not conditions.plans,
        against=trial.against,
    )
    return CaseResult(job.name, job.settings, ours, rivals, limit, against=other, rejected=trial.rejected)
