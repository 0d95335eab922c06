"""ONNX Runtime, on a graph of one operator and its post-op, bound to the shared arrays."""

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
    if case.post == "add":
        arrays["addend"] = stored(tensors.inputs["addend"], case.layout)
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
            for port, array in arrays.items():
                bind = binding.bind_output if port == "y" else binding.bind_input
                bind(port, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
            if case.op == "resize":  # Only a run shows whether it takes these axes.
                session.run_with_iobinding(binding)
        except (errors.Fail, errors.InvalidGraph, errors.NotImplemented, RuntimeError):
            continue
        yield Contender(name, partial(session.run_with_iobinding, binding))


def _model(case: Case, tensors: Tensors, arrays: dict[str, Array]) -> bytes:
    # The optimiser folds transposes into its own layout changes where it can, and fuses what it can.
    is_turned = case.op != "resize" and case.layout == "last"
    source, target = ("x_first", "y_first") if is_turned else ("x", "y")
    middle = target if case.post == "none" else "middle"
    if case.op == "resize":
        constants = {"sizes": np.array(arrays["y"].shape, np.int64)}
        attributes: dict[str, Any] = {"mode": case.alg, "nearest_mode": "round_prefer_ceil"}
        node = helper.make_node("Resize", [source, "", "", "sizes"], [middle], **attributes)
    else:
        node, constants = _window_node(case, tensors, source, middle)
    nodes = [node]
    if case.post == "relu":
        nodes.append(helper.make_node("Relu", [middle], [target]))
    elif case.post == "add":
        nodes.append(helper.make_node("Add", [middle, "addend_first" if is_turned else "addend"], [target]))
    inputs = [port for port in arrays if port != "y"]
    if is_turned:
        to_first, to_last = [0, case.rank + 1, *range(1, case.rank + 1)], [0, *range(2, case.rank + 2), 1]
        nodes[:0] = [
            helper.make_node("Transpose", [port], [f"{port}_first"], perm=to_first) for port in inputs
        ]
        nodes.append(helper.make_node("Transpose", [target], ["y"], perm=to_last))
    ports = {
        port: helper.make_tensor_value_info(port, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for port, a in arrays.items()
    }
    graph = helper.make_graph(
        nodes,
        "case",
        [ports[port] for port in inputs],
        [ports["y"]],
        [numpy_helper.from_array(a, name) for name, a in constants.items()],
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
    constants = {
        role: array for role, array in tensors.inputs.items() if role not in ("src", "addend", "zero_point")
    }
    if not case.is_integer:
        return helper.make_node(
            "Conv", [source, "weights", "bias"], [target], group=case.groups, **window
        ), constants
    constants |= {
        "one": np.array(1, np.float32),
        "zero": np.array(0, np.uint8),
        "source_zero": np.array(case.zero_point, np.uint8),
        "zeros": np.zeros(case.out_channels, np.int8),
        "bias": np.rint(constants["bias"] / constants["scales"]).astype(np.int32),
    }
    inputs = [source, "one", "source_zero", "weights", "scales", "zeros", "one", "zero", "bias"]
    return helper.make_node("QLinearConv", inputs, [target], group=case.groups, **window), constants
