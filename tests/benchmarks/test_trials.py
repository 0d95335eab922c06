"""Who takes part in a race, and who counts."""

from itertools import chain, repeat

import pytest

from benchmarks import peers, timing
from benchmarks.results import CaseResult, SuiteResult
from benchmarks.suites import Conditions
from benchmarks.timing import Contender, Timing
from benchmarks.trials import make_suite
from benchmarks.workloads import parse


def _trial(settings, names):
    (job,) = make_suite("s", parse(f"[s]\nc {settings}")["s"], is_random=False).jobs
    return job.prepare(Conditions(1, names))


def test_a_peer_that_writes_nothing_or_raises_is_not_counted(monkeypatch):
    def contenders(names, case, tensors, threads):
        def copy():
            tensors.result[...] = tensors.inputs["src"]

        return [Contender("right", copy), Contender("idle", lambda: None), Contender("broken", lambda: 1 / 0)]

    monkeypatch.setattr(peers, "contenders", contenders)
    for dtype in ("f32", "u8", "s16"):
        trial = _trial(f"op=pool alg=max src=1x2x9 k=1 dtype={dtype}", ["fake"])
        assert [rival.name for rival in trial.rivals] == ["right"]
        assert trial.rejected.keys() == {"idle", "broken"}


@pytest.mark.parametrize(("name", "module"), [("opencv", "cv2"), ("scipy", "scipy")])
@pytest.mark.parametrize("layout", ["first", "last"])
@pytest.mark.parametrize(
    "settings",
    [
        "op=pool alg=avg src=2x3x20x30 k=3x5 p=1x2 dtype=u16",
        "op=pool alg=max src=2x8x50 k=7 p=3 dtype=s16",
        "op=pool alg=avg src=1x2x50 k=7 p=3 post=relu",
        "op=conv src=2x3x20x30 oc=3 g=3 k=3x5 p=1x2 dtype=f64 post=add",
    ],
)
def test_the_filtering_peers_do_the_same_work(name, module, layout, settings):
    pytest.importorskip(module)
    trial = _trial(f"{settings} layout={layout}", [name])
    assert ([rival.name for rival in trial.rivals], trial.rejected) == ([name], {})


def _race(monkeypatch, **times):
    """On scripted times, of which the first is the cold call's and the last one repeats."""
    monkeypatch.setattr(timing, "_turn", lambda run, *_: run())
    who = {name: Contender(name, chain(own, repeat(own[-1])).__next__) for name, own in times.items()}
    ours, against = who.pop("ours"), who.pop("against", None)
    return timing.race(ours, list(who.values()), 0, threaded=False, against=against)


def test_a_rival_that_left_early_counts_if_its_ratio_is_lowest(monkeypatch):
    _, rivals, _ = _race(monkeypatch, ours=[1], stays=[1, 1, 4], leaves=[3])
    assert [(rival.name, rival.ratio, rival.rounds) for rival in rivals] == [
        ("leaves", 3, 1),
        ("stays", 4, 3),
    ]


@pytest.mark.parametrize("seconds", [0.01, 100])
def test_the_other_build_neither_leaves_nor_makes_a_rival_leave(monkeypatch, seconds):
    _, (rival,), against = _race(monkeypatch, ours=[1], peer=[2], against=[seconds])
    assert (rival.rounds, against.rounds, against.ratio) == (3, 3, seconds)


def test_a_summary_counts_the_losses():
    timings = [Timing("peer", "", 1, ratio, 3) for ratio in (0.5, 0.8, 0.9, 2)]
    cases = [CaseResult(str(timing.ratio), "", rivals=[timing]) for timing in timings]
    assert SuiteResult("s", 1, None, None, cases).as_json()["shares_below"] == {0.9: 0.5, 0.7: 0.25}


def test_random_cases_have_their_own_target():
    assert [make_suite("pool", [], is_random).target for is_random in (False, True)] == [2.6, 3.0]
