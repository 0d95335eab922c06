"""The C API through cffi: what oneDNN cannot be asked about, and bad input."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stridewise as sw
from stridewise import dnnl
from stridewise.capi import DNNL_MEMORY_ALLOCATE, ffi, last_error, lib
from support import reference
from support.tensors import ENGINE as PYTHON_ENGINE
from support.values import noise

NULL, ONES, ZEROS = ffi.NULL, [1, 1], [0, 0]
TYPES = {"float32": lib.dnnl_f32, "uint8": lib.dnnl_u8, "int8": lib.dnnl_s8, "int32": lib.dnnl_s32}
SRC, WEIGHTS, BIAS, DST = lib.DNNL_ARG_SRC, lib.DNNL_ARG_WEIGHTS, lib.DNNL_ARG_BIAS, lib.DNNL_ARG_DST


def made(c_type, function, *arguments):
    result = ffi.new(f"dnnl_{c_type}_t*")
    assert getattr(lib, f"dnnl_{function}")(result, *arguments) == 0, last_error()
    return result if c_type.endswith("_desc") and c_type != "primitive_desc" else result[0]


ENGINE = made("engine", "engine_create", lib.dnnl_cpu, 0)
STREAM = made("stream", "stream_create", ENGINE, 1)


def describe(array):
    return made(
        "memory_desc", "memory_desc_init_by_strides", array.ndim, array.shape, TYPES[array.dtype.name], NULL
    )


def execute(pd, arrays, primitive=None):
    args = [
        (arg, made("memory", "memory_create", describe(a), ENGINE, ffi.from_buffer(a))) for arg, a in arrays
    ]
    return lib.dnnl_primitive_execute(
        primitive or made("primitive", "primitive_create", pd), STREAM, len(args), args
    )


def plan(op, attr=NULL):
    return made("primitive_desc", "primitive_desc_create", op, attr, ENGINE, NULL)


def convolution(*tensors):
    return made(
        "convolution_desc", "convolution_forward_desc_init", lib.dnnl_forward, 3, *tensors, ONES, ZEROS, NULL
    )


def resizing(source, result):
    return made(
        "resampling_desc",
        "resampling_forward_desc_init",
        lib.dnnl_forward,
        lib.dnnl_resampling_linear,
        NULL,
        describe(source),
        describe(result),
    )


@pytest.mark.parametrize("at_run_time", [False, True])
def test_int8_scales_come_after_the_bias(isa, at_run_time):
    x, w, bias = noise([1, 5, 6, 6], "u8"), noise([3, 5, 3, 3], "s8"), np.int32([900, -7000, 3])
    scales, points, y = (
        np.float32([2**-9, 2**-10, 2**-8]),
        np.int32([[17], [100]]),
        np.empty((1, 3, 4, 4), np.uint8),
    )
    attr = made("primitive_attr", "primitive_attr_create")
    later = np.uint32([0x7FC000D0]).view(np.float32)
    assert (
        lib.dnnl_primitive_attr_set_output_scales(
            attr, 3, 2, ffi.from_buffer("float[]", later if at_run_time else scales)
        )
        == 0
    )
    arrays = [(SRC, x), (WEIGHTS, w), (BIAS, bias), (DST, y)]
    for arg, point in zip((SRC, DST), points, strict=True):
        assert (
            lib.dnnl_primitive_attr_set_zero_points(
                attr, arg, 1, 0, [lib.DNNL_RUNTIME_S32_VAL if at_run_time else point[0]]
            )
            == 0
        )
        arrays += [(lib.DNNL_ARG_ATTR_ZERO_POINTS | arg, point)] * at_run_time
    arrays += [(lib.DNNL_ARG_ATTR_OUTPUT_SCALES, scales)] * at_run_time
    assert execute(plan(convolution(*map(describe, (x, w, bias, y))), attr), arrays) == 0, last_error()
    sums = reference.convolve(x - 17.0, w.astype(float), bias.astype(float))
    np.testing.assert_array_equal(y, np.rint(sums * scales[:, None, None] + 100).clip(0, 255))


def test_a_reorder_scales_each_channel():
    x, y, attr = (
        np.float32([[1, 2], [3, 400]]),
        np.empty((2, 2), np.int8),
        made("primitive_attr", "primitive_attr_create"),
    )
    lib.dnnl_primitive_attr_set_output_scales(attr, 2, 1, [10, -2])
    pd = made(
        "primitive_desc", "reorder_primitive_desc_create", describe(x), ENGINE, describe(y), ENGINE, attr
    )
    assert execute(pd, [(SRC, x), (DST, y)]) == 0 and y.tolist() == [[10, 20], [-6, -128]]


def test_a_scaled_eltwise_keeps_the_numbers_of_later_post_ops():
    x, y, operand = np.float32([[[-1, 2]]]), np.empty((1, 1, 2), np.float32), np.float32([[[10, 20]]])
    ops, attr = made("post_ops", "post_ops_create"), made("primitive_attr", "primitive_attr_create")
    lib.dnnl_post_ops_append_eltwise(ops, 3, lib.dnnl_eltwise_relu, 0, 0)
    lib.dnnl_post_ops_append_binary(ops, lib.dnnl_binary_add, describe(operand))
    lib.dnnl_primitive_attr_set_post_ops(attr, ops)
    second = 2 * lib.DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE | lib.DNNL_ARG_SRC_1
    assert execute(plan(resizing(x, y), attr), [(SRC, x), (DST, y), (second, operand)]) == 0
    assert y.ravel().tolist() == [10, 26]
    scale, kind = ffi.new("float*"), ffi.new("dnnl_alg_kind_t*")
    assert lib.dnnl_post_ops_get_params_eltwise(ops, 0, scale, kind, NULL, NULL) == 0
    assert (scale[0], kind[0], lib.dnnl_post_ops_len(ops)) == (3, lib.dnnl_eltwise_relu, 2)


def test_backward_bias_computes_the_bias_gradient_alone_whatever_the_padding_kind():
    x, w, bias, gradient = (
        noise([2, 3, 5, 5]),
        noise([4, 3, 3, 3]),
        np.empty(4, np.float32),
        noise([2, 4, 3, 3]),
    )
    op = made(
        "convolution_desc",
        "convolution_backward_weights_desc_init",
        1,
        *map(describe, (x, w, bias, gradient)),
        ONES,
        ZEROS,
        NULL,
    )
    op.prop_kind, op.padding_kind = lib.dnnl_backward_bias, 12345
    assert execute(plan(op), [(lib.DNNL_ARG_DIFF_DST, gradient), (lib.DNNL_ARG_DIFF_BIAS, bias)]) == 0
    np.testing.assert_allclose(bias, gradient.sum((0, 2, 3)), 1e-5)


def test_blobs_pass_between_c_and_python():
    x, y = np.float32([[[0, 4]]]), np.empty((1, 1, 4), np.float32)
    pd, size = plan(resizing(x, y)), ffi.new("size_t*")
    primitive = made("primitive", "primitive_create", pd)
    assert lib.dnnl_primitive_get_cache_blob(primitive, size, NULL) == 0
    blob = ffi.new("uint8_t[]", size[0])
    assert lib.dnnl_primitive_get_cache_blob(primitive, ffi.new("size_t*", 8), blob) == 2 and not any(blob)
    assert lib.dnnl_primitive_get_cache_blob(primitive, size, blob) == 0
    again = dnnl.primitive.from_cache_blob(PYTHON_ENGINE, bytes(blob)).get_cache_blob()
    restored = made("primitive", "primitive_create_from_cache_blob", pd, len(again), again)
    assert execute(pd, [(SRC, x), (DST, y)], restored) == 0 and y.ravel().tolist() == [0, 1, 3, 4]
    out = ffi.new("dnnl_primitive_t*")
    assert lib.dnnl_primitive_create_from_cache_blob(out, pd, len(again) - 1, again) == 2 and not out[0]


def test_the_iterator_offers_every_plan_with_its_own_packed_weights(isa):
    data, weights = (
        describe(np.empty((1, 32, 12, 12), np.float32)),
        describe(np.empty((32, 32, 3, 3), np.float32)),
    )
    weights.format_kind = lib.dnnl_format_kind_any
    op = convolution(data, weights, NULL, describe(np.empty((1, 32, 10, 10), np.float32)))
    iterator, seen = (
        made("primitive_desc_iterator", "primitive_desc_iterator_create", op, NULL, ENGINE, NULL),
        {},
    )
    while pd := lib.dnnl_primitive_desc_iterator_fetch(iterator):
        chosen = ffi.new("dnnl_convolution_desc_t**")
        assert lib.dnnl_primitive_desc_query(pd, lib.dnnl_query_convolution_d, 0, chosen) == 0
        seen[chosen[0].alg_kind] = lib.dnnl_primitive_desc_query_md(pd, lib.dnnl_query_weights_md, 0)
        status = lib.dnnl_primitive_desc_iterator_next(iterator)
    assert status == lib.dnnl_iterator_ends and set(seen) == {
        lib.dnnl_convolution_direct,
        lib.dnnl_convolution_winograd,
    }
    assert not lib.dnnl_memory_desc_equal(*seen.values())
    assert all(made("memory", "memory_create", desc, ENGINE, DNNL_MEMORY_ALLOCATE) for desc in seen.values())


@pytest.mark.parametrize(
    "name", [name for name in dir(lib) if "dnn" in name and callable(getattr(lib, name))]
)
def test_null_for_every_pointer_is_survived_and_refused(name):
    function = getattr(lib, name)
    signature = ffi.typeof(function)
    result = function(*(NULL if kind.kind == "pointer" else 0 for kind in signature.args))
    if name.endswith(("_destroy", "set_verbose")):
        assert result == 0
    elif "status" in signature.result.cname:
        assert result == lib.dnnl_invalid_arguments and "expected" in last_error()


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("ndims", 13, "13 axes"),
        ("ndims", -1, "-1 axes"),
        ("data_type", 99, "data_type"),
        ("format_kind", 3, "blob"),
        ("format_kind", 9, "format_kind"),
        ("offset0", -1, "offset0"),
        ("dims", [-5], "negative"),
    ],
)
def test_a_spoiled_descriptor_is_refused_and_nothing_is_written(field, value, message):
    desc, op = describe(np.empty((1, 2, 3), np.float32)), ffi.new("dnnl_resampling_desc_t*", {"alg_kind": 77})
    setattr(desc, field, value)
    assert (
        lib.dnnl_resampling_forward_desc_init(
            op, lib.dnnl_forward, lib.dnnl_resampling_linear, [2], desc, NULL
        )
        == 2
    )
    assert message in last_error() and op.alg_kind == 77 and lib.dnnl_memory_desc_get_size(desc) == 0


def test_bad_arguments_of_a_call_leave_the_output_alone():
    x, y = noise([1, 1, 2]), np.zeros((1, 1, 4), np.float32)
    pd = plan(resizing(x, y))
    for arrays, message in [
        ([], "DNNL_ARG_SRC: is missing"),
        ([(SRC, x), (SRC, x)], "twice"),
        ([(SRC, noise([1, 1, 3]))], "[1, 1, 3]"),
    ]:
        assert execute(pd, [*arrays, (DST, y)]) == 2 and message in last_error() and not y.any()


def test_what_is_not_served_is_unimplemented():
    assert (
        lib.dnnl_memory_desc_init_by_tag(ffi.new("dnnl_memory_desc_t*"), 4, [8] * 4, lib.dnnl_f32, 9999) == 3
    )
    op = convolution(
        describe(noise([1, 1, 3, 3], "s32")),
        describe(noise([1, 1, 3, 3])),
        NULL,
        describe(noise([1, 1, 1, 1])),
    )
    assert (
        lib.dnnl_primitive_desc_create(ffi.new("dnnl_primitive_desc_t*"), op, NULL, ENGINE, NULL) == 3
        and "s32" in last_error()
    )


def test_a_negative_verbose_level_is_refused():
    assert lib.dnnl_set_verbose(-1) == 2 and last_error().startswith("level: got -1")


def test_each_thread_has_its_own_message():
    lib.dnnl_stream_wait(NULL)
    with ThreadPoolExecutor(1) as other:
        assert other.submit(last_error).result() == "" and last_error().startswith("stream: got NULL")


def test_backward_resampling_takes_its_sizes_from_factors():
    op = made(
        "resampling_desc",
        "resampling_backward_desc_init",
        lib.dnnl_resampling_linear,
        [2, 1.5],
        describe(noise([1, 2, 3, 4])),
        NULL,
    )
    assert list(op.diff_dst_desc.dims[0:4]) == [1, 2, 6, 6] and plan(op)


def test_only_a_primitive_desc_is_tuned(no_plans):
    source = describe(noise([1, 2, 3, 4]))
    with sw.tuning(0):
        op = made(
            "resampling_desc",
            "resampling_forward_desc_init",
            lib.dnnl_forward,
            lib.dnnl_resampling_linear,
            [2, 2],
            source,
            NULL,
        )
        assert not sw.stored_plans()
        plan(op)
        assert len(sw.stored_plans()) == 1


def test_backward_eltwise():
    x, given, result = noise([2, 3, 4]), noise([2, 3, 4])[::-1].copy(), np.zeros((2, 3, 4), np.float32)
    op = made(
        "eltwise_desc", "eltwise_backward_desc_init", lib.dnnl_eltwise_relu, describe(x), describe(x), 0, 0
    )
    assert execute(plan(op), [(SRC, x), (lib.DNNL_ARG_DIFF_DST, given), (lib.DNNL_ARG_DIFF_SRC, result)]) == 0
    assert np.array_equal(result, given * (x > 0))


@pytest.mark.parametrize(("point", "status"), [(0, 0), (1, 3)])
def test_weights_may_have_a_zero_point_of_zero(point, status):
    attr = made("primitive_attr", "primitive_attr_create")
    assert lib.dnnl_primitive_attr_set_zero_points(attr, WEIGHTS, 1, 0, [point]) == 0
    x = describe(noise([1, 1, 1, 1], "u8"))
    op = convolution(x, describe(noise([1, 1, 1, 1], "s8")), NULL, x)
    assert lib.dnnl_primitive_desc_create(ffi.new("dnnl_primitive_desc_t*"), op, attr, ENGINE, NULL) == status


def test_backward_data_of_bytes_has_output_scales():
    given, w, result = (
        noise([1, 3, 2, 2], "u8"),
        noise([3, 2, 1, 1], "s8"),
        np.zeros((1, 2, 2, 2), np.float32),
    )
    tensors = map(describe, (result, w, given))
    op = made("convolution_desc", "convolution_backward_data_desc_init", 1, *tensors, ONES, ZEROS, NULL)
    attr = made("primitive_attr", "primitive_attr_create")
    assert lib.dnnl_primitive_attr_set_output_scales(attr, 2, 2, [0.5, 4]) == 0
    arrays = [(lib.DNNL_ARG_DIFF_DST, given), (WEIGHTS, w), (lib.DNNL_ARG_DIFF_SRC, result)]
    assert execute(plan(op, attr), arrays) == 0, last_error()
    assert np.array_equal(result, np.einsum("nohw,oi,i->nihw", np.int64(given), w[..., 0, 0], [0.5, 4]))


def test_either_pooling_query_answers():
    x = describe(noise([1, 1, 2, 2]))
    pd = plan(
        made(
            "pooling_desc",
            "pooling_forward_desc_init",
            lib.dnnl_forward,
            lib.dnnl_pooling_max,
            x,
            x,
            ONES,
            ONES,
            ZEROS,
            NULL,
        )
    )
    op = ffi.new("dnnl_pooling_v2_desc_t**")
    assert lib.dnnl_primitive_desc_query(pd, lib.dnnl_query_pooling_v2_d, 0, op) == 0 and op[0].kernel[1] == 1


def test_a_parent_stands_for_its_submemory():
    x, y = noise([1, 2, 3]), np.zeros((1, 5, 3), np.float32)
    part = made("memory_desc", "memory_desc_init_submemory", describe(y), x.shape, [0, 2, 0])
    pd = made("primitive_desc", "reorder_primitive_desc_create", describe(x), ENGINE, part, ENGINE, NULL)
    assert execute(pd, [(SRC, x), (DST, y[:, :3].copy())]) == 2
    assert execute(pd, [(SRC, x), (DST, y)]) == 0, last_error()
    assert np.array_equal(y, np.pad(x, [(0, 0), (2, 1), (0, 0)]))
