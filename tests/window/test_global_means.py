"""Means of more terms than one f32 sum may have."""

import numpy as np
import pytest

from support import run, verify
from support.checks import assert_close
from support.sweep import Sweep, every_kernel, kernels_of, plans_named
from support.values import noise

LAST = "channels_last"


@pytest.mark.parametrize("layout", ["channels_first", LAST])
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
