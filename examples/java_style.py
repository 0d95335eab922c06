"""Creates, saves and restores a primitive with the calls that a Java program makes through JavaCPP."""

from stridewise.dnnl import (
    DNNL_ARG_DST,
    DNNL_ARG_SRC,
    BytePointer,
    FloatPointer,
    IntMemoryMap,
    LongPointer,
    Pointer,
    PointerScope,
    algorithm,
    engine,
    memory,
    prop_kind,
    resampling_forward,
    stream,
)

with PointerScope():  # try (PointerScope scope = new PointerScope()) {
    eng = engine(engine.kind.cpu, 0)
    queue = stream(eng)
    src_md = memory.desc(LongPointer(1, 1, 2, 2), memory.data_type.f32, memory.format_tag.nchw)
    dst_md = memory.desc(LongPointer(1, 1, 2, 4), memory.data_type.f32, memory.format_tag.nchw)
    pd = resampling_forward.primitive_desc(
        eng, prop_kind.forward_inference, algorithm.resampling_linear, src_md, dst_md
    )

    # From a descriptor, then from its blob as a byte[], a ByteBuffer and a BytePointer.
    original = resampling_forward(pd)
    blob = original.get_cache_blob()
    primitives = resampling_forward(4)
    primitives.position(0).put(original)
    primitives.position(1).put(resampling_forward(pd, blob))
    primitives.position(2).put(resampling_forward(pd, memoryview(blob)))
    primitives.position(3).put(resampling_forward(pd, BytePointer(blob)))
    primitives.position(0)

    src = memory(src_md, eng, FloatPointer(0.0, 4.0, 8.0, 12.0))
    for i in range(primitives.capacity()):
        resize = resampling_forward(Pointer(primitives.getPointer(i)))  # To a Pointer and back.
        dst = memory(dst_md, eng)
        resize.execute(queue, IntMemoryMap().put(DNNL_ARG_SRC, src).put(DNNL_ARG_DST, dst))
        queue._wait()
        values = [0.0] * 8
        FloatPointer(dst.get_data_handle()).get(values)
        print(f"{resize.plan_origin:>8}: {values}")

print("allocations left after the scope:", Pointer.totalCount())
