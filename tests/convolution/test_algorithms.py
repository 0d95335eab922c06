"""Direct and Winograd convolution, and the errors that each may make."""

import pytest
from hypothesis import given

from stridewise import dnnl
from support import reference, run, verify
from support.checks import relative_error
from support.problems import (
    GROUPINGS,
    PADDING_MODES,
    convolutions,
    fewer,
    guards,
    layouts,
    pick,
    post_op_names,
    post_ops,
    weights_layouts,
)
from support.values import noise

pytestmark = pytest.mark.usefixtures("isa")


def three_by_three(**kwargs):
    return convolutions(GROUPINGS["dense"], three_by_three=True, **kwargs)


padded = pick(None, None, *PADDING_MODES).flatmap(lambda mode: three_by_three(padding_mode=mode))


@given(problem=padded, layout=layouts, weights_layout=weights_layouts, guard=guards)
def test_every_winograd_plan_follows_the_formulas(problem, layout, weights_layout, guard):
    options = {"algorithm": "winograd", "layout": layout, "weights_layout": weights_layout, "guard": guard}
    verify.convolve(*problem.forward(), **problem.options, **options, every_plan=True)
    verify.source_gradient(*problem.backward(), **problem.options, **options, every_plan=True)


@given(problem=three_by_three(), names=post_op_names(), layout=layouts)
def test_winograd_applies_post_ops(problem, names, layout):
    chain = post_ops(names, problem.output_shape)
    verify.convolve(
        *problem.forward(),
        **problem.options,
        algorithm="winograd",
        post_ops=chain,
        layout=layout,
        guard="end",
    )


@fewer
@given(problem=three_by_three(large=True), layout=layouts)
def test_threads_and_cache_blobs_change_no_bit_of_winograd(problem, layout):
    options = problem.options | {"layout": layout, "threads": True}
    verify.convolve(*problem.forward(), **options, algorithm="winograd", weights_layout="any")
    verify.weight_gradients(*problem.backward(), **options, algorithm="auto")


@pytest.mark.parametrize("algorithm", verify.BOUNDS)
@pytest.mark.parametrize(
    ("channels", "side"), [(16, 30), pytest.param(64, 28, marks=pytest.mark.slow), (512, 14)]
)
def test_every_plan_keeps_the_error_bound_up_to_4608_terms(channels, side, algorithm):
    def assert_bound(name, *arrays):
        expected = getattr(reference, name)(*arrays, padding=1)

        def check(actual):
            assert relative_error(actual, expected) <= verify.BOUNDS[algorithm]

        getattr(run, name).job(*arrays, padding=1, algorithm=algorithm).check_every_plan(check)

    wide, narrow = noise((1, channels, side, side)), noise((1, 32, side, side))
    assert_bound("convolve", wide, noise((32, channels, 3, 3)))
    assert_bound("source_gradient", narrow, noise((channels, 32, 3, 3)), wide)


@pytest.mark.parametrize("algorithm", ["direct", "auto"])
@pytest.mark.parametrize(("channels", "groups"), [(32, 1), (32, 32), (1, 1)])
def test_weight_gradients_keep_the_error_bound_at_4608_terms(channels, groups, algorithm):
    shape = (2, channels, 48, 48)
    arrays = noise(shape), noise((channels, channels // groups, 3, 3)), noise(shape, seed=1)
    actual, _ = run.weight_gradients(*arrays, groups=groups, padding=1, algorithm=algorithm)
    expected, _ = reference.weight_gradients(*arrays, groups=groups, padding=1)
    assert relative_error(actual, expected) <= verify.BOUNDS[algorithm]


@pytest.mark.parametrize(
    ("asked", "chosen"), [("direct", "direct"), ("winograd", "winograd"), ("auto", "winograd")]
)
def test_a_large_three_by_three_layer_reports_its_algorithm(asked, chosen):
    job = run.convolve.job(
        noise((1, 64, 56, 56)), noise((64, 64, 3, 3)), padding=1, algorithm=asked, weights_layout="any"
    )
    assert job.desc.get_algorithm() == getattr(dnnl.algorithm, f"convolution_{chosen}")
    assert ("winograd" in job.desc.impl_info_str()) == (chosen == "winograd")


@pytest.mark.parametrize(("kernel", "stride"), [(1, 1), (2, 2), (3, 4)])
def test_winograd_is_refused_where_it_does_not_apply(kernel, stride):
    with pytest.raises(dnnl.error, match=r"(?i)winograd"):
        run.convolve(
            noise((1, 16, 9, 9)), noise((16, 16, kernel, kernel)), stride=stride, algorithm="winograd"
        )
