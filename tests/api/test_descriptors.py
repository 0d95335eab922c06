"""Memory descriptors, and what primitive descriptors accept, settle and report."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from api.shorthand import (
    ALG,
    ENGINE,
    NONE,
    PROP,
    TAG,
    TYPE,
    attributes,
    conv,
    md,
    pool,
    resize,
    weight_gradient,
)
from stridewise import dnnl

desc, F32, MATCH = dnnl.memory.desc, TYPE.f32, dnnl.match_mode
LIMIT = 2**31 - 1


@pytest.mark.parametrize(
    "name", [name for name in TAG.__members__ if set(name) == set("abcdefghijkl"[: len(name)])]
)
def test_a_tag_lists_the_axes_from_the_outermost(name):
    dims, order = [2 + axis % 2 for axis in range(len(name))], [ord(letter) - ord("a") for letter in name]
    stored = np.empty([dims[axis] for axis in order], np.uint8).transpose(np.argsort(order))
    assert desc(dims, F32, TAG[name]) == desc(dims, F32, list(stored.strides))
    assert desc(dims, F32, TAG[name]).describe() == f"f32 {dims} {name}"


def test_blocked_and_gapped_sizes():
    blocked = desc([2, 17, 3, 5], F32, TAG.nChw8c)
    assert (blocked.get_padded_dims(), blocked.get_strides()) == ([2, 24, 3, 5], [360, 120, 40, 8])
    assert (blocked.get_inner_blks(), blocked.get_inner_idxs(), blocked.get_size()) == ([8], [1], 2880)
    part = desc([4, 10], F32, TAG.ab).submemory_desc([2, 3], [1, 4])
    assert (part.get_submemory_offset(), part.get_size(), part.get_extent()) == (14, 80, 108)
    assert [d.get_size() for d in (NONE, md(0, 3), md(2, 3, layout="any"))] == [0, 0, 0]
    for each in (NONE, blocked, part, md(2, 3, layout="any")):
        assert desc(each.get_blob()) == each


def test_only_strides_that_lead_somewhere_count():
    assert desc([1, 16, 1, 1], F32, [16, 1, 16, 16]) == md(1, 16, 1, 1)
    assert md(0, 3, 4, layout="channels_last") == md(0, 3, 4)
    assert md(1, 3, 4, layout="channels_last") != md(1, 3, 4) != md(1, 3, 4, dtype="s32")


@given(st.data())
def test_reshape_agrees_with_numpy(data):
    shape = data.draw(st.lists(st.sampled_from([1, 2, 3, 4, 6]), min_size=1, max_size=4))
    padded = [size + data.draw(st.sampled_from([0, 0, 1])) for size in shape]
    order = data.draw(st.just(range(len(shape))) | st.permutations(range(len(shape))))
    array = np.empty(padded, np.uint8)[tuple(slice(size) for size in shape)].transpose(order)
    sizes = []
    while math.prod(sizes) < array.size or not sizes:
        left = array.size // math.prod(sizes)
        sizes.append(
            data.draw(
                st.sampled_from(
                    [n for n in range(left, 0, -1) if left % n == 0 and (n > 1 or len(sizes) < 3)]
                )
            )
        )
    result = array.reshape(sizes)
    expected = desc(sizes, TYPE.u8, list(result.strides)) if np.shares_memory(result, array) else NONE
    assert desc(array.shape, TYPE.u8, list(array.strides)).reshape(sizes, allow_empty=True) == expected


def test_permute_axes_moves_each_axis_to_its_entry():
    assert md(2, 3, 4).permute_axes([2, 0, 1]) == desc([3, 4, 2], F32, TAG.cab)


def one_axis(inputs, outputs):
    return md(1, 2, inputs), md(1, 2, outputs)


def filtered(inputs, kernel, outputs, **options):
    return conv(md(1, 2, inputs), md(3, 2, kernel), md(1, 3, outputs), **options)


def scaled(size, scale):
    return resize(md(1, 1, size), NONE, scales=[scale])


def backward_pool(hint, kernel=2):
    window = [2], [kernel], [0], [0], [0]
    return dnnl.pooling_backward.primitive_desc(ENGINE, ALG.pooling_max, *one_axis(4, 2), *window, hint)


REFUSALS = {
    "dims: got 13 axes": lambda: desc([1] * 13, F32, []),
    "dims: .* negative": lambda: desc([-(2**63), 3], F32, TAG.ab),
    r"dims: .* 2\^48 bytes": lambda: desc([2**40, 2**40], F32, TAG.ab),
    r"2\^48 bytes in this layout": lambda: desc([3, 2], F32, [2**63 - 1, 1]),
    "data type undef": lambda: desc([1], TYPE.undef, TAG.a),
    "format_tag: got abcd.* expected 3": lambda: desc([1, 2, 3], F32, TAG.nchw),
    "strides: .* one per axis": lambda: desc([2, 3], F32, [1]),
    "at least 3 on axis 0": lambda: desc([2, 3], F32, [2, 1]),
    "a stride of 0 on axis 1": lambda: desc([2, 3], F32, [3, 0]),
    "submemory_desc: .* a part of": lambda: md(4, 4).submemory_desc([2, 2], [3, 2**63 - 1]),
    "whole blocks": lambda: md(1, 16, 2, layout="8c").submemory_desc([1, 4, 2], [0, 8, 0]),
    "reshape: .* the 6 elements": lambda: md(2, 3).reshape([7]),
    "permute_axes: .* once": lambda: md(2, 3).permute_axes([1, 1]),
    "memory: .* any": lambda: dnnl.memory(md(2, layout="any"), ENGINE),
    "src: got 0 for the height": lambda: resize(md(4, 3, 0, 16), md(4, 3, 15, 17)),
    "dst: got 2147483648 for the width": lambda: resize(*one_axis(1, LIMIT + 1)),
    "src: .* 1 to 3 spatial axes": lambda: resize(md(2, 3), md(2, 3)),
    "dst: .* batch size of src": lambda: resize(md(1, 2, 3), md(2, 2, 3)),
    "dst: got 3 channels": lambda: resize(md(1, 2, 3), md(1, 3, 3)),
    "algorithm: got pooling_max": lambda: resize(*one_axis(2, 4), ALG.pooling_max),
    "cubic_a: got nan": lambda: resize(*one_axis(2, 4), ALG.resampling_cubic, cubic_a=math.nan),
    "scales: got 2 values": lambda: resize(md(1, 1, 4), NONE, scales=[2, 2]),
    "dst: got a width of 8; expected 7": lambda: resize(*one_axis(5, 8), scales=[1.5]),
    **{
        f"scales: got {s:g}".replace("+", "."): lambda s=s: scaled(4, s)
        for s in (math.nan, math.inf, 0, -1e20, 0.2)
    },
    "antialias: .* match pillow decides": lambda: resize(*one_axis(2, 4), match=MATCH.pillow, antialias=True),
    "edge: .* match torch decides": lambda: resize(
        *one_axis(2, 4), match=MATCH.torch, edge=dnnl.edge_mode.clamp
    ),
    "lanczos only with antialias": lambda: resize(*one_axis(2, 4), ALG.resampling_lanczos, match=MATCH.torch),
    "no axis to grow": lambda: resize(*one_axis(2, 4), ALG.resampling_area, match=MATCH.opencv),
    "kernel: got 0": lambda: pool(*one_axis(4, 2), 0),
    "strides: got 0": lambda: pool(*one_axis(4, 2), 2, 0),
    "dilation: got 3046875451": lambda: pool(*one_axis(4, 2), 2, 2, 3046875451),
    f"dilation: got {2**63 - 1}": lambda: filtered(4, 1, 4, dilation=2**63 - 1),
    "padding_l: got -1": lambda: filtered(4, 1, 3, pad=(-1, 0)),
    "padding_r: got -2": lambda: filtered(4, 1, 1, stride=2, pad=(0, -2)),
    "no window fits": lambda: pool(*one_axis(3, 1), 3, 2, 1),
    "only padding along the width": lambda: pool(*one_axis(1, 1), 2, 1, 1, (1, 1)),
    "indices: .* pooling_max": lambda: pool(
        *one_axis(4, 2), 2, 2, alg=ALG.pooling_avg_exclude_padding, indices=True
    ),
    "hint: got no workspace": lambda: backward_pool(dnnl.pooling_forward.primitive_desc()),
    "hint: .* another window": lambda: backward_pool(pool(*one_axis(4, 2), 3)),
    "diff_src: .* the hint's": lambda: backward_pool(pool(*one_axis(5, 2), 2, 2)),
    "expected 4, .* 0 means dense.* fit a dilation of 0": lambda: filtered(8, 3, 6, dilation=1),
    r"dst: got a width of 5; expected 6, from the 8 of src with kernel 3, .*\(0, 0\)$": lambda: filtered(
        8, 3, 5
    ),
    "src: got 2 channels; expected 4": lambda: conv(md(1, 2, 4), md(2, 3, 2, 1), md(1, 6, 4)),
    "weights: .* none of them empty": lambda: conv(md(1, 0, 4), md(3, 0, 1), md(1, 3, 4)),
    r"bias: .* expected sizes \[3\]": lambda: filtered(4, 1, 4, bias=md(2)),
    "diff_bias: got a zero": lambda: weight_gradient(filtered(4, 1, 4), md(3, 2, 1), prop=PROP.backward_bias),
    "post_ops: .* at most 32": lambda: attributes(*[("sum", 1.0)] * 33),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_the_argument(message):
    with pytest.raises(dnnl.invalid_argument, match=message):
        REFUSALS[message]()


DECLINED = {
    "got s64 and s64": lambda: resize(md(1, 1, 2, dtype="s64"), md(1, 1, 4, dtype="s64")),
    "weights: got bf16; expected f32": lambda: conv(md(1, 2, 4), md(3, 2, 1, dtype="bf16"), md(1, 3, 4)),
    "weights: got u8; expected s8": lambda: conv(
        md(1, 2, 4, dtype="u8"), md(3, 2, 1, dtype="u8"), md(1, 3, 4)
    ),
    "dst: got s8": lambda: conv(md(1, 2, 4, dtype="f16"), md(3, 2, 1, dtype="f16"), md(1, 3, 4, dtype="s8")),
    "Winograd": lambda: filtered(4, 1, 4, alg="winograd"),
}


@pytest.mark.parametrize("message", DECLINED)
def test_what_we_do_not_compute_is_unimplemented(message):
    with pytest.raises(dnnl.error, match=message) as raised:
        DECLINED[message]()
    assert raised.value.status == dnnl.status.unimplemented


def test_allow_empty_forgives_all_but_a_short_vector():
    def make(strides):
        head = ENGINE, PROP.forward_inference, ALG.pooling_max, *one_axis(4, 2)
        return dnnl.pooling_forward.primitive_desc(*head, strides, [2], [0], [0], [0], allow_empty=True)

    assert make([2]) and not make([1])
    with pytest.raises(dnnl.invalid_argument, match="strides"):
        make([])


@pytest.mark.parametrize(
    ("size", "scale", "expected"),
    [
        (88, 120 / 88, 120),
        (706, float(np.float32(224 / 706)), 224),
        (32, 1.8, 57),
        (4_800_001, 0.5, 2_400_000),
        (10, 0.7, 7),
    ],
)
def test_a_scale_or_factor_gives_the_size(size, scale, expected):
    head = ENGINE, PROP.forward_inference, ALG.resampling_linear
    by_factor = dnnl.resampling_forward.primitive_desc(*head, [scale], md(1, 1, size))
    assert scaled(size, scale).dst_desc() == by_factor.dst_desc() == md(1, 1, expected)
    assert by_factor.get_cache_blob_id() == resize(md(1, 1, size), md(1, 1, expected)).get_cache_blob_id()


def accepted(*arguments, **options):
    try:
        return bool(pool(*arguments, **options))
    except dnnl.invalid_argument as refusal:
        assert "only padding" in str(refusal)
        return False


def test_exactly_the_windows_with_no_element_are_refused():
    for size, kernel, stride, step, before, after in itertools.product(
        (1, 2, 4), (1, 2, 3), (1, 2, 3, 5), (1, 3, 5, 6), (0, 1, 4, 6, 9), (0, 2, 9)
    ):
        starts = range(-before, size + after - (kernel - 1) * step, stride)
        if starts:
            expected = all(any(0 <= start + k * step < size for k in range(kernel)) for start in starts)
            assert (
                accepted(*one_axis(size, len(starts)), kernel, stride, step - 1, (before, after)) == expected
            )


def test_one_empty_window_is_found_among_a_billion():
    size = 2**30
    assert accepted(*one_axis(size, size), 2, 1, size - 1, (size, 0))
    assert not accepted(*one_axis(size, size + 1), 2, 1, size, (size + 1, 1))


@pytest.mark.parametrize(
    ("size", "kernel", "stride", "pad", "expected"), [(5, 2, 2, 1, 3), (32, 1, 2, 0, 16), (2, 3, 3, 0, 1)]
)
def test_ceil_mode_sizes(size, kernel, stride, pad, expected):
    assert pool(*one_axis(size, expected), kernel, stride, 0, (pad, pad), ceil_mode=True)
    with pytest.raises(dnnl.invalid_argument, match=f"expected {expected}"):
        pool(*one_axis(size, expected + 1), kernel, stride, 0, (pad, pad), ceil_mode=True)


@pytest.mark.parametrize(
    ("kernel", "indices", "dtype"), [(255, False, "u8"), (256, False, "s32"), (2, True, "s64")]
)
def test_the_workspace_has_the_order_of_dst(kernel, indices, dtype):
    pd = pool(md(1, 2, kernel + 2), md(1, 2, 3, layout="channel_slice"), kernel, indices=indices)
    assert pd.workspace_desc() == md(1, 2, 3, dtype=dtype, layout="channels_last")


@pytest.mark.parametrize("shape", [(2, 3, 4, 4), (1, 1, 4, 4), (1, 3, 1, 1)])
@pytest.mark.parametrize("layout", ["channels_first", "channels_last", "8c", "any"])
def test_an_any_tensor_follows_the_other(shape, layout):
    wider = (shape[0], 5, shape[2] + 2, shape[3] + 2)
    pd = conv(md(*shape, layout=layout), md(5, shape[1], 1, 1), md(*wider, layout="any"), pad=(1, 1))
    settled = "channels_last" if layout == "any" else layout
    assert (pd.src_desc(), pd.dst_desc()) == (md(*shape, layout=settled), md(*wider, layout=settled))


def test_any_weights_are_packed_and_their_gradient_is_plain():
    weights, bias = md(2, 3, 4, 5, 6, layout="any"), md(6, layout="any")
    forward = conv(md(1, 8, 5, 6), weights, md(1, 6, 1, 1), bias)
    assert forward.weights_desc().get_format_kind() == dnnl.memory.format_kind.opaque
    blob = forward.weights_desc().get_blob()
    assert len(blob) < 296 and desc(blob) == forward.weights_desc()
    backward = weight_gradient(forward, weights, bias)
    assert backward.diff_weights_desc() == desc([2, 3, 4, 5, 6], F32, TAG.hwigo)
    assert forward.bias_desc() == backward.diff_bias_desc() == md(6)


def test_queries():
    attr = attributes(("binary", ALG.binary_add, md(1, 3, 1)))
    attr.set_scratchpad_mode(dnnl.scratchpad_mode.user)
    pd = filtered(9, 2, 4, bias=md(3), stride=3, dilation=1, pad=(1, 2), alg="auto", attr=attr)
    assert (pd.get_strides(), pd.get_dilations(), pd.get_padding_l(), pd.get_padding_r()) == (
        [3],
        [1],
        [1],
        [2],
    )
    assert (pd.get_algorithm(), pd.get_prop_kind()) == (ALG.convolution_direct, PROP.forward_training)
    assert (pd.query_s64(dnnl.query.num_of_inputs_s32), pd.query_s64(dnnl.query.num_of_outputs_s32)) == (4, 1)
    assert pd.get_primitive_attr().get_scratchpad_mode() == dnnl.scratchpad_mode.user
    assert pd.scratchpad_desc() == pd.diff_src_desc() == pd.src_desc(1) == NONE
    assert pd.get_kernel() == pd.get_factors() == []
    assert {"kind: convolution", "dst: f32 [1, 3, 4] abc", "algorithm: auto"} < set(
        pd.describe().splitlines()
    )
    assert resize(md(1, 1, 4, 8), md(1, 1, 6, 2)).get_factors() == [1.5, 0.25]
