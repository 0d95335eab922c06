"""Thread counts, the life of the workers, and the cap on instruction sets."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import stridewise as sw
from support.checks import assert_same_bits
from support.run.elementwise import eltwise
from support.values import noise

SETTINGS = ["STRIDEWISE_NUM_THREADS", "OMP_NUM_THREADS", "STRIDEWISE_MAX_ISA"]

PRELUDE = """
import os, signal, time
from pathlib import Path
import stridewise as sw
from support.run.elementwise import eltwise
from support.values import noise

def work(size=1_000_000):
    return eltwise(noise([size]), "tanh").tobytes()

def workers():
    tasks = Path("/proc/self/task").iterdir()
    return [task for task in tasks if (task / "comm").read_text() == "stridewise\\n"]
"""


def fresh(code, **settings):
    """What a new process prints, with only these settings in its environment."""
    environment = {name: value for name, value in os.environ.items() if name not in SETTINGS} | settings
    environment["PYTHONPATH"] = str(Path(__file__).parents[1])
    command = [sys.executable, "-c", code]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    return (result.stdout if result.returncode == 0 else result.stderr).strip()


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({"STRIDEWISE_NUM_THREADS": "5", "OMP_NUM_THREADS": "3"}, "5"),
        ({"OMP_NUM_THREADS": "3,2"}, "3"),
        ({"OMP_NUM_THREADS": " 3"}, "3"),
        ({"OMP_NUM_THREADS": "\t+3 , 2\n"}, "3"),
        ({"STRIDEWISE_NUM_THREADS": " 5 "}, "5"),
        ({"OMP_NUM_THREADS": "2000"}, "1024"),
        ({"OMP_NUM_THREADS": " "}, "1"),
        ({"OMP_NUM_THREADS": "many"}, "1"),
        ({}, "1"),
    ],
)
def test_the_default_count_follows_the_environment_then_affinity(settings, count):
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert fresh(f"{pin}; import stridewise as sw; print(sw.get_num_threads())", **settings) == count


def test_only_our_own_settings_count_as_choosing_the_threads():
    code = """
import stridewise as sw
chosen = sw._core._threads_were_chosen
print(chosen())
with sw.num_threads(1):
    print(chosen())
print(chosen())
sw.set_num_threads(sw.get_num_threads())
print(chosen())
"""
    assert fresh(code, OMP_NUM_THREADS="3").split() == ["False", "True", "False", "True"]
    assert fresh(code, STRIDEWISE_NUM_THREADS="3").split() == ["True"] * 4


@pytest.mark.parametrize(("name", "value"), [("STRIDEWISE_NUM_THREADS", "2x"), ("STRIDEWISE_MAX_ISA", "sse")])
def test_a_bad_setting_is_named(name, value):
    output = fresh("import stridewise as sw; sw.get_num_threads(); sw.isa()", **{name: value})
    assert f'{name}: got "{value}", expected' in output


@pytest.mark.parametrize("count", [0, -1, 1025])
def test_a_bad_count_is_refused(count):
    before = sw.get_num_threads()
    with pytest.raises(ValueError, match=f"thread count: got {count}"):
        sw.set_num_threads(count)
    with pytest.raises(ValueError, match=f"thread count: got {count}"), sw.num_threads(count):
        pass
    assert sw.get_num_threads() == before


def test_a_scoped_count_nests_and_holds_for_one_thread():
    default = sw.get_num_threads()
    with sw.num_threads(default + 1), ThreadPoolExecutor(1) as other:
        with sw.num_threads(default + 2):
            assert sw.get_num_threads() == default + 2
        assert sw.get_num_threads() == default + 1
        assert other.submit(sw.get_num_threads).result() == default
    assert sw.get_num_threads() == default


def test_a_primitive_outlives_its_thread_and_runs_on_four_at_once():
    job = eltwise.job(noise([3, 200, 500]), "gelu_erf")
    with ThreadPoolExecutor(1) as creator:
        primitive = creator.submit(job.kind, job.desc).result()
    with sw.num_threads(1):
        expected = job.run(primitive)
    with ThreadPoolExecutor(4) as callers:
        for result in callers.map(job.run, [primitive] * 16):
            assert_same_bits(result, expected)


def test_workers_start_only_for_large_work_and_sleep_when_idle():
    code = """
work(32 * 32)
time.sleep(0.1)
print(len(workers()))
work()
for _ in range(1000):
    states = [(task / "stat").read_text().split()[2] for task in workers()]
    if states == ["S", "S"]:
        break
    time.sleep(0.01)
print(*states)
"""
    assert fresh(PRELUDE + code, STRIDEWISE_NUM_THREADS="3") == "0\nS S"


def test_a_forked_child_starts_its_own_workers():
    code = """
expected = work()
if os.fork() == 0:
    signal.alarm(60)
    print(work() == expected, len(os.listdir("/proc/self/task")), flush=True)
    os._exit(0)
print(os.wait()[1], work() == expected)
"""
    assert fresh(PRELUDE + code, STRIDEWISE_NUM_THREADS="3") == "True 3\n0 True"


def test_the_isa_cap_decides_later_plans(low_precision_isa):
    assert sw.isa() == low_precision_isa
    kernels = low_precision_isa.removesuffix("_base").removesuffix("_vnni")
    assert eltwise.job(noise([4]), "relu").desc.impl_info_str() == f"eltwise:{kernels}"


def test_the_isa_cap_comes_from_the_environment():
    code = "import stridewise as sw; print(sw.isa())"
    assert fresh(code, STRIDEWISE_MAX_ISA="portable") == "portable"
    assert fresh(code, STRIDEWISE_MAX_ISA="avx512") == fresh(code) == sw.supported_isas()[-1]


def test_the_supported_isas_are_those_that_the_kernel_reports():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    names = sw.supported_isas()
    assert ("avx2" in names) == ({"avx2", "fma", "f16c", "bmi2"} <= flags)
    assert ("avx2_vnni" in names) == ("avx_vnni" in flags)
    assert ("avx512_base" in names) == ({"avx512f", "avx512bw", "avx512dq", "avx512vl"} <= flags)
    assert ("avx512" in names) == bool({"avx512_vnni", "avx512_bf16"} & flags)


def test_an_unknown_isa_is_refused():
    with pytest.raises(ValueError, match='got "neon", expected "portable"'):
        sw.set_max_isa("neon")
