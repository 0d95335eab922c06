"""The gradients of convolution and deconvolution are those of the formulas."""

import numpy as np
import pytest
from hypothesis import given

from support import verify
from support.problems import (
    PADDING_MODES,
    any_layouts,
    convolutions,
    fewer,
    guards,
    layouts,
    pick,
    weights_layouts,
)
from support.values import sprinkled

pytestmark = pytest.mark.usefixtures("isa")

plain_layouts = weights_layouts.filter(lambda layout: layout != "any")
both_gradients = pytest.mark.parametrize(
    "check", [verify.source_gradient, verify.weight_gradients], ids=["source", "weights"]
)


@given(problem=convolutions(), layout=layouts, weights_layout=weights_layouts, guard=guards)
def test_every_plan_gives_the_source_gradient(problem, layout, weights_layout, guard):
    options = {"layout": layout, "weights_layout": weights_layout, "guard": guard}
    verify.source_gradient(
        *problem.backward(), **problem.options, **options, algorithm="auto", every_plan=True
    )


@given(
    problem=convolutions(),
    with_bias=pick(True, False),
    layout=layouts,
    weights_layout=plain_layouts,
    guard=guards,
)
def test_every_plan_gives_the_weight_and_bias_gradients(problem, with_bias, layout, weights_layout, guard):
    options = {"with_bias": with_bias, "layout": layout, "weights_layout": weights_layout, "guard": guard}
    verify.weight_gradients(
        *problem.backward(), **problem.options, **options, algorithm="auto", every_plan=True
    )


@both_gradients
@given(problem=convolutions(), layout=any_layouts, guard=guards)
def test_source_and_destination_may_have_any_layouts(check, problem, layout, guard):
    check(*problem.backward(), **problem.options, layout=layout, guard=guard)


@both_gradients
@given(
    problem=pick(*PADDING_MODES).flatmap(lambda mode: convolutions(padding_mode=mode)),
    layout=layouts,
    guard=guards,
)
def test_gradients_flow_through_padding_modes(check, problem, layout, guard):
    check(*problem.backward(), **problem.options, layout=layout, guard=guard)


@both_gradients
@fewer
@given(problem=convolutions(large=True), layout=layouts)
def test_threads_and_cache_blobs_change_no_bit(check, problem, layout):
    check(*problem.backward(), **problem.options, layout=layout, threads=True)


@both_gradients
@given(problem=convolutions(transposed=False), layout=layouts)
def test_nan_reaches_only_the_gradients_that_see_it(check, problem, layout):
    x, weights, gradient = problem.backward()
    if check is verify.source_gradient:
        gradient = sprinkled(gradient, [np.nan], 0)
    else:
        x = sprinkled(x, [np.nan], 0)
    check(x, weights, gradient, **problem.options, layout=layout)
