"""oneDNN 3, through its C API. `prepare` has loaded it, so its name finds it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from cffi import FFI

from ..cases import Case, Sizes
from ..primitives import ARGUMENTS, Call, Handle, Setup
from ..tensors import Array, Tensors
from ..timing import Contender

ffi = FFI()
ffi.cdef("""
    typedef void* H;
    typedef const int64_t* D;
    typedef struct { int argument; H memory; } Argument;
    const int* dnnl_version(void);
    void omp_set_num_threads(int);
    int dnnl_set_primitive_cache_capacity(int), dnnl_engine_create(H*, int, size_t);
    int dnnl_stream_create(H*, H, unsigned);
    int dnnl_memory_desc_create_with_tag(H*, int, D, int, int);
    int dnnl_memory_desc_create_with_strides(H*, int, D, int, D);
    int dnnl_memory_desc_clone(H*, H), dnnl_memory_desc_equal(H, H), dnnl_memory_desc_destroy(H);
    size_t dnnl_memory_desc_get_size(H);
    int dnnl_memory_create(H*, H, H, void*), dnnl_memory_get_memory_desc(H, H*), dnnl_memory_destroy(H);
    int dnnl_primitive_attr_create(H*);
    int dnnl_primitive_attr_set_scales_mask(H, int, int), dnnl_primitive_attr_destroy(H);
    int dnnl_primitive_attr_set_zero_points_mask(H, int, int);
    int dnnl_post_ops_create(H*), dnnl_post_ops_destroy(H), dnnl_primitive_attr_set_post_ops(H, H);
    int dnnl_post_ops_append_eltwise(H, int, float, float), dnnl_post_ops_append_binary(H, int, H);
    int dnnl_primitive_desc_query(H, int, int, void*), dnnl_primitive_desc_destroy(H);
    H dnnl_primitive_desc_query_md(H, int, int);
    int dnnl_primitive_create(H*, H), dnnl_primitive_execute(H, H, int, Argument*), dnnl_primitive_destroy(H);
    int dnnl_reorder_primitive_desc_create(H*, H, H, H, H, H);
    int dnnl_convolution_forward_primitive_desc_create(H*, H, int, int, H, H, H, H, D, D, D, D, H);
    int dnnl_convolution_backward_data_primitive_desc_create(H*, H, int, H, H, H, D, D, D, D, H, H);
    int dnnl_convolution_backward_weights_primitive_desc_create(H*, H, int, H, H, H, H, D, D, D, D, H, H);
    int dnnl_pooling_forward_primitive_desc_create(H*, H, int, int, H, H, D, D, D, D, D, H);
    int dnnl_pooling_backward_primitive_desc_create(H*, H, int, H, H, D, D, D, D, D, H, H);
    int dnnl_resampling_forward_primitive_desc_create(H*, H, int, int, float*, H, H, H);
    int dnnl_resampling_backward_primitive_desc_create(H*, H, int, float*, H, H, H, H);
""")
lib: Any = ffi.dlopen("libdnnl.so.3")

VERSION = ".".join(str(lib.dnnl_version()[part]) for part in range(3))
TYPES = {"f16": 1, "bf16": 2, "f32": 3, "s32": 4, "s8": 5, "u8": 6}
QUERIES = {
    "src": 129,
    "diff_src": 130,
    "weights": 131,
    "diff_weights": 132,
    "dst": 133,
    "diff_dst": 134,
    "workspace": 135,
}
ENUMERATORS = {
    "forward_training": 64,
    "forward_inference": 96,
    "convolution_direct": 1,
    "convolution_winograd": 3,  # oneDNN has none on x86-64, so it chooses.
    "convolution_auto": 3,
    "pooling_max": 0x1FF,
    "pooling_avg_exclude_padding": 0x3FF,
    "resampling_nearest": 0x2FFF0,
    "resampling_linear": 0x2FFF1,
    "eltwise_relu": 0x20,
    "binary_add": 0x1FFF0,
}
CPU_ENGINE, IN_ORDER, ANY_LAYOUT, UNIMPLEMENTED, QUERY_NAME = 1, 1, 1, 3, 8


def _check(status: int) -> None:
    if status:
        raise (NotImplementedError if status == UNIMPLEMENTED else RuntimeError)(
            f"oneDNN returned status {status}"
        )


def _new(create: Callable[..., int], destroy: Callable[[Handle], object], *arguments: Handle) -> Handle:
    handle = ffi.new("H*")
    _check(create(handle, *arguments))
    return ffi.gc(handle[0], destroy)


class OneDnn:
    """A `primitives.Library`."""

    def __init__(self) -> None:
        # Every creation then does the work of a shape that was never seen.
        _check(lib.dnnl_set_primitive_cache_capacity(0))
        self._engine = _new(lib.dnnl_engine_create, lambda _: None, CPU_ENGINE, 0)
        self._stream = _new(lib.dnnl_stream_create, lambda _: None, self._engine, IN_ORDER)

    def desc(self, dims: Sizes, dtype: str, strides: Sizes | None) -> Handle:
        if not dims:
            return ffi.NULL
        create = lib.dnnl_memory_desc_create_with_strides if strides else lib.dnnl_memory_desc_create_with_tag
        return _new(
            create, lib.dnnl_memory_desc_destroy, len(dims), dims, TYPES[dtype], strides or ANY_LAYOUT
        )

    def attributes(
        self,
        scales_mask: int | None = None,
        post: str = "none",
        addend: Handle = None,
        zero_point: bool = False,
    ) -> Handle:
        attributes = _new(lib.dnnl_primitive_attr_create, lib.dnnl_primitive_attr_destroy)
        if scales_mask is not None:
            _check(lib.dnnl_primitive_attr_set_scales_mask(attributes, ARGUMENTS["weights"], scales_mask))
        if zero_point:
            _check(lib.dnnl_primitive_attr_set_zero_points_mask(attributes, ARGUMENTS["src"], 0))
        if post != "none":
            steps = _new(lib.dnnl_post_ops_create, lib.dnnl_post_ops_destroy)
            if post == "relu":
                _check(lib.dnnl_post_ops_append_eltwise(steps, ENUMERATORS["eltwise_relu"], 0, 0))
            else:
                _check(lib.dnnl_post_ops_append_binary(steps, ENUMERATORS["binary_add"], addend))
            _check(lib.dnnl_primitive_attr_set_post_ops(attributes, steps))
        return attributes

    def describer(self, case: Case, primitive: str, *arguments: Handle) -> Callable[[], Handle]:
        values = [ENUMERATORS[value] if isinstance(value, str) else value for value in arguments]
        if case.op == "resize":  # No factors, which come after the enumerators.
            values.insert(sum(isinstance(value, str) for value in arguments), ffi.NULL)
        create = getattr(lib, f"dnnl_{primitive}_primitive_desc_create")
        return partial(_new, create, lib.dnnl_primitive_desc_destroy, self._engine, *values)

    def query(self, descriptor: Handle, role: str) -> Handle:
        desc = lib.dnnl_primitive_desc_query_md(descriptor, QUERIES[role], 0)
        return _new(lib.dnnl_memory_desc_clone, lib.dnnl_memory_desc_destroy, desc)

    def same(self, first: Handle, second: Handle) -> bool:
        return bool(lib.dnnl_memory_desc_equal(first, second))

    def size(self, desc: Handle) -> int:
        return int(lib.dnnl_memory_desc_get_size(desc))

    def kernel(self, descriptor: Handle) -> str:
        name = ffi.new("char**")
        _check(lib.dnnl_primitive_desc_query(descriptor, QUERY_NAME, 0, name))
        text = ffi.string(name[0])
        return text if isinstance(text, str) else text.decode()

    def memory(self, desc: Handle, array: Array) -> Handle:
        def destroy(memory: Handle, keep_alive: Array = array) -> None:
            lib.dnnl_memory_destroy(memory)

        return _new(lib.dnnl_memory_create, destroy, desc, self._engine, ffi.cast("void*", array.ctypes.data))

    def create(self, primitive: str, descriptor: Handle) -> Handle:
        return _new(lib.dnnl_primitive_create, lib.dnnl_primitive_destroy, descriptor)

    def bind(self, primitive: Handle, arguments: dict[int, Handle]) -> Call:
        packed = ffi.new("Argument[]", list(arguments.items()))
        return lambda: _check(lib.dnnl_primitive_execute(primitive, self._stream, len(arguments), packed))

    def reorder(self, source: Handle, target: Handle) -> Call:
        descs = ffi.new("H[2]")
        _check(lib.dnnl_memory_get_memory_desc(source, descs))
        _check(lib.dnnl_memory_get_memory_desc(target, descs + 1))
        sides = descs[0], self._engine, descs[1], self._engine
        descriptor = _new(
            lib.dnnl_reorder_primitive_desc_create, lib.dnnl_primitive_desc_destroy, *sides, ffi.NULL
        )
        return self.bind(
            self.create("reorder", descriptor), {ARGUMENTS["src"]: source, ARGUMENTS["dst"]: target}
        )


LIBRARY = OneDnn()


def contenders(case: Case, tensors: Tensors, threads: int) -> Iterator[Contender]:
    lib.omp_set_num_threads(threads)
    setup = Setup(LIBRARY, case, tensors)
    with suppress(NotImplementedError):
        yield (
            setup.creation("onednn")
            if case.measure == "creation"
            else setup.contender("onednn", setup.describer()())
        )
    if case.op == "conv" and case.measure != "creation":
        setup = Setup(LIBRARY, case, tensors, any_layout=True)
        with suppress(NotImplementedError):
            if not setup.keeps_layout(descriptor := setup.describer()()):
                yield setup.contender("onednn+reorder", descriptor)
