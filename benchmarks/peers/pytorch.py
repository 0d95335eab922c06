"""PyTorch, through the operators under its functions, which take packed weights and `out=`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..cases import Case
from ..tensors import Array, Tensors
from ..timing import Contender

VERSION = str(torch.__version__)
Ways = Iterator[tuple[str, Callable[[], Any]]]
aten = torch.ops.aten


def contenders(case: Case, tensors: Tensors, threads: int) -> Iterator[Contender]:
    torch.set_num_threads(threads)
    given = {role: _tensor(array) for role, array in (tensors.inputs | {"out": tensors.result}).items()}
    if case.rank == 1 and (case.layout == "last" or case.op != "resize"):
        if case.op == "pool" and (case.alg, case.prop, case.layout, case.dtype) == (
            "max",
            "fwd",
            "first",
            "f32",
        ):
            run = partial(
                torch.max_pool1d, given["src"], case.kernel, case.stride, case.padding, case.dilation
            )
            run = _then_post(case, given, run)
            yield Contender("torch.1d", run, partial(_collect, run, given["out"]))
        case = _as_one_row(case)
        given = {role: tensor.unsqueeze(2) if tensor.ndim == 3 else tensor for role, tensor in given.items()}
    layout = _memory_format(case)
    # PyTorch tells layouts by their strides, even along an axis of one element.
    for role in given.keys() & {"src", "diff_dst", "addend", "out"} - (
        {"out"} if case.prop == "bwd_w" else set()
    ):
        strides = torch.empty(given[role].shape, memory_format=layout, device="meta").stride()
        given[role] = given[role].as_strided(given[role].shape, strides)
    for name, way in {"conv": _convolve, "pool": _pool, "resize": _resize}[case.op](case, given):
        if name != "torch.packed":  # That one fuses it.
            way = _then_post(case, given, way)
        try:
            way()
        except RuntimeError:  # It lacks this type or geometry.
            continue
        yield Contender(name, way, partial(_collect, way, given["out"]))


def _then_post(case: Case, given: dict[str, Tensor], run: Callable[[], Any]) -> Callable[[], Any]:
    if case.post == "add":
        addend = given["addend"]
        return lambda: run().add_(addend)
    return (lambda: run().relu_()) if case.post == "relu" else run


def _tensor(array: Array) -> Tensor:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view("int16")).view(torch.bfloat16)
    return torch.from_numpy(array)


def _collect(run: Callable[[], Any], out: Tensor) -> None:
    out.copy_(run().reshape(out.shape).clone())


def _as_one_row(case: Case) -> Case:
    """Only 2-D and 3-D operators know channels-last and take `out=`."""
    case = replace(case, src=(*case.src[:2], 1, case.src[2]))
    if case.op == "resize":
        return replace(case, to=(1, *case.to))
    return replace(
        case,
        kernel=(1, *case.kernel),
        stride=(1, *case.stride),
        padding=(0, *case.padding),
        dilation=(1, *case.dilation),
    )


def _memory_format(case: Case) -> torch.memory_format:
    if case.layout == "first":
        return torch.contiguous_format
    return torch.channels_last if case.rank == 2 else torch.channels_last_3d


def _window(case: Case) -> tuple[Any, ...]:
    return case.kernel, case.stride, case.padding


def _convolve(case: Case, given: dict[str, Tensor]) -> Ways:
    layout, src = _memory_format(case), given["src"]
    geometry = case.stride, case.padding, case.dilation
    if case.dtype == "u8":
        scales, zeros = given["scales"], torch.zeros(case.out_channels, dtype=torch.int64)
        packed = torch.ops.onednn.qconv_prepack(
            given["weights"], scales, 1.0, case.zero_point, *geometry, case.groups, case.src
        )
        # Source, weights and result each come with a scale and a zero point.
        operands = src, 1.0, case.zero_point, packed, scales, zeros, given["bias"]
        operator = torch.ops.onednn.qconv_pointwise.default
        quantised = partial(operator, *operands, *geometry, case.groups, 1.0, 0, None, "none", [], None)
        yield "torch", lambda: quantised().contiguous(memory_format=layout)
        return
    weights = given["weights"].contiguous(memory_format=layout)
    rest = *geometry, False, (0,) * case.rank, case.groups
    if case.prop != "fwd":
        wanted = [case.prop == "bwd_d", case.prop == "bwd_w", False]
        backward = partial(
            aten.convolution_backward.default, given["diff_dst"], src, weights, None, *rest, wanted
        )
        yield "torch", lambda: backward()[wanted.index(True)]
        return
    bias = given["bias"].to(src.dtype)
    if case.layout == "first" or case.dtype == "f64":
        yield "torch", partial(torch.convolution, src, weights, bias, *rest)
    if case.dtype == "f64":  # Its oneDNN has none.
        return
    geometry = case.padding, case.stride, case.dilation
    try:
        packed = torch.ops.mkldnn._reorder_convolution_weight(weights, *geometry, case.groups, case.src)
    except RuntimeError:  # This CPU lacks the type.
        return
    pointwise, layer = torch.ops.mkldnn._convolution_pointwise, (packed, bias, *geometry, case.groups)
    if case.post == "add":
        fused = partial(pointwise.binary, src, given["addend"], *layer, "add", None, None, [], None)
    else:
        fused = partial(pointwise.default, src, *layer, case.post, [], None)
    yield "torch.packed", lambda: fused().contiguous(memory_format=layout)


def _pool(case: Case, given: dict[str, Tensor]) -> Ways:
    src, out = given["src"], given["out"]
    if case.alg == "avg":
        if max(case.dilation) > 1:
            return
        name, arguments = f"avg_pool{case.rank}d", (src, *_window(case), False, False, None)
        if case.prop == "fwd":
            yield "torch", partial(getattr(aten, name).out, *arguments, out=out)
            if case.kernel == case.src[2:] and not any(case.padding):
                yield "torch.mean", partial(torch.mean, src, tuple(range(2, src.ndim)), True, out=out)
        else:
            yield (
                "torch",
                partial(
                    getattr(aten, f"{name}_backward").grad_input,
                    given["diff_dst"],
                    *arguments,
                    grad_input=out,
                ),
            )
        return
    name, arguments = f"max_pool{case.rank}d_with_indices", (src, *_window(case), case.dilation, False)
    try:
        _, indices = getattr(aten, name).default(*arguments)
    except RuntimeError:  # It refuses padding of more than half a window.
        return
    if case.prop == "fwd":
        forward = partial(getattr(aten, name).out, *arguments, out=out, indices=indices)
        yield "torch", lambda: forward()[0]
    else:
        backward = getattr(aten, f"{name}_backward").grad_input
        yield "torch", partial(backward, given["diff_dst"], *arguments, indices, grad_input=out)


def _resize(case: Case, given: dict[str, Tensor]) -> Ways:
    prefix = ("", "bi", "tri")[case.rank - 1] if case.alg in ("linear", "cubic") else ""
    name = f"upsample_{prefix}{case.alg}{case.rank}d"
    if case.alg == "nearest":
        name = f"_upsample_nearest_exact{case.rank}d"
    elif case.filter != "plain":
        name = f"_{name}_aa"
    if not hasattr(aten, name):
        return
    align_corners = () if case.alg == "nearest" else (False,)
    if case.prop != "fwd":
        backward = getattr(aten, f"{name}_backward").grad_input
        yield (
            "torch",
            partial(backward, given["diff_dst"], case.to, case.src, *align_corners, grad_input=given["out"]),
        )
    else:
        yield (
            "torch",
            partial(getattr(aten, name).out, given["src"], case.to, *align_corners, out=given["out"]),
        )
