"""OpenVINO, which joins only on whole models."""

from collections.abc import Callable

import openvino  # type: ignore[import-untyped]

from ..tensors import Array

VERSION = str(openvino.__version__).partition("-")[0]


def compiled(onnx_model: bytes, threads: int) -> Callable[[Array], Array]:
    core = openvino.Core()
    # It would take bf16 on a CPU that has it.
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
    }
    settings |= {"ENABLE_CPU_PINNING": False, "ENABLE_HYPER_THREADING": True}
    request = core.compile_model(core.read_model(onnx_model), "CPU", settings).create_infer_request()
    return lambda x: request.infer([x], share_inputs=True, share_outputs=True)[0]
