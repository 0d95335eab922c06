"""What a run measured."""

from dataclasses import asdict, dataclass, field
from statistics import geometric_mean
from typing import Any

from .limits import Limit
from .timing import Timing

# A summary gives the share of cases below each of these ratios.
LOSSES = (0.9, 0.7)


@dataclass(frozen=True)
class CaseResult:
    name: str
    settings: str
    ours: Timing | None = None
    #: Fastest first.
    rivals: list[Timing] = field(default_factory=list)
    limit: Limit | None = None
    error: str | None = None
    #: The other build, which is not among the rivals.
    against: Timing | None = None
    #: Why each contender that is left out failed.
    rejected: dict[str, str] = field(default_factory=dict)

    @property
    def ratio(self) -> float | None:
        """The fastest rival's time over ours."""
        return self.rivals[0].ratio if self.rivals else None


@dataclass(frozen=True)
class SuiteResult:
    name: str
    threads: int
    target: float | None
    #: The lowest ratio that a case may have.
    floor: float | None
    cases: list[CaseResult] = field(default_factory=list)

    @property
    def ratios(self) -> dict[str, float]:
        return {case.name: case.ratio for case in self.cases if case.ratio}

    @property
    def mean(self) -> float | None:
        return geometric_mean(self.ratios.values()) if self.ratios else None

    @property
    def shares_below(self) -> dict[float, float]:
        ratios = self.ratios.values()
        return {loss: sum(ratio < loss for ratio in ratios) / len(ratios) for loss in LOSSES if ratios}

    @property
    def gains(self) -> dict[str, float]:
        """The other build's time over ours."""
        return {case.name: case.against.ratio for case in self.cases if case.against}

    @property
    def failures(self) -> int:
        return sum(case.error is not None for case in self.cases)

    @property
    def met(self) -> bool | None:
        if self.mean is None or self.target is None:
            return None
        return (
            not self.failures and self.mean >= self.target and min(self.ratios.values()) >= (self.floor or 0)
        )

    def as_json(self) -> dict[str, Any]:
        cases = [asdict(case) | {"ratio": case.ratio} for case in self.cases]
        gains = self.gains.values()
        return asdict(self) | {
            "cases": cases,
            "mean": self.mean,
            "shares_below": self.shares_below,
            "met": self.met,
            "against": {"mean": geometric_mean(gains), "lowest": min(gains)} if gains else None,
        }
