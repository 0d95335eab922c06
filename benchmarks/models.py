"""`freeze` beside PyTorch, ONNX Runtime and OpenVINO, on whole models at batch 1 in f32.

The weights are random, which takes the same time and needs no download.
"""

import copy
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from .reference import check_close
from .suites import Conditions, Job, Suite, Trial
from .timing import Contender

PHOTO = 3, 224, 224


def _hub(name: str, **settings: Any) -> Any:
    """One of `transformers`, which gives its first result."""
    import torch
    import transformers

    class First(torch.nn.Sequential):
        def forward(self, x: torch.Tensor) -> Any:
            return self[0](x)[0]

    return First(transformers.AutoModel.from_config(transformers.AutoConfig.for_model(name, **settings)))


def _own(name: str, *arguments: Any) -> Any:
    from . import torch_models

    return getattr(torch_models, name)(*arguments)


#: How to make each, and the shape of a sample.
MODELS: dict[str, tuple[Callable[[], Any], tuple[int, ...]]] = {
    "resnet50": (partial(_own, "resnet", "resnet50"), PHOTO),
    "mobilenet_v2": (partial(_own, "mobilenet_v2"), PHOTO),
    "unet": (partial(_own, "SmoothUNet"), (3, 256, 256)),
    "vocoder": (partial(_own, "vocoder"), (80, 64)),
}
#: Much of their work is in operators that stay with PyTorch.
OTHERS: dict[str, tuple[Callable[[], Any], tuple[int, ...]]] = {
    "efficientnet_b0": (
        partial(_hub, "efficientnet", width_coefficient=1.0, depth_coefficient=1.0, hidden_dim=1280),
        PHOTO,
    ),
    "convnext_tiny": (partial(_hub, "convnext"), PHOTO),
    "regnet_y": (partial(_hub, "regnet"), PHOTO),
    "bit50": (partial(_hub, "bit"), PHOTO),
    "mobilevit": (partial(_hub, "mobilevit"), (3, 256, 256)),
    "wav2vec2_front": (lambda: _hub("wav2vec2")[0].feature_extractor, (32000,)),
}


def _eager(model: Any, x: Any) -> Iterator[Contender]:
    import torch

    def run(model: Any, x: Any) -> Any:
        with torch.inference_mode():
            return model(x)

    yield Contender("torch", partial(run, model, x))
    if x.dim() == 4:
        last = torch.channels_last
        yield Contender(
            "torch.last",
            partial(run, copy.deepcopy(model).to(memory_format=last), x.contiguous(memory_format=last)),
        )


def _runtimes(model: Any, x: Any, conditions: Conditions) -> Iterator[Contender]:
    import torch

    if not {"ort", "openvino"} & set(conditions.peers):
        return
    with io.BytesIO() as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(model, (x,), file, input_names=["x"], dynamo=False)  # type: ignore[arg-type]
        exported = file.getvalue()
    if "ort" in conditions.peers:
        from .peers.onnx_runtime import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = conditions.threads
        session = onnxruntime.InferenceSession(exported, options, ["CPUExecutionProvider"])
        yield Contender("ort", lambda: session.run(None, {"x": x.numpy()})[0])
    if "openvino" in conditions.peers:
        from .peers.open_vino import compiled

        yield Contender("openvino", partial(compiled(exported, conditions.threads), x.numpy()))


def _prepare(make: Callable[[], Any], shape: tuple[int, ...], conditions: Conditions) -> Trial:
    import torch

    import stridewise as sw
    from stridewise.torch import freeze

    from .torch_models import with_statistics

    torch.set_num_threads(conditions.threads)
    torch.manual_seed(0)
    x = torch.randn(1, *shape)
    model = with_statistics(make(), torch.randn(2, *shape))
    ours = Contender("stridewise", partial(freeze(model), x))
    rivals = [*_eager(model, x), *_runtimes(model, x, conditions)]
    sw.forget_plans()
    if conditions.tune is not None:
        with sw.tuning(conditions.tune):
            ours.run()
    expected = np.asarray(rivals[0].run())
    for contender in ours, *rivals:
        check_close(np.asarray(contender.run()), expected)
    return Trial(ours, rivals)


def suites() -> list[Suite]:
    def jobs(models: dict[str, Any]) -> list[Job]:
        return [Job(name, partial(_prepare, *model)) for name, model in models.items()]

    needs = {"models": "torch", "models/others": "transformers"}
    all_suites = Suite("models", jobs(MODELS), 1.4), Suite("models/others", jobs(OTHERS))
    return [suite for suite in all_suites if find_spec(needs[suite.name])]
