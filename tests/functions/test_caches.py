"""The plan cache, and the weights that a `Conv` keeps."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stridewise as sw
from stridewise import _plans
from support.checks import assert_same_bits
from support.programs import script_output
from support.values import noise


def plans():
    return list(_plans._cache.plans.values())


def test_a_plan_is_reused_until_the_cache_is_cleared(isa):
    sw.clear_cache()
    size = [3]
    for seed in range(3):
        sw.resize(noise([9], seed=seed), size)
    assert [plan.desc.impl_info_str().split(":")[1] for plan in plans()] == [isa.removesuffix("_base")]
    size[0] = 4
    assert sw.resize(noise([9]), size).shape == (4,) and len(plans()) == 2
    sw.set_max_isa("portable")
    sw.resize(noise([9]), size)
    assert plans()[-1].desc.impl_info_str().endswith("portable")
    sw.clear_cache()
    assert not plans()


def test_the_cache_is_bounded_in_entries_and_in_bytes():
    x = noise([4])
    for size in range(1, _plans.MOST_PLANS + 50):
        sw.resize(x, size % 40 + 1, cubic_a=size)
    assert len(plans()) == _plans.MOST_PLANS
    for size in range(200_000, 200_010):
        sw.resize(x, size)
    assert 0 < sum(plan.nbytes for plan in plans()) == _plans._cache.nbytes <= _plans.MOST_BYTES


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


def test_a_layer_packs_once_for_each_layout_and_keeps_its_own_weights():
    weight = noise([32, 32, 3, 3])
    layer, x = sw.Conv(weight, padding=1, algorithm="direct", layout="nhwc"), noise([1, 20, 20, 32])
    assert not layer._packed
    expected, packed = layer(x), dict(layer._packed)
    weight[...] = 0
    layer(noise([2, 20, 20, 32]))
    assert_same_bits(layer(x), expected)
    assert len(packed) == 1 and all(layer._packed[key] is packed[key] for key in layer._packed)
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
