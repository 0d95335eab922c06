"""What `execute` refuses, and what it arranges for the kernels."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from api.shorthand import (
    ALG,
    BIAS,
    DST,
    ENGINE,
    OPERAND,
    PROP,
    SRC,
    STREAM,
    TAG,
    TYPE,
    WEIGHTS,
    attributes,
    conv,
    md,
    pool,
    resize,
    weight_gradient,
)
from stridewise import dnnl
from support.tensors import Tensor


def borrow(array):
    strides = [stride // array.itemsize for stride in array.strides]
    data_type = {1: TYPE.u8, 2: TYPE.u16, 4: TYPE.f32}[array.itemsize]
    return dnnl.memory(dnnl.memory.desc(array.shape, data_type, strides), ENGINE, array)


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def run(pd, args):
    dnnl.primitive(pd).execute(STREAM, args)


def reorder(src, dst, attr=None, extra=None):
    dnnl.reorder(src, dst, attr or attributes()).execute(STREAM, {SRC: src, DST: dst, **(extra or {})})
    return dst


@pytest.mark.parametrize(
    ("arg", "replacement", "message"),
    [
        (BIAS, None, r"DNNL_ARG_BIAS: is missing; expected a memory of f32 \[3\]"),
        (WEIGHTS, dnnl.memory, "DNNL_ARG_WEIGHTS: is missing"),
        (OPERAND, None, r"DNNL_ARG_ATTR_MULTIPLE_POST_OP\(0\) \| DNNL_ARG_SRC_1: is missing"),
        (SRC, lambda: dnnl.memory(md(1, 2, 4), ENGINE, None), "DNNL_ARG_SRC: got no buffer"),
        (
            SRC,
            lambda: dnnl.memory(md(1, 2, 5), ENGINE),
            r"DNNL_ARG_SRC: got .*\[1, 2, 5\].* expected .*\[1, 2, 4\]",
        ),
        (SRC, lambda: dnnl.memory(md(1, 2, 4, dtype="s32"), ENGINE), "got a memory of s32 .* expected f32"),
        (
            SRC,
            lambda: dnnl.memory(md(1, 2, 4, layout="channels_last"), ENGINE),
            "got .* acb; expected .* abc",
        ),
    ],
)
def test_a_bad_argument_is_named_and_nothing_is_written(arg, replacement, message):
    attr = attributes(("binary", ALG.binary_mul, md(1, 3, 1)))
    pd, out = conv(md(1, 2, 4), md(3, 2, 1), md(1, 3, 4), md(3), attr=attr), Tensor(md(1, 3, 4))
    shapes = {SRC: (1, 2, 4), WEIGHTS: (3, 2, 1), BIAS: (3,), OPERAND: (1, 3, 1)}
    args = {DST: out.memory} | {key: borrow(ramp(*shape)) for key, shape in shapes.items() if key != arg}
    with pytest.raises(dnnl.invalid_argument, match=message):
        run(pd, args | ({arg: replacement()} if replacement else {}))
    out.assert_unchanged()


def test_unused_arguments_are_ignored():
    x, out = borrow(ramp(1, 1, 2)), dnnl.memory(md(1, 1, 1), ENGINE)
    pd = resize(x.get_desc(), out.get_desc())
    run(
        pd,
        {
            SRC: x,
            DST: out,
            BIAS: out,
            -5: x,
            dnnl.DNNL_ARG_SCRATCHPAD: dnnl.memory(pd.scratchpad_desc(), ENGINE),
        },
    )
    assert out.numpy().item() == 0.5


def test_scales_may_have_any_shape_but_not_any_count():
    attr, scales = attributes(), dnnl.DNNL_ARG_ATTR_SCALES | SRC
    attr.set_scales_mask(SRC, 2)
    x, out = borrow(ramp(2, 3)), dnnl.memory(md(2, 3), ENGINE)
    for shape in ((3,), (1, 3)):
        assert np.array_equal(
            reorder(x, out, attr, {scales: borrow(ramp(*shape))}).numpy(), ramp(2, 3) * ramp(3)
        )
    for wrong in (ramp(2), ramp(6)[::2], np.ones(3, np.uint8)):
        with pytest.raises(
            dnnl.invalid_argument, match=r"DNNL_ARG_ATTR_SCALES \| DNNL_ARG_SRC: .* expected f32 \[3\]"
        ):
            reorder(x, out, attr, {scales: borrow(wrong)})


@settings(max_examples=5 * settings().max_examples)
@given(st.data())
def test_exactly_the_outputs_that_share_bytes_are_refused(data):
    buffer, shape = (
        np.zeros(1 << 15, np.uint8),
        data.draw(st.lists(st.integers(1, 4), min_size=1, max_size=3)),
    )

    def view():
        dtype, strides, span = np.dtype(data.draw(st.sampled_from(["u1", "u2", "f4"]))), [0] * len(shape), 1
        for axis in data.draw(st.permutations(range(len(shape)))):
            strides[axis] = span + data.draw(st.integers(0, 9))
            span += strides[axis] * (shape[axis] - 1)
        start = data.draw(st.integers(0, 16)) * dtype.itemsize
        return np.ndarray(shape, dtype, buffer, start, [stride * dtype.itemsize for stride in strides])

    src, dst = view(), view()
    if np.shares_memory(src, dst) and src.ctypes.data != dst.ctypes.data:
        with pytest.raises(
            dnnl.invalid_argument, match="DNNL_ARG_DST: got memory that overlaps DNNL_ARG_SRC"
        ):
            reorder(borrow(src), borrow(dst))
    else:
        src[...] = 7
        assert (reorder(borrow(src), borrow(dst)).numpy() == 7).all()


def test_channel_slices_of_one_buffer_are_separate_tensors():
    whole, data = dnnl.memory.desc([2, 5, 6, 7], TYPE.f32, TAG.nhwc), ramp(2, 6, 7, 5)

    def channels(first):
        return dnnl.memory(whole.submemory_desc([2, 2, 6, 7], [0, first, 0, 0]), ENGINE, data.reshape(-1))

    def copy(src, dst):
        run(resize(src.get_desc(), dst.get_desc(), ALG.resampling_nearest), {SRC: src, DST: dst})

    copy(channels(1), channels(3))
    assert np.array_equal(data, ramp(2, 6, 7, 5)[..., [0, 1, 2, 1, 2]])
    with pytest.raises(dnnl.invalid_argument, match="overlaps"):
        copy(channels(1), channels(2))


def test_two_outputs_may_not_overlap():
    pd, data = pool(md(1, 1, 4), md(1, 1, 2), 2, 2), bytearray(8)
    outputs = {DST: pd.dst_desc(), dnnl.DNNL_ARG_WORKSPACE: pd.workspace_desc()}
    with pytest.raises(dnnl.invalid_argument, match="overlaps DNNL_ARG_WORKSPACE"):
        run(
            pd,
            {SRC: borrow(ramp(1, 1, 4))} | {arg: dnnl.memory(d, ENGINE, data) for arg, d in outputs.items()},
        )


def test_eltwise_runs_in_place_but_not_shifted_or_transposed():
    def square(src, dst):
        src, dst = borrow(src), borrow(dst)
        head = ENGINE, PROP.forward_inference, ALG.eltwise_square
        run(dnnl.eltwise_forward.primitive_desc(*head, src.get_desc(), dst.get_desc()), {SRC: src, DST: dst})

    x = ramp(9, 9)
    square(x, x)
    assert np.array_equal(x, ramp(9, 9) ** 2)
    for src, dst in ((x[1:], x[:-1]), (x, x.T)):
        with pytest.raises(dnnl.invalid_argument, match="overlaps"):
            square(src, dst)


@pytest.mark.parametrize("layout", ["channels_first", "channel_slice", "8c"])
def test_dst_may_be_a_post_ops_operand(layout):
    x, out = ramp(1, 3, 5), Tensor(md(1, 3, 5, layout=layout), ramp(1, 3, 5) * 10)
    identity, desc = np.eye(3, dtype=np.float32)[..., None], out.memory.get_desc()

    def fused(function):
        pd = conv(md(1, 3, 5), md(3, 3, 1), desc, attr=attributes(("binary", function, desc)))
        run(pd, {SRC: borrow(x), WEIGHTS: borrow(identity), DST: out.memory, OPERAND: out.memory})

    fused(ALG.binary_add)
    fused(ALG.binary_mul)
    assert np.array_equal(out.result(), x * x * 11)


@pytest.mark.parametrize("shape", [(0, 3), (2, 0)])
def test_an_empty_tensor_needs_no_buffer(shape):
    pd = resize(md(*shape, 16, 16), md(*shape, 15, 17, layout="any"))
    out = dnnl.memory(pd.dst_desc(), ENGINE)
    run(pd, {SRC: dnnl.memory(pd.src_desc(), ENGINE, None), DST: out})
    assert out.numpy().shape == (*shape, 15, 17)


@pytest.mark.parametrize("layout", ["spatial_first", "scattered", "8c"])
def test_an_empty_batch_has_zero_gradients(layout):
    weights, bias = Tensor(md(3, 2, 2, layout=layout)), Tensor(md(3))
    forward = conv(md(0, 2, 4), md(3, 2, 2), md(0, 3, 3))
    pd = weight_gradient(forward, weights.memory.get_desc(), md(3))
    run(pd, {dnnl.DNNL_ARG_DIFF_WEIGHTS: weights.memory, dnnl.DNNL_ARG_DIFF_BIAS: bias.memory})
    assert not weights.result().any() and not bias.result().any()


def test_the_bias_gradient_alone_needs_no_source():
    gradient, bias = ramp(2, 3, 3), Tensor(md(3))
    pd = weight_gradient(conv(md(2, 2, 4), md(3, 2, 2), md(2, 3, 3)), md(3, 2, 2), md(3), PROP.backward_bias)
    run(pd, {dnnl.DNNL_ARG_DIFF_DST: borrow(gradient), dnnl.DNNL_ARG_DIFF_BIAS: bias.memory})
    assert np.array_equal(bias.result(), gradient.sum((0, 2)))


def test_weights_pass_through_packings_types_scales_and_sums(isa):
    def packed(dtype, alg):
        weights = md(5, 9, 3, 3, dtype=dtype, layout="any")
        return dnnl.memory(
            conv(md(1, 9, 6, 6, dtype=dtype), weights, md(1, 5, 4, 4), alg=alg).weights_desc(), ENGINE
        )

    values, attr = ramp(5, 9, 3, 3) % 61, attributes(("sum", 1.0))
    attr.set_scales_mask(SRC, 1)
    blocked = reorder(borrow(values), dnnl.memory(md(5, 9, 3, 3, layout="8c"), ENGINE))
    direct = reorder(blocked, packed("f32", "direct"))
    winograd = reorder(reorder(direct, packed("bf16", "direct")), packed("f32", "winograd"))
    reorder(direct, winograd, attr, {dnnl.DNNL_ARG_ATTR_SCALES | SRC: borrow(ramp(5))})
    result = reorder(winograd, dnnl.memory(md(5, 9, 3, 3, dtype="s32", layout="spatial_first"), ENGINE))
    assert np.array_equal(result.numpy(), values * (ramp(5, 1, 1, 1) + 1))


@pytest.mark.parametrize("count", [1, 1000, 3 << 20])
def test_allocations_are_aligned(count):
    assert dnnl.memory(md(count), ENGINE).numpy().ctypes.data % 64 == 0


def test_an_impossible_allocation_raises():
    with pytest.raises(MemoryError):
        dnnl.memory(md(2**46), ENGINE)


@pytest.mark.parametrize("level", ["0", "1"])
def test_the_log_has_each_plan_and_call(level):
    program = "from api.shorthand import *; outputs(dnnl.primitive(resize(md(1, 2, 4), md(1, 2, 8))))"
    environment = os.environ | {"STRIDEWISE_VERBOSE": level}
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=Path(__file__).parents[1],
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    events = [
        line.split()[1]
        for line in done.stderr.splitlines()
        if "resampling" in line and "f32 [1, 2, 8] abc" in line
    ]
    assert events == (["plan", "call"] if level == "1" else [])
