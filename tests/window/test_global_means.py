"""Means and maxima of very many taps, and the gradient of a global mean."""

import numpy as np
import pytest

from support import run, verify
from support.attributes import Eltwise
from support.checks import assert_close
from support.problems import REDUCTIONS
from support.sweep import TOTAL, VECTOR_ISAS, Sweep, every_kernel, kernels_of, plans_named
from support.values import noise

FIRST, LAST = "channels_first", "channels_last"


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("dtype", ["bf16", "f16", "u8"])
def test_narrow_types_are_widened_to_f64(dtype, layout):
    x, sweep = noise((1, 83, 33_001 if dtype == "u8" else 4099), dtype), Sweep(every_kernel)
    means = x.astype(np.float64).mean(2, keepdims=True)
    job = run.pool.job(x, "avg_include_padding", size=[1], layout=layout)
    sweep.check(job, lambda actual: assert_close(actual, means, 1e-12))
    sweep.assert_ran({"rows"})


@pytest.mark.parametrize("sizes", [(9, 23, 29), (2, 50, 50)], ids=str)
def test_the_axes_of_a_volume_of_pixels_stay_apart(sizes):
    x = noise((2, 3, *sizes))
    job = run.pool.job(x, "avg_include_padding", size=[1, 1, 1], layout=LAST)
    assert "+" in job.desc.impl_info_str() or kernels_of(job.desc) == {"pixels_3d"}
    verify.pool(x, "avg_include_padding", size=[1, 1, 1], layout=LAST, sweep=plans_named("rows"))


@pytest.mark.parametrize("method", REDUCTIONS)
@pytest.mark.parametrize(
    ("channels", "layout"), [(3, FIRST), *((c, LAST) for c in (2, 3, 8, 43, 64, 127, 300))]
)
def test_long_windows_are_totalled(channels, layout, method):
    sweep = plans_named("total", every_kernel)
    options = {"layout": layout, "sweep": sweep}
    for dtype in "f32", "bf16", "f16":
        verify.pool(noise((2, channels, 1201), dtype), method, size=[1], **options)
    x = noise((1, channels, 1500))
    verify.pool(x, method, size=[4], post_ops=[Eltwise("relu")], **options)
    x[0, 0, 0], x[0, 1, -1], x[0, -1, 700] = np.nan, np.inf, np.nan
    verify.pool(x, method, kernel=400, stride=300, padding=100, **options)
    sweep.assert_ran(TOTAL, on=VECTOR_ISAS)


@pytest.mark.parametrize(("channels", "layout"), [(1, FIRST), (3, LAST)])
def test_a_total_of_millions_of_equal_values_keeps_six_digits(channels, layout):
    sweep = plans_named("total", every_kernel)
    job = run.pool.job(
        np.full((1, channels, 2_000_003), 0.1, np.float32), "avg_include_padding", size=[1], layout=layout
    )
    sweep.check(job, lambda means: np.testing.assert_allclose(means, 0.1, rtol=1e-6))
    sweep.assert_ran(TOTAL, on=VECTOR_ISAS)


def test_a_mean_in_f64_is_not_totalled_in_f32():
    x, sweep = noise((1, 3, 5000)), Sweep(every_kernel)
    job = run.pool.job(x, "avg_include_padding", size=[1], layout=LAST, dtype="f64")
    means = x.astype(np.float64).mean(2, keepdims=True)
    sweep.check(job, lambda actual: np.testing.assert_allclose(actual, means, rtol=0, atol=1e-14))


@pytest.mark.parametrize("dtype", ["f32", "f64", "bf16"])
@pytest.mark.parametrize("sizes", [(3,), (9001,), (7, 7), (3, 5, 4), (70, 70)], ids=str)
def test_the_gradient_of_a_global_mean_of_planes(sizes, dtype):
    x, ones, sweep = noise((2, 5, *sizes), dtype), [1] * len(sizes), Sweep(every_kernel)
    gradient = noise((2, 5, *ones), dtype, 1)
    for geometry in {"size": ones}, {"kernel": list(sizes)}:
        verify.pool_gradient(x, gradient, "avg_include_padding", layout=FIRST, sweep=sweep, **geometry)
    sweep.assert_ran({"rows"})


@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
@pytest.mark.parametrize("planes", [3, 4, 7, 130])
def test_small_planes_go_four_at_a_time(planes, method):
    sweep = plans_named("dot")
    for sizes in (4, 4), (7, 7), (3, 5, 7), (128,), (129,):
        x, options = noise((1, planes, *sizes)), {"size": [1] * len(sizes), "sweep": sweep}
        verify.pool(x, method, post_ops=[Eltwise("relu")], **options)
        x[0, 1].flat[0], x[0, -1].flat[-1] = np.inf, np.nan
        verify.pool(x, method, **options)
    sweep.assert_ran({"dot"})


@pytest.mark.parametrize("method", ["max", "avg_exclude_padding"])
def test_wide_pixels_of_a_large_map(method):
    verify.pool(noise((1, 520, 67, 62)), method, size=[1, 1], layout=LAST, sweep=Sweep(every_kernel))
