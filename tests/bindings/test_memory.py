"""What a memory borrows, and what it lends."""

import array
import weakref

import ml_dtypes
import numpy as np
import pytest

from bindings.samples import DST, ENGINE, LARGE, SMALL, SRC, STREAM, TAG, TYPE, desc, resize
from stridewise import dnnl

NHWC = desc(2, 3, 4, 5, tag=TAG.nhwc)
DTYPES = {
    "f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64, "s8": np.int8,
    "u8": np.uint8, "s16": np.int16, "u16": np.uint16, "s32": np.int32, "s64": np.int64,
}  # fmt: skip


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def borrow(md, data):
    return dnnl.memory(md, ENGINE, data)


@pytest.mark.parametrize(
    "form",
    [
        lambda stored: stored,
        lambda stored: stored.transpose(0, 3, 1, 2),
        np.ravel,
        memoryview,
        lambda stored: memoryview(stored).cast("B"),
        dnnl.FloatPointer,
    ],
)
def test_each_accepted_form_is_borrowed_without_a_copy(form):
    stored = floats(2, 4, 5, 3)
    view = borrow(NHWC, form(stored)).numpy()
    assert view.ctypes.data == stored.ctypes.data
    np.testing.assert_array_equal(view, stored.transpose(0, 3, 1, 2), strict=True)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (floats(2, 3, 4, 5), r"shape \(2, 3, 4, 5\).*C-contiguous array of shape \(2, 4, 5, 3\)"),
        (floats(2, 4, 5, 3)[:, ::-1], "strides"),
        (floats(8, 15), "shape"),
        (floats(240)[::2], "strides"),
        (floats(119), "476 bytes; expected at least 480"),
        (np.zeros(120), "float64; expected float32"),
        (np.zeros(480, np.uint8), "uint8; expected float32"),
        (floats(120).astype(">f4"), "expected float32"),
        (np.zeros(484, np.uint8)[1:481].view(np.float32), "align"),
        (array.array("i", range(120)), "int32; expected float32"),
        (bytes(479), "479 bytes"),
        (dnnl.FloatPointer(120).position(1), "476 bytes"),
        (dnnl.FloatPointer(1).capacity(120), "4 bytes"),
        ([0.0] * 120, "is a list"),
        (4096, "is a int"),
        (dnnl.resampling_forward(100), "expected plain data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_refused(data, message):
    with pytest.raises(dnnl.invalid_argument, match=message):
        borrow(NHWC, data)


def test_gaps_and_submemories():
    parent = floats(2, 6, 4, 5)
    part = parent[:, 2:5]
    sub = desc(2, 6, 4, 5).submemory_desc([2, 3, 4, 5], [0, 2, 0, 0])
    strided = dnnl.memory.desc(part.shape, TYPE.f32, [120, 20, 5, 1])
    for memory in (borrow(sub, parent.ravel()), borrow(sub, part), borrow(strided, part)):
        packed = dnnl.memory(NHWC, ENGINE)
        dnnl.reorder(memory, packed).execute(STREAM, memory, packed)
        np.testing.assert_array_equal(memory.numpy(), part)
        np.testing.assert_array_equal(packed.numpy(), part)
    before_the_part = dnnl.FloatPointer(borrow(sub, part).get_data_handle())
    assert before_the_part.address() == parent.ctypes.data and before_the_part.get(40) == 40
    for misuse in (lambda: before_the_part.get(39), lambda: borrow(strided, part.copy())):
        with pytest.raises(dnnl.invalid_argument):
            misuse()


def test_blocked_memory_takes_its_stored_shape_and_has_no_view():
    stored = floats(1, 2, 4, 5, 8)
    blocked, plain = borrow(desc(1, 16, 4, 5, tag=TAG.nChw8c), stored), dnnl.memory(desc(1, 16, 4, 5), ENGINE)
    dnnl.reorder(blocked, plain).execute(STREAM, blocked, plain)
    np.testing.assert_array_equal(plain, stored.transpose(0, 1, 4, 2, 3).reshape(1, 16, 4, 5))
    with pytest.raises(dnnl.invalid_argument, match="reorder"):
        blocked.numpy()


def test_empty_tensors():
    md = desc(0, 3, 4, 5, tag=TAG.nhwc)
    for memory in (dnnl.memory(md, ENGINE), borrow(md, floats(0, 4, 5, 3)), borrow(md, b"")):
        assert memory.numpy().shape == (0, 3, 4, 5)


@pytest.mark.parametrize("name", DTYPES)
def test_every_type_passes_through_numpy_and_dlpack(name):
    class Exporter:
        __dlpack__ = staticmethod(lambda **options: first.__dlpack__(**options))
        __dlpack_device__ = staticmethod(lambda: first.__dlpack_device__())

    md, values = desc(2, 3, data_type=TYPE[name]), floats(2, 3).astype(DTYPES[name])
    first = borrow(md, values)
    for view in (np.asarray(first), borrow(md, Exporter()).numpy()):
        assert view.dtype == values.dtype and view.ctypes.data == values.ctypes.data
    assert not np.shares_memory(np.array(first), values)
    np.testing.assert_array_equal(np.asarray(first, np.float64), floats(2, 3))


def test_torch_tensors_are_shared_both_ways():
    torch = pytest.importorskip("torch")
    for dtype, data_type in [(torch.float32, TYPE.f32), (torch.bfloat16, TYPE.bf16)]:
        tensor = torch.arange(120).reshape(2, 3, 4, 5).to(dtype, memory_format=torch.channels_last)
        back = torch.from_dlpack(borrow(desc(2, 3, 4, 5, tag=TAG.nhwc, data_type=data_type), tensor))
        assert back.dtype == dtype and back.data_ptr() == tensor.data_ptr() and back.equal(tensor)


def test_data_lives_as_long_as_any_handle_or_view():
    data = floats(8)
    alive = weakref.ref(data)
    memory = borrow(SMALL, data)
    entries, c_object, view = dnnl.IntMemoryMap().put(1, memory), memory.get(), memory.numpy()
    holders = [entries, c_object, view, memory.get_data_handle()]
    memory.close()
    del data, entries, c_object, view
    while holders:
        assert alive() is not None
        holders.pop(0)
    assert alive() is None


def test_a_borrowed_bytearray_cannot_move():
    data = bytearray(32)
    with borrow(SMALL, data), pytest.raises(BufferError):
        data.clear()
    data.clear()


def test_set_data_handle_reaches_every_copy_but_no_earlier_view():
    memory = borrow(SMALL, None)
    copy = dnnl.memory().put(memory)
    assert memory.get_data_handle().isNull()
    with pytest.raises(dnnl.invalid_argument, match="no buffer"):
        memory.numpy()
    memory.set_data_handle(floats(8))
    earlier = copy.numpy()
    memory.set_data_handle(floats(8) + 1)
    with pytest.raises(dnnl.invalid_argument):
        memory.set_data_handle(floats(7))
    np.testing.assert_array_equal(copy.numpy(), earlier + 1)


def test_read_only_data_is_an_input_and_never_an_output():
    source, target = borrow(SMALL, np.ones(8, np.float32).tobytes()), floats(32)
    resize().execute(STREAM, {SRC: source, DST: borrow(LARGE, target)})
    assert (target == 1).all() and not source.numpy().flags.writeable
    target[:] = 5
    target.flags.writeable = False
    with pytest.raises(dnnl.invalid_argument, match="read-only"):
        resize().execute(STREAM, {SRC: source, DST: borrow(LARGE, target)})
    with pytest.raises(dnnl.invalid_argument, match="read-only"):
        source.get_data_handle().zero()
    assert (target == 5).all()
