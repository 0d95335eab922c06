"""SciPy: moving means and maxima, and filters of one channel at a time, directly or by transforms."""

from collections.abc import Iterator
from functools import partial
from math import prod

import numpy as np
import scipy  # type: ignore[import-untyped]
from scipy import ndimage, signal

from ..cases import Case
from ..primitives import Call, in_turn
from ..tensors import Array, Tensors, stored
from ..timing import Contender

VERSION = str(scipy.__version__)
#: With more taps than this, direct sums have no chance against transforms, and take seconds.
MOST_DIRECT_TAPS = 225


def _by_transforms(source: Array, kernel: Array, output: Array, mode: str) -> None:
    output[...] = signal.oaconvolve(source, np.flip(kernel), "same")


def contenders(case: Case, tensors: Tensors, threads: int) -> Iterator[Contender]:
    src, dst = tensors.inputs["src"], tensors.result
    calls: list[Call] = []
    if case.op == "pool":
        size = (1, 1, *case.kernel) if case.layout == "first" else (1, *case.kernel, 1)
        pool = partial(ndimage.maximum_filter, mode="nearest")
        if case.alg == "avg":
            pool = partial(ndimage.uniform_filter, mode="constant")
        calls.append(partial(pool, stored(src, case.layout), size, output=stored(dst, case.layout)))
    elif case.weights[1] == 1 and not case.is_integer:
        correlate = ndimage.correlate1d if case.rank == 1 else ndimage.correlate
        if prod(case.kernel) > MOST_DIRECT_TAPS:
            correlate = _by_transforms
        for n, c in np.ndindex(dst.shape[:2]):
            source, kernel = src[n, c * case.groups // case.out_channels], tensors.inputs["weights"][c, 0]
            calls.append(partial(correlate, source, kernel, output=dst[n, c], mode="constant"))
        calls.append(partial(np.add, dst, tensors.inputs["bias"].reshape(-1, *(1,) * case.rank), out=dst))
    else:
        return
    if case.post != "none":
        step, operand = (np.maximum, 0) if case.post == "relu" else (np.add, tensors.inputs["addend"])
        calls.append(partial(step, dst, operand, out=dst))
    yield Contender("scipy", in_turn(calls))
