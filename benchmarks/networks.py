"""Whole networks: examples/resnet.py beside ONNX Runtime, and `stridewise.torch` beside plain PyTorch.

The weights are random, which takes the same time and needs no download.
"""

import copy
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from examples.resnet import ResNet

from .reference import check_close
from .suites import Conditions, Job, Suite, Trial
from .timing import Contender


def _onnx_model(network: ResNet) -> bytes:
    """The same folded layers, channels-first."""
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants = [], []

    def add(operator: str, *inputs: Any, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(value, f"constant{len(constants)}"))
            names.append(value if isinstance(value, str) else constants[-1].name)
        nodes.append(helper.make_node(operator, names, [f"value{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def conv(layer: Any, x: str) -> str:
        stride, padding = layer._settings[:2]
        return add("Conv", x, layer.weight, layer.bias, strides=[stride] * 2, pads=[padding] * 4)

    x = add(
        "MaxPool", add("Relu", conv(network.stem, "x")), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4
    )
    for block in network.blocks:
        residual = conv(block.shortcut, x) if block.shortcut else x
        for layer in block.layers[:-1]:
            x = add("Relu", conv(layer, x))
        x = add("Relu", add("Add", conv(block.layers[-1], x), residual))
    x = add(
        "Gemm",
        add("Flatten", add("GlobalAveragePool", x)),
        network.head.weight[:, :, 0, 0],
        network.head.bias,
        transB=1,
    )
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("x", [1, 3, 224, 224]), (x, [1, 1000]))
    ]
    graph = helper.make_graph(nodes, "resnet", *ports, constants)
    return bytes(
        helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9
        ).SerializeToString()
    )


def _inference(name: str, conditions: Conditions) -> Trial:
    import torch

    from .torch_models import resnet

    model, image = resnet(name), np.random.default_rng(0).standard_normal((1, 224, 224, 3), np.float32)
    network = ResNet({key: value.numpy() for key, value in model.state_dict().items()})
    planes = np.ascontiguousarray(image.transpose(0, 3, 1, 2))
    check_close(network(image), model(torch.from_numpy(planes)).detach().numpy())
    rivals = []
    if "ort" in conditions.peers:
        from .peers.onnx_runtime import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = conditions.threads
        session = onnxruntime.InferenceSession(_onnx_model(network), options, ["CPUExecutionProvider"])
        rivals.append(Contender("ort", partial(session.run, None, {"x": planes})))
        check_close(network(image), rivals[0].run()[0])
    return Trial(Contender("stridewise", partial(network, image)), rivals)


def _in_pytorch(way: str, name: str, channels_last: bool, conditions: Conditions) -> Trial:
    """ResNet-18 infers at batch 1. The U-Net runs forward and backward on four 128 x 128 images."""
    import torch

    from stridewise.torch import accelerate, enable

    from .torch_models import UNet, resnet

    torch.set_num_threads(conditions.threads)
    torch.manual_seed(0)
    order = torch.channels_last if channels_last else torch.contiguous_format
    model, shape = (UNet(32), (4, 3, 128, 128)) if name == "unet" else (resnet(name), (1, 3, 224, 224))
    model, x = model.to(memory_format=order), torch.randn(shape).contiguous(memory_format=order)

    def stepper(model: torch.nn.Module) -> Callable[[], Any]:
        def step() -> Any:
            with torch.set_grad_enabled(model.training):
                y = model(x)
            if model.training:
                model.zero_grad()
                y.square().mean().backward()
            return y.detach().numpy()

        return step

    def enabled() -> Any:
        with enable():
            return theirs()

    theirs = stepper(model)
    ours = enabled if way == "enable" else stepper(accelerate(copy.deepcopy(model)))
    check_close(ours(), theirs())
    return Trial(Contender("stridewise", ours), [Contender("torch", theirs)])


def suites() -> list[Suite]:
    if not find_spec("torch"):  # It makes the weights, and the results to check against.
        return []
    models = {
        way: [
            Job(f"{name}/{layout}", partial(_in_pytorch, way, name, layout == "last"))
            for name in ("unet", "resnet18")
            for layout in ("first", "last")
        ]
        for way in ("accelerate", "enable")
    }
    targets = {"resnet18": 1.4, "resnet50": 1.1}
    networks = [
        Suite(f"networks/{name}", [Job(name, partial(_inference, name))], targets[name]) for name in targets
    ]
    return [*networks, Suite("accelerate", models["accelerate"]), Suite("enable", models["enable"], 1.5)]
