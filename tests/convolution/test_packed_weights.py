"""Packed weights outlive the problem, the instruction set and the release that chose their layout."""

import itertools
import struct
import zlib

import numpy as np
import pytest

from stridewise import dnnl
from support import reference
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
