"""Workload files are read as written, or refused with the line and the reason."""

from dataclasses import replace

import pytest

from benchmarks.random_cases import WIDE_SUITES, random_cases
from benchmarks.workloads import DEFAULT_FILE, WorkloadError, load, parse

CONV = "[s] op=conv\nc src=1x8x9x9 oc=8 k=3"
LISTED = load(DEFAULT_FILE)


def test_a_case_takes_its_suites_settings_unless_it_has_its_own():
    text = "[s] op=conv layout=last alg=direct\nc src=2x8x17x20 oc=6 g=2 k=1x7 p=0x3 s=2 layout=first # note"
    (case,) = parse(text)["s"]
    assert (case.layout, case.alg, case.stride, case.dilation) == ("first", "direct", (2, 2), (1, 1))
    assert (case.weights, case.dst) == ((6, 4, 1, 7), (2, 6, 9, 10))


def test_lists_multiply_a_case_and_name_its_copies():
    cases = parse("[s] op=pool layout=first,last\nc alg=max src=1x1x9 k=2,3")["s"]
    assert [(case.name, case.layout, case.dst[2]) for case in cases] == [
        ("c/first/k2", "first", 8),
        ("c/first/k3", "first", 7),
        ("c/last/k2", "last", 8),
        ("c/last/k3", "last", 7),
    ]


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "workloads.txt"
    path.write_text(CONV.replace(" ", "\t"), encoding="utf-8-sig", newline="\r\n")
    assert load(path) == parse(CONV)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("c src=1x1x1", "line 1: expected a [suite], got 'c'"),
        ("[s op=conv", "line 1: expected a [suite], got '[s'"),
        ("[s] op=conv\n\nsrc=1x8x9 oc=8 k=3", "line 3: expected a case name or a [suite], got 'src=1x8x9'"),
        ("[s] stride=2", "line 1: unknown key 'stride'"),
        (
            "[s] op=conv layout=nhwc\nc src=1x8x9 oc=8 k=3",
            "line 1: layout: expected one of first, last, got 'nhwc'",
        ),
        ("[s] op=conv\nc src=1x8x9x9 k=3", "line 2: oc= is missing"),
        ("[s] op=conv\nc src=8x9 oc=8 k=3", "line 2: src: expected 3 or 4 or 5 x-separated numbers"),
        ("[s] op=pool\nc src=1x8x9 k=3", "line 2: alg= is missing"),
        ("[s] op=pool\nc src=1x8x9 k=3 alg=max prop=bwd_w", "line 2: prop=bwd_w needs weights"),
        ("[s] op=pool\nc src=1x8x9 k=3 alg=max p=3", "line 2: p=3 leaves a window with nothing but padding"),
        ("[s] op=resize alg=linear\nc src=1x8x9x9 to=4", "line 2: to: expected 2 x-separated numbers"),
        (CONV + " s = 2", "line 2: expected key=value without spaces, got 's'"),
        (CONV + " s=0", "line 2: s: expected 1 or 2 x-separated numbers from 1 to 999999999, got '0'"),
        (CONV + " p=1.5", "line 2: p: expected 1 or 2 x-separated numbers from 0"),
        (CONV + " k=5", "line 2: k is given twice"),
        (CONV + " to=4x4", "line 2: to does not apply to op=conv"),
        (CONV + " g=3", "line 2: g=3 must divide 8 source channels"),
        (CONV + " d=5", "line 2: the window k=3x3 does not fit"),
        (CONV + " dtype=u8 prop=bwd_d", "line 2: prop=bwd_d needs a floating-point dtype"),
        (CONV + " dtype=u16", "line 2: dtype=u16 needs op=pool or resize"),
        (CONV + " dtype=u8 post=relu", "line 2: post=relu needs a floating-point dtype"),
        (CONV + " prop=bwd_d post=add", "line 2: post=add needs prop=fwd"),
        (CONV + "\nc src=1x8x9 oc=8 k=1", "line 3: [s] already has a case called 'c'"),
        ("# nothing\n[s]", "expected at least one case"),
    ],
)
def test_a_mistake_is_reported_with_its_line(text, message):
    with pytest.raises(WorkloadError) as caught:
        parse(text)
    assert message in str(caught.value)


@pytest.mark.parametrize("content", [None, CONV.encode("utf-16")])
def test_an_unreadable_file_is_named(tmp_path, content):
    path = tmp_path / "mine.txt"
    if content:
        path.write_bytes(content)
    with pytest.raises(WorkloadError, match=r"mine\.txt: cannot be read"):
        load(path)


@pytest.mark.parametrize("suite", LISTED)
def test_listed_and_random_cases_print_settings_that_read_back(suite):
    for case in LISTED[suite] + random_cases(LISTED[suite], 200, "1", wide=suite in WIDE_SUITES):
        assert parse(f"[s]\nc {case.settings()}")["s"] == [replace(case, name="c")]


def test_random_cases_follow_their_seed_and_their_suites_kind():
    cases = random_cases(LISTED["conv-3x3"], 20, "1")
    assert cases == random_cases(LISTED["conv-3x3"], 20, "1") != random_cases(LISTED["conv-3x3"], 20, "2")
    assert {(case.kernel, case.stride, case.layout) for case in cases} == {((3, 3), (1, 1), "last")}
    assert len({case.src for case in cases}) == 20


UNUSUAL = {
    "f64": lambda case: case.dtype == "f64",
    "16-bit": lambda case: case.dtype in ("u16", "s16"),
    "post-op": lambda case: case.post != "none",
    "signal": lambda case: case.src[2] >= 100_000,
    "window": lambda case: max(case.kernel, default=0) > 15 and max(case.stride) == 1,
    "shrinking": lambda case: case.src[2] >= 16 * case.dst[2],
}


@pytest.mark.parametrize(
    ("suite", "kinds"),
    [
        ("conv-thin", "f64 post-op signal window"),
        ("pool", "f64 16-bit post-op signal window shrinking"),
        ("pool-backward", "f64 signal window shrinking"),
        ("resize", "f64 16-bit post-op signal shrinking"),
        ("resize-backward", "f64 signal shrinking"),
        ("photos", "f64 16-bit post-op shrinking"),
        ("photos/pillow", "shrinking"),
    ],
)
def test_a_third_of_a_wide_suites_cases_are_unusual(suite, kinds):
    usual, wide = (random_cases(LISTED[suite], 300, "1", wide) for wide in (False, suite in WIDE_SUITES))
    changed = [new for old, new in zip(usual, wide, strict=True) if new != old]
    assert 75 < len(changed) < 125
    assert {kind for kind, holds in UNUSUAL.items() if any(map(holds, changed))} >= set(kinds.split())
    assert {(case.op, case.prop, case.filter) for case in wide} == {
        (case.op, case.prop, case.filter) for case in LISTED[suite]
    }
