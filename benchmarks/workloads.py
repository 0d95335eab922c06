"""Reads workload files. The format is explained at the top of workloads.txt."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from .cases import Case, Sizes, spell

DEFAULT_FILE = Path(__file__).with_name("workloads.txt")

ALGORITHMS = {
    "conv": ("auto", "direct", "winograd"),
    "pool": ("max", "avg"),
    "resize": ("nearest", "linear", "cubic", "lanczos"),
}
# The first of each is the default.
CHOICES = {
    "layout": ("first", "last"),
    "dtype": ("f32", "bf16", "f16", "f64", "u8", "u16", "s16"),
    "prop": ("fwd", "bwd_d", "bwd_w"),
    "filter": ("plain", "antialias", "pillow"),
    "post": ("none", "relu", "add"),
    "measure": ("peers", "f32", "creation", "ncnn"),
}
COMMON_KEYS = ("op", "alg", "src", "layout", "dtype", "prop", "post", "measure")
OWN_KEYS = {
    "conv": ("oc", "g", "k", "s", "p", "d", "zero"),
    "pool": ("k", "s", "p", "d"),
    "resize": ("to", "filter"),
}
ALL_KEYS = tuple(dict.fromkeys(sum(OWN_KEYS.values(), COMMON_KEYS)))


class WorkloadError(ValueError):
    """A workload that cannot be understood."""


def load(path: Path) -> dict[str, list[Case]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise WorkloadError(f"{path}: cannot be read as UTF-8 text: {error}") from None
    return parse(text, str(path))


def parse(text: str, source: str = "workloads") -> dict[str, list[Case]]:
    """The cases of each suite, in the file's order."""
    suites: dict[str, list[Case]] = {}
    suite, shared = "", dict[str, list[str]]()
    for number, line in enumerate(text.split("\n"), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        name = words[0]
        try:
            if header := re.fullmatch(r"\[([\w./-]+)\]", name):
                suite, shared = header[1], _settings(words[1:])
                continue
            if not suite or not re.fullmatch(r"[\w.-]+", name):
                raise WorkloadError(f"expected {'a case name or ' if suite else ''}a [suite], got {name!r}")
            cases = suites.setdefault(suite, [])
            for case in _expand(name, shared | _settings(words[1:])):
                if any(case.name == other.name for other in cases):
                    raise WorkloadError(f"[{suite}] already has a case called {case.name!r}")
                cases.append(case)
        except WorkloadError as error:
            raise WorkloadError(f"{source}, line {number}: {error}") from None
    if not suites:
        raise WorkloadError(f"{source}: expected at least one case, got none")
    return suites


def _settings(words: list[str]) -> dict[str, list[str]]:
    settings = {}
    for word in words:
        key, _, values = word.partition("=")
        if not key or not values:
            raise WorkloadError(f"expected key=value without spaces, got {word!r}")
        if key not in ALL_KEYS:
            raise WorkloadError(f"unknown key {key!r}; expected one of {', '.join(ALL_KEYS)}")
        if key in settings:
            raise WorkloadError(f"{key} is given twice; for both values write {key}=a,b")
        settings[key] = values.split(",")
        # Checked here so that a mistake on a suite's line is reported there.
        for value in settings[key] if key in CHOICES else ():
            _check_choice(key, value, CHOICES[key])
    return settings


def _check_choice(key: str, value: str, allowed: tuple[str, ...]) -> str:
    if value not in allowed:
        raise WorkloadError(f"{key}: expected one of {', '.join(allowed)}, got {value!r}")
    return value


def _expand(name: str, settings: dict[str, list[str]]) -> Iterator[Case]:
    """A case for each combination of values, named after those that vary."""
    for values in product(*settings.values()):
        chosen = dict(zip(settings, values, strict=True))
        varying = [
            value if value[:1].isalpha() else key + value
            for key, value in chosen.items()
            if settings[key][1:]
        ]
        yield _case("/".join([name, *varying]), chosen)


def _case(name: str, settings: dict[str, str]) -> Case:
    def text(key: str, default: str | None) -> str:
        if (value := settings.get(key, default)) is None:
            raise WorkloadError(f"{key}= is missing")
        return value

    def numbers(key: str, counts: set[int], default: str | None = None, least: int = 1) -> Sizes:
        parts = text(key, default).split("x")
        if len(parts) not in counts or not all(
            re.fullmatch("[0-9]{1,9}", n) and int(n) >= least for n in parts
        ):
            amount = (
                "a whole number"
                if counts == {1}
                else f"{' or '.join(map(str, sorted(counts)))} x-separated numbers"
            )
            raise WorkloadError(f"{key}: expected {amount} from {least} to 999999999, got {settings[key]!r}")
        return tuple(map(int, parts))

    def window(key: str, default: str | None = None, least: int = 1) -> Sizes:
        sizes = numbers(key, {1, case.rank}, default, least)
        return sizes * (case.rank // len(sizes))

    op = _check_choice("op", text("op", None), tuple(ALGORITHMS))
    for key in settings:
        if key not in COMMON_KEYS + OWN_KEYS[op]:
            raise WorkloadError(f"{key} does not apply to op={op}, which takes {', '.join(OWN_KEYS[op])}")
    layout, dtype, prop, filter, post, measure = (text(key, allowed[0]) for key, allowed in CHOICES.items())
    alg = _check_choice("alg", text("alg", "auto" if op == "conv" else None), ALGORITHMS[op])
    case = Case(
        name, op, alg, numbers("src", {3, 4, 5}), layout, dtype, prop, measure, filter=filter, post=post
    )
    if op == "resize":
        case = replace(case, to=numbers("to", {case.rank}))
    else:
        case = replace(
            case,
            kernel=window("k"),
            stride=window("s", "1"),
            padding=window("p", "0", 0),
            dilation=window("d", "1"),
        )
    if op == "conv":
        case = replace(case, out_channels=numbers("oc", {1})[0], groups=numbers("g", {1}, "1")[0])
        case = replace(case, zero_point=numbers("zero", {1}, "0", 0)[0])
    _validate(case)
    return case


def _validate(case: Case) -> None:
    if case.src[1] % case.groups or case.out_channels % case.groups:
        raise WorkloadError(
            f"g={case.groups} must divide {case.src[1]} source channels and oc={case.out_channels}"
        )
    if min(case.dst) < 1:
        raise WorkloadError(
            f"the window k={spell(case.kernel)} does not fit in the padded src={spell(case.src)}"
        )
    if case.op == "pool" and any(
        p > (k - 1) * d for p, k, d in zip(case.padding, case.kernel, case.dilation, strict=True)
    ):
        raise WorkloadError(f"p={spell(case.padding)} leaves a window with nothing but padding")
    if case.prop == "bwd_w" and case.op != "conv":
        raise WorkloadError(f"prop=bwd_w needs weights, and op={case.op} has none")
    if case.prop != "fwd" and case.is_integer:
        raise WorkloadError(f"prop={case.prop} needs a floating-point dtype, got {case.dtype}")
    if case.op == "conv" and case.dtype in ("u16", "s16"):
        raise WorkloadError(f"dtype={case.dtype} needs op=pool or resize, got conv")
    if case.zero_point and (case.dtype != "u8" or case.zero_point > 255):
        raise WorkloadError(
            f"zero={case.zero_point} needs dtype=u8 and a value that it holds, got {case.dtype}"
        )
    plain = case.op, case.prop, case.dtype, case.post, case.rank, case.groups
    if case.measure == "ncnn" and plain != ("conv", "fwd", "f32", "none", 2, 1):
        raise WorkloadError(
            "measure=ncnn needs a forward f32 convolution in 2-D, without groups or a post-op"
        )
    if case.post != "none" and case.is_integer:
        raise WorkloadError(f"post={case.post} needs a floating-point dtype, got {case.dtype}")
    if case.post != "none" and case.prop != "fwd":
        raise WorkloadError(f"post={case.post} needs prop=fwd, got {case.prop}")
    if case.filter != "plain" and case.alg == "nearest":
        raise WorkloadError(f"filter={case.filter} needs alg=linear, cubic or lanczos, got nearest")
    if case.filter == "pillow" and (case.dtype, case.rank) != ("u8", 2):
        raise WorkloadError(f"filter=pillow needs u8 with 2 spatial axes, got {case.dtype} with {case.rank}")
