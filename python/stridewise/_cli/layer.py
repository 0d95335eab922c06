"""The flags that describe a layer on the command line. They are the arguments of its function."""

import argparse
import inspect
import re
from collections.abc import Callable
from typing import Any, cast, get_args

import numpy as np

import stridewise as sw
from stridewise import dnnl
from stridewise._arrays import dtype_of
from stridewise._core import _activation, _integers
from stridewise._errors import refusal
from stridewise._functions import types

LAYERS = [
    *("conv", "conv_transpose", "separable_conv", "gaussian_blur", "resize"),
    *("max_pool", "min_pool", "avg_pool", "adaptive_max_pool", "adaptive_avg_pool"),
]
_TAGS = {"channels_first": ("ncw", "nchw", "ncdhw"), "channels_last": ("nwc", "nhwc", "ndhwc")}
_LAYOUTS = [*_TAGS, *_TAGS["channels_first"], *_TAGS["channels_last"]]
_TYPES = ["f32", "bf16", "f16", "f64", "u8", "s8", "u16", "s16", "u32", "s32", "s64"]


def cpu() -> dnnl.engine:
    return dnnl.engine(dnnl.engine.kind.cpu, 0)


def _per_axis(text: str, read: Callable[[str], Any]) -> Any:
    """Each entry is a number, or a pair such as 0:1."""
    entries = [
        tuple(map(read, part.split(":"))) if ":" in part else read(part) for part in re.split("[x,]", text)
    ]
    return entries if len(entries) > 1 or isinstance(entries[0], tuple) else entries[0]


# argparse shows the names of these functions in its error messages.


def sizes(text: str) -> Any:
    return _per_axis(text, int)


def reals(text: str) -> Any:
    return _per_axis(text, float)


def padding(text: str) -> Any:
    return text if text[:1].isalpha() else sizes(text)


def kernels(text: str) -> list[list[float] | None]:
    return [[float(tap) for tap in kernel.split(",")] if kernel else None for kernel in text.split("x")]


def activation(text: str) -> Any:
    name, *numbers = text.split(",")
    return (name, *map(float, numbers)) if numbers else name


_SWITCH = {"action": argparse.BooleanOptionalAction}
_FLAGS: dict[str, dict[str, dict[str, Any]]] = {
    "windows": {
        "kernel": {"type": sizes},
        "stride": {"type": sizes, "help": "default: 1, or for pools the kernel"},
        "padding": {"type": padding, "help": "also a name, or pairs such as 0:1x2:2"},
        "padding_mode": {"choices": get_args(types.PaddingMode)},
        "dilation": {"type": sizes, "help": "1 means dense"},
    },
    "conv and conv_transpose": {
        "channels": {"type": int, "help": "of the result"},
        "groups": {"type": int},
        "bias": _SWITCH,
        "residual": _SWITCH,
        "activation": {"type": activation, "help": "such as relu, or clip,0,6"},
        "algorithm": {"choices": get_args(types.Algorithm)},
        "output_padding": {"type": sizes},
    },
    "pools": {"ceil_mode": _SWITCH, "count_include_pad": _SWITCH, "return_indices": _SWITCH},
    "filters": {
        "kernels": {"type": kernels, "help": "such as 1,2,1x-1,0,1; an empty one leaves its axis alone"},
        "sigma": {"type": reals},
        "radius": {"type": sizes},
    },
    "resize": {
        "size": {"type": sizes, "help": "of the result, also for adaptive pools"},
        "scale": {"type": reals},
        "method": {"choices": get_args(types.ResizeMethod)},
        "antialias": _SWITCH,
        "coordinates": {"choices": get_args(types.Coordinates)},
        "rounding": {"choices": get_args(types.Rounding)},
        "cubic_a": {"type": float},
        "edge": {"choices": get_args(types.Edge)},
        "match": {"choices": get_args(types.Match)},
        "box": {"type": reals, "help": "such as 10:200x0.5:300"},
        "alpha": _SWITCH,
        "mean": {"type": reals},
        "std": {"type": reals},
        "out_layout": {"choices": _LAYOUTS, "metavar": "LAYOUT"},
    },
    "data": {
        "src": {"type": sizes, "metavar": "NxCxHxW", "help": "with 1 to 3 spatial sizes"},
        "layout": {
            "choices": _LAYOUTS,
            "metavar": "LAYOUT",
            "help": "channels_last (default), channels_first, or a tag such as nchw",
        },
        "dtype": {
            "choices": _TYPES,
            "help": "of the source (default: f32). A conv of bytes is quantised, unless it has --out-dtype",
        },
        "out_dtype": {"choices": _TYPES},
    },
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_layer_flags(parser: argparse.ArgumentParser) -> None:
    for title, flags in reversed(_FLAGS.items()):
        group = parser.add_argument_group(title)
        for name, settings in flags.items():
            group.add_argument(flag(name), **settings)


def given_flags(options: argparse.Namespace) -> dict[str, Any]:
    return {
        name: value
        for flags in _FLAGS.values()
        for name in flags
        if (value := getattr(options, name)) is not None
    }


def _check(layer: str, given: dict[str, Any]) -> None:
    parameters = inspect.signature(getattr(sw, layer)).parameters
    # Each accepted flag, and whether it is required.
    known = {
        name: each.default is each.empty for name, each in parameters.items() if name not in ("x", "weight")
    }
    known |= {"src": True, "dtype": False, **({"out_dtype": False} if "dtype" in parameters else {})}
    known |= {"channels": True, "kernel": True} if "weight" in parameters else {}
    known |= {"size": "scale" not in given} if layer == "resize" else {}
    for name in sorted(name for name, is_needed in known.items() if is_needed and name not in given):
        raise refusal(f"{flag(name)}: is missing; {layer} needs it")
    for name in sorted(given.keys() - known.keys()):
        raise refusal(f"{flag(name)}: does not apply to {layer}")


def _weights(layer: str, arguments: dict[str, Any], channels: int, rank: int) -> dict[str, Any]:
    outputs = _integers(arguments.pop("channels"), 1, "--channels")[0]
    groups = _integers(arguments.get("groups", 1), 1, "--groups")[0]
    if channels % groups or outputs % groups:
        raise refusal(f"--groups: got {groups}; expected a divisor of both {channels} and {outputs} channels")
    shape = (outputs, channels // groups) if layer == "conv" else (channels, outputs // groups)
    # Not integers, which would select the exact integer kernels.
    weight = np.full((*shape, *_integers(arguments.pop("kernel"), rank, "--kernel")), 0.5, np.float32)
    return {"weight": weight, "bias": np.zeros(outputs, np.float32) if arguments.get("bias") else None}


def _call_of(layer: str, given: dict[str, Any]) -> Callable[[], object]:
    arguments = dict(given)
    shape = arguments.pop("src")
    if not isinstance(shape, list) or not 3 <= len(shape) <= 5:
        raise refusal(f"--src: got {shape}; expected a batch, channels and 1 to 3 spatial sizes")
    shape, rank = _integers(shape, len(shape), "--src"), len(shape) - 2

    def letters(name: str) -> str:
        return _TAGS[name][rank - 1] if name in _TAGS else name

    layout = arguments["layout"] = letters(arguments.get("layout", "channels_last"))
    if len(layout) != len(shape):
        raise refusal(
            f"--layout: got {layout}; expected a letter for each of the {len(shape)} sizes of --src"
        )
    x = np.zeros(
        [shape[letters("channels_first").index(letter)] for letter in layout],
        dtype_of(dnnl.memory.data_type[arguments.pop("dtype", "f32")]),
    )
    if "out_dtype" in arguments:
        arguments["dtype"] = dtype_of(dnnl.memory.data_type[arguments.pop("out_dtype")])
    if "out_layout" in arguments:
        arguments["out_layout"] = letters(arguments["out_layout"])
    if not layer.startswith("conv"):
        return lambda: getattr(sw, layer)(x, **arguments)
    arguments |= _weights(layer, arguments, shape[1], rank)
    if layer == "conv_transpose":
        return lambda: sw.conv_transpose(x, **arguments)
    has_residual, conv = arguments.pop("residual", False), sw.Conv(**arguments)
    return lambda: conv(x, conv(x) if has_residual else None)


def _with_source_type(pd: Any, given: dict[str, Any]) -> dnnl.primitive_desc:
    """The same layer with weights and result in the source's type. u8 gets s8 weights; the bias is f32."""
    data_type, tags = dnnl.memory.data_type, dnnl.memory.format_tag
    own = data_type[given["dtype"]]
    dst = dnnl.memory.desc(pd.dst_desc().get_dims(), own, pd.dst_desc().get_strides())
    weights = dnnl.memory.desc(
        pd.weights_desc().get_dims(), data_type.s8 if own is data_type.u8 else own, tags.any
    )
    bias = (
        dnnl.memory.desc([given["channels"]], data_type.f32, tags.a)
        if given.get("bias")
        else dnnl.memory.desc()
    )
    post_ops, attr = dnnl.post_ops(), dnnl.primitive_attr()
    if given.get("residual"):
        post_ops.append_binary(dnnl.algorithm.binary_add, dst)
    if "activation" in given:
        post_ops.append_eltwise(*_activation(given["activation"]))
    attr.set_post_ops(post_ops)
    start: Any = (
        cpu(),
        dnnl.prop_kind.forward_inference,
        dnnl.algorithm[f"convolution_{given.get('algorithm', 'auto')}"],
    )
    window = pd.get_strides(), pd.get_dilations(), pd.get_padding_l(), pd.get_padding_r()
    mode = dnnl.padding_mode[given.get("padding_mode", "zeros")]
    return dnnl.convolution_forward.primitive_desc(
        *[*start, pd.src_desc(), weights, bias, dst, *window, mode, attr]
    )


def describe_layer(layer: str, given: dict[str, Any]) -> dnnl.primitive_desc:
    """The descriptor, with the default plan, that the layer's NumPy function creates."""
    _check(layer, given)
    call = _call_of(layer, given)
    sw.forget_plans()
    with sw.tuning(0, progress=False) as met:
        call()
    sw.forget_plans()
    pd: Any = dnnl.primitive.from_cache_blob(cpu(), met.plans[-1].blob).get_primitive_desc()
    if layer == "conv" and given.get("dtype") in ("u8", "s8", "f64") and "out_dtype" not in given:
        pd = _with_source_type(pd, given)
    return cast(dnnl.primitive_desc, pd)
