"""ONNX Runtime, on a graph of one operator with its input and output bound to the shared arrays."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from onnx import NodeProto, helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors  # type: ignore[import-untyped]

from ..cases import Case
from ..tensors import Array, Tensors, stored
from ..timing import Contender

VERSION = str(onnxruntime.__version__)
LEVELS = onnxruntime.GraphOptimizationLevel
onnxruntime.set_default_logger_severity(4)


def contenders(case: Case, tensors: Tensors, threads: int) -> Iterator[Contender]:
    if case.alg == "lanczos" or (case.alg, case.dtype) == ("avg", "u8"):
        return
    arrays = {"x": stored(tensors.inputs["src"], case.layout), "y": stored(tensors.result, case.layout)}
    model = _model(case, tensors, arrays)
    levels = {"ort": LEVELS.ORT_ENABLE_ALL}
    # The highest level moves f32 windows to a blocked layout, whose reorders may cost more than it saves.
    if case.op != "resize" and (case.layout, case.dtype, case.rank) == ("first", "f32", 2):
        levels["ort.plain"] = LEVELS.ORT_ENABLE_EXTENDED
    for name, level in levels.items():
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level, options.intra_op_num_threads = level, threads
        try:
            session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            binding = session.io_binding()
            for bind, (port, array) in zip(
                (binding.bind_input, binding.bind_output), arrays.items(), strict=True
            ):
                bind(port, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
            if case.op == "resize":  # Only a run shows whether it takes these axes.
                session.run_with_iobinding(binding)
        except (errors.Fail, errors.NotImplemented, RuntimeError):
            continue
        yield Contender(name, partial(session.run_with_iobinding, binding))


def _model(case: Case, tensors: Tensors, arrays: dict[str, Array]) -> bytes:
    if case.op == "resize":
        constants = {"sizes": np.array(arrays["y"].shape, np.int64)}
        attributes: dict[str, Any] = {"mode": case.alg, "nearest_mode": "round_prefer_ceil"}
        nodes = [helper.make_node("Resize", ["x", "", "", "sizes"], ["y"], **attributes)]
    elif case.layout == "first":
        node, constants = _window_node(case, tensors, "x", "y")
        nodes = [node]
    else:  # The optimiser folds these transposes into its own layout changes where it can.
        node, constants = _window_node(case, tensors, "x_first", "y_first")
        nodes = [
            helper.make_node(
                "Transpose", ["x"], ["x_first"], perm=[0, case.rank + 1, *range(1, case.rank + 1)]
            ),
            node,
            helper.make_node("Transpose", ["y_first"], ["y"], perm=[0, *range(2, case.rank + 2), 1]),
        ]
    x, y = (
        helper.make_tensor_value_info(port, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for port, a in arrays.items()
    )
    graph = helper.make_graph(
        nodes, "case", [x], [y], [numpy_helper.from_array(a, name) for name, a in constants.items()]
    )
    return bytes(
        helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9
        ).SerializeToString()
    )


def _window_node(
    case: Case, tensors: Tensors, source: str, target: str
) -> tuple[NodeProto, dict[str, Array]]:
    window: dict[str, Any] = {
        "kernel_shape": case.kernel,
        "strides": case.stride,
        "pads": case.padding * 2,
        "dilations": case.dilation,
    }
    if case.op == "pool":
        if case.alg == "avg" and case.kernel == case.src[2:] and not any(case.padding):
            return helper.make_node("GlobalAveragePool", [source], [target]), {}
        return helper.make_node(
            "MaxPool" if case.alg == "max" else "AveragePool", [source], [target], **window
        ), {}
    constants = {role: array for role, array in tensors.inputs.items() if role != "src"}
    if case.dtype == "f32":
        return helper.make_node(
            "Conv", [source, "weights", "bias"], [target], group=case.groups, **window
        ), constants
    constants |= {
        "one": np.array(1, np.float32),
        "zero": np.array(0, np.uint8),
        "zeros": np.zeros(case.out_channels, np.int8),
        "bias": np.rint(constants["bias"] / constants["scales"]).astype(np.int32),
    }
    inputs = [source, "one", "zero", "weights", "scales", "zeros", "one", "zero", "bias"]
    return helper.make_node("QLinearConv", inputs, [target], group=case.groups, **window), constants
