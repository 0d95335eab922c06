"""Small groups on small maps, which share their copies."""

import pytest

from support import verify
from support.attributes import Eltwise
from support.problems import Convolution
from support.sweep import every_kernel, plans_named

GEOMETRIES = {
    "1x1": ((3, 3), (1, 1), {}),
    "column": ((5, 4), (3, 1), {"padding": [1, 0]}),
    "strided": ((7, 7), (3, 3), {"stride": 2, "padding": 1}),
    "reflected": ((4, 5), (3, 1), {"padding": [1, 0], "padding_mode": "reflect"}),
}


@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
@pytest.mark.parametrize(("groups", "inputs", "outputs"), [(37, 6, 6), (21, 40, 19), (64, 4, 2)])
@pytest.mark.parametrize("geometry", GEOMETRIES.values(), ids=GEOMETRIES)
def test_every_direction(geometry, groups, inputs, outputs, layout):
    sizes, kernel, options = geometry
    problem = Convolution(
        (2, groups * inputs, *sizes), (groups * outputs, inputs, *kernel), {"groups": groups, **options}
    )
    sweep = plans_named("direct", every_kernel)
    options = {"layout": layout, "sweep": sweep, **problem.options}
    verify.convolve(*problem.forward(), post_ops=[Eltwise("tanh")], **options)
    verify.source_gradient(*problem.backward(), **options)
    verify.weight_gradients(*problem.backward(), **options)
    sweep.assert_ran({"direct"})
