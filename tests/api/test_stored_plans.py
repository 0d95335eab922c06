"""The store of plans, and its file."""

import os
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stridewise as sw
from stridewise import dnnl
from support import run
from support.checks import assert_same_bits
from support.programs import python
from support.sweep import every_plan, max_isa
from support.tensors import ENGINE
from support.values import noise

pytestmark = pytest.mark.usefixtures("no_plans")

X, WEIGHTS = noise([1, 32, 20, 20]), noise([32, 32, 3, 3])
JOB = run.convolve.job(X, WEIGHTS, algorithm="auto", padding=1, layout="channels_first")
JOB.arguments[0] = dnnl.prop_kind.forward_inference  # As the functions ask.


def convolve():
    return sw.conv(X, WEIGHTS, padding=1)


def primitive():
    return JOB.kind(JOB.describe())


def blobs():
    return [plan.blob for plan in sw.stored_plans()]


def sealed(contents):
    return contents + struct.pack("<I", zlib.crc32(contents))


def file_of(*blobs, version=1):
    return sealed(
        b"SWPL" + struct.pack("<I", version) + b"".join(struct.pack("<BI", 1, len(b)) + b for b in blobs)
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.plans"


def other_plan():
    """A blob whose plan gives other bits than the default one, and those bits."""
    usual = JOB.run(desc=JOB.describe())
    for pd in every_plan(JOB.describe()):
        if not np.array_equal(result := JOB.run(desc=pd), usual):
            return JOB.kind(pd).get_cache_blob(), result
    raise AssertionError("all plans round alike")


def test_a_loaded_plan_reaches_the_classes_and_calls_that_were_cached(path):
    usual, (blob, expected) = convolve(), other_plan()
    path.write_bytes(file_of(blob))
    sw.load_plans(path)
    assert primitive().plan_origin == "restored" and primitive().get_cache_blob() == blob
    assert_same_bits(convolve(), expected)
    sw.forget_plans()
    assert primitive().plan_origin == "default"
    assert_same_bits(convolve(), usual)


def test_tuning_meets_each_problem_once_on_any_thread_even_if_it_was_cached():
    calls = [
        convolve,
        lambda: sw.Conv(WEIGHTS)(X),
        lambda: sw.resize(X[..., ::-1], 9),
        lambda: sw.gaussian_blur(X, 1),
    ]
    expected = [call() for call in calls]
    with sw.tuning(0.01) as tuned, ThreadPoolExecutor(2) as pool:
        for call, values in zip(calls * 2, expected * 2, strict=True):
            np.testing.assert_allclose(pool.submit(call).result(), values, atol=1e-3)
    assert len(tuned.plans) == len(calls) and str(tuned).startswith("tuned 4 problems")
    assert all(plan.seconds <= plan.default_seconds for plan in tuned.plans)
    sw.max_pool(X, 2)
    assert sw.stored_plans() == tuned.plans


def test_a_descriptor_is_tuned_first_and_restored_later():
    with sw.tuning(0.01):
        first, second = primitive(), primitive()
    assert (first.plan_origin, second.plan_origin) == ("tuned", "restored")
    assert blobs() == [first.get_cache_blob()] == [second.get_cache_blob()]


def test_pytorch_is_tuned_in_both_directions():
    torch, st = pytest.importorskip("torch"), pytest.importorskip("stridewise.torch")
    with sw.tuning(0) as tuned, st.enable():
        torch.nn.Conv2d(32, 32, 3)(torch.tensor(X, requires_grad=True)).sum().backward()
    kinds = {str(plan).split()[0].removeprefix("convolution_") for plan in tuned.plans}
    assert kinds == {"forward", "backward_data", "backward_weights"}


def test_a_call_that_no_blob_can_describe_still_runs(path):
    with sw.tuning(0.001):
        assert sw.avg_pool(np.int64([2, 4, 6, 8]), 2).tolist() == [3, 7]
    sw.save_plans(path)
    sw.load_plans(path)


def test_progress_shows_each_problem_and_the_gain(capsys):
    with sw.tuning(0.3, progress=True) as tuned:
        convolve()
    lines = capsys.readouterr().err.splitlines()
    assert lines == ["tuning problem 1", str(tuned)] and "one run of each takes" in lines[1]


def test_saving_and_loading_keep_everything_once(path):
    with sw.tuning(0.01) as tuned:
        convolve(), sw.max_pool(X, 3)
    sw.save_plans(path)
    contents = path.read_bytes()
    sw.forget_plans()
    sw.load_plans(str(path)), sw.load_plans(os.fsencode(path))
    sw.save_plans(path)
    assert sw.stored_plans() == tuned.plans and path.read_bytes() == contents


def test_a_second_process_starts_from_the_environments_file(path, monkeypatch):
    blob, expected = other_plan()
    path.write_bytes(file_of(blob))
    np.savez(path.with_name("arrays"), x=X, w=WEIGHTS, y=expected)
    code = "import numpy as np, stridewise as sw; a = np.load('arrays.npz')\n"
    code += "print(np.array_equal(sw.conv(a['x'], a['w'], padding=1), a['y']))"
    assert python("-c", code, cwd=path.parent).stdout == "False\n"
    monkeypatch.setenv("STRIDEWISE_PLANS", str(path))
    assert python("-c", code, cwd=path.parent).stdout == "True\n"


@pytest.mark.parametrize(
    ("name", "value"), [("PLANS", "absent"), ("PLANS", __file__), ("TUNE", "-1"), ("TUNE", "1s")]
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"STRIDEWISE_{name}", value)
    assert f": STRIDEWISE_{name}: " in python("-c", "import stridewise as sw; sw.resize([1.0], 2)").stderr


@pytest.mark.skipif(len(sw.supported_isas()) < 2, reason="this CPU has only the portable kernels")
def test_a_plan_that_cannot_run_is_skipped_but_kept(path):
    with max_isa("portable"):
        portable = primitive().get_cache_blob()
    best = primitive().get_cache_blob()
    path.write_bytes(file_of(best))
    with max_isa("portable"):
        sw.load_plans(path)
        assert primitive().plan_origin == "default" and "skipped here" in str(sw.stored_plans()[0])
        with sw.tuning(0):
            primitive()
    assert blobs() == [best, portable]


def test_the_policy_overrules_a_stored_plan():
    with sw.tuning(0):
        assert "winograd" in JOB.describe().impl_info_str()
    sw.set_convolution_policy("exact")
    try:
        assert primitive().plan_origin == "default" and "winograd" not in JOB.describe().impl_info_str()
    finally:
        sw.set_convolution_policy("default")


def test_a_damaged_file_raises_and_loads_nothing(path):
    blob = primitive().get_cache_blob()
    good = file_of(blob, blob)
    flipped = [good[:i] + bytes([good[i] ^ 4]) + good[i + 1 :] for i in range(0, len(good), 7)]
    resealed = (
        file_of(blob, blob[:-1]),
        file_of(blob, b""),
        sealed(good[:-9]),
        sealed(good[:-4] + b"\x09\0\0\0\0"),
    )
    for contents in (
        *flipped,
        *(good[:i] for i in range(0, len(good), 11)),
        *resealed,
        file_of(blob, version=2),
    ):
        path.write_bytes(contents)
        with pytest.raises(dnnl.invalid_argument, match=r"^(plans|cache_blob): got"):
            sw.load_plans(path)
    assert not sw.stored_plans()


def test_a_file_has_a_size_limit(path):
    blob = primitive().get_cache_blob()
    path.write_bytes(file_of(*[blob] * (2**24 // len(blob))))
    with pytest.raises(ValueError, match="expected 12 to 16777216"):
        sw.load_plans(path)


def test_a_failed_save_names_the_cause_and_leaves_nothing(path):
    os.mkfifo(path)
    for target, cause in (
        (path, "not a regular file"),
        (path.parent, "not a regular"),
        (path.parent / "a/b", "No such"),
    ):
        with pytest.raises(dnnl.error, match=cause):
            sw.save_plans(target)
    assert path.is_fifo() and list(path.parent.iterdir()) == [path]
    with pytest.raises(FileNotFoundError):
        sw.load_plans(path.with_name("absent"))
    with pytest.raises(IsADirectoryError):
        sw.load_plans(path.parent)


def test_saving_replaces_the_file_behind_a_link_whole_and_keeps_its_mode(path):
    path.write_text("old"), path.chmod(0o640)
    (link := path.with_name("link")).symlink_to(path)
    with path.open() as reader:
        sw.save_plans(link)
        assert reader.read() == "old"
    assert link.is_symlink() and path.read_bytes() == file_of() and path.stat().st_mode & 0o777 == 0o640
    path.unlink(), sw.save_plans(link)
    assert link.is_symlink() and path.read_bytes() == file_of()


@pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf")])
def test_a_bad_time_is_refused(seconds):
    with pytest.raises(ValueError, match="seconds: got"), sw.tuning(seconds):
        pass


def test_c_programs_have_the_same_three(path):
    from stridewise.capi import ffi, last_error, lib

    assert lib.stridewise_begin_tuning(0) == 0
    blob = primitive().get_cache_blob()
    assert lib.stridewise_end_tuning() == lib.stridewise_save_plans(bytes(path)) == 0
    sw.forget_plans(), sw.max_pool(X, 2)
    assert lib.stridewise_load_plans(bytes(path)) == 0 and blobs() == [blob]
    assert lib.stridewise_load_plans(ffi.NULL) == -1 and last_error().startswith("path")
    assert dnnl.primitive.from_cache_blob(ENGINE, blob).plan_origin == "restored"
