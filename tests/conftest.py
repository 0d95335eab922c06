"""Settings and fixtures for all tests.

Property tests draw the same examples on every run. STRIDEWISE_TEST_EFFORT=20 draws twenty times as many, from
a fresh seed.
"""

import gc
import os

import pytest
from hypothesis import HealthCheck, Phase, settings

pytest.register_assert_rewrite("support")

# Set before the library is imported, so that reading scratch memory before writing it shows as NaN.
os.environ["STRIDEWISE_POISON_SCRATCH"] = "1"
# Tests run on all cores, so the idle threads of NumPy and PyTorch should not spin on them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import stridewise as sw  # noqa: E402

EFFORT = os.environ.get("STRIDEWISE_TEST_EFFORT")
settings.register_profile(
    "stridewise",
    max_examples=round(50 * float(EFFORT or 1)),
    derandomize=not EFFORT,
    database=None,
    deadline=None,
    print_blob=bool(EFFORT),
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
    report_multiple_bugs=False,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("stridewise")


def pytest_collection_finish():
    """The tests and what they import live to the end, so no garbage collection need visit them."""
    gc.freeze()
    gc.set_threshold(20_000)


def capped_at(name):
    if name not in sw.supported_isas():
        pytest.skip(f"this CPU lacks {name}")
    before = sw.isa()
    sw.set_max_isa(name)
    yield name
    sw.set_max_isa(before)


@pytest.fixture(params=["portable", "avx2", "avx512"])
def isa(request):
    """Runs a test once for each instruction set, with as much of AVX-512 as the CPU has."""

    has_only_base = request.param == "avx512" and "avx512" not in sw.supported_isas()
    yield from capped_at("avx512_base" if has_only_base else request.param)


@pytest.fixture(params=["portable", "avx2", "avx2_vnni", "avx512_base", "avx512"])
def low_precision_isa(request):
    """Like `isa`, and also on AVX2 with VNNI, and on AVX-512 without its VNNI and BF16 instructions."""
    yield from capped_at(request.param)


@pytest.fixture
def no_plans():
    """The store of plans is empty before the test and after it."""

    sw.forget_plans()
    yield
    sw.forget_plans()
