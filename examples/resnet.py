"""Classifies a photograph with ResNet-18 or ResNet-50, computing with stridewise and NumPy alone.

pip install '.[examples]'
python examples/resnet.py [--model resnet50 | --weights model.safetensors] [IMAGE]
"""

import argparse
import sys
import timeit
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import stridewise as sw

Array = NDArray[Any]

# How timm's a1_in1k models were evaluated.
SIDE, CROP_SHARE = 224, 0.95
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def folded(state: Mapping[str, Array], conv: str, norm: str, stride: int, activation: str | None) -> sw.Conv:
    """A convolution with the batch norm after it folded into its weights and bias."""
    scale = state[f"{norm}.weight"] / np.sqrt(state[f"{norm}.running_var"] + np.float32(1e-5))
    weight = state[f"{conv}.weight"] * scale[:, None, None, None]
    bias = state[f"{norm}.bias"] - state[f"{norm}.running_mean"] * scale
    return sw.Conv(weight, bias, stride, weight.shape[-1] // 2, activation=activation, layout="nhwc")


@dataclass
class Block:
    layers: list[sw.Conv]
    shortcut: sw.Conv | None

    @classmethod
    def load(cls, state: Mapping[str, Array], name: str, stride: int) -> "Block":
        depth = 3 if f"{name}.conv3.weight" in state else 2
        # The stride is that of the first 3x3 layer.
        layers = [
            folded(state, f"{name}.conv{i}", f"{name}.bn{i}", stride if i == depth - 1 else 1, "relu")
            for i in range(1, depth + 1)
        ]
        if f"{name}.downsample.0.weight" not in state:
            return cls(layers, None)
        return cls(layers, folded(state, f"{name}.downsample.0", f"{name}.downsample.1", stride, None))

    def __call__(self, x: Array) -> Array:
        """May overwrite `x`: the last layer adds the residual and applies ReLU as it stores its results."""
        residual = self.shortcut(x) if self.shortcut else x
        for layer in self.layers[:-1]:
            x = layer(x)
        return self.layers[-1](x, residual, out=residual)


class ResNet:
    """From a state dict with torchvision's and timm's names."""

    def __init__(self, state: Mapping[str, Array]) -> None:
        self.stem = folded(state, "conv1", "bn1", 2, "relu")
        self.blocks = [
            Block.load(state, f"layer{stage}.{i}", 2 if stage > 1 and i == 0 else 1)
            for stage in (1, 2, 3, 4)
            for i in takewhile(lambda i, stage=stage: f"layer{stage}.{i}.conv1.weight" in state, count())
        ]
        self.head = sw.Conv(state["fc.weight"][:, :, None, None], state["fc.bias"], layout="nhwc")

    def __call__(self, images: Array) -> Array:
        """Logits for an N, H, W, C batch."""
        x = sw.max_pool(self.stem(images), 3, 2, 1, layout="nhwc")
        for block in self.blocks:
            x = block(x)
        return self.head(sw.adaptive_avg_pool(x, 1, layout="nhwc"))[:, 0, 0]


def prepared(photo: Array) -> Array:
    """An RGB photograph, resized as Pillow would, cropped and normalised, as a batch of one."""
    size = [side * int(SIDE / CROP_SHARE) // min(photo.shape[:2]) for side in photo.shape[:2]]
    resized = sw.resize(photo, size, method="cubic", match="pillow", layout="hwc")
    top, left = (round((side - SIDE) / 2) for side in size)
    return (resized[None, top : top + SIDE, left : left + SIDE] / np.float32(255) - MEAN) / DEVIATION


def main() -> None:
    from huggingface_hub import hf_hub_download
    from matplotlib import cbook
    from PIL import Image, ImageOps
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("image", nargs="?", default=cbook.get_sample_data("grace_hopper.jpg", False))
    parser.add_argument(
        "--model", choices=["resnet18", "resnet50"], default="resnet18", help="from Hugging Face"
    )
    parser.add_argument("--weights", type=Path, help="a local safetensors file, in place of --model")
    options = parser.parse_args()
    try:
        photo = np.asarray(ImageOps.exif_transpose(Image.open(options.image)).convert("RGB"))
        network = ResNet(
            load_file(
                options.weights or hf_hub_download(f"timm/{options.model}.a1_in1k", "model.safetensors")
            )
        )
    except (OSError, SafetensorError) as failure:
        sys.exit(f"cannot read the image or the weights: {failure}")
    except KeyError as missing:
        sys.exit(f"the weights are not a ResNet's: they lack {missing}")

    batch = prepared(photo)
    logits = network(batch)[0]
    odds = np.exp(logits - logits.max())
    for index in np.argsort(-odds)[:5]:
        print(f"ImageNet class {index:3}: {odds[index] / odds.sum():6.1%}")
    seconds = min(timeit.repeat(lambda: network(batch), number=1, repeat=5))
    print(f"{seconds * 1e3:.1f} ms with {sw.isa()} on {sw.get_num_threads()} thread(s)")


if __name__ == "__main__":
    main()
