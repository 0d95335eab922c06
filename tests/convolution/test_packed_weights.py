"""Packed weights outlive the problem, the instruction set and the release that chose their layout."""

import itertools
import struct
import zlib

import numpy as np
import pytest

from stridewise import dnnl
from support import reference, run
from support.checks import relative_error
from support.sweep import every_plan, instruction_sets, max_isa
from support.tensors import ENGINE, STREAM, Tensor, describe, describe_array
from support.values import noise

FIRST, LAST = "channels_first", "channels_last"


def layer(shape, weights, algorithm, layout=LAST, padding=0):
    outputs, _, *kernel = weights.get_dims()
    result = (
        shape[0],
        outputs,
        *(size + 2 * padding - k + 1 for size, k in zip(shape[2:], kernel, strict=True)),
    )
    return dnnl.convolution_forward.primitive_desc(
        ENGINE,
        dnnl.prop_kind.forward_inference,
        dnnl.algorithm[f"convolution_{algorithm}"],
        describe(shape, "f32", layout),
        weights,
        describe(result, "f32", layout),
        [1, 1],
        [padding] * 2,
        [padding] * 2,
    )


def packed(weights, desc):
    spare = np.full(desc.get_size() + 256, 255, np.uint8)
    plain, memory = (
        Tensor(describe_array(weights), weights),
        dnnl.memory(desc, ENGINE, spare[:-256].view("f4")),
    )
    dnnl.reorder(plain.memory, memory).execute(STREAM, plain.memory, memory)
    assert (spare[-256:] == 255).all()
    return memory


def check(desc, weights, padding=0):
    x = noise(desc.src_desc().get_dims())
    source, result = Tensor(desc.src_desc(), x), Tensor(desc.dst_desc())
    arguments = {
        dnnl.DNNL_ARG_SRC: source.memory,
        dnnl.DNNL_ARG_WEIGHTS: packed(weights, desc.weights_desc()),
        dnnl.DNNL_ARG_DST: result.memory,
    }
    dnnl.convolution_forward(desc).execute(STREAM, arguments)
    assert relative_error(result.result(), reference.convolve(x, weights, padding=padding)) < 5e-6


@pytest.mark.parametrize(("planned", "packing"), list(itertools.permutations(instruction_sets(), 2)))
def test_one_instruction_set_packs_for_another(planned, packing):
    weights = noise((20, 17, 3, 3), seed=1)
    with max_isa(planned):
        desc = layer((1, 17, 12, 12), describe(weights.shape, "f32", "any"), "winograd")
    with max_isa(packing):
        check(desc, weights)


@pytest.mark.parametrize(("scheme", "planes"), [(1, 16), (2, 36)])
@pytest.mark.parametrize("inputs", [1, 3, 64])
def test_the_first_release_s_winograd_layouts_still_serve(inputs, scheme, planes):
    def record(tag, *values):
        return struct.pack(f"<BI{len(values)}q", tag, 8 * len(values), *values)

    weights = noise((512, inputs, 3, 3), seed=1)
    size = 4 * 512 * (9 * inputs + planes * (inputs | 1))
    packing = record(1, scheme) + record(3, 8) + record(4, 4) + record(5, 2) + record(9, size)
    blob = describe(weights.shape, "f32", "any").get_blob()[:-4].replace(record(3, 1), record(3, 3))
    blob += struct.pack("<BI", 8, len(packing)) + packing
    with max_isa("portable"):
        stored = dnnl.memory.desc(blob + struct.pack("<I", zlib.crc32(blob)))
        check(layer((1, inputs, 8, 8), stored, "winograd"), weights)


@pytest.mark.parametrize(("side", "layout", "padding"), [(1, FIRST, 0), (9, LAST, 0), (9, FIRST, 1)])
def test_weights_packed_for_planes_serve_other_pictures(side, layout, padding):
    weights = noise((24, 20, 1, 1), seed=1)
    plans = every_plan(layer((1, 20, 56, 56), describe(weights.shape, "f32", "any"), "direct", FIRST))
    desc = next(plan for plan in plans if plan.impl_info_str().startswith("pointwise")).weights_desc()
    check(layer((1, 20, side, side), desc, "direct", layout, padding), weights, padding)


@pytest.mark.parametrize(("inputs", "taps", "groups"), [(1, 2, 1), (3, 7, 1), (5, 5, 2)])
def test_folded_weights_come_back_and_serve_other_pictures(low_precision_isa, inputs, taps, groups):
    weights = noise((38, inputs, 2, taps), "s8", 1)
    first, second = (noise((1, groups * inputs, 4, width), "u8") for width in (30, 9))
    job = run.convolve.job(first, weights, dtype="s32", groups=groups, weights_layout="any")
    desc = next(plan for plan in every_plan(job.desc) if "_folded" in plan.impl_info_str()).weights_desc()
    desc = dnnl.memory.desc(desc.get_blob())
    values = job.inputs[dnnl.DNNL_ARG_WEIGHTS][0]
    plain, back = Tensor(describe_array(values), values, "end"), Tensor(describe_array(values), guard="end")
    memory = dnnl.memory(desc, ENGINE, bytearray(b"\xff") * desc.get_size())
    for pair in (plain.memory, memory), (memory, back.memory):
        dnnl.reorder(*pair).execute(STREAM, *pair)
    np.testing.assert_array_equal(back.result(), values)

    options = {"groups": groups, "stride": 2, "padding": 1}
    other = run.convolve.job(second, weights, dtype="s32", weights_layout="any", **options)
    other.arguments[3] = desc
    plan = other.describe()
    assert "_folded" in plan.impl_info_str()
    np.testing.assert_array_equal(other.run(desc=plan), reference.convolve(second, weights, **options))
