"""A blob that opens as "restored" gives the bits that it gave when it was stored.

If a digest differs, raise that family's `Plan::kVersion`, then run `python tools/store_plans.py`.
"""

import struct
from pathlib import Path

import pytest

import stridewise as sw
from stored.digests import ISAS, digest, load
from stridewise import dnnl
from support.sweep import (
    BLENDS,
    CATALOGUE,
    GROW,
    HALVING_KERNELS,
    NOT_PORTABLE,
    RAMP,
    SAMPLING_KERNELS,
    STRIDED_KERNELS,
    TOTAL,
    TREE_KERNELS,
    max_isa,
)
from support.tensors import ENGINE

PLANS = load()
PLAN_VERSION = 3


def plan_version(blob):
    at = 8
    while True:
        tag, length = struct.unpack_from("<BI", blob, at)
        if tag == PLAN_VERSION:
            return struct.unpack_from("<q", blob, at + 5)[0]
        at += 5 + length


def can_run(plan):
    # "avx512" takes VNNI and BF16 as far as the CPU has them.
    flags = Path("/proc/cpuinfo").read_text() if plan["isa"] == "avx512" else None
    needs = "avx512_bf16" if any(name.endswith("_bf16") for name in plan["kernels"]) else "avx512_vnni"
    return plan["isa"] in sw.supported_isas() and (flags is None or needs in flags)


@pytest.mark.parametrize("cap", ["its_own", "none"])
@pytest.mark.parametrize("name", ISAS)
def test_a_plan_of_this_version_is_restored_and_gives_its_digest(name, cap):
    not_restored, other_bits = [], []
    plans = [plan for plan in PLANS if plan["isa"] == name]
    assert plans
    for plan in plans:
        blob, label = bytes.fromhex(plan["blob"]), f"{plan['problem']}: {'+'.join(plan['kernels'])}"
        with max_isa(name if cap == "its_own" else ISAS[-1]):
            primitive = dnnl.primitive.from_cache_blob(ENGINE, blob)
        is_current = plan_version(primitive.get_cache_blob()) == plan_version(blob)
        if primitive.plan_origin == "restored":
            assert is_current, label
            if digest(primitive) != plan["sha256"]:
                other_bits.append(label)
        elif is_current and can_run(plan):
            not_restored.append(label)
    assert not other_bits
    assert not not_restored


def test_the_stored_plans_are_of_this_version():
    for blob in {plan["problem"]: bytes.fromhex(plan["blob"]) for plan in PLANS}.values():
        current = dnnl.primitive.from_cache_blob(ENGINE, blob).get_cache_blob()
        assert plan_version(blob) == plan_version(current), "run tools/store_plans.py"


@pytest.mark.parametrize("name", ISAS)
def test_the_stored_plans_have_every_kernel_and_scheme(name):
    vectors_only = {"across_rows", "spread_2d", "gather_2d", "sample_3d", *SAMPLING_KERNELS, *RAMP, *TOTAL}
    vectors_only |= BLENDS
    wanted = CATALOGUE - vectors_only - STRIDED_KERNELS - HALVING_KERNELS - TREE_KERNELS - GROW
    wanted |= {"scatter", "transpose", "pick", "fft"}
    wanted |= {
        "direct",
        "winograd2x2",
        "winograd4x4",
        "depthwise",
        "depthwise_by_pixel",
        "depthwise_staged",
        "depthwise_by_pixel_staged",
        "planar",
        "interleaved",
    }
    wanted |= {"winograd6", "winograd4x4x4", "overlap_add", "pointwise", "narrow", "direct_f64", "direct_s16"}
    wanted |= {"pointwise_mixing", "planar_mixing", "winograd4x4_sliced"}
    if name != "portable":
        wanted |= {"depthwise_rolling", "planar_rolling", "interleaved_rolling"}
        wanted |= vectors_only
    if name == "portable":
        wanted -= NOT_PORTABLE
    if name == "avx2":
        wanted |= {*STRIDED_KERNELS, *TREE_KERNELS, *GROW, "depthwise_by_pixel_s16"}
    if name == "avx512_base":
        wanted |= {*HALVING_KERNELS, "depthwise_abreast"}
    if name == "avx512":
        wanted = {"across_rows", "direct_vnni", "direct_bf16", "depthwise_rolling_vnni"}
        wanted |= {"depthwise_vnni", "depthwise_by_pixel_vnni", "depthwise_abreast_vnni", "pointwise_bf16"}
    assert wanted <= {kernel for plan in PLANS if plan["isa"] == name for kernel in plan["kernels"]}
