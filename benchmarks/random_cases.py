"""Plausible cases that nobody tuned for, to find cliffs between the listed ones."""

from collections.abc import Callable
from dataclasses import replace
from math import exp, log, prod
from random import Random

from .cases import Case, Sizes

# Keeps a random case about as quick as a listed one.
MAX_ELEMENTS = 8_000_000
MAX_PRODUCTS = 2_000_000_000
# Most peers, and the reference, visit every tap of a long window.
MAX_UNUSUAL_TAPS = 300_000_000
# The suites in which a share of the cases is of an unusual kind.
WIDE_SUITES = ("conv-thin", "pool", "pool-backward", "resize", "resize-backward", "photos", "photos/pillow")
UNUSUAL_SHARE = 1 / 3
LONG_WINDOWS = {1: (31, 1023), 2: (15, 63), 3: (7, 15)}
SIDES = {1: (100, 20_000), 2: (7, 256), 3: (6, 64)}
PICTURE_SIDES = {1: (2_000, 200_000), 2: (96, 1600), 3: (24, 160)}


def random_cases(examples: list[Case], count: int, seed: str, wide: bool = False) -> list[Case]:
    """New shapes, each with the operation, rank, type, layout and kind of channels of one of `examples`.

    With `wide`, some are then made unusual in one respect. The others stay as they were.
    """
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
    return [_unusual(random, case) if wide and random.random() < UNUSUAL_SHARE else case for case in cases]


def _unusual(random: Random, case: Case) -> Case:
    change = random.choice(_changes(case))
    for attempt in range(100):
        new = change(random, _vary(random, case, keep_window=False) if attempt else case)
        if _is_plausible(new) and prod(new.dst) * prod(new.kernel) <= MAX_UNUSUAL_TAPS:
            return new
    return case


def _changes(case: Case) -> list[Callable[[Random, Case], Case]]:
    """Those that leave the case in its suite's kind."""
    is_forward, has_any_type = case.prop == "fwd", case.filter != "pillow"
    allowed = {
        _float64: has_any_type,
        _sixteen_bits: has_any_type and is_forward and case.op != "conv",
        _post_op: has_any_type and is_forward,
        _long_signal: case.filter == "plain",
        _long_window: case.op != "resize",
        _strong_shrinking: case.op != "conv",
    }
    return [change for change, is_allowed in allowed.items() if is_allowed]


def _float64(random: Random, case: Case) -> Case:
    return replace(case, dtype="f64")


def _sixteen_bits(random: Random, case: Case) -> Case:
    # No peer antialiases signed ones.
    return replace(case, dtype=random.choice(("u16", "s16")) if case.filter == "plain" else "u16")


def _post_op(random: Random, case: Case) -> Case:
    return replace(case, dtype="f32" if case.is_integer else case.dtype, post=random.choice(("relu", "add")))


def _long_signal(random: Random, case: Case) -> Case:
    length = round(_between(random, 100_000, 1_000_000 if case.op == "resize" else 2_000_000))
    channels = random.choice((1, 1, 2))
    case = replace(case, src=(1, channels, length))
    if case.op == "conv":
        case = replace(case, groups=channels, out_channels=channels)
    if case.op == "resize":
        return _vary_ratio(random, case)
    return _long_window(random, case) if random.random() < 0.5 else _vary_window(random, case)


def _long_window(random: Random, case: Case) -> Case:
    reach = round(_between(random, *LONG_WINDOWS[case.rank])) // 2
    return _with_window(case, 2 * reach + 1, 1, reach)


def _strong_shrinking(random: Random, case: Case) -> Case:
    if case.op == "pool":
        factor = round(_between(random, 8, 64))
        return _with_window(case, factor, factor, 0)
    ratio = _between(random, 8, 128)
    return replace(case, to=tuple(round(size / ratio) for size in case.src[2:]))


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
    return _with_window(case, kernel, stride, padding, dilation)


def _with_window(case: Case, kernel: int, stride: int, padding: int, dilation: int = 1) -> Case:
    def each(size: int) -> Sizes:
        return (size,) * case.rank

    return replace(
        case, kernel=each(kernel), stride=each(stride), padding=each(padding), dilation=each(dilation)
    )
