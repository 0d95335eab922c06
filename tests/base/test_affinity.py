"""Which CPUs the workers get, and how many threads that makes by default."""

import ctypes.util
import importlib.util
import os

import pytest

from base.test_runtime import PRELUDE, fresh
from support.programs import output_of

CPUS = sorted(os.sched_getaffinity(0))
REPORT = """
count = sw.get_num_threads()
with sw.num_threads(2):
    work()
while not workers():
    time.sleep(0.01)
print(count, *(sorted(os.sched_getaffinity(task)) for task in (int(workers()[0].name), 0)))
"""
LOAD = "import ctypes; ctypes.CDLL('libgomp.so.1')\n"

several_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="this process has one CPU")
libgomp = pytest.mark.skipif(not ctypes.util.find_library("gomp"), reason="libgomp is not installed")
torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")


def pin(cpu):
    return f"import os; os.sched_setaffinity(0, [{cpu}])\n"


@several_cpus
@pytest.mark.parametrize(
    "start",
    [
        pytest.param(LOAD + PRELUDE, marks=libgomp, id="libgomp first"),
        pytest.param(PRELUDE + LOAD, marks=libgomp, id="libgomp last"),
        pytest.param("import torch" + PRELUDE, marks=torch, id="torch"),
    ],
)
def test_workers_get_all_cpus_although_openmp_bound_their_caller(start):
    unbound = fresh(PRELUDE + "print(sw.get_num_threads())")
    output = fresh(start + REPORT, OMP_PROC_BIND="close", OMP_PLACES="threads")
    assert output in [f"{unbound} {CPUS} [{cpu}]" for cpu in CPUS]


@several_cpus
@libgomp
@pytest.mark.parametrize("start", [pin(CPUS[-1]) + LOAD, LOAD + pin(CPUS[-1])], ids=["before", "after"])
def test_the_users_own_affinity_is_kept(start):
    assert fresh(start + PRELUDE + REPORT, OMP_PROC_BIND="close") == f"1 {CPUS[-1:]} {CPUS[-1:]}"


@several_cpus
def test_affinity_counts_on_a_machine_of_more_than_1024_cpus(tmp_path):
    (tmp_path / "kernel.c").write_text("""
        #include <errno.h>
        #include <string.h>
        /* A kernel for 4,096 CPUs, of which the process may use one. */
        int sched_getaffinity(int process, size_t bytes, unsigned char* mask) {
          if (bytes < 4096 / 8) return errno = EINVAL, -1;
          memset(mask, 0, bytes);
          mask[3000 / 8] = 1;
          return 0;
        }""")
    output_of("cc", "-shared", "-fPIC", tmp_path / "kernel.c", "-o", tmp_path / "kernel.so")
    code = "import stridewise as sw; print(sw.get_num_threads())"
    assert fresh(code, LD_PRELOAD=str(tmp_path / "kernel.so")) == "1"
