"""Eltwise on every layout and type, and the post-ops that all primitives share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stridewise import dnnl
from support.attributes import BINARY, Binary, Eltwise, Prelu, Sum, after
from support.checks import assert_close, assert_same_bits
from support.run.elementwise import eltwise
from support.tensors import ENGINE, LAYOUTS, STREAM, Tensor, describe
from support.values import CHANNELS, DTYPES, FLOATS, INTEGERS, noise


def small_integers(shape, dtype, seed):
    """Every type holds these, and f32 computes with them exactly."""
    generator = np.random.default_rng(seed)
    return generator.integers(0 if dtype[0] == "u" else -4, 5, shape).astype(DTYPES[dtype])


@st.composite
def chains(draw):
    spatial = draw(st.lists(st.sampled_from([1, 2, 3, 7, 8, 17]), min_size=1, max_size=3))
    shape = [draw(st.integers(1, 3)), draw(st.sampled_from(CHANNELS)), *spatial]
    types, layouts = st.sampled_from(["f32"] * 6 + FLOATS + INTEGERS), st.sampled_from(LAYOUTS)
    dtype = draw(types)
    old, post_ops = small_integers(shape, dtype, 9), []
    for seed in range(draw(st.integers(0, 4))):
        varying = [draw(st.sampled_from([1, size])) for size in shape]
        match draw(st.sampled_from([Binary, Binary, Prelu, Sum, Eltwise])).__name__:
            case "Binary":
                name = draw(st.sampled_from(sorted(set(BINARY) - {"div"})))
                post_ops.append(Binary(name, small_integers(varying, draw(types), seed), draw(layouts)))
            case "Prelu":
                post_ops.append(Prelu(small_integers(varying, "f32", seed)))
            case "Sum":
                post_ops.append(Sum(old, 0.5, draw(st.integers(0, 2))))
            case "Eltwise":
                post_ops.append(Eltwise("relu", 0.25))
    options = {"layout": (draw(layouts), draw(layouts)), "dtype": dtype, "post_ops": post_ops}
    return small_integers(shape, draw(types), 8), options


@given(chains(), st.sampled_from([None, "start", "end"]))
def test_any_chain_between_any_layouts_is_exact(isa, chain, guard):
    x, options = chain
    expected = after(options["post_ops"], 3 * x.astype(np.float64) - 1)
    assert_close(eltwise(x, "linear", 3, -1, guard=guard, **options), expected)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("name", BINARY)
def test_binary_functions_follow_ieee(isa, name, dtype):
    values = np.array([-np.inf, -3, 0, 0.1, 7, np.inf, np.nan], DTYPES[dtype])
    x, y = np.meshgrid(values, values)
    with np.errstate(all="ignore"):
        expected = BINARY[name](x, y)
    np.testing.assert_array_equal(eltwise(x, "relu", 1, post_ops=[Binary(name, y)]), expected)


def test_a_sum_of_scale_zero_ignores_the_destination():
    x = noise([40])
    assert_same_bits(eltwise(x, "abs", post_ops=[Sum(np.full_like(x, np.nan), 0)]), np.abs(x))


@pytest.mark.parametrize(
    ("rank", "source_layout"),
    [
        *((rank, "cropped") for rank in (1, 2, 6)),
        (12, "channels_last"),
        # Cropping twelve axes takes a parent thousands of times as large.
        pytest.param(12, "cropped", marks=pytest.mark.slow),
    ],
)
def test_any_rank(isa, rank, source_layout):
    x = noise([3, 2, 2] * 4).reshape(*([3, 2, 2] * 4)[: rank - 1], -1)
    operand = noise([size if axis % 2 else 1 for axis, size in enumerate(x.shape)])
    layout = source_layout, "channels_first"
    result = eltwise(x, "abs", layout=layout, post_ops=[Binary("add", operand)])
    assert_same_bits(result, np.abs(x) + operand)


@pytest.mark.parametrize("dtype", ["f32", "bf16", "s8"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_in_place(isa, layout, dtype):
    x = small_integers([2, 21, 30, 31], dtype, 0)
    job = eltwise.job(x, "linear", 2, 1, layout=layout)
    tensor = Tensor(job.desc.src_desc(), x)
    job.kind(job.desc).execute(STREAM, {dnnl.DNNL_ARG_SRC: tensor.memory, dnnl.DNNL_ARG_DST: tensor.memory})
    assert_close(tensor.result(), 2 * x.astype(np.float64) + 1)


def test_threads_and_blobs_change_no_bit(isa):
    x, slopes = noise([2, 35, 70, 90]), noise([1, 35, 1, 1])
    job = eltwise.job(x, "mish", layout=("channels_last", "16c"), post_ops=[Prelu(slopes)])
    expected = after([Eltwise("mish"), Prelu(slopes)], x.astype(np.float64))
    assert_close(job.reproducible_result(), expected, 1e-5)


def test_an_any_destination_follows_the_source():
    desc = eltwise.job(noise([2, 3, 4, 5]), "relu", layout=("channels_last", "any")).desc
    assert desc.dst_desc() == desc.src_desc()


def test_an_empty_tensor_gives_an_empty_result():
    assert eltwise(noise([0, 3, 4]), "exp").shape == (0, 3, 4)


@pytest.mark.parametrize(
    ("arguments", "post_op", "message"),
    [
        (["clip", 2, 1], None, "algorithm: got eltwise_clip from 2 to 1"),
        (["soft_relu"], None, "soft_relu with alpha 0"),
        (["relu"], Binary("add", noise([2, 2, 4])), r"post-op 0 operand: got the sizes \[2, 2, 4\]"),
        (["relu"], Binary("add", noise([2, 3])), r"post-op 0 operand: got the sizes \[2, 3\]"),
        (["relu"], Prelu(noise([1, 1, 1, 2])), "post-op 0: got the mask 8"),
    ],
)
def test_bad_attributes_are_named(arguments, post_op, message):
    with pytest.raises(ValueError, match=message):
        eltwise.job(noise([2, 3, 4]), *arguments, post_ops=[post_op] if post_op else [])


@pytest.mark.parametrize(
    ("propagation", "function", "size", "message"),
    [
        ("backward_data", "eltwise_relu", 4, "prop_kind: got backward_data"),
        ("forward_inference", "binary_add", 4, "algorithm: got binary_add"),
        ("forward_inference", "eltwise_relu", 5, r"dst: got the sizes \[5\], expected src's \[4\]"),
    ],
)
def test_bad_arguments_are_named(propagation, function, size, message):
    enums = getattr(dnnl.prop_kind, propagation), getattr(dnnl.algorithm, function)
    with pytest.raises(ValueError, match=message):
        dnnl.eltwise_forward.primitive_desc(
            ENGINE, *enums, describe([4], "f32"), describe([size], "f32"), 0, 0
        )


@pytest.mark.parametrize("channels", [2, 3, 7])
@pytest.mark.parametrize("batch", [1, 2])
def test_a_few_channels_last_take_their_own_operands(isa, channels, batch):
    x, operand = noise([2, channels, 41, 53]), noise([batch, channels, 1, 1], "f16")
    result = eltwise(x, "abs", layout="channels_last", post_ops=[Binary("mul", operand)])
    assert_same_bits(result, np.abs(x) * operand)
