"""Running out of memory, and how much a call needs. Each runs in a process of its own."""

import pytest

from support.programs import script_output

PRELUDE = """
import re, resource, numpy as np, stridewise as sw
from pathlib import Path
from stridewise import dnnl

def status(field):
    return int(re.search(rf"{field}:\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024

def extra_bytes(call):
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = status("VmRSS")
    call()
    return status("VmHWM") - before
"""

#: Calls on channels-last or channels-first `x`, which all take `out`.
CALLS = {
    "winograd": "sw.Conv(np.ones((32, 32, 3, 3), np.float32), padding=1)",
    "direct": "sw.Conv(np.ones((32, 32, 5, 5), np.float32), stride=2, padding=2, padding_mode='reflect')",
    "depthwise": "sw.Conv(np.ones((32, 1, 3, 3), np.float32), groups=32)",
    "resize": "lambda x, out=None: sw.resize(x, scale=0.7, method='cubic', antialias=True, out=out)",
    "max_pool": "lambda x, out=None: sw.max_pool(x, 9, 2, out=out)",
}


def test_under_a_cap_an_allocation_that_fails_raises_and_harms_nothing():
    code = """
from stridewise.capi import DNNL_MEMORY_ALLOCATE, ffi, lib
x, small = np.ones(60_000_000, np.uint8), np.ones((1, 8, 300, 300), np.float32)
expected, cpu = sw.avg_pool(small, 3), dnnl.engine(dnnl.engine.kind.cpu, 0)
resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + (100 << 20), -1))
for call in (
    lambda: dnnl.memory(dnnl.memory.desc([1 << 30], dnnl.memory.data_type.f32, [1]), cpu),
    lambda: sw.resize(x, 90_000_001, method="lanczos"),  # Its tables, beside its result.
    lambda: sw.resize(small, 9000),  # Its result.
    lambda: sw.conv(small, np.ones((8, 8, 2, 2), np.float32), padding=1 << 20),
):
    try:
        call()
    except MemoryError:
        print("raised")
    assert np.array_equal(sw.avg_pool(small, 3), expected)
engine, desc = ffi.new("dnnl_engine_t*"), ffi.new("dnnl_memory_desc_t*")
lib.dnnl_engine_create(engine, lib.dnnl_cpu, 0)
lib.dnnl_memory_desc_init_by_tag(desc, 1, [1 << 30], lib.dnnl_f32, lib.dnnl_x)
print(lib.dnnl_memory_create(ffi.new("dnnl_memory_t*"), desc, engine[0], DNNL_MEMORY_ALLOCATE))
"""
    assert script_output(PRELUDE + code).split() == ["raised"] * 4 + ["1"]


def test_a_tall_window_over_many_planes_is_copied_a_part_at_a_time():
    code = """
x, weights = np.ones((1, 512, 3, 2048), np.float32), np.ones((1, 512, 3, 3), np.float32)
conv = sw.Conv(weights, dilation=(16, 1), padding=(16, 1), padding_mode="replicate")
print(extra_bytes(lambda: conv(x)))
"""
    assert int(script_output(PRELUDE + code, STRIDEWISE_NUM_THREADS=1)) < 8 << 20


def test_a_job_on_bytes_counts_all_the_inputs_of_its_groups():
    code = """
from support import run
from support.attributes import Eltwise, Quantization
from support.tensors import STREAM, Tensor
x, weights = np.ones((1, 14, 1500, 1500), np.uint8), np.ones((2, 7, 3, 3), np.int8)
job = run.convolve.job(
    x, weights, groups=2, stride=2, quantization=Quantization(None, 0.5), post_ops=[Eltwise("gelu_erf")]
)
tensors = {argument: Tensor(layout, values) for argument, (values, layout) in job.inputs.items()}
tensors[dnnl.DNNL_ARG_DST] = Tensor(job.desc.dst_desc())
primitive, arguments = job.kind(job.desc), {argument: tensor.memory for argument, tensor in tensors.items()}
print(extra_bytes(lambda: primitive.execute(STREAM, arguments)))
"""
    assert int(script_output(PRELUDE + code, STRIDEWISE_NUM_THREADS=1)) < 8 << 20


@pytest.mark.parametrize("order", ["(0, 1, 2, 3)", "(0, 3, 1, 2)"], ids=["channels_first", "channels_last"])
@pytest.mark.parametrize("name", CALLS)
def test_a_forward_pass_needs_under_8_mib_of_scratch_for_a_130_mb_image(name, order):
    code = f"""
call, order = {CALLS[name]}, {order}
x = np.ones(np.take((1, 32, 1000, 1000), np.argsort(order)), np.float32).transpose(order)
out = call(x)
import threading  # A new thread has no scratch yet.
worker = threading.Thread(target=lambda: print(extra_bytes(lambda: call(x, out=out))))
worker.start()
"""
    assert int(script_output(PRELUDE + code, STRIDEWISE_NUM_THREADS=1)) < 8 << 20


@pytest.mark.parametrize("order", ["(0, 1, 2, 3)", "(0, 3, 1, 2)"], ids=["channels_first", "channels_last"])
def test_the_mean_colour_of_a_72_mb_picture_needs_under_8_mib(order):
    code = f"""
x = np.full(np.take((1, 3, 4000, 6000), np.argsort({order})), 7, np.uint8).transpose({order})
means = []
print(extra_bytes(lambda: means.append(sw.avg_pool(x, (4000, 6000)))))
assert means[0].ravel().tolist() == [7, 7, 7]
"""
    assert int(script_output(PRELUDE + code, STRIDEWISE_NUM_THREADS=1)) < 8 << 20


# An axis with no period keeps up to 32 MiB of its tables.
@pytest.mark.parametrize(
    ("size", "mebibytes"), [(15_000_000, 8), (15_000_017, 48)], ids=["period", "no_period"]
)
def test_the_tables_and_scratch_for_ten_million_samples_are_bounded(size, mebibytes):
    code = f"""
x, out = np.ones(10_000_000, np.float32), np.full({size}, 2, np.float32)
print(extra_bytes(lambda: sw.resize(x, {size}, method="linear", out=out)))
assert 0.999 < out.min() <= out.max() < 1.001
"""
    assert int(script_output(PRELUDE + code, STRIDEWISE_NUM_THREADS=1)) < mebibytes << 20
