"""Resizes, filters and pools a photograph, then repeats it in a second process from three cache blobs."""

import argparse
import multiprocessing
import sys
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image, ImageOps
from rich.console import Console
from rich.table import Table

import stridewise as sw
from stridewise import dnnl

Array = NDArray[Any]

OUTPUT = Path(__file__).resolve().parents[1] / "build/demo"
STAGES = ("resize", "filter", "pool")
LONGER_SIDE = 1024
# Outputs, inputs, height, width: each colour's own outlines.
OUTLINES = np.einsum("oi,hw->oihw", np.eye(3), [[-2, -2, -2], [-2, 16, -2], [-2, -2, -2]]).astype(
    np.float32, "C"
)

ENGINE = dnnl.engine(dnnl.engine.kind.cpu, 0)
STREAM = dnnl.stream(ENGINE)
F32, TAG = dnnl.memory.data_type.f32, dnnl.memory.format_tag


def image_desc(height: int, width: int) -> dnnl.memory.desc:
    return dnnl.memory.desc([1, 3, height, width], F32, TAG.nhwc)


def create(height: int, width: int) -> list[dnnl.primitive]:
    """The three primitives for a photograph of this size."""
    rows, columns = (max(3, side * LONGER_SIDE // max(height, width)) for side in (height, width))
    resized, pooled = image_desc(rows, columns), image_desc(rows // 3, columns // 3)
    inference, algorithm = dnnl.prop_kind.forward_inference, dnnl.algorithm
    weights = dnnl.memory.desc(OUTLINES.shape, F32, TAG.any)
    one, three, none = [1, 1], [3, 3], [0, 0]

    resize = dnnl.resampling_forward.primitive_desc(
        ENGINE, inference, algorithm.resampling_linear, image_desc(height, width), resized,
        dnnl.resampling_options(antialias=True),
    )  # fmt: skip
    outline = dnnl.convolution_forward.primitive_desc(
        ENGINE, inference, algorithm.convolution_direct, resized, weights, resized, one, one, one
    )
    pool = dnnl.pooling_forward.primitive_desc(
        ENGINE, inference, algorithm.pooling_max, resized, pooled, three, three, none, none, none
    )
    return [dnnl.resampling_forward(resize), dnnl.convolution_forward(outline), dnnl.pooling_forward(pool)]


def packed_weights(layout: dnnl.memory.desc) -> dnnl.memory:
    plain = dnnl.memory(dnnl.memory.desc(OUTLINES.shape, F32, TAG.oihw), ENGINE, OUTLINES)
    packed = dnnl.memory(layout, ENGINE)
    dnnl.reorder(plain, packed).execute(STREAM, plain, packed)
    return packed


def run(primitive: dnnl.primitive, image: Array) -> tuple[Array, float]:
    """The result for a height x width x colour image, and the seconds that the best of ten calls took."""
    pd = primitive.get_primitive_desc()
    result = dnnl.memory(pd.dst_desc(), ENGINE)
    args = {dnnl.DNNL_ARG_SRC: dnnl.memory(pd.src_desc(), ENGINE, image[None]), dnnl.DNNL_ARG_DST: result}
    if pd.weights_desc():
        args[dnnl.DNNL_ARG_WEIGHTS] = packed_weights(pd.weights_desc())
    seconds = min(timeit.repeat(lambda: primitive.execute(STREAM, args), number=1, repeat=10))
    return result.numpy()[0].transpose(1, 2, 0), seconds


def restore(image: Array) -> list[tuple[str, bytes]]:
    """What the second process does: each stage's plan origin and result, from its blob alone."""
    results = []
    for name in STAGES:
        primitive = dnnl.primitive.from_cache_blob(ENGINE, (OUTPUT / f"{name}.blob").read_bytes())
        image, _ = run(primitive, image)
        results.append((primitive.plan_origin, image.tobytes()))
    return results


def load(path: str) -> Array:
    try:
        with Image.open(path) as photograph:
            upright = ImageOps.exif_transpose(photograph)
            if upright.mode.startswith("I;16"):  # Converting would clip these rather than scale them.
                return np.dstack([np.asarray(upright, np.float32) / 65535] * 3)
            return np.asarray(upright.convert("RGB"), np.float32) / 255
    except OSError as failure:
        sys.exit(f"cannot read the image {path}: {failure}")


def draw(images: list[Array], path: Path) -> None:
    figure = Figure(figsize=(16, 5.2), layout="constrained")
    for index, (name, image) in enumerate(zip(("photograph", *STAGES), images, strict=True)):
        axes = figure.add_subplot(1, len(images), index + 1)
        axes.imshow(image.clip(0, 1))
        axes.set_title(f"{name}, {image.shape[1]} x {image.shape[0]}")
        axes.set_axis_off()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "image", nargs="?", default=cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    )
    path = parser.parse_args().image
    images = [load(path)]
    OUTPUT.mkdir(parents=True, exist_ok=True)

    rows = []
    for name, primitive in zip(STAGES, create(*images[0].shape[:2]), strict=True):
        image, seconds = run(primitive, images[-1])
        images.append(image)
        size = (OUTPUT / f"{name}.blob").write_bytes(primitive.get_cache_blob())
        kernel, isa = primitive.get_primitive_desc().impl_info_str().rsplit(":", 1)
        rows.append([name, kernel, isa, f"{seconds * 1e3:.2f} ms", f"{size} B"])

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as second_process:
        restored = second_process.submit(restore, images[0]).result()
    same = [bits == image.tobytes() for (_, bits), image in zip(restored, images[1:], strict=True)]

    table = Table("stage", "kernel", "ISA", "time", "blob", "second process")
    table.title = f"{Path(path).name}, threads: {sw.get_num_threads()}"
    for row, (origin, _), equal in zip(rows, restored, same, strict=True):
        table.add_row(*row, f"{origin}, {'same' if equal else 'DIFFERENT'} bits")
    Console(markup=False).print(table)
    draw(images, OUTPUT / "stages.png")
    print(f"The picture is {OUTPUT / 'stages.png'}, and the blobs are beside it.")
    if not all(same):
        sys.exit("the restored primitives gave different bits")


if __name__ == "__main__":
    main()
