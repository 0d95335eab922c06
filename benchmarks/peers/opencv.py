"""OpenCV: resizing, dilation, blurring and image filters, called on each picture or plane."""

from collections.abc import Iterator
from functools import partial

import cv2

from ..cases import Case
from ..primitives import Call, in_turn
from ..tensors import Array, Tensors, stored
from ..timing import Contender

VERSION = str(cv2.__version__)
METHODS = {"nearest": cv2.INTER_NEAREST_EXACT, "linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC}
MAX_CHANNELS = 128


def contenders(case: Case, tensors: Tensors, threads: int) -> Iterator[Contender]:
    cv2.setNumThreads(threads)
    src, dst = stored(tensors.inputs["src"], case.layout), stored(tensors.result, case.layout)
    if case.rank == 3 or (case.rank == 2 and case.layout == "last" and case.src[1] > MAX_CHANNELS):
        return
    calls = list(_resize(case, src, dst) if case.op == "resize" else _slide(case, tensors, src, dst))
    if not calls:
        return
    rows = dst.reshape(len(dst), -1)
    if case.post == "relu":
        calls.append(partial(cv2.threshold, rows, 0, 0, cv2.THRESH_TOZERO, rows))
    elif case.post == "add":
        calls.append(
            partial(cv2.add, rows, stored(tensors.inputs["addend"], case.layout).reshape(rows.shape), rows)
        )
    yield Contender("opencv", in_turn(calls))


def _resize(case: Case, src: Array, dst: Array) -> Iterator[Call]:
    if case.alg not in METHODS:
        return
    # A batch item of signals is a grey picture, of which one axis keeps its size.
    for source, target in _pairs(src, dst, by_plane=case.layout == "first" and case.rank == 2):
        yield partial(
            cv2.resize, source, (target.shape[1], target.shape[0]), target, interpolation=METHODS[case.alg]
        )


def _slide(case: Case, tensors: Tensors, src: Array, dst: Array) -> Iterator[Call]:
    if not case.is_sliding:
        return
    by_plane, shape = case.layout == "first", case.kernel
    if (
        case.rank == 1 and case.op == "pool" and (by_plane or case.src[1] > 4)
    ):  # A grey picture, as in resizing.
        by_plane, shape = False, (1, *shape) if by_plane else (*shape, 1)
    elif case.rank == 1:  # A picture of one row.
        src, dst = (array[:, :, None] if by_plane else array[:, None] for array in (src, dst))
        shape = (1, *shape)
    if case.op == "conv" and (
        case.is_integer or case.weights[1] > 1 or not (by_plane or case.is_image_filter)
    ):
        return
    border = cv2.BORDER_CONSTANT
    for index, (source, target) in enumerate(_pairs(src, dst, by_plane)):
        if case.alg == "max":
            yield partial(cv2.dilate, source, cv2.getStructuringElement(cv2.MORPH_RECT, shape[::-1]), target)
        elif case.alg == "avg":
            yield partial(cv2.blur, source, shape[::-1], target, borderType=border)
        else:
            kernel, bias = (tensors.inputs[role][index % case.out_channels] for role in ("weights", "bias"))
            yield partial(
                cv2.filter2D, source, -1, kernel.reshape(shape), target, delta=float(bias), borderType=border
            )


def _pairs(src: Array, dst: Array, by_plane: bool) -> list[tuple[Array, Array]]:
    """Each picture of the result, after the one that it is made from."""
    if not by_plane:
        return list(zip(src, dst, strict=True))
    multiplier = dst.shape[1] // src.shape[1]
    return [(src[n, c // multiplier], dst[n, c]) for n in range(dst.shape[0]) for c in range(dst.shape[1])]
