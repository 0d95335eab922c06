"""The check that comes before timing accepts a right result and nothing else."""

import numpy as np
import pytest

from benchmarks.reference import Reference, WrongResult
from benchmarks.tensors import make_tensors
from benchmarks.workloads import parse


@pytest.mark.parametrize(
    ("settings", "compute"),
    [
        ("op=pool alg=max k=2 s=2", lambda src: src.reshape(2, 5, 3, 2, 4, 2).max((3, 5))),
        ("op=resize alg=linear to=3x4", lambda src: src.reshape(2, 5, 3, 2, 4, 2).mean((3, 5))),
        (
            "op=conv oc=7 k=1",
            lambda src, weights, bias: np.einsum("nchw,ocyx->nohw", src, weights) + bias[:, None, None],
        ),
    ],
)
def test_a_wrong_or_unwritten_element_is_found(settings, compute):
    (case,) = parse(f"[s]\nc src=2x5x6x8 layout=last {settings}")["s"]
    tensors = make_tensors(case)
    assert all(array.ctypes.data % 64 == 0 for array in [*tensors.inputs.values(), tensors.result])
    reference, result = Reference(case, tensors), compute(**tensors.inputs)
    reference.check(result)
    result[1, 4, 2, 3] = np.nan
    with pytest.raises(WrongResult, match=r"\[1, 4, 2, 3\] is NaN"):
        reference.check(result)
    result = compute(**tensors.inputs)
    result[0, 0, 2, 3] += 0.01
    with pytest.raises(WrongResult, match=r"\[0, 0, 2, 3\] is .* expected"):
        reference.check(result)


def _prepared(settings):
    (case,) = parse(f"[s]\nc src=2x3x12x16 {settings}")["s"]
    tensors = make_tensors(case)
    return Reference(case, tensors), tensors


def _mean_with_padding(src):
    padded = np.pad(src, [(0, 0), (0, 0), (1, 1), (1, 1)])
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3)).mean((4, 5))


@pytest.mark.parametrize(
    ("settings", "compute"),
    [
        ("op=resize alg=nearest to=6x8", lambda src: src[..., ::2, ::2]),
        ("op=resize alg=nearest to=6x8 post=add", lambda src, addend: src[..., ::2, ::2] + addend),
        ("op=pool alg=avg k=3 p=1 post=relu", lambda src: _mean_with_padding(src).clip(0)),
        ("op=pool alg=avg k=3 p=1 dtype=u16", lambda src: _mean_with_padding(src).astype("uint16")),
        (
            "op=resize alg=nearest to=6x8 prop=bwd_d",
            lambda src, diff_dst: np.kron(diff_dst, [[1, 0], [0, 0]]),
        ),
    ],
)
def test_a_peer_may_have_its_own_convention_but_must_do_the_work(settings, compute):
    reference, tensors = _prepared(settings)
    result = compute(**tensors.inputs)
    reference.check_peer(result)
    with pytest.raises(WrongResult):
        reference.check(result)
    for wrong in (np.zeros_like(result), np.full_like(result, 0x55), result[::-1]):
        with pytest.raises(WrongResult):
            reference.check_peer(wrong)


def test_float64_is_held_to_more_than_float32s_precision():
    reference, tensors = _prepared("op=pool alg=avg k=2 s=2 dtype=f64")
    result = tensors.inputs["src"].reshape(2, 3, 6, 2, 8, 2).mean((3, 5))
    reference.check(result)
    with pytest.raises(WrongResult):
        reference.check(result.astype(np.float32))
