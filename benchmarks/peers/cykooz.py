"""cykooz.resizer: antialiased resizing of interleaved bytes. It works on its own copy of the picture."""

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
PIXELS = {1: "U8", 2: "U8x2", 3: "U8x3", 4: "U8x4"}


def contenders(case: Case, tensors: Tensors, threads: int) -> Iterator[Contender]:
    if (case.dtype, case.layout, case.rank, case.src[0]) != ("u8", "last", 2, 1) or case.src[1] not in PIXELS:
        return
    pixel, result = resizer.PixelType[PIXELS[case.src[1]]], stored(tensors.result, "last")
    source = resizer.ImageData(
        case.src[3], case.src[2], pixel, stored(tensors.inputs["src"], "last").tobytes()
    )
    target = resizer.ImageData(case.to[1], case.to[0], pixel)
    algorithm = resizer.ResizeAlg.convolution(resizer.FilterType[FILTERS[case.alg]])
    options = resizer.ResizeOptions(
        algorithm, use_alpha=False, thread_pool=resizer.ResizerThreadPool(threads) if threads > 1 else None
    )

    def collect() -> None:
        result[:] = np.frombuffer(target.get_buffer(), np.uint8, result.size).reshape(result.shape)

    yield Contender("cykooz", partial(resizer.Resizer().resize, source, target, options), collect)
