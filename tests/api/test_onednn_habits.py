"""What programs written for oneDNN count on."""

import numpy as np
import pytest

from stridewise import dnnl
from support.tensors import ENGINE, STREAM, describe, describe_array
from support.values import noise

SRC, WEIGHTS, BIAS, DST = dnnl.DNNL_ARG_SRC, dnnl.DNNL_ARG_WEIGHTS, dnnl.DNNL_ARG_BIAS, dnnl.DNNL_ARG_DST
FORWARD, DIRECT = dnnl.prop_kind.forward_inference, dnnl.algorithm.convolution_direct
POINTWISE = [1], [0], [0]


def memory(array):
    return dnnl.memory(describe_array(array), ENGINE, array)


def run(pd, arrays):
    dnnl.primitive(pd).execute(STREAM, {arg: memory(array) for arg, array in arrays.items()})


def pointwise(*tensors, attr=None):
    descs = [each if isinstance(each, dnnl.memory.desc) else describe_array(each) for each in tensors]
    return dnnl.convolution_forward.primitive_desc(ENGINE, FORWARD, DIRECT, *descs, *POINTWISE, attr)


def pooling(size, kernel, stride, before, outputs, name="max", prop=FORWARD):
    data = describe([1, 1, size], "f32"), describe([1, 1, outputs], "f32")
    alg = dnnl.algorithm[f"pooling_{name}"]
    return dnnl.pooling_forward.primitive_desc(
        ENGINE, prop, alg, *data, [stride], [kernel], [0], [before], [0]
    )


def scaled(arg, mask):
    attr = dnnl.primitive_attr()
    attr.set_scales(arg, mask, [])
    return attr


@pytest.mark.parametrize(
    "request_",
    [
        lambda: dnnl.memory.desc([2, 3], dnnl.memory.data_type.f32, [0, 1]),
        lambda: pooling(4, 2, 2, 2, 3),
        lambda: pointwise(noise([1, 2, 3]), noise([2, 2, 1]), noise([1, 2, 3]), attr=scaled(SRC, 0)),
        lambda: pointwise(
            noise([1, 2, 3], "u8"), noise([2, 2, 1], "s8"), noise([1, 2, 3]), attr=scaled(SRC, 2)
        ),
        lambda: dnnl.primitive_attr().set_zero_points_mask(WEIGHTS, 0),
        lambda: dnnl.primitive_attr().set_scales(WEIGHTS, 3, [32, 1]),
    ],
)
def test_a_sound_request_that_we_do_not_serve_is_unimplemented(request_):
    with pytest.raises(dnnl.invalid_argument) as raised:
        request_()
    assert raised.value.status == dnnl.status.unimplemented


@pytest.mark.parametrize(
    ("name", "result", "gradient"),
    [("max", 4, [0, 6]), ("avg_include_padding", 2, [2, 2]), ("avg_exclude_padding", 3, [3, 3])],
)
def test_a_first_window_may_overhang_by_less_than_a_stride(name, result, gradient):
    pd = pooling(2, 3, 2, 0, 1, name, dnnl.prop_kind.forward_training)
    x, y, workspace = np.float32([[[2, 4]]]), np.float32([[[0]]]), np.uint8([[[0]]])
    run(pd, {SRC: x, DST: y, dnnl.DNNL_ARG_WORKSPACE: workspace})
    backward = dnnl.pooling_backward.primitive_desc(
        ENGINE, pd.get_algorithm(), pd.src_desc(), pd.dst_desc(), [2], [3], [0], [0], [0], pd
    )
    six = np.float32([[[6]]])
    run(
        backward, {dnnl.DNNL_ARG_DIFF_SRC: x, dnnl.DNNL_ARG_DIFF_DST: six, dnnl.DNNL_ARG_WORKSPACE: workspace}
    )
    assert y.item() == result and x.ravel().tolist() == gradient


@pytest.mark.parametrize("source", ["u8", "s8"])
@pytest.mark.parametrize(("groups", "stride"), [(1, 1), (1, 2), (24, 1), (24, 2), (2, 3)])
def test_backward_data_of_bytes(low_precision_isa, source, groups, stride):
    size = (13 - 1) * stride + 1
    gradient, w = noise([2, 24, 13, 13], source), noise([groups, 24 // groups, 48 // groups, 3, 3], "s8")
    results = []
    for types in (source, "s8", "s32"), ("f64", "f64", "f64"):
        kinds = [np.dtype({"u8": "u1", "s8": "i1", "s32": "i4", "f64": "f8"}[name]) for name in types]
        arrays = np.zeros((2, 48, size, size), kinds[2]), w.astype(kinds[1]), gradient.astype(kinds[0])
        pd = dnnl.convolution_backward_data.primitive_desc(
            ENGINE,
            DIRECT,
            *map(describe_array, arrays),
            [stride] * 2,
            [1, 1],
            [1, 1],
            dnnl.convolution_forward.primitive_desc(),
        )
        run(pd, dict(zip((dnnl.DNNL_ARG_DIFF_SRC, WEIGHTS, dnnl.DNNL_ARG_DIFF_DST), arrays, strict=True)))
        results.append(arrays[0])
    assert results[1].any() and np.array_equal(*results)


def test_destination_scales_for_each_channel(isa):
    x, w, y = noise([1, 5, 9], "u8"), noise([3, 5, 1], "s8"), np.zeros((1, 3, 9), np.int8)
    scales = np.float32([256, 1024, 512])
    run(
        pointwise(x, w, y, attr=scaled(DST, 2)),
        {SRC: x, WEIGHTS: w, DST: y, dnnl.DNNL_ARG_ATTR_SCALES | DST: scales},
    )
    assert np.array_equal(y[0], np.rint(w[..., 0] @ np.float64(x[0]) / scales[:, None]).clip(-128, 127))


def test_execute_takes_a_parent_and_reshaped_parameters():
    x, w, bias, y = noise([1, 4, 6]), noise([6, 2, 1]), noise([1, 6, 1, 1]), np.zeros((1, 10, 6), np.float32)
    part = describe_array(y).submemory_desc([1, 6, 6], [0, 3, 0])
    run(pointwise(x, w.reshape(2, 3, 2, 1), bias.ravel(), part), {SRC: x, WEIGHTS: w, BIAS: bias, DST: y})
    expected = (w.reshape(2, 3, 2) @ x.reshape(2, 2, 6)).reshape(6, 6) + bias.reshape(6, 1)
    np.testing.assert_allclose(y[0, 3:9], expected, atol=1e-5)
    assert not y[0, :3].any() and not y[0, 9:].any()
    with pytest.raises(ValueError, match="DNNL_ARG_DST: got a memory"):
        run(pointwise(x, w.reshape(2, 3, 2, 1), part), {SRC: x, WEIGHTS: w, DST: y[:, :8].copy()})


@pytest.mark.parametrize(
    ("arg", "shape"),
    [(SRC, [8, 4, 6]), (WEIGHTS, [64, 4, 1]), (WEIGHTS, [1, 4, 6, 1]), (WEIGHTS, [24]), (BIAS, [2, 3])],
)
def test_a_mistake_in_sizes_is_neither_a_parent_nor_a_reshape(arg, shape):
    arrays = {SRC: noise([1, 4, 6]), WEIGHTS: noise([6, 4, 1]), BIAS: noise([6]), DST: noise([1, 6, 6])}
    with pytest.raises(ValueError, match="got a memory"):
        run(pointwise(*arrays.values()), arrays | {arg: noise(shape)})


def test_a_reorder_in_place():
    x = noise([2, 30, 700])
    expected, flat = x.swapaxes(1, 2).flatten(), x.ravel()
    src, dst = memory(x), dnnl.memory(describe(x.shape, "f32", "channels_last"), ENGINE, flat)
    dnnl.reorder(src, dst).execute(STREAM, src, dst)
    assert np.array_equal(flat, expected)


def test_the_destination_as_a_later_operand():
    x, w, y = noise([1, 600, 6]), noise([3, 600, 1]), noise([1, 3, 6])
    post_ops, attr = dnnl.post_ops(), dnnl.primitive_attr()
    post_ops.append_eltwise(dnnl.algorithm.eltwise_relu)
    post_ops.append_binary(dnnl.algorithm.binary_add, describe_array(y))
    attr.set_post_ops(post_ops)
    expected, operand = (
        np.maximum(w[..., 0] @ x[0], 0) + y,
        dnnl.DNNL_ARG_ATTR_MULTIPLE_POST_OP(1) | dnnl.DNNL_ARG_SRC_1,
    )
    run(pointwise(x, w, y, attr=attr), {SRC: x, WEIGHTS: w, DST: y, operand: y})
    np.testing.assert_allclose(y, expected, atol=1e-3)


def test_the_default_fpmath_mode_reaches_later_attributes():
    dnnl.set_default_fpmath_mode(dnnl.fpmath_mode.bf16)
    attr = dnnl.primitive_attr()
    dnnl.set_default_fpmath_mode(dnnl.fpmath_mode.strict)
    assert attr.get_fpmath_mode() == dnnl.fpmath_mode.bf16 != dnnl.primitive_attr().get_fpmath_mode()


def test_offsetof_is_static_too():
    assert dnnl.Pointer.offsetof(dnnl.engine, "kind") == ENGINE.offsetof(dnnl.engine, "kind") == -1
