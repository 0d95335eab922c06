"""The plan cache, and the weights that a `Conv` keeps."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stridewise as sw
from stridewise import _core, dnnl
from support.checks import assert_same_bits
from support.programs import script_output
from support.values import noise


@pytest.fixture
def new_plans(capfd):
    """A function that gives the kernels of the plans made since it was last called."""
    dnnl.set_verbose(1)
    yield lambda: [
        line for line in capfd.readouterr().err.splitlines() if line.startswith("stridewise: plan")
    ]
    dnnl.set_verbose(0)


def test_a_plan_is_reused_until_the_cache_is_cleared(isa, new_plans):
    sw.clear_cache()
    size = [3]
    for seed in range(3):
        sw.resize(noise([9], seed=seed), size)
    (plan,) = new_plans()
    assert ":" + isa.removesuffix("_base") in plan
    size[0] = 4
    assert sw.resize(noise([9]), size).shape == (4,) and len(new_plans()) == 1
    sw.set_max_isa("portable")
    sw.resize(noise([9]), size)
    assert [":portable" in plan for plan in new_plans()] == [True] * (isa != "portable")
    sw.clear_cache()
    sw.resize(noise([9]), size)
    assert len(new_plans()) == 1


def test_the_cache_is_bounded_in_entries_and_in_bytes(new_plans):
    def planned(sizes):
        for size in sizes:
            sw.resize(np.ones(4, np.float32), size)
        return len(new_plans())

    sw.clear_cache()
    small = [lambda n=n: sw.resize(np.ones(4, np.float32), 5, cubic_a=n) for n in range(1025)]
    # A full cache takes a plan at its second use, in place of the oldest.
    for calls, count in (
        (small[:-1], 1024),
        (small[-1:], 1),
        (small[:-1], 0),
        (small[-1:] * 3, 1),
        (small[:1], 1),
    ):
        for call in calls:
            call()
        assert len(new_plans()) == count
    sw.clear_cache()
    assert (
        planned([*range(200_000, 200_010)] * 2) >= 18 and planned([200_009]) == 0 and planned([200_000]) == 1
    )


@pytest.mark.skipif(sys.platform != "linux", reason="counts on Linux's getrusage")
def test_memory_levels_off_over_5000_sizes():
    code = """
import resource, numpy as np, stridewise as sw
layer = sw.Conv(np.ones((16, 16, 3, 3), np.float32), layout="nhwc")
for i in np.random.default_rng(0).permutation(5000):
    layer(np.ones((1, 3 + i // 70, 3 + i % 70, 16), np.float32))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    kilobytes = list(map(int, script_output(code).split()))
    assert kilobytes[-1] - kilobytes[2000] < 4096


def test_a_layer_and_its_copy_keep_the_activation_that_it_was_given():
    activation, x = ["leaky_relu", 0.25], np.ones(1, np.float32)
    layer = sw.Conv(-x, activation=activation)
    activation[1] = 0.5
    assert layer(x) == copy.copy(layer)(x) == -0.25


def test_a_layer_packs_once_for_each_layout_and_keeps_its_own_weights():
    weight = noise([32, 32, 3, 3])
    layer, x = sw.Conv(weight, padding=1, algorithm="direct", layout="nhwc"), noise([1, 20, 20, 32])
    assert _core._packed_forms(layer._packed) == 0
    expected = layer(x)
    weight[...] = 0
    layer(noise([2, 20, 20, 32]))
    assert_same_bits(layer(x), expected)
    assert _core._packed_forms(layer._packed) == 1
    with pytest.raises(ValueError, match="read-only"):
        layer.weight[...] = 0


def test_a_layer_pickles_its_plain_weights():
    layer, x = (
        sw.Conv(noise([32, 16, 3, 3]), noise([32]), padding="same", groups=2, activation=("clip", 0, 1)),
        noise([1, 32, 20, 20]),
    )
    before, expected = pickle.dumps(layer), layer(x)
    assert pickle.dumps(layer) == before
    for other in (pickle.loads(before), copy.deepcopy(layer)):
        assert_same_bits(other(x), expected)


def test_threads_share_a_layer_while_the_cache_is_cleared():
    layer, inputs = sw.Conv(noise([8, 8, 3, 3])), [noise([1, 8, 5 + i, 9]) for i in range(20)]
    expected = [copy.copy(layer)(x) for x in inputs]
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(lambda x: (sw.clear_cache(), layer(x))[1], inputs * 10)
    assert all(np.array_equal(*pair) for pair in zip(results, expected * 10, strict=True))


def test_importing_loads_no_extras():
    loaded = script_output("import sys, stridewise; print(*sys.modules)").split()
    assert "numpy" in loaded and not {
        "torch",
        "cffi",
        "ml_dtypes",
        "PIL",
        "rich",
        "matplotlib",
        "dask",
    } & set(loaded)


def test_a_pointer_scope_frees_nothing_that_is_cached():
    layer, x = sw.Conv(noise([4, 4, 3])), noise([1, 4, 11])
    sw.clear_cache()
    with sw.dnnl.PointerScope():
        expected = layer(x)
    assert_same_bits(layer(x), expected)
    assert_same_bits(copy.copy(layer)(x), expected)
