"""Plausible cases that nobody tuned for, to find cliffs between the listed ones."""

from dataclasses import replace
from math import exp, log, prod
from random import Random

from .cases import Case, Sizes

# Keeps a random case about as quick as a listed one.
MAX_ELEMENTS = 8_000_000
MAX_PRODUCTS = 2_000_000_000
SIDES = {1: (100, 20_000), 2: (7, 256), 3: (6, 64)}
PICTURE_SIDES = {1: (2_000, 200_000), 2: (96, 1600), 3: (24, 160)}


def random_cases(examples: list[Case], count: int, seed: str) -> list[Case]:
    """New shapes, each with the operation, rank, type, layout and kind of channels of one of `examples`."""
    random = Random(seed)
    # A suite whose cases all have one window is about that window.
    one_window = (
        len(examples) > 1
        and len({(case.kernel, case.stride, case.padding, case.dilation) for case in examples}) == 1
    )
    cases: list[Case] = []
    while len(cases) < count:
        # The example stays through several tries, so that kinds which are often too large are not starved.
        example = random.choice(examples)
        tries = (_vary(random, example, keep_window=one_window and attempt < 50) for attempt in range(100))
        if case := next(filter(_is_plausible, tries), None):
            cases.append(replace(case, name=f"random{len(cases)}"))
    return cases


def _is_plausible(case: Case) -> bool:
    products = prod(case.dst) * prod(case.weights[1:]) if case.op == "conv" else 0
    return min(case.dst) > 0 and prod(case.src) + prod(case.dst) <= MAX_ELEMENTS and products <= MAX_PRODUCTS


def _between(random: Random, low: float, high: float) -> float:
    return exp(random.uniform(log(low), log(high)))


def _channels(random: Random, like: int) -> int:
    if like <= 4:
        return random.choice((1, 2, 3, 3, 4))
    multiple = random.choice((1, 8, 8, 16, 32))
    return multiple * max(1, round(_between(random, 12, 1024) / multiple))


def _vary(random: Random, example: Case, keep_window: bool) -> Case:
    channels = _channels(random, example.src[1])
    side = _between(random, *(PICTURE_SIDES if channels <= 4 else SIDES)[example.rank])
    sizes = tuple(round(side * _between(random, 0.75, 1.33)) for _ in range(example.rank))
    batch = random.choice((1, 1, 1, 2, 4) if example.src[0] == 1 else (2, 4, 8, 16))
    case = replace(example, src=(batch, channels, *sizes))
    if case.op == "resize":
        return _vary_ratio(random, case if case.filter == "plain" else replace(case, src=(1, 3, *sizes)))
    if case.op == "conv":
        case = _vary_groups(random, case, example)
    return case if keep_window else _vary_window(random, case)


def _vary_ratio(random: Random, case: Case) -> Case:
    ratio = random.choice((0.5, 2, 4, *(_between(random, 0.12, 5) for _ in range(4))))
    stretch = random.random() < 0.3
    return replace(
        case,
        to=tuple(
            max(2, round(n * ratio * (_between(random, 0.5, 2) if stretch else 1))) for n in case.src[2:]
        ),
    )


def _vary_groups(random: Random, case: Case, example: Case) -> Case:
    batch, channels, *sizes = case.src
    if example.groups == 1:
        return replace(case, out_channels=_channels(random, example.out_channels))
    if example.groups == example.src[1]:
        return replace(case, groups=channels, out_channels=channels * random.choice((1, 1, 1, 1, 2)))
    groups, width = random.choice((2, 4, 8, 16, 32)), random.choice((2, 4, 8, 16, 24))
    return replace(case, src=(batch, groups * width, *sizes), groups=groups, out_channels=groups * width)


def _vary_window(random: Random, case: Case) -> Case:
    def each(size: int) -> Sizes:
        return (size,) * case.rank

    dilation = 1
    if case.op == "pool":
        kernel = random.choice((2, 2, 3, 3, 4, 5, 7, 9, 13)[: 5 if case.rank == 3 else None])
        stride = random.choice((1, 2, kernel))
    else:
        thin = case.groups > 1 or case.src[1] <= 4
        kernel = random.choice(
            ((3, 3, 3, 5, 5, 7, 9, 15) if thin else (1, 1, 1, 2, 3, 3, 3, 5, 7))[
                : 5 if case.rank == 3 else None
            ]
        )
        stride = random.choice((1, 1, 1, 2))
        if stride == 1 and kernel == 3:
            dilation = random.choice((1, 1, 1, 2, 4))
    padding = 0 if stride == kernel or random.random() < 0.15 else (kernel - 1) // 2 * dilation
    return replace(
        case, kernel=each(kernel), stride=each(stride), padding=each(padding), dilation=each(dilation)
    )
