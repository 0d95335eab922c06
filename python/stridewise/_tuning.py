"""Tuning whatever a program runs, and keeping the plans for later ones."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from stridewise import _core, dnnl

FilePath = str | bytes | os.PathLike[str]


# Stored pickles name this class and `Tuned` by this module.
class StoredPlan(NamedTuple):
    blob: bytes
    #: The time of one run during tuning, with the default plan and with this one. 0 if never timed.
    default_seconds: float
    seconds: float

    def __str__(self) -> str:
        primitive = dnnl._load_primitive(self.blob)
        pd, gain = primitive.get_primitive_desc(), "not timed"
        if self.seconds > 0:
            gain = f"{self.default_seconds / self.seconds:.2f}x, {self.seconds * 1e6:.1f} us"
        kernel = pd.impl_info_str() if primitive.plan_origin == "restored" else "skipped here"
        sides = (pd.src_desc(), pd.diff_src_desc()), (pd.dst_desc(), pd.diff_dst_desc())
        src, dst = (
            "x".join(map(str, values.get_dims() or gradient.get_dims())) for values, gradient in sides
        )
        return f"{type(primitive).__name__} {src} -> {dst}: {kernel} ({gain})"


def stored_plans() -> list[StoredPlan]:
    """The plans that were tuned or loaded, oldest first."""
    return [StoredPlan(*each) for each in _core._stored_plans()]


@dataclass
class Tuned:
    """The plans that a `tuning` block found, filled in when it ends. `str()` summarises the gain."""

    plans: list[StoredPlan] = field(default_factory=list)

    def __str__(self) -> str:
        summary = f"tuned {len(self.plans)} problem{'s' * (len(self.plans) != 1)}"
        before, after = (
            sum(plan.default_seconds for plan in self.plans),
            sum(plan.seconds for plan in self.plans),
        )
        if after == 0:
            return summary
        faster = sum(plan.seconds < plan.default_seconds for plan in self.plans)
        times = f"{after * 1e3:.3f} ms, from {before * 1e3:.3f} ({before / after:.2f}x)"
        return f"{summary}, of which {faster} got faster: one run of each takes {times}"


class Progress:
    """A bar on standard error for the problem at hand. Without a terminal, a line for each problem."""

    def __init__(self) -> None:
        self.done, self._announced = 0, -1
        self._is_terminal = sys.stderr.isatty()

    def show(self, share: float) -> None:
        if self._is_terminal:
            self._write(f"tuning problem {self.done + 1} [{'#' * round(30 * share):30}] {share:4.0%}\r")
        elif self._announced != self.done:
            self._write(f"tuning problem {self.done + 1}\n")
        self._announced = self.done

    def erase(self) -> None:
        self._write("\033[K" * self._is_terminal)

    def _write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)


_bars: list[Progress] = []


def show_progress(share: float) -> None:
    """The compiled module calls this by name, on the main thread."""
    for bar in _bars[-1:]:
        if share < 1:
            bar.show(share)
        else:
            bar.done += 1
            bar.erase()


@contextmanager
def tuning(seconds: float, *, progress: bool | None = None) -> Iterator[Tuned]:
    """Within it, each new problem on any thread is tuned for about `seconds`, and its plan is stored.

    That reaches the functions, `Conv`, `stridewise.torch` and the classes. With 0 seconds the default plans
    are stored. `progress` shows a bar and a summary on standard error, by default if that is a terminal.

    >>> import numpy as np, stridewise as sw
    >>> with tuning(0.01) as tuned:
    ...     _ = sw.max_pool(np.zeros((1, 3, 61, 67), np.float32), 3)
    >>> len(tuned.plans)
    1
    >>> sw.forget_plans()
    """
    tuned, before = Tuned(), set(stored_plans())
    bars = (
        [Progress()]
        if progress or (progress is None and sys.stderr is not None and sys.stderr.isatty())
        else []
    )
    scope = _core._begin_tuning(seconds)
    _bars.extend(bars)
    try:
        yield tuned
    finally:
        del scope
        tuned.plans = [plan for plan in stored_plans() if plan not in before]
        for bar in bars:
            _bars.remove(bar)
            bar.erase()
            print(tuned, file=sys.stderr)


def save_plans(path: FilePath) -> None:
    """Writes all stored plans. The file is replaced whole, or not at all."""
    _core._save_plans(os.fsencode(path))


def load_plans(path: FilePath) -> None:
    """Makes each later descriptor and call take its plan from the file, if that has one for this CPU.

    The file may also be one cache blob. A damaged one raises, and adds nothing.
    """
    try:
        _core._load_plans(os.fsencode(path))
        return
    except dnnl.error as failure:
        if failure.status is not dnnl.status.runtime_error:
            raise
        unreadable = failure
    open(path, "rb").close()  # The core reports no errno, so this raises the matching OSError.
    raise unreadable
