"""OpenCV: resizing, dilation and image filters, called on each picture or plane."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2

from ..cases import Case
from ..tensors import Array, Tensors, stored
from ..timing import Contender

VERSION = str(cv2.__version__)
METHODS = {"nearest": cv2.INTER_NEAREST_EXACT, "linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC}
MAX_CHANNELS = 128


def contenders(case: Case, tensors: Tensors, threads: int) -> Iterator[Contender]:
    cv2.setNumThreads(threads)
    if calls := list(_calls(case, tensors)):
        yield Contender("opencv", lambda: [call() for call in calls])


def _calls(case: Case, tensors: Tensors) -> Iterator[Callable[[], object]]:
    src, dst = stored(tensors.inputs["src"], case.layout), stored(tensors.result, case.layout)
    by_plane = case.layout == "first" and case.rank == 2
    if case.rank == 3 or (case.rank == 2 and not by_plane and case.src[1] > MAX_CHANNELS):
        return
    if case.op == "resize":
        # A batch item of signals is a grey picture, of which one axis keeps its size.
        for source, target in _pairs(src, dst, by_plane) if case.alg in METHODS else ():
            yield partial(
                cv2.resize,
                source,
                (target.shape[1], target.shape[0]),
                target,
                interpolation=METHODS[case.alg],
            )
    elif case.rank == 2 and case.dst[2:] == case.src[2:] and {*case.stride, *case.dilation} == {1}:
        if case.alg == "max":
            window = cv2.getStructuringElement(cv2.MORPH_RECT, case.kernel[::-1])
            for source, target in _pairs(src, dst, by_plane):
                yield partial(cv2.dilate, source, window, target)
        elif (
            case.op == "conv"
            and case.dtype == "f32"
            and case.weights[1] == 1
            and (by_plane or case.is_image_filter)
        ):
            for index, (source, target) in enumerate(_pairs(src, dst, by_plane)):
                kernel, bias = (
                    tensors.inputs[role][index % case.out_channels] for role in ("weights", "bias")
                )
                yield partial(
                    cv2.filter2D,
                    source,
                    -1,
                    kernel[0],
                    target,
                    delta=float(bias),
                    borderType=cv2.BORDER_CONSTANT,
                )


def _pairs(src: Array, dst: Array, by_plane: bool) -> list[tuple[Array, Array]]:
    """Each picture of the result, after the one that it is made from."""
    if not by_plane:
        return list(zip(src, dst, strict=True))
    multiplier = dst.shape[1] // src.shape[1]
    return [(src[n, c // multiplier], dst[n, c]) for n in range(dst.shape[0]) for c in range(dst.shape[1])]
