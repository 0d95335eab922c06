"""ONNX's own node tests, through a thin adapter."""

import warnings

import numpy as np
import pytest

import stridewise as sw
from support import run
from support.attributes import Quantization

onnx = pytest.importorskip("onnx")
node_tests = pytest.importorskip("onnx.backend.test.case.node")

CROPS = "tf_crop_and_resize takes a region of interest, which `resize` has no option for"
OVERHANG = "its divisor counts what ceil mode overhangs; ours, like PyTorch's, does not"
LEFT_OUT = {
    "test_resize_tf_crop_and_resize": CROPS,
    "test_resize_tf_crop_and_resize_axes_2_3": CROPS,
    "test_resize_tf_crop_and_resize_axes_3_2": CROPS,
    "test_resize_tf_crop_and_resize_extrapolation_value": CROPS,
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": OVERHANG,
}
PADDINGS = {"SAME_UPPER": "same", "SAME_LOWER": "same_lower", "VALID": "valid"}
ROUNDINGS = {
    "round_prefer_floor": "half_down",
    "round_prefer_ceil": "half_up",
    "floor": "floor",
    "ceil": "ceil",
}


def layout(x):
    return "nc" + "dhw"[5 - x.ndim :]


def window(x, attributes):
    pads = attributes.get("pads", [0] * 2 * (x.ndim - 2))
    padding = PADDINGS.get(attributes.get("auto_pad")) or list(zip(pads, pads[x.ndim - 2 :], strict=False))
    return {
        "stride": attributes.get("strides", 1),
        "dilation": attributes.get("dilations", 1),
        "padding": padding,
        "layout": layout(x),
    }


def resize(attributes, x, roi=None, scales=None, sizes=None):
    axes, policy = (
        attributes.get("axes", range(x.ndim)),
        attributes.get("keep_aspect_ratio_policy", "stretch"),
    )
    values = list(x.shape) if scales is None else [1.0] * x.ndim
    for axis, value in zip(axes, sizes if scales is None else scales, strict=True):
        values[axis] = value
    if policy != "stretch":
        scale = (min if policy == "not_larger" else max)(values[axis] / x.shape[axis] for axis in axes)
        values = [round(size * scale) if axis in axes else size for axis, size in enumerate(x.shape)]
    return sw.resize(
        x,
        **{"size" if scales is None else "scale": values[2:]},
        method=attributes.get("mode", "nearest"),
        antialias=bool(attributes.get("antialias")),
        coordinates=attributes.get("coordinate_transformation_mode"),
        rounding=ROUNDINGS[attributes.get("nearest_mode", "round_prefer_floor")],
        cubic_a=attributes.get("cubic_coeff_a"),
        edge="renormalize" if attributes.get("exclude_outside") else "clamp",
        layout=layout(x),
    )


def max_pool(attributes, x):
    y, indices = sw.max_pool(
        x,
        attributes["kernel_shape"],
        ceil_mode=attributes.get("ceil_mode"),
        return_indices=True,
        **window(x, attributes),
    )
    if attributes.get("storage_order"):
        indices = np.ravel_multi_index(np.unravel_index(indices, x.shape[2:]), x.shape[2:], order="F")
    return y, indices


def average_pool(attributes, x):
    options = {
        "ceil_mode": attributes.get("ceil_mode"),
        "count_include_pad": attributes.get("count_include_pad"),
    }
    return sw.avg_pool(x, attributes["kernel_shape"], **options, **window(x, attributes))


def conv_transpose(attributes, x, weight, bias=None):
    options = window(x, attributes) | {
        "output_padding": attributes.get("output_padding", 0),
        "groups": attributes.get("group", 1),
    }
    if "output_shape" in attributes:
        natural = sw.conv_transpose(x, weight, **options | {"output_padding": 0}).shape[2:]
        options["output_padding"] = np.subtract(attributes["output_shape"], natural)
    return sw.conv_transpose(x, weight, bias, **options)


def quantised(attributes, x, weight, x_zero, weight_zero, dtype, **scaling):
    """Our weights are s8 with no zero point, so ONNX's are shifted, or negated with their scale, to fit."""
    shifted = weight.astype(int) - np.reshape(weight_zero, (-1, 1, 1, 1))
    if shifted.min() < -128:
        assert (shifted % 3 == 0).all()
        shifted, scaling["weights_scale"] = shifted // 3, scaling["weights_scale"] * 3
    quantization = Quantization(src_zero_point=x_zero.item(), **scaling)
    return run.convolve(
        x,
        shifted.astype(np.int8),
        padding=window(x, attributes)["padding"],
        dtype=dtype,
        quantization=quantization,
    )


OPERATORS = {
    "Resize": resize,
    "MaxPool": max_pool,
    "AveragePool": average_pool,
    "GlobalMaxPool": lambda attributes, x: sw.adaptive_max_pool(x, 1, layout=layout(x)),
    "GlobalAveragePool": lambda attributes, x: sw.adaptive_avg_pool(x, 1, layout=layout(x)),
    "Conv": lambda attributes, x, *weights: sw.conv(
        x, *weights, groups=attributes.get("group", 1), **window(x, attributes)
    ),
    "ConvTranspose": conv_transpose,
    "ConvInteger": lambda attributes, x, w, x_zero, w_zero=0: quantised(
        attributes, x, w, x_zero, w_zero, "s32"
    ),
    "QLinearConv": lambda attributes, x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero: quantised(
        attributes,
        x,
        w,
        x_zero,
        w_zero,
        "u8",
        src_scale=x_scale.item(),
        weights_scale=w_scale.item(),
        dst_scale=y_scale.item(),
        dst_zero_point=y_zero.item(),
    ),
}

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    CASES = {
        case.name: case
        for case in node_tests.collect_testcases(None)
        if len(case.model.graph.node) == 1 and case.model.graph.node[0].op_type in OPERATORS
    }


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(
            name, marks=[pytest.mark.xfail(reason=LEFT_OUT[name], strict=True)] if name in LEFT_OUT else []
        )
        for name in CASES
    ],
)
def test_node(name):
    case = CASES[name]
    node, (inputs, outputs) = case.model.graph.node[0], case.data_sets[0]
    attributes = {
        entry.name: entry.s.decode() or onnx.helper.get_attribute_value(entry) for entry in node.attribute
    }
    given = iter(inputs)
    results = OPERATORS[node.op_type](
        attributes, *(np.asarray(next(given)) if port else None for port in node.input)
    )
    for result, expected in zip(results if isinstance(results, tuple) else [results], outputs, strict=False):
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(result, expected, case.rtol, case.atol)


def test_at_most_six_are_left_out():
    assert len(CASES) >= 107 and len(LEFT_OUT) <= 6 and set(LEFT_OUT) <= set(CASES)
