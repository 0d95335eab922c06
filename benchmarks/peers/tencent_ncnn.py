"""ncnn, on one layer as it runs within a chain of them: from its packed layout to its packed layout."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ncnn
import numpy as np

from ..cases import Case
from ..tensors import Tensors
from ..timing import Contender

VERSION = str(ncnn.__version__)
KEEP_PACKING = 1
# The networks point into these.
RESULTS, WORKSPACE = ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()


def contenders(case: Case, tensors: Tensors, threads: int) -> Iterator[Contender]:
    network = ncnn.Net()
    network.opt.num_threads, network.opt.use_bf16_storage = threads, False
    network.opt.blob_allocator, network.opt.workspace_allocator = RESULTS, WORKSPACE
    _load(network, case, tensors)

    def extract(blob: str, name: str, image: Any) -> Any:
        extractor = network.create_extractor()
        extractor.input(name, image)
        result = ncnn.Mat()
        if extractor.extract(blob, result, KEEP_PACKING) != 0:
            raise RuntimeError("ncnn could not run the layer")
        return result

    planes = np.ascontiguousarray(tensors.inputs["src"])
    images = [extract("packed", "x", ncnn.Mat(image).clone()) for image in planes]

    def run() -> list[Any]:
        return [extract("y", "packed", image) for image in images]

    def collect() -> None:
        for target, result in zip(tensors.result, run(), strict=True):
            target[...] = np.array(ncnn.convert_packing(result, 1))

    yield Contender("ncnn", run, collect)


def _load(network: Any, case: Case, tensors: Tensors) -> None:
    """The ReLU changes no value. It stands for the layer before, which leaves its packing."""
    weights, bias = tensors.inputs["weights"], tensors.inputs["bias"]
    windows = {1: case.kernel, 2: case.dilation, 3: case.stride, 4: case.padding}
    settings = " ".join(f"{key}={width} {key + 10}={height}" for key, (height, width) in windows.items())
    network.load_param_mem(
        "7767517\n3 3\nInput x 0 1 x\nReLU packing 1 1 x packed 0=1.0\n"
        f"Convolution layer 1 1 packed y 0={case.out_channels} {settings} 5=1 6={weights.size}\n"
    )
    with TemporaryDirectory() as folder:
        # Four zero bytes say that the weights are plain f32.
        (path := Path(folder) / "weights").write_bytes(bytes(4) + weights.tobytes() + bias.tobytes())
        network.load_model(str(path))
