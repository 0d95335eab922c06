# Written by tools/stubs.py from the compiled module.
# ruff: noqa: E501
# mypy: disable-error-code="overload-cannot-match, override"
import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsFloat, SupportsIndex, overload

from numpy.typing import NDArray
from typing_extensions import Buffer, Self

from stridewise import _core
from stridewise._javacpp.options import pooling_options, resampling_options

__all__ = [
    "DNNL_ARG_ATTR_MULTIPLE_POST_OP",
    "DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE",
    "DNNL_ARG_ATTR_OUTPUT_SCALES",
    "DNNL_ARG_ATTR_POST_OP_DW",
    "DNNL_ARG_ATTR_SCALES",
    "DNNL_ARG_ATTR_ZERO_POINTS",
    "DNNL_ARG_BIAS",
    "DNNL_ARG_DIFF_BIAS",
    "DNNL_ARG_DIFF_DST",
    "DNNL_ARG_DIFF_DST_0",
    "DNNL_ARG_DIFF_SRC",
    "DNNL_ARG_DIFF_SRC_0",
    "DNNL_ARG_DIFF_WEIGHTS",
    "DNNL_ARG_DIFF_WEIGHTS_0",
    "DNNL_ARG_DST",
    "DNNL_ARG_DST_0",
    "DNNL_ARG_FROM",
    "DNNL_ARG_MULTIPLE_DST",
    "DNNL_ARG_MULTIPLE_SRC",
    "DNNL_ARG_SCRATCHPAD",
    "DNNL_ARG_SRC",
    "DNNL_ARG_SRC_0",
    "DNNL_ARG_SRC_1",
    "DNNL_ARG_SRC_2",
    "DNNL_ARG_TO",
    "DNNL_ARG_UNDEF",
    "DNNL_ARG_WEIGHTS",
    "DNNL_ARG_WEIGHTS_0",
    "DNNL_ARG_WORKSPACE",
    "DNNL_MAX_NDIMS",
    "DNNL_MEMORY_ALLOCATE",
    "DNNL_MEMORY_NONE",
    "IntMemoryMap",
    "Pointer",
    "accumulation_mode",
    "algorithm",
    "convolution_backward_data",
    "convolution_backward_weights",
    "convolution_forward",
    "coordinate_mode",
    "deconvolution_backward_data",
    "deconvolution_backward_weights",
    "deconvolution_forward",
    "dnnl_engine",
    "dnnl_engine_handle",
    "dnnl_memory",
    "dnnl_memory_desc",
    "dnnl_memory_desc_handle",
    "dnnl_memory_handle",
    "dnnl_post_ops",
    "dnnl_post_ops_handle",
    "dnnl_primitive",
    "dnnl_primitive_attr",
    "dnnl_primitive_attr_handle",
    "dnnl_primitive_desc",
    "dnnl_primitive_desc_handle",
    "dnnl_primitive_handle",
    "dnnl_stream",
    "dnnl_stream_handle",
    "edge_mode",
    "eltwise_backward",
    "eltwise_forward",
    "engine",
    "fpmath_mode",
    "get_default_fpmath_mode",
    "match_mode",
    "memory",
    "padding_mode",
    "pooling_backward",
    "pooling_forward",
    "post_ops",
    "primitive",
    "primitive_attr",
    "primitive_desc",
    "primitive_desc_base",
    "prop_kind",
    "query",
    "reorder",
    "resampling_backward",
    "resampling_forward",
    "rounding_mode",
    "scratchpad_mode",
    "separable_forward",
    "set_default_fpmath_mode",
    "set_verbose",
    "status",
    "stream",
]

class status(enum.IntEnum):
    success = 0
    out_of_memory = 1
    invalid_arguments = 2
    unimplemented = 3
    last_impl_reached = 4
    runtime_error = 5
    not_required = 6

class prop_kind(enum.Enum):
    undef = 0
    forward_training = 64
    forward = 64
    forward_inference = 96
    backward = 128
    backward_data = 160
    backward_weights = 192
    backward_bias = 193

class algorithm(enum.Enum):
    undef = 0
    convolution_direct = 1
    convolution_winograd = 2
    convolution_auto = 3
    deconvolution_direct = 10
    deconvolution_winograd = 11
    eltwise_relu = 32
    eltwise_tanh = 33
    eltwise_elu = 34
    eltwise_square = 35
    eltwise_abs = 36
    eltwise_sqrt = 37
    eltwise_linear = 38
    eltwise_soft_relu = 39
    eltwise_hardsigmoid = 40
    eltwise_logistic = 41
    eltwise_exp = 42
    eltwise_gelu_tanh = 43
    eltwise_swish = 44
    eltwise_log = 45
    eltwise_clip = 46
    eltwise_clip_v2 = 47
    eltwise_pow = 48
    eltwise_gelu_erf = 49
    eltwise_round = 50
    eltwise_mish = 51
    eltwise_hardswish = 52
    eltwise_relu_use_dst_for_bwd = 256
    eltwise_tanh_use_dst_for_bwd = 257
    eltwise_elu_use_dst_for_bwd = 258
    eltwise_sqrt_use_dst_for_bwd = 259
    eltwise_logistic_use_dst_for_bwd = 260
    eltwise_exp_use_dst_for_bwd = 261
    eltwise_clip_v2_use_dst_for_bwd = 262
    pooling_max = 511
    pooling_avg_include_padding = 767
    pooling_avg_exclude_padding = 1023
    binary_add = 131056
    binary_mul = 131057
    binary_max = 131058
    binary_min = 131059
    binary_div = 131060
    binary_sub = 131061
    binary_ge = 131062
    binary_gt = 131063
    binary_le = 131064
    binary_lt = 131065
    binary_eq = 131066
    binary_ne = 131067
    resampling_nearest = 196592
    resampling_linear = 196593
    resampling_cubic = 196600
    resampling_lanczos = 196601
    resampling_area = 196602
    deconvolution_auto = 12
    pooling_min = 1279
    eltwise_clamp = 128

class query(enum.Enum):
    undef = 0
    engine = 1
    primitive_kind = 2
    num_of_inputs_s32 = 3
    num_of_outputs_s32 = 4
    time_estimate_f64 = 5
    memory_consumption_s64 = 6
    scratchpad_engine = 7
    impl_info_str = 8
    reorder_src_engine = 9
    reorder_dst_engine = 10
    prop_kind = 11
    cache_blob_id_size_s64 = 12
    cache_blob_id = 13
    strides = 14
    dilations = 15
    padding_l = 16
    padding_r = 17
    alg_kind = 20
    alpha_f32 = 21
    beta_f32 = 22
    factors = 27
    kernel = 31
    src_md = 129
    diff_src_md = 130
    weights_md = 131
    diff_weights_md = 132
    dst_md = 133
    diff_dst_md = 134
    workspace_md = 135
    scratchpad_md = 136
    exec_arg_md = 255

class coordinate_mode(enum.Enum):
    half_pixel = 0
    align_corners = 1
    asymmetric = 2
    pytorch_half_pixel = 3
    half_pixel_symmetric = 4

class rounding_mode(enum.Enum):
    half_up = 0
    half_down = 1
    floor = 2
    ceil = 3

class edge_mode(enum.Enum):
    clamp = 0
    renormalize = 1

class match_mode(enum.Enum):
    none = 0
    pillow = 1
    torch = 2
    opencv = 3

class padding_mode(enum.Enum):
    zeros = 0
    reflect = 1
    replicate = 2
    circular = 3
    symmetric = 4

class scratchpad_mode(enum.Enum):
    library = 0
    user = 1

class fpmath_mode(enum.Enum):
    strict = 0
    bf16 = 1
    f16 = 2
    any = 3
    tf32 = 4

class accumulation_mode(enum.Enum):
    strict = 0
    relaxed = 1
    any = 2
    s32 = 3
    f32 = 4
    f16 = 5

class Pointer:
    """A view of an allocation, with a position, a limit and a capacity in elements."""

    @staticmethod
    def availablePhysicalBytes() -> int: ...
    @staticmethod
    def calloc(n: SupportsIndex, size: SupportsIndex) -> Pointer: ...
    @staticmethod
    def deallocateReferences() -> None: ...
    @staticmethod
    def formatBytes(bytes: SupportsIndex) -> str: ...
    @staticmethod
    def free(p: Pointer | None) -> None: ...
    @staticmethod
    def getDirectBufferAddress(b: Buffer) -> Pointer: ...
    @staticmethod
    def malloc(size: SupportsIndex) -> Pointer: ...
    @staticmethod
    def memchr(p: Pointer, ch: SupportsIndex, size: SupportsIndex) -> Pointer | None: ...
    @staticmethod
    def memcmp(p1: Pointer, p2: Pointer, size: SupportsIndex) -> int: ...
    @staticmethod
    def memcpy(dst: Pointer, src: Pointer, size: SupportsIndex) -> Pointer: ...
    @staticmethod
    def memmove(dst: Pointer, src: Pointer, size: SupportsIndex) -> Pointer: ...
    @staticmethod
    def memset(dst: Pointer, ch: SupportsIndex, size: SupportsIndex) -> Pointer: ...
    @staticmethod
    def parseBytes(string: str, relativeMultiple: SupportsIndex) -> int: ...
    @staticmethod
    def physicalBytes() -> int: ...
    @staticmethod
    def physicalBytesInaccurate() -> int: ...
    @staticmethod
    def realloc(p: Pointer | None, size: SupportsIndex) -> Pointer: ...
    @staticmethod
    def totalBytes() -> int: ...
    @staticmethod
    def totalCount() -> int: ...
    @staticmethod
    def totalPhysicalBytes() -> int: ...
    def __bool__(self) -> bool: ...
    def __enter__(self) -> Self: ...
    def __eq__(self, other: Any) -> bool: ...
    def __exit__(self, *args: Any) -> None: ...
    def __hash__(self) -> int: ...
    @overload
    def __init__(self, p: Pointer | None = None) -> None:
        """A null pointer, or an alias of `p`."""

    @overload
    def __init__(self, b: Buffer) -> None:
        """An alias of a contiguous buffer, which it keeps alive."""

    def __repr__(self) -> str: ...
    def _allocate(self, size: int) -> None: ...
    def _bytes(self, start: SupportsIndex = 0, size: SupportsIndex | None = None) -> memoryview: ...
    def address(self) -> int: ...
    def asBuffer(self) -> memoryview | None: ...
    def asByteBuffer(self) -> memoryview | None:
        """The bytes from the position to the limit; None for a null pointer."""

    @overload
    def capacity(self) -> int: ...
    @overload
    def capacity(self, capacity: SupportsIndex) -> Self: ...
    def close(self) -> None: ...
    def deallocate(self, deallocate: bool = True) -> None:
        """Frees the allocation whatever its count. With False, only stops the garbage collector from doing so."""

    def equals(self, obj: Any) -> bool: ...
    def fill(self, b: SupportsIndex) -> Self: ...
    @overload
    def getPointer(self, i: SupportsIndex = 0) -> Self:
        """A new alias, `i` elements further on."""

    @overload
    def getPointer(self, cls: type, i: SupportsIndex = 0) -> Pointer:
        """The same, as another class."""

    def hashCode(self) -> int: ...
    def isNull(self) -> bool: ...
    @overload
    def limit(self) -> int: ...
    @overload
    def limit(self, limit: SupportsIndex) -> Self: ...
    @overload
    def offsetof(self, member: str) -> int:
        """-1, Java's answer for an unknown member: no class here has a public one."""

    @overload
    def offsetof(self, type: type, member: str) -> int: ...
    @overload
    def position(self) -> int: ...
    @overload
    def position(self, position: SupportsIndex) -> Self: ...
    def put(self, p: Pointer) -> Self:
        """Copies the elements of `p` from its position to its limit."""

    def referenceCount(self) -> int:
        """0 when just allocated; -1 once freed, or if this is not an owner."""

    def releaseReference(self) -> bool:
        """Frees the allocation, and returns True, if no reference is left."""

    def retainReference(self) -> Self: ...
    def setNull(self) -> None: ...
    def sizeof(self) -> int: ...
    def toString(self) -> str: ...
    def zero(self) -> Self: ...

class dnnl_engine(Pointer):
    """The opaque C object behind a handle."""

class dnnl_engine_handle(Pointer):
    """Shares the ownership of a C object."""

    def __bool__(self) -> bool: ...
    def __eq__(self, other: Any) -> bool: ...
    def __hash__(self) -> int: ...
    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def asBoolean(self) -> bool:
        """Whether it holds a C object."""

    def asDnnl_engine(self) -> Pointer | None: ...
    def equals(self, obj: Any) -> bool: ...
    def get(self, allow_empty: bool = False) -> Pointer | None:
        """The C object."""

    def notEquals(self, obj: Any) -> bool: ...
    def put(self, p: Pointer) -> Self:
        """Assignment: shares the C object of `p`."""

    def reset(self, t: Pointer | None, weak: bool = False) -> None:
        """Shares the C object `t`, or empties the handle."""

class engine(dnnl_engine_handle):
    """Where primitives run: the CPU."""

    class kind(enum.Enum):
        any = 0
        cpu = 1
        gpu = 2

    @staticmethod
    def get_count(akind: engine.kind) -> int: ...
    @overload
    def __init__(self, akind: engine.kind, index: SupportsIndex) -> None: ...
    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def get_kind(self) -> engine.kind: ...

class dnnl_stream(Pointer):
    """The opaque C object behind a handle."""

class dnnl_stream_handle(Pointer):
    """Shares the ownership of a C object."""

    def __bool__(self) -> bool: ...
    def __eq__(self, other: Any) -> bool: ...
    def __hash__(self) -> int: ...
    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def asBoolean(self) -> bool:
        """Whether it holds a C object."""

    def asDnnl_stream(self) -> Pointer | None: ...
    def equals(self, obj: Any) -> bool: ...
    def get(self, allow_empty: bool = False) -> Pointer | None:
        """The C object."""

    def notEquals(self, obj: Any) -> bool: ...
    def put(self, p: Pointer) -> Self:
        """Assignment: shares the C object of `p`."""

    def reset(self, t: Pointer | None, weak: bool = False) -> None:
        """Shares the C object `t`, or empties the handle."""

class stream(dnnl_stream_handle):
    """Execution is synchronous: a primitive has finished when `execute` returns."""

    class flags(enum.Enum):
        in_order = 1
        out_of_order = 2
        default_flags = 1

    @overload
    def __init__(self, aengine: engine, aflags: stream.flags = ...) -> None: ...
    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def _wait(self) -> Self: ...
    def get_engine(self) -> engine: ...
    def wait(self) -> Self: ...

class dnnl_memory(Pointer):
    """The opaque C object behind a handle."""

class dnnl_memory_handle(Pointer):
    """Shares the ownership of a C object."""

    def __bool__(self) -> bool: ...
    def __eq__(self, other: Any) -> bool: ...
    def __hash__(self) -> int: ...
    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def asBoolean(self) -> bool:
        """Whether it holds a C object."""

    def asDnnl_memory(self) -> Pointer | None: ...
    def equals(self, obj: Any) -> bool: ...
    def get(self, allow_empty: bool = False) -> Pointer | None:
        """The C object."""

    def notEquals(self, obj: Any) -> bool: ...
    def put(self, p: Pointer) -> Self:
        """Assignment: shares the C object of `p`."""

    def reset(self, t: Pointer | None, weak: bool = False) -> None:
        """Shares the C object `t`, or empties the handle."""

class memory(dnnl_memory_handle):
    """A descriptor and a buffer, allocated or borrowed."""

    class data_type(enum.Enum):
        undef = 0
        f16 = 1
        bf16 = 2
        f32 = 3
        s32 = 4
        s8 = 5
        u8 = 6
        f64 = 7
        s64 = 16
        s16 = 256
        u16 = 257
        u32 = 258

    class format_kind(enum.Enum):
        undef = 0
        any = 1
        blocked = 2
        opaque = 3

    class format_tag(enum.Enum):
        undef = 0
        any = 1
        a = 2
        ab = 3
        abc = 4
        abcd = 5
        abcde = 6
        abcdef = 7
        abcdefg = 8
        abcdefgh = 9
        abcdefghi = 10
        abcdefghij = 11
        abcdefghijk = 12
        abcdefghijkl = 13
        ba = 14
        acb = 15
        bac = 16
        bca = 17
        cab = 18
        cba = 19
        abdc = 20
        acbd = 21
        acdb = 22
        adbc = 23
        adcb = 24
        bacd = 25
        bcda = 26
        cdab = 27
        cdba = 28
        dcab = 29
        abced = 30
        abdec = 31
        acbde = 32
        acdeb = 33
        adecb = 34
        bacde = 35
        bcdea = 36
        cdeab = 37
        cdeba = 38
        decab = 39
        abcdfe = 40
        abdefc = 41
        abdfce = 42
        acbdef = 43
        adefcb = 44
        defcab = 45
        abcdegf = 46
        abcdefhg = 47
        abcdefgih = 48
        abcdefghji = 49
        abcdefghikj = 50
        abcdefghijlk = 51
        bcad = 835
        cabd = 836
        dabc = 837
        aBc16b = 56
        aBc8b = 69
        aBcd16b = 78
        aBcd8b = 102
        aBcde16b = 121
        aBcde8b = 142
        Abc16a = 52
        ABc16a16b = 53
        ABc4a4b = 55
        ABc16b16a = 57
        Abc4a = 58
        aBc32b = 59
        aBc4b = 60
        ABc4b16a4b = 61
        ABc2b8a4b = 62
        ABc16b16a4b = 63
        ABc16b16a2b = 64
        ABc4b4a = 65
        ABc8a16b2a = 66
        ABc8a8b = 67
        ABc8b16a2b = 70
        BAc8a16b2a = 71
        ABc8b8a = 72
        Abcd16a = 73
        Abcd8a = 74
        ABcd16a16b = 75
        ABcd16b16a = 79
        aBCd16b16c = 80
        aBCd16c16b = 81
        Abcd4a = 82
        aBcd32b = 83
        aBcd4b = 84
        ABcd4b16a4b = 85
        ABcd16b16a4b = 86
        ABcd16b16a2b = 87
        ABcd4b4a = 88
        ABcd4a4b = 89
        aBCd4c16b4c = 92
        aBCd2c8b4c = 93
        aBCd16c16b4c = 94
        aBCd16c16b2c = 95
        aBCd4c4b = 96
        aBCd4b4c = 97
        ABcd8a16b2a = 98
        ABcd2b8a4b = 99
        ABcd8a8b = 100
        ABcd8b16a2b = 104
        aBCd8b16c2b = 105
        BAcd8a16b2a = 106
        ABcd8b8a = 107
        aBCd8b8c = 108
        aBCd8c16b2c = 110
        ABcde8a16b2a = 111
        aCBd8b16c2b = 112
        aBCd8c8b = 113
        Abcde16a = 114
        ABcde16a16b = 116
        BAcde8a16b2a = 117
        ABcde4b16a4b = 119
        ABcde2b8a4b = 120
        ABcde16b16a = 122
        aBCde16b16c = 123
        aBCde16c16b = 124
        aBCde2c8b4c = 125
        Abcde4a = 126
        aBcde32b = 127
        aBcde4b = 128
        ABcde4b4a = 129
        ABcde4a4b = 130
        aBCde4b4c = 131
        aBCde4c16b4c = 134
        aBCde16c16b4c = 135
        aBCde16c16b2c = 136
        aBCde4c4b = 137
        Abcde8a = 138
        ABcde8a8b = 139
        BAcde16b16a = 141
        ABcde8b16a2b = 143
        aBCde8b16c2b = 144
        aCBde8b16c2b = 146
        ABcde8b8a = 147
        aBCde8b8c = 149
        aBCde8c16b2c = 161
        aBCde8c8b = 162
        aBcdef16b = 164
        aBCdef16b16c = 165
        aBCdef16c16b = 166
        aBCdef4c16b4c = 167
        aBCdef2c8b4c = 168
        aBcdef4b = 171
        aBCdef4c4b = 172
        aBCdef4b4c = 173
        aBCdef8b8c = 176
        aBCdef8c16b2c = 178
        aBCdef8b16c2b = 180
        aCBdef8b16c2b = 181
        aBCdef8c8b = 182
        aBdc16b = 183
        aBdc4b = 186
        aBdc8b = 187
        aBdec16b = 188
        aBdec4b = 192
        aBdec8b = 193
        aBdefc16b = 194
        aCBdef16c16b = 196
        aBdefc4b = 197
        aBdefc8b = 198
        Abcdef16a = 199
        Acb16a = 202
        Acb4a = 205
        Acb8a = 206
        aCBd16b16c = 207
        aCBd16c16b = 208
        aCBde16b16c = 209
        aCBde16c16b = 210
        Acdb16a = 211
        Acdb4a = 215
        Acdb8a = 216
        Acdeb16a = 217
        Acdeb4a = 219
        Acdeb8a = 220
        BAc16a16b = 222
        BAc16b16a = 223
        BAcd16a16b = 224
        BAcd16b16a = 225
        BAcde16a16b = 229
        aCBdef16b16c = 230
        ABcde16b16a4b = 255
        ABcde16b16a2b = 256
        aBCdef16c16b4c = 261
        aBCdef16c16b2c = 262
        x = 2
        nc = 3
        cn = 14
        ncw = 4
        nwc = 15
        nchw = 5
        nhwc = 22
        chwn = 26
        ncdhw = 6
        ndhwc = 33
        nCw8c = 69
        nChw8c = 102
        nCdhw8c = 142
        nCw16c = 56
        nChw16c = 78
        nCdhw16c = 121
        oi = 3
        io = 14
        oiw = 4
        owi = 15
        wio = 19
        woi = 18
        iwo = 17
        oihw = 5
        hwio = 28
        hwoi = 27
        ohwi = 22
        ihwo = 26
        iohw = 25
        oidhw = 6
        dhwio = 38
        dhwoi = 37
        odhwi = 33
        iodhw = 35
        idhwo = 36
        goiw = 5
        gowi = 20
        gwio = 24
        wigo = 29
        goihw = 6
        gohwi = 31
        ghwio = 34
        hwigo = 39
        giohw = 32
        goidhw = 7
        giodhw = 43
        godhwi = 41
        gdhwio = 44
        dhwigo = 45
        nCdhw32c = 127
        nCdhw4c = 128
        nChw32c = 83
        nChw4c = 84
        nCw32c = 59
        nCw4c = 60
        NCw16n16c = 53
        NCdhw16n16c = 116
        NChw16n16c = 75
        IOw16o16i = 222
        IOw16i16o = 223
        OIw16i16o = 57
        OIw16o16i = 53
        Oiw16o = 52
        OIw4i16o4i = 61
        OIw2i8o4i = 62
        OIw16i16o4i = 63
        OIw16i16o2i = 64
        OIw4i4o = 65
        OIw4o4i = 55
        Oiw4o = 58
        OIw8i16o2i = 70
        OIw8i8o = 72
        OIw8o16i2o = 66
        IOw8o16i2o = 71
        OIw8o8i = 67
        Owi16o = 202
        Owi4o = 205
        Owi8o = 206
        IOhw16i16o = 225
        IOhw16o16i = 224
        Ohwi16o = 211
        Ohwi4o = 215
        Ohwi8o = 216
        OIhw16i16o = 79
        OIhw16o16i = 75
        Oihw16o = 73
        OIhw4i16o4i = 85
        OIhw16i16o4i = 86
        OIhw16i16o2i = 87
        OIhw4i4o = 88
        OIhw4o4i = 89
        Oihw4o = 82
        OIhw8i16o2i = 104
        OIhw8i8o = 107
        OIhw8o16i2o = 98
        OIhw2i8o4i = 99
        IOhw8o16i2o = 106
        OIhw8o8i = 100
        Odhwi16o = 217
        Odhwi4o = 219
        Odhwi8o = 220
        OIdhw16i16o = 122
        OIdhw16o16i = 116
        Oidhw16o = 114
        OIdhw4i4o = 129
        OIdhw4o4i = 130
        Oidhw4o = 126
        OIdhw8i16o2i = 143
        OIdhw8i8o = 147
        OIdhw8o16i2o = 111
        IOdhw8o16i2o = 117
        OIdhw4i16o4i = 119
        OIdhw16i16o4i = 255
        OIdhw16i16o2i = 256
        OIdhw2i8o4i = 120
        OIdhw8o8i = 139
        IOdhw16i16o = 141
        IOdhw16o16i = 229
        Goiw16g = 73
        Goiw8g = 74
        Goiw4g = 82
        gIOw16o16i = 207
        gIOw16i16o = 208
        gOIw16i16o = 81
        gOIw16o16i = 80
        gOiw16o = 78
        gOIw4i16o4i = 92
        gOIw2i8o4i = 93
        gOIw16i16o4i = 94
        gOIw16i16o2i = 95
        gOIw4i4o = 96
        gOIw4o4i = 97
        gOiw4o = 84
        gOIw8i16o2i = 110
        gOIw8i8o = 113
        gOIw8o16i2o = 105
        gIOw8o16i2o = 112
        gOIw8o8i = 108
        gOwi16o = 183
        gOwi4o = 186
        gOwi8o = 187
        gIOhw16i16o = 210
        gIOhw16o16i = 209
        gOhwi16o = 188
        gOhwi4o = 192
        gOhwi8o = 193
        Goihw16g = 114
        gOIhw16i16o = 124
        gOIhw16o16i = 123
        gOihw16o = 121
        gOIhw2i8o4i = 125
        gOIhw4i16o4i = 134
        gOIhw16i16o4i = 135
        gOIhw16i16o2i = 136
        gOIhw4i4o = 137
        gOIhw4o4i = 131
        gOihw4o = 128
        Goihw8g = 138
        Goihw4g = 126
        gOIhw8i16o2i = 161
        gOIhw8i8o = 162
        gOIhw8o16i2o = 144
        gIOhw8o16i2o = 146
        gOIhw8o8i = 149
        gIOdhw16i16o = 196
        gIOdhw16o16i = 230
        gOdhwi16o = 194
        gOdhwi4o = 197
        gOdhwi8o = 198
        gOIdhw16i16o = 166
        gOIdhw4i16o4i = 167
        gOIdhw16i16o4i = 261
        gOIdhw2i8o4i = 168
        gOIdhw16i16o2i = 262
        gOIdhw16o16i = 165
        gOidhw16o = 164
        gOIdhw4i4o = 172
        gOIdhw4o4i = 173
        gOidhw4o = 171
        gOIdhw8i16o2i = 178
        gOIdhw8i8o = 182
        gOIdhw8o16i2o = 180
        gIOdhw8o16i2o = 181
        gOIdhw8o8i = 176
        Goidhw16g = 199

    class desc(dnnl_memory_desc_handle):
        """Sizes in logical order, a data type and a layout."""

        def __bool__(self) -> bool: ...
        def __hash__(self) -> int: ...
        @overload
        def __init__(
            self,
            adims: Iterable[SupportsIndex],
            adata_type: memory.data_type,
            aformat_tag: memory.format_tag,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            adims: Iterable[SupportsIndex],
            adata_type: memory.data_type,
            strides: Iterable[SupportsIndex],
            allow_empty: bool = False,
        ) -> None:
            """Strides count elements."""

        @overload
        def __init__(self, blob: bytes) -> None:
            """From `get_blob()`."""

        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

        def __reduce__(self) -> tuple[Any, ...]: ...
        def describe(self) -> str: ...
        def get_blob(self) -> bytes: ...
        def get_data_type(self) -> memory.data_type: ...
        def get_dims(self) -> list[int]: ...
        def get_extent(self) -> int:
            """The bytes that a buffer must hold, any submemory offset included."""

        def get_format_kind(self) -> memory.format_kind: ...
        def get_inner_blks(self) -> list[int]: ...
        def get_inner_idxs(self) -> list[int]: ...
        def get_inner_nblks(self) -> int: ...
        def get_ndims(self) -> int: ...
        def get_padded_dims(self) -> list[int]: ...
        def get_padded_offsets(self) -> list[int]: ...
        def get_size(self, index: SupportsIndex = 0) -> int: ...
        def get_strides(self) -> list[int]: ...
        def get_submemory_offset(self) -> int: ...
        def is_zero(self) -> bool: ...
        def permute_axes(
            self, permutation: Iterable[SupportsIndex], allow_empty: bool = False
        ) -> memory.desc:
            """Axis i becomes axis permutation[i]."""

        def reshape(self, adims: Iterable[SupportsIndex], allow_empty: bool = False) -> memory.desc: ...
        def submemory_desc(
            self, adims: Iterable[SupportsIndex], offsets: Iterable[SupportsIndex], allow_empty: bool = False
        ) -> memory.desc: ...

    @staticmethod
    def data_type_size(adata_type: memory.data_type) -> int: ...
    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]: ...
    def __dlpack__(self, **kwargs: Any) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    @overload
    def __init__(self, md: memory.desc, aengine: engine, handle: Any = ...) -> None:
        """Allocates a buffer, or borrows an array, raw bytes or a Pointer and keeps it alive."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def get_data_handle(self, index: SupportsIndex = 0) -> Pointer: ...
    def get_desc(self) -> memory.desc: ...
    def get_engine(self) -> engine: ...
    def map_data(self, index: SupportsIndex = 0) -> Pointer: ...
    def numpy(self) -> NDArray[Any]:
        """A view with its axes in logical order. It outlives the memory."""

    def set_data_handle(self, handle: Any, index: SupportsIndex = 0) -> None: ...
    def unmap_data(self, mapped_ptr: Pointer, index: SupportsIndex = 0) -> None: ...

class dnnl_memory_desc(Pointer):
    """The opaque C object behind a handle."""

class dnnl_memory_desc_handle(Pointer):
    """Shares the ownership of a C object."""

    def __bool__(self) -> bool: ...
    def __eq__(self, other: Any) -> bool: ...
    def __hash__(self) -> int: ...
    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def asBoolean(self) -> bool:
        """Whether it holds a C object."""

    def asDnnl_memory_desc(self) -> Pointer | None: ...
    def equals(self, obj: Any) -> bool: ...
    def get(self, allow_empty: bool = False) -> Pointer | None:
        """The C object."""

    def notEquals(self, obj: Any) -> bool: ...
    def put(self, p: Pointer) -> Self:
        """Assignment: shares the C object of `p`."""

    def reset(self, t: Pointer | None, weak: bool = False) -> None:
        """Shares the C object `t`, or empties the handle."""

class IntMemoryMap(Pointer):
    """Memories by DNNL_ARG_ number. A dict serves as well."""

    class Iterator(Pointer):
        """A place in a map."""

        def equals(self, obj: Any) -> bool: ...
        def first(self) -> int: ...
        def increment(self) -> Self: ...
        def second(self) -> memory: ...

    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, p: Pointer | None) -> None: ...
    def begin(self) -> IntMemoryMap.Iterator: ...
    def empty(self) -> bool: ...
    def end(self) -> IntMemoryMap.Iterator: ...
    def erase(self, pos: IntMemoryMap.Iterator) -> None: ...
    def get(self, i: SupportsIndex) -> memory:
        """A view of the entry, which is made empty if it is missing."""

    @overload
    def put(self, p: Pointer) -> Self:
        """Assignment from another map."""

    @overload
    def put(self, i: SupportsIndex, value: memory) -> Self: ...
    def size(self) -> int: ...

class dnnl_post_ops(Pointer):
    """The opaque C object behind a handle."""

class dnnl_post_ops_handle(Pointer):
    """Shares the ownership of a C object."""

    def __bool__(self) -> bool: ...
    def __eq__(self, other: Any) -> bool: ...
    def __hash__(self) -> int: ...
    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def asBoolean(self) -> bool:
        """Whether it holds a C object."""

    def asDnnl_post_ops(self) -> Pointer | None: ...
    def equals(self, obj: Any) -> bool: ...
    def get(self, allow_empty: bool = False) -> Pointer | None:
        """The C object."""

    def notEquals(self, obj: Any) -> bool: ...
    def put(self, p: Pointer) -> Self:
        """Assignment: shares the C object of `p`."""

    def reset(self, t: Pointer | None, weak: bool = False) -> None:
        """Shares the C object `t`, or empties the handle."""

class post_ops(dnnl_post_ops_handle):
    """Steps that a primitive applies to its results, in order, before it stores them."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def append_binary(self, aalgorithm: algorithm, src1_desc: memory.desc) -> None: ...
    def append_eltwise(
        self, aalgorithm: algorithm, alpha: SupportsFloat = 0.0, beta: SupportsFloat = 0.0
    ) -> None: ...
    def append_eltwise_f64(
        self, aalgorithm: algorithm, alpha: SupportsFloat = 0.0, beta: SupportsFloat = 0.0
    ) -> None:
        """Like `append_eltwise`, but f64 data meets `alpha` and `beta` unrounded."""

    def append_prelu(self, mask: SupportsIndex) -> None: ...
    def append_sum(
        self, scale: SupportsFloat = 1.0, zero_point: SupportsIndex = 0, data_type: memory.data_type = ...
    ) -> None: ...
    def get_params_binary(self, index: SupportsIndex) -> tuple[algorithm, memory.desc]:
        """(algorithm, src1_desc)"""

    def get_params_eltwise(self, index: SupportsIndex) -> tuple[algorithm, float, float]:
        """(algorithm, alpha, beta)"""

    def get_params_prelu(self, index: SupportsIndex) -> int:
        """The mask."""

    def get_params_sum(self, index: SupportsIndex) -> tuple[float, int, memory.data_type]:
        """(scale, zero_point, data_type)"""

    def kind(self, index: SupportsIndex) -> primitive.kind: ...
    def len(self) -> int: ...

class dnnl_primitive_attr(Pointer):
    """The opaque C object behind a handle."""

class dnnl_primitive_attr_handle(Pointer):
    """Shares the ownership of a C object."""

    def __bool__(self) -> bool: ...
    def __eq__(self, other: Any) -> bool: ...
    def __hash__(self) -> int: ...
    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def asBoolean(self) -> bool:
        """Whether it holds a C object."""

    def asDnnl_primitive_attr(self) -> Pointer | None: ...
    def equals(self, obj: Any) -> bool: ...
    def get(self, allow_empty: bool = False) -> Pointer | None:
        """The C object."""

    def notEquals(self, obj: Any) -> bool: ...
    def put(self, p: Pointer) -> Self:
        """Assignment: shares the C object of `p`."""

    def reset(self, t: Pointer | None, weak: bool = False) -> None:
        """Shares the C object `t`, or empties the handle."""

class primitive_attr(dnnl_primitive_attr_handle):
    """Post-ops, scales and zero points. A primitive descriptor copies them."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def get_accumulation_mode(self) -> accumulation_mode: ...
    def get_deterministic(self) -> bool: ...
    def get_fpmath_mode(self) -> fpmath_mode: ...
    def get_post_ops(self) -> post_ops: ...
    def get_scratchpad_mode(self) -> scratchpad_mode: ...
    def set_accumulation_mode(self, mode: accumulation_mode) -> None: ...
    def set_deterministic(self, value: bool) -> None: ...
    def set_fpmath_mode(self, mode: fpmath_mode, apply_to_int: bool = False) -> None: ...
    def set_post_ops(self, ops: post_ops) -> None: ...
    def set_scales(
        self,
        arg: SupportsIndex,
        mask: SupportsIndex,
        groups: Iterable[SupportsIndex],
        data_type: memory.data_type = ...,
    ) -> None: ...
    def set_scales_mask(self, arg: SupportsIndex, mask: SupportsIndex) -> None: ...
    def set_scratchpad_mode(self, mode: scratchpad_mode) -> None: ...
    def set_zero_points(
        self,
        arg: SupportsIndex,
        mask: SupportsIndex,
        groups: Iterable[SupportsIndex],
        data_type: memory.data_type = ...,
    ) -> None: ...
    def set_zero_points_mask(self, arg: SupportsIndex, mask: SupportsIndex) -> None: ...

class dnnl_primitive_desc(Pointer):
    """The opaque C object behind a handle."""

class dnnl_primitive_desc_handle(Pointer):
    """Shares the ownership of a C object."""

    def __bool__(self) -> bool: ...
    def __eq__(self, other: Any) -> bool: ...
    def __hash__(self) -> int: ...
    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def asBoolean(self) -> bool:
        """Whether it holds a C object."""

    def asDnnl_primitive_desc(self) -> Pointer | None: ...
    def equals(self, obj: Any) -> bool: ...
    def get(self, allow_empty: bool = False) -> Pointer | None:
        """The C object."""

    def notEquals(self, obj: Any) -> bool: ...
    def put(self, p: Pointer) -> Self:
        """Assignment: shares the C object of `p`."""

    def reset(self, t: Pointer | None, weak: bool = False) -> None:
        """Shares the C object `t`, or empties the handle."""

class primitive_desc_base(dnnl_primitive_desc_handle):
    """A checked request and the plan for it."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def __reduce__(self) -> tuple[Any, ...]: ...
    def bias_desc(self) -> memory.desc: ...
    def describe(self) -> str:
        """The request and the plan, a field to a line."""

    def diff_bias_desc(self) -> memory.desc: ...
    def diff_dst_desc(self, idx: SupportsIndex = 0) -> memory.desc: ...
    def diff_src_desc(self, idx: SupportsIndex = 0) -> memory.desc: ...
    def diff_weights_desc(self, idx: SupportsIndex = 0) -> memory.desc: ...
    def dst_desc(self, idx: SupportsIndex = 0) -> memory.desc: ...
    def get_algorithm(self) -> algorithm: ...
    def get_alpha(self) -> float: ...
    def get_beta(self) -> float: ...
    def get_cache_blob_id(self) -> bytes:
        """A key under which to store a cache blob."""

    def get_dilations(self) -> list[int]: ...
    def get_engine(self) -> engine: ...
    def get_factors(self) -> list[float]: ...
    def get_kernel(self) -> list[int]: ...
    def get_kind(self) -> primitive.kind: ...
    def get_padding_l(self) -> list[int]: ...
    def get_padding_r(self) -> list[int]: ...
    def get_primitive_attr(self) -> primitive_attr: ...
    def get_prop_kind(self) -> prop_kind: ...
    def get_strides(self) -> list[int]: ...
    def impl_info_str(self) -> str:
        """'<kernel>:<isa>'."""

    def query_md(self, what: query, idx: SupportsIndex = 0) -> memory.desc: ...
    def query_s64(self, what: query) -> int: ...
    def scratchpad_desc(self) -> memory.desc: ...
    def scratchpad_engine(self) -> engine: ...
    def src_desc(self, idx: SupportsIndex = 0) -> memory.desc: ...
    def tune(self, seconds: SupportsFloat, layouts: bool = False) -> Self:
        """A new descriptor with the fastest plan found. With `layouts`, those that were `any` may change."""

    def weights_desc(self, idx: SupportsIndex = 0) -> memory.desc: ...
    def workspace_desc(self) -> memory.desc: ...
    def writes(self, arg: SupportsIndex) -> bool:
        """Whether a call writes to this DNNL_ARG_ number."""

class primitive_desc(primitive_desc_base):
    """The base of each primitive's descriptor."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def next_impl(self) -> bool:
        """Moves to the next most promising plan; False after the last."""

class dnnl_primitive(Pointer):
    """The opaque C object behind a handle."""

class dnnl_primitive_handle(Pointer):
    """Shares the ownership of a C object."""

    def __bool__(self) -> bool: ...
    def __eq__(self, other: Any) -> bool: ...
    def __hash__(self) -> int: ...
    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def asBoolean(self) -> bool:
        """Whether it holds a C object."""

    def asDnnl_primitive(self) -> Pointer | None: ...
    def equals(self, obj: Any) -> bool: ...
    def get(self, allow_empty: bool = False) -> Pointer | None:
        """The C object."""

    def notEquals(self, obj: Any) -> bool: ...
    def put(self, p: Pointer) -> Self:
        """Assignment: shares the C object of `p`."""

    def reset(self, t: Pointer | None, weak: bool = False) -> None:
        """Shares the C object `t`, or empties the handle."""

class primitive(dnnl_primitive_handle):
    """Ready to run, from any number of threads at once."""

    class kind(enum.Enum):
        undef = 0
        reorder = 1
        sum = 4
        convolution = 5
        deconvolution = 6
        eltwise = 7
        binary = 13
        resampling = 15
        pooling = 16
        prelu = 18
        separable = 256

    @staticmethod
    def from_cache_blob(aengine: engine, cache_blob: Buffer | Pointer) -> primitive:
        """Takes both request and plan from the blob, and returns the right subclass."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    def __reduce__(self) -> tuple[Any, ...]: ...
    def execute(self, astream: stream, args: Mapping[int, memory] | IntMemoryMap) -> None:
        """Runs to completion, with the GIL released."""

    def get_cache_blob(self) -> bytes: ...
    def get_dnnl_primitive_desc(self) -> Pointer: ...
    def get_kind(self) -> primitive.kind: ...
    def get_primitive_desc(self) -> primitive_desc_base: ...
    @property
    def plan_origin(self) -> str:
        """'default', 'tuned', 'restored' or 'replanned'."""

class reorder(primitive):
    """Copies a tensor to another layout or type."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            src_engine: engine,
            src_md: memory.desc,
            dst_engine: engine,
            dst_md: memory.desc,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self, src: memory, dst: memory, attr: primitive_attr | None = None, allow_empty: bool = False
        ) -> None: ...
        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

        def get_dst_engine(self) -> engine: ...
        def get_src_engine(self) -> engine: ...

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self, src: memory, dst: memory, attr: primitive_attr | None = None) -> None: ...
    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def execute(self, astream: stream, args: Mapping[int, memory] | IntMemoryMap) -> None: ...
    @overload
    def execute(self, astream: stream, src: memory, dst: memory) -> None: ...

class eltwise_forward(primitive):
    """Applies a function to every element."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            dst_desc: memory.desc,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            dst_desc: memory.desc,
            alpha: SupportsFloat,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            dst_desc: memory.desc,
            alpha: SupportsFloat,
            beta: SupportsFloat,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class eltwise_backward(primitive):
    """The gradient of such a function."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            diff_src_desc: memory.desc,
            diff_dst_desc: memory.desc,
            data_desc: memory.desc,
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            diff_src_desc: memory.desc,
            diff_dst_desc: memory.desc,
            data_desc: memory.desc,
            alpha: SupportsFloat,
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            diff_src_desc: memory.desc,
            diff_dst_desc: memory.desc,
            data_desc: memory.desc,
            alpha: SupportsFloat,
            beta: SupportsFloat,
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class resampling_forward(primitive):
    """Resizes the spatial axes."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            dst_desc: memory.desc,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            dst_desc: memory.desc,
            options: resampling_options,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            factors: Iterable[SupportsFloat],
            src_desc: memory.desc,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            factors: Iterable[SupportsFloat],
            src_desc: memory.desc,
            dst_desc: memory.desc,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class resampling_backward(primitive):
    """The transpose of a resampling."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            diff_src_desc: memory.desc,
            diff_dst_desc: memory.desc,
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            factors: Iterable[SupportsFloat],
            diff_src_desc: memory.desc,
            diff_dst_desc: memory.desc,
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class pooling_forward(primitive):
    """The maximum, minimum or mean of each window. A dilation of 0 means dense."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            kernel: Iterable[SupportsIndex],
            dilation: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            kernel: Iterable[SupportsIndex],
            dilation: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            options: pooling_options,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            dst_desc: memory.desc,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None:
            """Adaptive or global pooling: the sizes decide the windows."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            dst_desc: memory.desc,
            options: pooling_options,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class pooling_backward(primitive):
    """The gradient of a pooling's source."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            diff_src_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            kernel: Iterable[SupportsIndex],
            dilation: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            diff_src_desc: memory.desc,
            diff_dst_desc: memory.desc,
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None:
            """Adaptive or global pooling: the sizes decide the windows."""

        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class separable_forward(primitive):
    """Correlates every channel with a 1-D kernel, or None, along each spatial axis."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            src_desc: memory.desc,
            dst_desc: memory.desc,
            kernels: Iterable[Iterable[SupportsFloat] | None],
            strides: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            padding_mode: padding_mode,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class convolution_forward(primitive):
    """Weights are [groups,] outputs, inputs, spatial. A dilation of 0 means dense."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            weights_desc: memory.desc,
            bias_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            weights_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            weights_desc: memory.desc,
            bias_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            weights_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            weights_desc: memory.desc,
            bias_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            padding_mode: padding_mode,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None:
            """A zero bias descriptor means none."""

        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class convolution_backward_data(primitive):
    """The gradient of the source."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            diff_src_desc: memory.desc,
            weights_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            diff_src_desc: memory.desc,
            weights_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class convolution_backward_weights(primitive):
    """The gradients of the weights and the bias."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            diff_weights_desc: memory.desc,
            diff_bias_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            diff_weights_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            diff_weights_desc: memory.desc,
            diff_bias_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            diff_weights_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            diff_weights_desc: memory.desc,
            diff_bias_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None:
            """With backward_bias, only the gradient of the bias."""

        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class deconvolution_forward(primitive):
    """Weights are [groups,] outputs, inputs, spatial. A dilation of 0 means dense."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            weights_desc: memory.desc,
            bias_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            weights_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            weights_desc: memory.desc,
            bias_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            weights_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            weights_desc: memory.desc,
            bias_desc: memory.desc,
            dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            padding_mode: padding_mode,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None:
            """A zero bias descriptor means none."""

        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class deconvolution_backward_data(primitive):
    """The gradient of the source."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            diff_src_desc: memory.desc,
            weights_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            diff_src_desc: memory.desc,
            weights_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

class deconvolution_backward_weights(primitive):
    """The gradients of the weights and the bias."""

    class primitive_desc(_core.primitive_desc):
        """A checked request and the plan for it."""

        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            diff_weights_desc: memory.desc,
            diff_bias_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            diff_weights_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            diff_weights_desc: memory.desc,
            diff_bias_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            diff_weights_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None: ...
        @overload
        def __init__(
            self,
            aengine: engine,
            aprop_kind: prop_kind,
            aalgorithm: algorithm,
            src_desc: memory.desc,
            diff_weights_desc: memory.desc,
            diff_bias_desc: memory.desc,
            diff_dst_desc: memory.desc,
            strides: Iterable[SupportsIndex],
            dilates: Iterable[SupportsIndex],
            padding_l: Iterable[SupportsIndex],
            padding_r: Iterable[SupportsIndex],
            hint_fwd_pd: primitive_desc_base,
            attr: primitive_attr | None = None,
            allow_empty: bool = False,
        ) -> None:
            """With backward_bias, only the gradient of the bias."""

        @overload
        def __init__(self) -> None:
            """One default object."""

        @overload
        def __init__(self, size: int) -> None:
            """An array of default objects; `position` and `getPointer` reach them."""

        @overload
        def __init__(self, p: Pointer | None, weak: bool = False) -> None:
            """An alias of `p`, or a handle to it if it is a C object."""

    @overload
    def __init__(self, pd: primitive_desc_base) -> None: ...
    @overload
    def __init__(self, pd: primitive_desc_base, cache_blob: Buffer | Pointer) -> None:
        """Takes its plan from a blob of the same request."""

    @overload
    def __init__(self) -> None:
        """One default object."""

    @overload
    def __init__(self, size: int) -> None:
        """An array of default objects; `position` and `getPointer` reach them."""

    @overload
    def __init__(self, p: Pointer | None, weak: bool = False) -> None:
        """An alias of `p`, or a handle to it if it is a C object."""

def DNNL_ARG_ATTR_MULTIPLE_POST_OP(idx: SupportsIndex) -> int: ...
def _activation(activation: Any) -> tuple[algorithm, float, float]:
    """Its algorithm, alpha and beta."""

def _adaptive_pool(
    x: Any, reduction: algorithm, size: Any, indices: Any = False, layout: Any = None, out: Any = None
) -> Any: ...
def _begin_tuning(seconds: SupportsFloat) -> Any:
    """Tunes for as long as the result lives."""

def _borrow_threads(functions: Sequence[SupportsIndex], count: SupportsIndex) -> Any:
    """Runs this thread's calls on an OpenMP team for as long as the result lives."""

def _conv(
    x: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
    padding_mode: Any = "zeros",
    activation: Any = None,
    algorithm: Any = "auto",
    dtype: Any = None,
    layout: Any = None,
    residual: Any = None,
    out: Any = None,
    output_padding: Any = None,
    cache: Any = None,
    steps: Any = None,
) -> Any:
    """With an `output_padding`, the transposed convolution."""

def _conv_gradients(
    gradient: Any,
    x: Any,
    weight: Any,
    of_x: Any,
    of_weight: Any,
    of_bias: Any,
    layout: Any,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
    output_padding: Any = None,
) -> None: ...
def _gaussian_blur(
    x: Any, sigma: Any, radius: Any, padding_mode: Any, dtype: Any, layout: Any, out: Any
) -> Any: ...
def _integers(value: Any, rank: SupportsIndex, name: str) -> list[int]: ...
def _is_writable_dlpack(capsule: Any) -> bool: ...
def _layer(
    weight: Any,
    bias: Any,
    groups: Any,
    padding_mode: Any,
    activation: Any,
    algorithm: Any,
    dtype: Any,
    cache: Any,
) -> Any: ...
def _load_plans(path: bytes) -> None: ...
def _map(x: Any, out: Any, layout: Any, steps: Any) -> None: ...
def _open_scopes() -> list[Any]: ...
def _override_threads(count: SupportsIndex) -> Any:
    """Overrides this thread's count for as long as the result lives."""

def _packed_forms(cache: Any) -> int: ...
def _pool(
    x: Any,
    reduction: algorithm,
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: Any = False,
    padding_mode: Any = None,
    indices: Any = False,
    layout: Any = None,
    out: Any = None,
) -> Any: ...
def _pool_gradient(
    gradient: Any,
    of_x: Any,
    reduction: algorithm,
    layout: Any,
    indices: Any = None,
    kernel: Any = None,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: Any = False,
) -> None:
    """Without a kernel, that of an adaptive pooling."""

def _record_sequence(buffers: Sequence[NDArray[Any]], calls: Callable[..., Any]) -> Any: ...
def _resize(
    x: Any,
    size: Any = None,
    scale: Any = None,
    method: Any = "linear",
    antialias: Any = None,
    coordinates: Any = None,
    rounding: Any = None,
    cubic_a: Any = None,
    edge: Any = None,
    match: Any = None,
    box: Any = None,
    alpha: Any = None,
    mean: Any = None,
    std: Any = None,
    dtype: Any = None,
    layout: Any = None,
    out_layout: Any = None,
    out: Any = None,
    integer_passes: Any = None,
) -> Any: ...
def _resize_gradient(
    gradient: Any,
    of_x: Any,
    layout: Any,
    scale: Any = None,
    method: Any = "linear",
    antialias: Any = None,
    coordinates: Any = None,
    match: Any = None,
) -> None: ...
def _retype_dlpack(capsule: Any, old: SupportsIndex, new: SupportsIndex) -> bool: ...
def _run_layer(
    layer: Any, x: Any, stride: Any, padding: Any, dilation: Any, layout: Any, residual: Any, out: Any
) -> Any: ...
def _run_sequence(sequence: Any, addresses: Sequence[SupportsIndex], if_current: bool) -> bool:
    """Whether it ran."""

def _save_plans(path: bytes) -> None: ...
def _separable_conv(
    x: Any, kernels: Any, stride: Any, padding: Any, padding_mode: Any, dtype: Any, layout: Any, out: Any
) -> Any: ...
def _stored_plans() -> list[tuple[bytes, float, float]]: ...
def _threads_were_chosen() -> bool:
    """Whether the user has set the count, by a call, an open `num_threads` or the environment."""

def _weight_cache() -> Any:
    """Keeps the packed forms of one set of weights, which must never change."""

def _windows(
    inputs: Iterable[SupportsIndex],
    kernel: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    ceil_mode: Any,
    output_padding: Any,
) -> list[list[int]]: ...
def clear_cache() -> None:
    """Forgets the plans that the functions have made. A `Conv` keeps its packed weights."""

def forget_plans() -> None:
    """Empties the store of plans. Descriptors and primitives keep theirs."""

def get_convolution_policy() -> str:
    """The policy that new plans follow."""

def get_default_fpmath_mode() -> fpmath_mode: ...
def get_num_threads() -> int:
    """How many threads a call from this thread may use."""

def isa() -> str:
    """The instruction set that new plans use."""

def set_convolution_policy(name: str) -> None:
    """Which later requests may use Winograd or FFT: 'default' (auto), 'exact' (neither) or 'fast' (auto and direct)."""

def set_default_fpmath_mode(mode: fpmath_mode) -> status: ...
def set_max_isa(name: str) -> None:
    """Caps the instruction set of later plans."""

def set_num_threads(count: SupportsIndex) -> None:
    """Sets how many threads a call may use."""

def set_verbose(level: SupportsIndex) -> status:
    """At level 1 or above, each plan and call is logged to standard error."""

def supported_isas() -> list[str]:
    """The instruction sets that this CPU can run, the least capable first."""

DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE: int = 32768
DNNL_ARG_ATTR_OUTPUT_SCALES: int = 513
DNNL_ARG_ATTR_POST_OP_DW: int = 16384
DNNL_ARG_ATTR_SCALES: int = 4096
DNNL_ARG_ATTR_ZERO_POINTS: int = 8192
DNNL_ARG_BIAS: int = 41
DNNL_ARG_DIFF_BIAS: int = 169
DNNL_ARG_DIFF_DST: int = 145
DNNL_ARG_DIFF_DST_0: int = 145
DNNL_ARG_DIFF_SRC: int = 129
DNNL_ARG_DIFF_SRC_0: int = 129
DNNL_ARG_DIFF_WEIGHTS: int = 161
DNNL_ARG_DIFF_WEIGHTS_0: int = 161
DNNL_ARG_DST: int = 17
DNNL_ARG_DST_0: int = 17
DNNL_ARG_FROM: int = 1
DNNL_ARG_MULTIPLE_DST: int = 2048
DNNL_ARG_MULTIPLE_SRC: int = 1024
DNNL_ARG_SCRATCHPAD: int = 80
DNNL_ARG_SRC: int = 1
DNNL_ARG_SRC_0: int = 1
DNNL_ARG_SRC_1: int = 2
DNNL_ARG_SRC_2: int = 3
DNNL_ARG_TO: int = 17
DNNL_ARG_UNDEF: int = 0
DNNL_ARG_WEIGHTS: int = 33
DNNL_ARG_WEIGHTS_0: int = 33
DNNL_ARG_WORKSPACE: int = 64
DNNL_MAX_NDIMS: int = 12
DNNL_MEMORY_ALLOCATE: int = -1
DNNL_MEMORY_NONE = None
