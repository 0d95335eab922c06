"""The flags that describe a layer on the command line."""

import argparse
import re
from typing import Any, get_args

from stridewise import dnnl
from stridewise._core import _activation, _integers
from stridewise._errors import refusal
from stridewise._functions.types import Method
from stridewise._functions.windows import window_of

#: The flags that each layer needs, and those that it may have.
_WINDOW = {"stride", "padding", "dilation"}
_FLAGS = {
    "conv": ({"channels", "kernel"}, _WINDOW | {"groups", "bias", "activation"}),
    "max_pool": ({"kernel"}, _WINDOW),
    "avg_pool": ({"kernel"}, _WINDOW),
    "resize": ({"size"}, {"method", "antialias"}),
}
_TAGS = {"channels_first": ("ncw", "nchw", "ncdhw"), "channels_last": ("nwc", "nhwc", "ndhwc")}


def cpu() -> dnnl.engine:
    return dnnl.engine(dnnl.engine.kind.cpu, 0)


def sizes(text: str) -> int | list[int]:
    numbers = [int(part) for part in re.split("[x,]", text)]
    return numbers if len(numbers) > 1 else numbers[0]


def add_layer_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("layer", choices=_FLAGS)
    parser.add_argument(
        "--src", type=sizes, required=True, metavar="NxCxHxW", help="with 1 to 3 spatial sizes"
    )
    parser.add_argument(
        "--layout",
        choices=[*_TAGS, *sum(_TAGS.values(), ())],
        default="channels_last",
        metavar="LAYOUT",
        help="channels_last (default), channels_first, or a tag such as nchw",
    )
    parser.add_argument("--dtype", choices=["f32", "bf16", "f16", "f64", "u8", "s8"], default="f32")
    window = parser.add_argument_group("conv and pools", "one number, or one per axis such as 3x5")
    window.add_argument("--kernel", type=sizes)
    window.add_argument("--stride", type=sizes, help="default: 1 for conv, the kernel for pools")
    window.add_argument("--padding", type=sizes)
    window.add_argument("--dilation", type=sizes, help="1 means dense")
    conv = parser.add_argument_group("conv")
    conv.add_argument("--channels", type=int, help="of the result")
    conv.add_argument("--groups", type=int)
    conv.add_argument("--bias", action="store_true", default=None)
    conv.add_argument("--activation", help="such as relu")
    resize = parser.add_argument_group("resize")
    resize.add_argument("--size", type=sizes, help="of the result, such as 224x224")
    resize.add_argument("--method", choices=get_args(Method), help="default: linear")
    resize.add_argument("--antialias", action="store_true", default=None)


def _given(options: argparse.Namespace) -> dict[str, Any]:
    needed, optional = _FLAGS[options.layer]
    known = set().union(*(flags for pair in _FLAGS.values() for flags in pair))
    given = {name: value for name, value in vars(options).items() if name in known and value is not None}
    for name in sorted(needed - given.keys()):
        raise refusal(f"--{name}: is missing; {options.layer} needs it")
    for name in sorted(given.keys() - needed - optional):
        raise refusal(f"--{name}: does not apply to {options.layer}")
    return given


def describe_layer(options: argparse.Namespace) -> dnnl.primitive_desc:
    flags = _given(options)
    if isinstance(options.src, int) or not 3 <= len(options.src) <= 5:
        raise refusal(f"--src: got {options.src}; expected a batch, channels and 1 to 3 spatial sizes")
    batch, channels, *inputs = _integers(options.src, len(options.src), "--src")
    rank, dtype = len(inputs), dnnl.memory.data_type[options.dtype]
    tag = dnnl.memory.format_tag[
        _TAGS[options.layout][rank - 1] if options.layout in _TAGS else options.layout
    ]
    start: Any = cpu(), dnnl.prop_kind.forward_inference

    def data(channels: int, spatial: list[int]) -> dnnl.memory.desc:
        return dnnl.memory.desc([batch, channels, *spatial], dtype, tag)

    src = data(channels, inputs)
    if options.layer == "resize":
        dst = data(channels, _integers(flags["size"], rank, "--size"))
        conventions = dnnl.resampling_options(antialias=flags.get("antialias"))
        method = dnnl.algorithm["resampling_" + re.sub("^(bi|tri)", "", flags.get("method", "linear"))]
        return dnnl.resampling_forward.primitive_desc(*[*start, method, src, dst, conventions])

    kernel = _integers(flags["kernel"], rank, "--kernel")
    stride = flags.get("stride", 1 if options.layer == "conv" else kernel)
    window = window_of(inputs, kernel, stride, flags.get("padding", 0), flags.get("dilation", 1))
    if options.layer != "conv":
        reduction = dnnl.algorithm[
            "pooling_max" if options.layer == "max_pool" else "pooling_avg_include_padding"
        ]
        geometry = window.strides, kernel, window.gaps, window.before, window.after
        return dnnl.pooling_forward.primitive_desc(
            *[*start, reduction, src, data(channels, window.outputs), *geometry]
        )

    outputs, groups = (_integers(flags.get(name, 1), 1, f"--{name}")[0] for name in ("channels", "groups"))
    if channels % groups or outputs % groups:
        raise refusal(f"--groups: got {groups}; expected a divisor of both {channels} and {outputs} channels")
    shape = [groups] * (groups > 1) + [outputs // groups, channels // groups, *kernel]
    types, tags = dnnl.memory.data_type, dnnl.memory.format_tag
    weights = dnnl.memory.desc(shape, types.s8 if dtype is types.u8 else dtype, tags.any)
    bias = dnnl.memory.desc([outputs], types.f32, tags.a) if "bias" in flags else dnnl.memory.desc()
    post_ops, attr = dnnl.post_ops(), dnnl.primitive_attr()
    if "activation" in flags:
        post_ops.append_eltwise(*_activation(flags["activation"]))
    attr.set_post_ops(post_ops)
    return dnnl.convolution_forward.primitive_desc(
        *[*start, dnnl.algorithm.convolution_auto, src, weights, bias, data(outputs, window.outputs)],
        *[window.strides, window.gaps, window.before, window.after, attr],
    )
