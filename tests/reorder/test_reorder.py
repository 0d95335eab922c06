"""Reorders between layouts and types, with and without quantisation."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stridewise import dnnl
from support.attributes import Eltwise, Sum
from support.checks import assert_close, assert_same_bits
from support.run.elementwise import reorder
from support.tensors import LAYOUTS, STREAM, Tensor, describe
from support.values import CHANNELS, DTYPES, FLOATS, INTEGERS, noise

SRC, DST = dnnl.DNNL_ARG_SRC, dnnl.DNNL_ARG_DST

layouts = st.tuples(st.sampled_from(LAYOUTS), st.sampled_from(LAYOUTS))
shapes = st.builds(
    lambda batch, channels, spatial: [batch, channels, *spatial],
    st.integers(1, 3),
    st.sampled_from([*CHANNELS, 24, 29]),
    st.lists(st.sampled_from([1, 2, 5, 16, 19]), min_size=1, max_size=3),
)


def random_bits(shape, dtype):
    size = int(np.prod(shape)) * DTYPES[dtype].itemsize
    return np.frombuffer(np.random.default_rng(0).bytes(size), DTYPES[dtype]).reshape(shape)


def copied(src, dst):
    dnnl.reorder(src.memory, dst.memory).execute(STREAM, src.memory, dst.memory)
    return dst


@given(shapes, layouts, st.sampled_from(list(DTYPES)), st.sampled_from([None, "start", "end"]))
def test_one_type_is_copied_bit_for_bit(isa, shape, layout, dtype, guard):
    x = random_bits(shape, dtype)
    assert_same_bits(reorder(x, layout=layout, guard=guard), x)


@pytest.mark.parametrize("dtype", ["u8", "bf16"])
@pytest.mark.parametrize(("channels", "width"), [(5, 5), (8, 301), (19, 67), (35, 33), (135, 6), (150, 263)])
def test_narrow_elements_are_transposed_as_words(isa, channels, width, dtype):
    x = random_bits([2, channels, width], dtype)
    for layout in itertools.permutations(["channels_first", "channels_last"]):
        assert_same_bits(reorder(x, layout=layout, guard="end"), x)


@pytest.mark.parametrize(("dtype", "channels"), [("u8", 8), ("s8", 16), ("bf16", 6), ("f16", 8), ("u8", 7)])
def test_a_few_planes_of_floats_become_narrow_pixels(isa, dtype, channels):
    x = noise([2, channels, 1301]) * 200
    result = reorder(x, dtype=dtype, layout=("channels_first", "channels_last"), guard="end")
    assert_same_bits(result, reorder(x, dtype=dtype))


@pytest.mark.parametrize("step", [2, 3, 4, 5])
@pytest.mark.parametrize(("channels", "width"), [(3, 8), (19, 9), (70, 131)])
def test_every_nth_column_of_planes_becomes_pixels(isa, channels, width, step):
    shape, row = [2, channels, 3, width], width * step
    strides = [channels * 3 * row, 3 * row, row, step]
    x = noise(shape)
    src = Tensor(dnnl.memory.desc(shape, dnnl.memory.data_type.f32, strides), x)
    pixels = describe(shape, "f32", "channels_last")
    assert_same_bits(copied(src, Tensor(pixels)).elements, Tensor(pixels, x).elements)


@given(st.lists(st.integers(1, 3), min_size=1, max_size=12), st.data())
def test_any_rank_and_order_of_axes(isa, shape, data):
    def permuted():
        strides, stride = [0] * len(shape), 1
        for axis in data.draw(st.permutations(range(len(shape)))):
            strides[axis] = stride
            stride *= shape[axis]
        return dnnl.memory.desc(shape, dnnl.memory.data_type.f32, strides)

    x = noise(shape)
    assert_same_bits(copied(Tensor(permuted(), x), Tensor(permuted())).result(), x)


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(FLOATS + INTEGERS, 2)))
def test_conversions_round_once_and_saturate(isa, source, target):
    x = noise([2, 19, 37], source)
    if source in FLOATS:
        x = x * x.dtype.type(200)
        x.flat[:8] = [0.5, 1.5, 2.5, -0.5, -1.5, 60000, np.inf, -np.inf]
    for layout in "channels_first", "channels_last":
        assert_close(reorder(x, dtype=target, layout=("channels_first", layout)), x.astype(np.float64))


@pytest.mark.parametrize("source", [np.float32, np.float64])
def test_floats_saturate_at_the_very_ends_of_s64(isa, source):
    x = np.array([2.0**63, np.inf, -(2.0**63), -np.inf, 2.0**62] * 5, source)
    assert reorder(x, dtype="s64").tolist() == [2**63 - 1, 2**63 - 1, -(2**63), -(2**63), 2**62] * 5


@pytest.mark.parametrize("dtype", INTEGERS)
def test_nan_becomes_the_integer_zero(isa, dtype):
    assert not reorder(np.full(37, np.nan, np.float32), dtype=dtype).any()


@pytest.mark.parametrize("layout", ["8c", "16c"])
@pytest.mark.parametrize("channels", [1, 3, 8, 9, 17, 29])
def test_the_padding_of_blocks_is_zeroed(isa, layout, channels):
    x = noise([2, channels, 5, 7])
    dst = copied(Tensor(describe(x.shape, "f32"), x), Tensor(describe(x.shape, "f32", layout)))
    assert_same_bits(dst.elements, Tensor(describe(x.shape, "f32", layout), x).elements)


@given(shapes, layouts, st.data())
def test_scales_zero_points_and_a_sum_follow_the_formula(isa, shape, layout, data):
    generator = np.random.default_rng(0)

    def parameters(choices, dtype):
        arguments = sorted(data.draw(st.sets(st.sampled_from([SRC, DST]))))
        masked = [[data.draw(st.sampled_from([1, size])) for size in shape] for _ in arguments]
        return {a: generator.choice(choices, m).astype(dtype) for a, m in zip(arguments, masked, strict=True)}

    # Powers of two, so that every step is exact.
    scales, zero_points = parameters([0.25, 1, -2], np.float32), parameters([-7, 0, 100], np.int32)
    source, target = (data.draw(st.sampled_from(["u8", "s8", "s32", "f32", "f16"])) for _ in range(2))
    x, old = (generator.integers(0, 128, shape).astype(DTYPES[dtype]) for dtype in (source, target))
    post_ops = [Sum(old, 0.5)] * data.draw(st.integers(0, 1))

    expected = (x.astype(np.float64) - zero_points.get(SRC, 0)) * scales.get(SRC, 1)
    expected = (post_ops[0](expected) if post_ops else expected) / scales.get(DST, 1) + zero_points.get(
        DST, 0
    )
    result = reorder(
        x, layout=layout, dtype=target, post_ops=post_ops, scales=scales, zero_points=zero_points
    )
    assert_close(result, expected)


def test_s32_keeps_every_digit(isa):
    x = np.array([2**31 - 2, -(2**31) + 3, 2**24 + 1], np.int32)
    assert_same_bits(reorder(x, zero_points={DST: np.ones(1, np.int32)}), x + 1)


@pytest.mark.parametrize(
    "layout", list(itertools.permutations(["channels_first", "channels_last", "16c"], 2))
)
def test_threads_and_blobs_change_no_bit(layout):
    x = noise([2, 43, 67, 71])
    assert_same_bits(reorder.job(x, layout=layout).reproducible_result(), x)


def test_an_empty_tensor_gives_an_empty_result():
    assert reorder(noise([2, 0, 4]), dtype="u8").shape == (2, 0, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": ("channels_first", "any")}, "dst: got the format any"),
        ({"post_ops": [Eltwise("relu")]}, "post-op 0: got an eltwise post-op, which reorder does not take"),
        ({"post_ops": [Sum(None), Sum(None)]}, "got 2 post-ops, expected at most one sum"),
        ({"scales": {SRC: noise([1, 1, 1, 2])}}, "src scales: got the mask 8"),
        ({"scales": {dnnl.DNNL_ARG_WEIGHTS: noise([1])}}, "weights scales, which reorder does not take"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        reorder.job(noise([2, 3, 4]), **options)
