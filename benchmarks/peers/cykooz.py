"""cykooz.resizer: antialiased resizing of interleaved pixels. It works on its own copy of the picture."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version

import cykooz_resizer as resizer  # type: ignore[import-untyped]
import numpy as np

from ..cases import Case
from ..tensors import Tensors, stored
from ..timing import Contender

VERSION = version("cykooz.resizer")
FILTERS = {"linear": "bilinear", "cubic": "catmull_rom", "lanczos": "lanczos3"}


def contenders(case: Case, tensors: Tensors, threads: int) -> Iterator[Contender]:
    pixel = resizer.PixelType.__members__.get(case.dtype.upper() + f"x{case.src[1]}" * (case.src[1] > 1))
    # A post-op would have to copy the result out of its buffer first.
    if pixel is None or (case.prop, case.post, case.layout, case.rank, case.src[0]) != (
        "fwd",
        "none",
        "last",
        2,
        1,
    ):
        return
    result = stored(tensors.result, "last")
    source = resizer.ImageData(
        case.src[3], case.src[2], pixel, stored(tensors.inputs["src"], "last").tobytes()
    )
    target = resizer.ImageData(case.to[1], case.to[0], pixel)
    algorithm = resizer.ResizeAlg.convolution(resizer.FilterType[FILTERS[case.alg]])
    options = resizer.ResizeOptions(
        algorithm, use_alpha=False, thread_pool=resizer.ResizerThreadPool(threads) if threads > 1 else None
    )

    def collect() -> None:
        result[:] = np.frombuffer(target.get_buffer(), result.dtype, result.size).reshape(result.shape)

    yield Contender("cykooz", partial(resizer.Resizer().resize, source, target, options), collect)
