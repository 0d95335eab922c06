"""Rewrites tests/stored/plans: blobs for every kernel and instruction set, and digests of their results.

Run it after raising a plan version, on a CPU with AVX-512, VNNI and BF16:

    python tools/store_plans.py

Any other CPU keeps what is stored for the instruction sets that it lacks.
It names the blobs whose digests change. Once a plan version is released, there must be none.
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import stridewise as sw
from stored.digests import FILE, ISAS, digest, load
from support import run
from support.attributes import Eltwise, Quantization, Sum
from support.problems import Convolution, Pooling
from support.sweep import every_kernel, kernels_of, max_isa
from support.values import DTYPES

FIRST, LAST = "channels_first", "channels_last"


def blank(shape, dtype="f32"):
    return np.zeros(shape, DTYPES[dtype])


def pooling_jobs():
    sliding, strided = {"kernel": [4, 7], "padding": [(1, 2), 3]}, {"kernel": [3, 9], "stride": [2, 4]}
    for name, shape, layout, geometry, dtypes in [
        ("sliding", (1, 5, 11, 37), FIRST, sliding, ["f32"]),
        ("small", (1, 5, 11, 13), FIRST, {"kernel": 3, "padding": 1}, ["f32"]),
        ("halving", (1, 5, 11, 37), FIRST, {"kernel": 3, "stride": 2}, ["u16"]),
        ("blocks", (1, 3, 12, 70), LAST, {"kernel": 2, "stride": 2}, ["u8"]),
        ("touching", (1, 5, 11, 52), FIRST, {"kernel": [3, 5], "stride": [3, 5]}, ["f32"]),
        ("bands", (1, 20, 13, 40), LAST, {"kernel": [6, 4], "stride": [6, 4]}, ["f32"]),
        ("signal", (1, 2, 150), FIRST, {"kernel": 3, "stride": 2}, ["u8"]),
        ("long", (1, 1, 21, 70), FIRST, {"kernel": 19, "padding": 9}, ["u8"]),
        ("strided", (1, 2, 11, 70), LAST, strided, ["f32", "f64", "u8"]),
        ("global", (1, 3, 700), LAST, {"kernel": 700}, ["f32", "bf16"]),
        ("small planes", (1, 19, 6, 7), FIRST, {"kernel": 3, "padding": 1}, ["f32", "bf16"]),
    ]:
        options = {"layout": layout, **geometry}
        for dtype in dtypes:
            yield f"mean {name} {dtype}", run.pool.job(blank(shape, dtype), "avg_exclude_padding", **options)
        x, gradient = blank(shape), blank(Pooling(shape, "max", geometry).output_shape)
        yield (
            f"max {name}",
            run.pool.job(x, "max", record="indices" if name == "strided" else None, **options),
        )
        if name != "strided":
            yield f"max gradient {name}", run.pool_gradient.job(x, gradient, "max", **options)
            yield (
                f"mean gradient {name}",
                run.pool_gradient.job(x, gradient, "avg_include_padding", **options),
            )


def resampling_jobs():
    # No Lanczos: its weights depend on the last bit of libm's sine.
    small, large, smooth = (1, 3, 9, 21), (1, 2, 47, 150), {"antialias": True}
    for name, shape, dtype, size, method, options in [
        ("linear", small, "f32", [14, 47], "linear", {}),
        ("cubic", large, "f32", [11, 17], "cubic", smooth),
        ("cubic f64", small, "f64", [14, 13], "cubic", {"layout": LAST}),
        ("linear bf16", (1, 64, 17, 17), "bf16", [50, 50], "linear", {"layout": LAST}),
        ("linear pixels", (1, 40, 9, 21), "f32", [7, 16], "linear", {"layout": LAST}),
        ("area f16", large, "f16", [11, 17], "area", {}),
        ("linear 3-D", (1, 2, 5, 6, 19), "f32", [3, 8, 25], "linear", {}),
        ("sparse", large, "f32", [11, 17], "linear", {}),
        ("signal", (1, 1, 701), "f32", [1031], "linear", {}),
        ("nearest", small, "f32", [14, 47], "nearest", {}),
        ("nearest u8", small, "u8", [14, 47], "nearest", {}),
        ("linear u8", small, "u8", [14, 47], "linear", {"layout": LAST}),
        ("linear u8 pixels", (1, 40, 9, 21), "u8", [7, 16], "linear", {"layout": LAST}),
        ("linear u8 signal", (1, 40, 21), "u8", [16], "linear", {"layout": LAST}),
        ("linear u8 volume", (1, 40, 7, 5, 9), "u8", [5, 4, 7], "linear", {"layout": LAST}),
        ("linear to planes", small, "u8", [14, 47], "linear", {"layout": (LAST, FIRST), "dtype": "f32"}),
        ("box", small, "f32", [14, 47], "cubic", {"box": [(1.5, 8), (2, 17.25)]}),
        ("opacity", small, "u8", [14, 47], "linear", {"layout": LAST, "alpha": True}),
        ("cubic s8", large, "s8", [11, 17], "cubic", smooth),
        ("as Pillow", large, "u8", [20, 33], "cubic", {"match": "pillow", "layout": LAST}),
        ("as PyTorch", large, "u8", [20, 33], "cubic", {"match": "torch", **smooth}),
    ]:
        yield f"resize {name}", run.resample.job(blank(shape, dtype), size, method, **options)
    yield (
        "resize narrowing",
        run.resample.job(blank((1, 3, 9, 70)), [14, 23], "linear", layout="channels_last"),
    )
    yield "resize gradient", run.resample_gradient.job(blank(small), blank((1, 3, 14, 70)), "cubic")


def separable_jobs():
    for dtype in "f32", "u8":
        kernels = [[0.25, 0.5, 0.25], [0.1, 0.2, 0.4, 0.2, 0.1]]
        yield f"separable {dtype}", run.filter_separably.job(blank((1, 3, 9, 41), dtype), kernels)


def convolution_jobs():
    for name, channels, groups, layout, dtypes in [
        ("dense", 20, 1, LAST, ["f32", "f64", "bf16", "u8"]),
        ("depthwise", 19, 19, LAST, ["f32", "f16", "u8"]),
        ("planes", 3, 3, FIRST, ["f32"]),
        ("picture", 2, 2, LAST, ["f32"]),
    ]:
        weights = (channels, channels // groups, 3, 3)
        problem = Convolution((2, channels, 9, 21), weights, {"groups": groups, "padding": 1})
        options = {"layout": layout, "algorithm": "auto", **problem.options}
        for dtype in dtypes:
            if dtype == "u8":
                arrays = problem.forward("u8", "f32", "s8")
                more = {"dtype": "f32", "quantization": Quantization(src_scale=1.0)}
            else:
                arrays = problem.forward(dtype, "f64" if dtype == "f64" else "f32")
                more = {"post_ops": [Sum(blank(problem.output_shape, dtype)), Eltwise("relu")]}
            yield f"convolution {name} {dtype}", run.convolve.job(*arrays, **options, **more)
        if name != "picture":
            yield f"source gradient {name}", run.source_gradient.job(*problem.backward(), **options)
            yield f"weight gradients {name}", run.weight_gradients.job(*problem.backward(), **options)
    for shape, weights in ((1, 2, 900), (1, 2, 70)), ((1, 1, 20, 70), (2, 1, 5, 11)):
        arrays = Convolution(shape, weights, {}).forward("f32")
        yield f"long kernel {len(shape) - 2}-D", run.convolve.job(*arrays, algorithm="auto")
    arrays = Convolution((1, 37, 6, 9), (3, 37, 3, 3), {}).forward("f32")
    yield "few outputs", run.convolve.job(*arrays, layout=LAST, padding=1)
    crowded = Convolution((1, 512, 3, 4), (512, 1, 5, 5), {"groups": 512, "padding": 2})
    yield "crowded depthwise", run.convolve.job(*crowded.forward(), layout=LAST, **crowded.options)
    halving = Convolution((1, 19, 9, 21), (19, 1, 3, 3), {"groups": 19, "stride": 2, "padding": 1})
    yield (
        "strided depthwise gradient",
        run.source_gradient.job(*halving.backward(), layout=LAST, **halving.options),
    )
    tripling = Convolution((1, 19, 9, 21), (19, 1, 5, 5), {"groups": 19, "stride": 3, "padding": 1})
    yield "all phases", run.source_gradient.job(*tripling.backward(), layout=LAST, **tripling.options)
    grouped = Convolution((2, 20, 9, 21), (20, 4, 3, 3), {"groups": 5, "padding": 1})
    yield (
        "weight gradients of small groups",
        run.weight_gradients.job(*grouped.backward(), layout=LAST, **grouped.options),
    )
    first = Convolution((1, 3, 9, 21), (20, 3, 3, 5), {})
    yield "first layer bf16", run.convolve.job(*first.forward("bf16", "f32"), layout=LAST)
    for name, problem, result in [
        ("first layer u8", first, "f32"),
        ("small groups u8", Convolution((1, 40, 9, 21), (30, 8, 3, 3), {"groups": 5, "padding": 1}), "f32"),
        ("picture bytes", Convolution((1, 3, 9, 41), (3, 1, 2, 2), {"groups": 3, "stride": 2}), "u8"),
        ("depthwise bytes", Convolution((1, 24, 41), (24, 1, 3), {"groups": 24, "padding": 1}), "u8"),
    ]:
        options = {"layout": LAST, "dtype": result, "quantization": Quantization(src_scale=1.0)}
        yield name, run.convolve.job(*problem.forward("u8", "f32", "s8"), **options, **problem.options)
    for name, outputs in ("one tap bf16", 7), ("one tap and output bf16", 1):
        arrays = Convolution((1, 9, 6, 13), (outputs, 9, 1, 1), {}).forward("bf16", "f32")
        yield name, run.convolve.job(*arrays, layout=FIRST, dtype="f32")
    for name, shape, weights, options in [
        ("strided", (1, 17, 12, 13), (5, 17, 5, 5), {"stride": 2, "padding": 2}),
        ("dilated signal", (1, 17, 70), (5, 17, 7), {"dilation": 2}),
        ("one tap", (1, 9, 6, 13), (7, 9, 1, 1), {"layout": FIRST}),
        ("planar signal", (1, 2, 70), (5, 2, 3), {"padding": 1, "layout": FIRST}),
        ("volume", (1, 9, 7, 6, 7), (5, 9, 3, 3, 3), {}),
        ("many inputs", (1, 205, 9, 8), (5, 205, 5, 5), {"stride": 2, "padding": 2}),
        ("transposed", (1, 17, 6, 7), (17, 5, 4, 4), {"stride": 2, "transposed": True}),
    ]:
        problem = Convolution(shape, weights, {key: options[key] for key in options.keys() - {"layout"}})
        yield name, run.convolve.job(*problem.forward("f32"), algorithm="auto", **options)


def main():
    sw.set_convolution_policy("default")
    stored = load() if FILE.exists() else []
    before = {plan["blob"]: plan["sha256"] for plan in stored}
    # By blob, since most plans for "avx512" are those of "avx512_base".
    plans, isas = {}, [isa for isa in ISAS if isa in sw.supported_isas()]
    for problem, job in [*pooling_jobs(), *resampling_jobs(), *separable_jobs(), *convolution_jobs()]:
        for isa in isas:
            with max_isa(isa):
                for desc in every_kernel(job.describe()):
                    primitive = job.kind(desc)
                    blob, sha256 = primitive.get_cache_blob().hex(), digest(primitive)
                    if before.get(blob, sha256) != sha256:
                        print(f"other bits under the same version: {problem}, {desc.impl_info_str()}")
                    kernels = sorted(kernels_of(desc))
                    plan = {
                        "problem": problem,
                        "isa": isa,
                        "kernels": kernels,
                        "blob": blob,
                        "sha256": sha256,
                    }
                    plans.setdefault(blob, plan)
    plans |= {plan["blob"]: plan for plan in stored if plan["isa"] not in isas and plan["blob"] not in plans}
    FILE.parent.mkdir(exist_ok=True)
    FILE.write_bytes(gzip.compress(json.dumps(list(plans.values()), indent=0).encode(), mtime=0))
    print(f"{len(plans)} plans in {FILE.stat().st_size} bytes")


if __name__ == "__main__":
    main()
