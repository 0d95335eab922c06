"""Tunes a convolution, and writes its blob, weights, input and output to a folder for run_layer.cpp."""

import argparse
from pathlib import Path

import numpy as np

from stridewise import dnnl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
folder = parser.parse_args().folder

engine = dnnl.engine(dnnl.engine.kind.cpu, 0)
stream = dnnl.stream(engine)
f32, tag = dnnl.memory.data_type.f32, dnnl.memory.format_tag
data, kernel = dnnl.memory.desc([1, 64, 28, 28], f32, tag.nhwc), [64, 64, 3, 3]
pd = dnnl.convolution_forward.primitive_desc(
    engine, dnnl.prop_kind.forward_inference, dnnl.algorithm.convolution_auto,
    data, dnnl.memory.desc(kernel, f32, tag.any), data, [1, 1], [1, 1], [1, 1],
).tune(0.2, layouts=True)  # fmt: skip
layer = dnnl.convolution_forward(pd)

random = np.random.default_rng(0)
src, weights = random.standard_normal((1, 28, 28, 64), np.float32), random.standard_normal(kernel, np.float32)
dst = np.empty_like(src)
plain, packed = (
    dnnl.memory(dnnl.memory.desc(kernel, f32, tag.oihw), engine, weights),
    dnnl.memory(pd.weights_desc(), engine),
)
dnnl.reorder(plain, packed).execute(stream, plain, packed)
arguments = {
    dnnl.DNNL_ARG_SRC: dnnl.memory(data, engine, src),
    dnnl.DNNL_ARG_DST: dnnl.memory(data, engine, dst),
}
layer.execute(stream, arguments | {dnnl.DNNL_ARG_WEIGHTS: packed})

folder.mkdir(parents=True, exist_ok=True)
(folder / "layer.blob").write_bytes(layer.get_cache_blob())
for name, array in {"src": src, "weights": weights, "dst": dst}.items():
    array.tofile(folder / f"{name}.bin")
print(f"{pd.impl_info_str()}, {layer.plan_origin}")
