"""What there is to time.

A suite is a list of named jobs, each of which sets up a Trial when its turn comes. To add suites that are
not in workloads.txt, write a module with a function `suites() -> list[Suite]` and name it in `MORE_SUITES`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from .timing import Contender

if TYPE_CHECKING:
    from .limits import Limit

MORE_SUITES = ("everyday", "calls", "models", "networks", "scaling")


@dataclass(frozen=True)
class Conditions:
    threads: int
    peers: list[str]
    #: Seconds of tuning. With it, a tuned plan is timed against the default one.
    tune: float | None = None
    #: Time the default plan against every other candidate.
    plans: bool = False
    #: The package of another build, to time as well.
    against: ModuleType | None = None


@dataclass(frozen=True)
class Trial:
    """Contenders that are ready to run. Ours has given a right result."""

    ours: Contender
    rivals: Sequence[Contender]
    limit: Callable[[], "Limit | None"] = lambda: None
    #: The same work on the other build.
    against: Contender | None = None
    #: Why each contender that gave a wrong result, or none, is left out.
    rejected: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    name: str
    prepare: Callable[[Conditions], Trial]
    settings: str = ""


@dataclass(frozen=True)
class Suite:
    name: str
    jobs: list[Job]
    #: For the geometric mean of the ratios, on one thread with AVX-512.
    target: float | None = None


def more_suites() -> list[Suite]:
    return [suite for module in MORE_SUITES for suite in import_module(f".{module}", __package__).suites()]
