"""Prints results as they come: plain lines when piped, with colours and progress on a terminal."""

import shutil
import sys
from statistics import geometric_mean
from typing import TextIO

from .results import CaseResult, SuiteResult

RED, GREEN, BOLD, DIM = "31", "32", "1", "2"


def _micros(seconds: float) -> str:
    return f"{seconds * 1e6:.{1 if seconds < 1e-3 else 0}f}"


def _spread(ratios: dict[str, float]) -> str:
    lowest = min(ratios, key=ratios.__getitem__)
    mean = geometric_mean(ratios.values())
    return f"geometric mean {mean:.2f} of {len(ratios)}, lowest {ratios[lowest]:.2f} ({lowest})"


class Report:
    def __init__(
        self,
        stream: TextIO,
        total: int,
        name_width: int,
        all_rivals: bool,
        settings: bool,
        against: str | None,
        targets: bool,
    ) -> None:
        self._against, self._targets = against, targets
        self._stream, self._total, self._done = stream, total, 0
        self._name_width, self._all_rivals, self._settings = name_width, all_rivals, settings

    def line(self, text: str, style: str | None = None) -> None:
        self._status("")
        print(
            f"\033[{style}m{text}\033[0m" if style and self._stream.isatty() else text,
            file=self._stream,
            flush=True,
        )

    def progress(self, name: str) -> None:
        filled = 20 * self._done // self._total
        self._status(f"[{'#' * filled:<20}] {self._done}/{self._total} {name}")
        self._done += 1

    def start(self, suite: SuiteResult) -> None:
        self.line(f"\n{suite.name}, {suite.threads} thread{'s' * (suite.threads > 1)}", BOLD)
        titles = "case", "kernel", "ours µs", "fastest rival", "µs", "ratio"
        self.line(self._row(*titles, gain="against", limit=("limit µs", "", "")), DIM)

    def case(self, suite: SuiteResult, case: CaseResult) -> None:
        settings = f"  {case.settings}" if self._settings else ""
        if case.ours is None:
            self.line(f"{case.name:<{self._name_width}} FAILED {case.error}{settings}", RED)
            return
        rival = (
            (case.rivals[0].name, _micros(case.rivals[0].seconds), f"{case.ratio:.2f}")
            if case.rivals
            else ("-",) * 3
        )
        limit = ("-", "", "")
        if case.limit:
            limit = (
                _micros(case.limit.seconds),
                case.limit.bound,
                f"{case.limit.seconds / case.ours.seconds:.0%}",
            )
        is_low = case.ratio and suite.floor and case.ratio < suite.floor
        gain = f"{case.against.ratio:.2f}" if case.against else "-"
        row = self._row(
            case.name, case.ours.kernel, _micros(case.ours.seconds), *rival, gain=gain, limit=limit
        )
        self.line(row + (" LOW" if is_low else "") + settings, RED if is_low else None)
        for timing in case.rivals if self._all_rivals else ():
            cells = timing.name, _micros(timing.seconds), f"{timing.ratio:.2f}"
            self.line(self._row("", timing.kernel, "", *cells), DIM)
        if case.against and self._all_rivals:
            cells = case.against.name, _micros(case.against.seconds), ""
            self.line(self._row("", case.against.kernel, "", *cells, gain=gain), DIM)
        for name, reason in case.rejected.items():
            self.line(f"{'':<{self._name_width}} {name} is not counted: {reason}", RED)

    def summary(self, suite: SuiteResult) -> None:
        parts = [_spread(suite.ratios) if suite.ratios else "no ratios"]
        parts += [f"{share:.0%} below {loss}" for loss, share in suite.shares_below.items()]
        if rejected := sum(len(case.rejected) for case in suite.cases):
            parts.append(f"{rejected} not counted")
        if suite.failures:
            parts.append(f"{suite.failures} FAILED")
        met = suite.met if self._targets else None
        if met is not None:
            floor = f" and no case below {suite.floor:.2f}" if suite.floor else ""
            parts.append(f"target {suite.target:.2f}{floor}: {'met' if met else 'MISSED'}")
        self.line(
            f"= {suite.name} x{suite.threads}: {', '.join(parts)}",
            {None: BOLD, True: GREEN, False: RED}[met],
        )
        if suite.gains:
            self.line(
                f"= {suite.name} x{suite.threads} against {self._against}: {_spread(suite.gains)}", BOLD
            )

    def _row(self, *cells: str, gain: str = "", limit: tuple[str, str, str] = ("", "", "")) -> str:
        row = "{:<{width}} {:<30} {:>8}  {:<14} {:>8} {:>6}".format(*cells, width=self._name_width)
        return (row + (f" {gain:>7}" if self._against else "") + " {:>9} {:<3} {:>4}".format(*limit)).rstrip()

    def _status(self, text: str) -> None:
        if sys.stderr.isatty():
            print(
                f"\r\033[K{text[: shutil.get_terminal_size().columns - 1]}",
                end="",
                file=sys.stderr,
                flush=True,
            )
