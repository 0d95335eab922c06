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
