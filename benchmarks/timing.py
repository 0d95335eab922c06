"""Times contenders in alternating short rounds, because a machine's speed drifts."""

import gc
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import perf_counter, sleep, thread_time

MIN_ROUNDS = 3
PLANNED_TURNS = 40
# A call this long gains nothing from caches that an untimed call has warmed.
LONG_CALL = 0.02
# On one thread, a call this long is timed in CPU time, which leaves out other processes' turns on the core.
# That clock is too slow to read for shorter calls, and their median escapes such turns anyway.
CPU_TIMED_CALL = 2e-4
# A rival leaves when its best time is this many times the best rival's: after its first call (if that was
# also hopelessly long), after the first round, and after later ones.
COLD_MARGIN, FIRST_MARGIN, LATER_MARGIN = 5.0, 2.0, 1.25
HOPELESS_CALL = 0.05
MAX_PAUSE = 0.25


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[], object]
    #: After `run`, brings the result into the shared array, where that takes a step which is not timed.
    collect: Callable[[], object] = lambda: None
    kernel: str = ""


@dataclass(frozen=True)
class Timing:
    name: str
    kernel: str
    seconds: float
    #: The median over the rounds of this time over ours.
    ratio: float
    rounds: int


def race(
    ours: Contender,
    rivals: Sequence[Contender],
    seconds: float,
    threaded: bool,
    drop: bool = True,
    against: Contender | None = None,
) -> tuple[Timing, list[Timing], Timing | None]:
    """The timings of ours, of the rivals, fastest first, and of `against`.

    With `drop`, a clearly slower rival leaves early. `against` neither leaves nor makes a rival leave.
    """
    staying = [ours, against] if against else [ours]
    everyone, first = [*staying, *rivals], len(staying)
    times = [[_turn(who.run, 0, LONG_CALL, threaded)] for who in everyone]
    # A first call may compile and allocate, so its time is kept only when that cannot explain the gap.
    cutoff = max(HOPELESS_CALL, COLD_MARGIN * min(times[first:] or times)[0])
    running = [
        index for index, (cold,) in enumerate(times) if not (drop and index >= first and cold > cutoff)
    ]
    latest = {index: times[index].pop() for index in running}
    gc.disable()
    try:
        rounds, deadline = 0, perf_counter() + seconds
        while rounds < MIN_ROUNDS or perf_counter() < deadline:
            for index in running[:: -1 if rounds % 2 else 1]:
                if threaded:
                    deadline += _wait_for_idle_threads()
                latest[index] = _turn(everyone[index].run, seconds / PLANNED_TURNS, latest[index], threaded)
                times[index].append(latest[index])
            if drop and rivals:
                cutoff = min(map(min, times[first:])) * (LATER_MARGIN if rounds else FIRST_MARGIN)
                running = [index for index in running if index < first or min(times[index]) <= cutoff]
            rounds += 1
    finally:
        gc.enable()
    timings = [
        Timing(
            who.name,
            who.kernel,
            median(own),
            median(a / b for a, b in zip(own, times[0], strict=False)),
            len(own),
        )
        for who, own in zip(everyone, times, strict=True)
    ]
    # One that left early counts too, so that a doubt never goes in our favour.
    ranked = sorted(timings[first:], key=lambda timing: timing.ratio)
    return timings[0], ranked, timings[1] if against else None


def _turn(run: Callable[[], object], seconds: float, expected: float, threaded: bool) -> float:
    """The median time of the calls that fit in `seconds`, of which there is at least one."""
    if expected < LONG_CALL:
        run()
    clock = perf_counter if threaded or expected < CPU_TIMED_CALL else thread_time
    stamps = [clock()]
    while len(stamps) < 2 or stamps[-1] < stamps[0] + seconds:
        run()
        stamps.append(clock())
    return median(end - start for start, end in pairwise(stamps))


def _wait_for_idle_threads() -> float:
    """Pools spin after their work, on the cores that the next contender needs. Returns the wait."""
    own = str(threading.get_native_id())
    start = perf_counter()
    with suppress(OSError):  # A thread ended meanwhile.
        for task in Path("/proc/self/task").iterdir():
            while (
                task.name != own
                and ") R " in (task / "stat").read_text()
                and perf_counter() < start + MAX_PAUSE
            ):
                sleep(0.001)
    return perf_counter() - start
