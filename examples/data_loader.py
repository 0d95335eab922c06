"""Random resized crops for training, written straight into a normalised batch by a DataLoader's workers.

    python examples/data_loader.py [PICTURE...]

Without pictures it uses noise. Each sample is cropped, flipped, resized, normalised and turned in one call.
"""

import math
import sys
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.utils.data import DataLoader

import stridewise as sw

Photo = NDArray[np.uint8]

SIDE = 224
#: ImageNet's, in the units of the pixels.
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


def uniform(low: float, high: float) -> float:
    """From PyTorch's generator, which a DataLoader seeds anew in each worker and epoch."""
    return low + (high - low) * torch.rand(()).item()


def random_box(height: int, width: int) -> list[tuple[float, float]]:
    area, aspect = height * width * uniform(0.08, 1), (4 / 3) ** uniform(-1, 1)
    box = []
    for side, wanted in (height, math.sqrt(area / aspect)), (width, math.sqrt(area * aspect)):
        start = uniform(0, max(side - wanted, 0))
        box.append((start, min(start + wanted, side)))
    return box


def collate(photos: Sequence[Photo]) -> torch.Tensor:
    batch = torch.empty(len(photos), 3, SIDE, SIDE)
    for photo, sample in zip(photos, batch, strict=True):
        view = photo[:, ::-1] if uniform(0, 1) < 0.5 else photo
        box = random_box(*photo.shape[:2])
        sw.resize(
            view,
            SIDE,
            box=box,
            antialias=True,
            mean=MEAN,
            std=STD,
            layout="hwc",
            out_layout="chw",
            out=sample,
        )
    return batch


def use_one_thread(_worker: int) -> None:
    """The workers already fill the cores."""
    sw.set_num_threads(1)


def main() -> None:
    photos = [np.asarray(Image.open(path).convert("RGB")) for path in sys.argv[1:]] or [
        np.random.default_rng(n).integers(0, 256, (300 + n, 500 - n, 3), np.uint8) for n in range(64)
    ]
    loader: DataLoader[Photo] = DataLoader(
        photos,  # type: ignore[arg-type]
        batch_size=16,
        shuffle=True,
        num_workers=2,
        collate_fn=collate,
        worker_init_fn=use_one_thread,
    )
    for batch in loader:
        print(tuple(batch.shape), "with channel means", *(f"{mean:.1f}" for mean in batch.mean((0, 2, 3))))


if __name__ == "__main__":
    main()
