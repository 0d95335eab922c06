"""JavaCPP's object model: views, casts, reference counts, scopes and data pointers."""

import array
import ctypes
import gc
import threading

import numpy as np
import pytest

from bindings.samples import ENGINE, SMALL, descriptor, resize
from stridewise import dnnl
from stridewise.dnnl import BytePointer, FloatPointer, IntPointer, LongPointer, Pointer, PointerScope
from stridewise.dnnl import resampling_forward as Resampling


def refused(match=None):
    return pytest.raises(dnnl.invalid_argument, match=match)


def fields(p):
    return p.position(), p.limit(), p.capacity()


def test_the_hierarchy_is_javas():
    assert Resampling.__mro__ == (Resampling, dnnl.primitive, dnnl.dnnl_primitive_handle, Pointer, object)
    assert dnnl.memory.desc.__mro__[1:3] == (dnnl.dnnl_memory_desc_handle, Pointer)
    assert Resampling.primitive_desc.__mro__[1:4] == (
        dnnl.primitive_desc,
        dnnl.primitive_desc_base,
        dnnl.dnnl_primitive_desc_handle,
    )
    assert Resampling.kind is dnnl.primitive.kind


def test_an_empty_object_is_not_a_null_pointer():
    empty = Resampling()
    assert (empty.isNull(), empty.asBoolean(), bool(empty), fields(empty)) == (False, False, False, (0, 1, 1))
    assert empty.get(True) is empty.asDnnl_primitive() is None
    assert empty.equals(Resampling())
    with refused("empty"):
        empty.get()
    for null in (Pointer(), Resampling(None), Resampling(Pointer()), Resampling.__new__(Resampling)):
        assert null.isNull() and null.equals(None) and not null and null.referenceCount() == -1
    assert Pointer.isNull(None)


def test_the_address_is_that_of_the_cpp_handle():
    primitive = resize()
    assert ctypes.c_void_p.from_address(primitive.address()).value == primitive.get().address()


def test_position_moves_a_view_and_get_pointer_makes_another():
    many, one = Resampling(3), resize()
    assert many.position(2) is many and many.put(one) is many
    assert not many.position(0)
    last = many.getPointer(2)
    assert type(last) is Resampling and last == one and fields(last) == (0, 1, 1)
    assert last.address() == many.address() + 2 * many.sizeof()
    assert fields(many.capacity(2)) == (0, 2, 2)


@pytest.mark.parametrize("position", [-1, 3, 2**62, -(2**63)])
def test_a_position_outside_the_allocation_raises_when_used(position):
    with refused("outside its allocation of 3"):
        Resampling(3).capacity(2**62).position(position).asBoolean()


@pytest.mark.parametrize("size", [True, 2.0, np.int64(2), dnnl.status.unimplemented, "2"])
def test_only_a_true_int_is_an_array_size(size):
    with pytest.raises(TypeError):
        Resampling(size)


def test_impossible_sizes_raise():
    with refused("size is -1"):
        Resampling(-1)
    for cls in (Resampling, FloatPointer):
        with pytest.raises(MemoryError) as failure:
            cls(2**60)
        assert failure.value.status is dnnl.status.out_of_memory


def test_casts_alias_and_check_the_class():
    primitive = resize()
    address = primitive.address()
    assert Resampling(Pointer(primitive)).address() == dnnl.primitive(primitive).address() == address
    general = dnnl.primitive(descriptor("resampling_forward"))
    assert Resampling(general) == general
    for cls, source in [
        (dnnl.pooling_forward, primitive),
        (dnnl.pooling_forward, general),
        (dnnl.pooling_forward, Resampling(2)),
        (dnnl.engine, Pointer(primitive)),
        (BytePointer, primitive),
        (Resampling, BytePointer(64)),
        (Resampling, descriptor("pooling_forward")),
    ]:
        with refused():
            cls(source)
    with refused("between two objects"):
        Resampling(Pointer(Resampling(2)).getPointer(1)).asBoolean()


def test_handles_share_c_objects():
    primitive = resize()
    c_object, copy = primitive.get(), dnnl.dnnl_primitive_handle(primitive)
    assert type(c_object) is dnnl.dnnl_primitive and copy.address() != primitive.address()
    assert copy == primitive and hash(copy) == hash(primitive) and primitive.notEquals(resize())
    blob = primitive.get_cache_blob()
    pd = primitive.get_dnnl_primitive_desc()
    primitive.close()
    copy.reset(None)
    assert not copy
    again = Resampling()
    again.reset(c_object, weak=True)
    assert again.get_cache_blob() == Resampling(c_object).get_cache_blob() == blob
    assert (
        Resampling(pd).get_cache_blob() == Resampling(Resampling.primitive_desc(pd)).get_cache_blob() == blob
    )
    with refused("expected a pooling_forward"):
        dnnl.pooling_forward().put(again)


def test_reference_counts():
    owner = Resampling()
    alias = Pointer(owner)
    assert owner.referenceCount() == 0
    assert alias.retainReference().retainReference().referenceCount() == owner.referenceCount() == 2
    assert not owner.releaseReference()
    assert alias.releaseReference()
    assert owner.isNull() and owner.address() == 0 and owner.referenceCount() == -1
    assert not owner.releaseReference()
    with refused("freed"):
        owner.asBoolean()


def test_totals_count_live_owners():
    gc.collect()
    before = np.array([Pointer.totalCount(), Pointer.totalBytes()])

    def added():
        return list([Pointer.totalCount(), Pointer.totalBytes()] - before)

    alias = FloatPointer(10).getPointer(1)
    assert added() == [1, 40]
    del alias
    assert added() == [0, 0]
    with FloatPointer(5) as kept:
        kept.deallocate(False)
        assert kept.get(4) == 0 and added() == [1, 20]
    assert added() == [0, 0]
    FloatPointer(5).retainReference().retainReference().deallocate()
    assert added() == [0, 0]


def test_scopes_release_what_they_accept():
    with PointerScope() as outer:
        with PointerScope(FloatPointer) as inner:
            assert PointerScope.getInnerScope() is inner
            floats, kept, primitive = FloatPointer(1), FloatPointer(1).retainReference(), Resampling()
            with refused("this scope takes FloatPointer"):
                inner.attach(primitive)
        assert floats.isNull() and kept.referenceCount() == primitive.referenceCount() == 1
        detached = IntPointer(1)
        outer.detach(detached)
        assert detached.isNull() and primitive.referenceCount() == 1
        elsewhere = []
        thread = threading.Thread(target=lambda: elsewhere.append(IntPointer(1)))
        thread.start()
        thread.join()
    assert primitive.isNull() and not elsewhere[0].isNull() and PointerScope.getInnerScope() is None


def test_an_extended_scope_releases_at_its_second_close():
    with PointerScope() as scope:
        data = BytePointer(1)
        scope.extend()
    assert not data.isNull() and PointerScope.getInnerScope() is None
    scope.close()
    assert data.isNull()


@pytest.mark.parametrize(
    ("cls", "size"), [(BytePointer, 1), (IntPointer, 4), (LongPointer, 8), (FloatPointer, 4)]
)
def test_data_pointers(cls, size):
    p = cls(1, 2, 3, 4)
    assert (p.sizeof(), Pointer.sizeof(cls), list(p), list(cls([5])), list(cls(2))) == (
        size,
        size,
        [1, 2, 3, 4],
        [5],
        [0, 0],
    )
    assert p.position(1).put(9).put(1, -8).get(2) == 4 and list(p) == [9, -8, 4]
    target = [0] * 4
    p.put([0, 6, 7], 1, 2).get(target, 1, 3)
    assert target == [0, 6, 7, 4]
    assert list(p.limit(3).zero().position(0).limit(4)) == [1, 0, 0, 4]
    assert list(cls(3).put(p.position(2))) == [0, 4, 0]
    for outside in (lambda: p.get(2), lambda: p.get(-3), lambda: p.put([1] * 3), lambda: p.limit(5).zero()):
        with refused("outside"):
            outside()
    with refused("limit"):
        p.limit(1).fill(1)
    assert list(p.position(0).limit(4)) == [1, 0, 0, 4]


def test_data_pointers_alias_buffers_and_views_outlive_them():
    values = np.arange(4, dtype=np.float32)
    FloatPointer(values).put(3, 7.5)
    assert values[3] == 7.5 and LongPointer(array.array("q", [5])).get() == 5
    with refused("format"):
        FloatPointer(np.zeros(4))
    with refused("read-only"):
        BytePointer(memoryview(b"ab")).put(1)
    with refused("Python objects"):
        Pointer(np.array([None]))
    with refused("fit"):
        IntPointer(1).put(2**31)
    with FloatPointer(1.5, 2.5) as p:
        view = p.asBuffer()
        assert fields(p.position(1).getPointer(BytePointer)) == (4, 8, 8)
    assert view.tolist() == [1.5, 2.5] and p.asBuffer() is None


def test_byte_pointers_hold_strings_and_other_types():
    text = BytePointer("né")
    assert (text.getString(), fields(text), text.limit(0).getString()) == ("né", (0, 3, 4), "né")
    data = BytePointer(16).putFloat(1.5).putLong(8, -2).put(4, 255)
    assert (data.getFloat(), data.getLong(8), data.get(4), data.getUnsigned(4)) == (1.5, -2, -1, 255)


def test_the_c_library_functions_stay_inside_allocations():
    block = Pointer.memset(Pointer.malloc(4), 7, 4)
    grown = Pointer.realloc(block, 6)
    assert block.isNull() and bytes(grown.asByteBuffer()) == b"\7\7\7\7\0\0"
    assert (
        Pointer.memchr(grown, 0, 6).address() == grown.address() + 4 and Pointer.memchr(grown, 1, 6) is None
    )
    copy = Pointer.calloc(2, 3)
    assert (
        Pointer.memcmp(copy, grown, 6) < 0 and Pointer.memcmp(Pointer.memcpy(copy, grown, 6), grown, 6) == 0
    )
    Pointer.free(copy)
    for misuse in (
        lambda: Pointer.free(copy),
        lambda: Pointer.free(grown.getPointer(1)),
        lambda: Pointer.free(FloatPointer(1)),
        lambda: Pointer.memmove(grown, BytePointer(7), 7),
        lambda: Pointer.memset(grown, 0, -1),
        lambda: Pointer(resize()).zero(),
        lambda: resize().fill(1),
        lambda: resize().get().asByteBuffer(),
    ):
        with refused():
            misuse()


def test_byte_counts():
    assert [Pointer.formatBytes(n) for n in (102399, 102400, 200 << 30)] == ["102399", "100K", "200G"]
    assert [Pointer.parseBytes(text, 400) for text in ("7", "2kb", "1G", "25%")] == [7, 2048, 2**30, 100]
    assert 0 < Pointer.physicalBytes() < Pointer.totalPhysicalBytes() >= Pointer.availablePhysicalBytes() > 0


def test_int_memory_map():
    first, second = dnnl.memory(SMALL, ENGINE), dnnl.memory(SMALL, ENGINE)
    entries = dnnl.IntMemoryMap()
    assert entries.empty() and entries.put(1, second).put(1, first).size() == 1
    assert not entries.get(2) and entries.size() == 2
    entries.get(2).put(second)
    copy, seen, at = dnnl.IntMemoryMap().put(entries), {}, entries.begin()
    while not at.equals(entries.end()):
        seen[at.first()] = at.second()
        at.increment()
    assert seen == {1: first, 2: second}
    erased = entries.begin()
    entries.erase(erased)
    assert (entries.size(), copy.size()) == (1, 2)
    stale = copy.begin()
    copy.close()
    for iterator, reason in [(at, "end"), (erased, "erased"), (stale, "freed")]:
        with refused(reason):
            iterator.second()
