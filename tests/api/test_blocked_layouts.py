"""Inner blocks of any kind: their bytes, and primitives on them."""

import re

import numpy as np
import pytest

from stridewise import dnnl
from support.tensors import ENGINE, STREAM

TAGS, F32 = dnnl.memory.format_tag, dnnl.memory.data_type.f32
BLOCKED = sorted({tag.name for tag in TAGS if re.search(r"\d", tag.name)})
SRC, WEIGHTS, DST = dnnl.DNNL_ARG_SRC, dnnl.DNNL_ARG_WEIGHTS, dnnl.DNNL_ARG_DST


def whole_numbers(*shape):
    return np.random.default_rng(sum(shape)).integers(-4, 5, shape).astype(np.float32)


def plain(array):
    return dnnl.memory(dnnl.memory.desc(array.shape, F32, []), ENGINE, array)


def moved(source, desc):
    raw = np.full(desc.get_size(), 255, np.uint8).view(np.float32)
    result = dnnl.memory(desc, ENGINE, raw)
    dnnl.reorder(source, result).execute(STREAM, source, result)
    return result, raw


def values_of(memory):
    shape = memory.get_desc().get_dims()
    return moved(memory, dnnl.memory.desc(shape, F32, []))[1].reshape(shape)


def stored_by_name(x, name):
    """What the tag's own spelling says."""
    order = [ord(letter) - ord("a") for letter in name[: x.ndim].lower()]
    blocks = [(int(size), ord(letter) - ord("a")) for size, letter in re.findall(r"(\d+)(\D)", name)]
    sizes = [[size for size, of in blocks if of == axis] for axis in range(x.ndim)]
    x = np.pad(x, [(0, -n % int(np.prod(own))) for n, own in zip(x.shape, sizes, strict=True)])
    split = [[n // int(np.prod(own)), *own] for n, own in zip(x.shape, sizes, strict=True)]
    starts = np.cumsum([0, *map(len, split)])
    inner = [
        starts[axis] + sum(of == axis for _, of in blocks[: i + 1]) for i, (_, axis) in enumerate(blocks)
    ]
    return x.reshape(np.concatenate(split)).transpose([*starts[order], *inner]).ravel()


@pytest.mark.parametrize("name", BLOCKED)
def test_a_tag_stores_what_its_name_says(name):
    x = whole_numbers(*[19, 35, 17, 2, 1, 3][: re.search(r"\d", name).start()])
    desc = dnnl.memory.desc(x.shape, F32, TAGS[name])
    memory, raw = moved(plain(x), desc)
    assert np.array_equal(raw, stored_by_name(x, name)) and np.array_equal(values_of(memory), x)
    assert dnnl.memory.desc(desc.get_blob()) == desc


def convolve(x, w, tags, stride=1, post_ops=None, old=None):
    groups = len(w) if w.ndim == 5 else 1
    pad, outputs = [w.shape[-1] // 2] * 2, groups * w.shape[-4]
    shapes = x.shape, w.shape, (len(x), outputs, *(-(-size // stride) for size in x.shape[2:]))
    descs = [dnnl.memory.desc(shape, F32, TAGS[tag]) for shape, tag in zip(shapes, tags, strict=True)]
    attr = dnnl.primitive_attr()
    attr.set_post_ops(post_ops or dnnl.post_ops())
    start = ENGINE, dnnl.prop_kind.forward_inference, dnnl.algorithm.convolution_direct
    pd = dnnl.convolution_forward.primitive_desc(*start, *descs, [stride] * 2, pad, pad, attr)
    arrays = x, w, whole_numbers(*shapes[2]) if old is None else old
    memories = [moved(plain(array), desc)[0] for array, desc in zip(arrays, descs, strict=True)]
    layer = dnnl.primitive.from_cache_blob(ENGINE, dnnl.convolution_forward(pd).get_cache_blob())
    layer.execute(STREAM, dict(zip((SRC, WEIGHTS, DST), memories, strict=True)))
    return values_of(memories[2])


@pytest.mark.parametrize(
    ("shape", "tags"),
    [
        ((24, 20, 3, 3), ("nChw8c", "OIhw8i8o", "nChw8c")),
        ((32, 3, 5, 5), ("nchw", "Ohwi16o", "nChw16c")),
        ((48, 32, 1, 1), ("nChw16c", "OIhw4i16o4i", "nChw16c")),
        ((21, 19, 3, 3), ("nChw4c", "IOhw16o16i", "NChw16n16c")),
        ((2, 16, 12, 3, 3), ("nChw8c", "gOIhw16i16o", "nChw16c")),
        ((48, 1, 1, 3, 3), ("nChw16c", "Goihw16g", "nChw16c")),
        ((40, 1, 1, 5, 5), ("nChw8c", "Goihw8g", "nChw8c")),
    ],
)
@pytest.mark.parametrize("stride", [1, 2])
def test_a_convolution_on_blocks_gives_what_it_gives_on_plain_tensors(isa, shape, tags, stride):
    w = whole_numbers(*shape)
    x = whole_numbers(2, shape[-3] * (shape[0] if w.ndim == 5 else 1), 37, 45)
    post_ops = dnnl.post_ops()
    post_ops.append_sum(2)
    post_ops.append_eltwise(dnnl.algorithm.eltwise_relu)
    expected = convolve(x, w, ("nchw", "abcde"[: w.ndim], "nchw"), stride, post_ops)
    assert expected.any() and np.array_equal(convolve(x, w, tags, stride, post_ops), expected)


def packed(w):
    channels = [(len(w) if w.ndim == 5 else 1) * size for size in w.shape[-4:-2]]
    dst, src = (dnnl.memory.desc([1, count, 9, 9], F32, TAGS.nhwc) for count in channels)
    start = ENGINE, dnnl.prop_kind.forward_inference, dnnl.algorithm.convolution_auto
    weights = dnnl.memory.desc(w.shape, F32, TAGS.any)
    return dnnl.convolution_forward.primitive_desc(*start, src, weights, dst, *[[1, 1]] * 3).weights_desc()


def test_packed_weights_can_be_permuted_and_reshaped():
    w = whole_numbers(3, 20, 12, 3, 3)
    desc = packed(w)
    raw = moved(plain(w), desc)[1]
    for other, expected in (
        (desc.permute_axes([0, 2, 1, 3, 4]), w.swapaxes(1, 2)),
        (desc.reshape([60, 12, 3, 3]), w.reshape(60, 12, 3, 3)),
    ):
        assert np.array_equal(values_of(dnnl.memory(other, ENGINE, raw)), expected)
        assert np.array_equal(
            values_of(dnnl.memory(desc, ENGINE, moved(plain(expected.copy()), other)[1])), w
        )
        assert dnnl.memory.desc(other.get_blob()) == other
    assert desc.reshape([60, 12, 3, 3]).reshape(w.shape) == desc
    assert packed(w[0]).reshape([1, 20, 12, 3, 3]) == packed(w[:1])
    for derive in lambda: desc.reshape([60, 108]), lambda: desc.permute_axes([0, 1, 2, 4, 3]):
        with pytest.raises(dnnl.error, match="expected only") as raised:
            derive()
        assert raised.value.status == dnnl.status.unimplemented
