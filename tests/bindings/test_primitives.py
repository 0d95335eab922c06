"""Constructors, blobs, pickles, keywords, errors and reprs, for every class."""

import copy
import enum
import pickle
import re
import types
from pathlib import Path

import numpy as np
import pytest

import stridewise as sw
from bindings.samples import (
    ALG,
    BIAS,
    DST,
    ENGINE,
    LARGE,
    ONE,
    PRIMITIVES,
    SMALL,
    SRC,
    STREAM,
    TAG,
    TRAINING,
    TWO,
    TYPE,
    WEIGHTS,
    ZERO,
    desc,
    descriptor,
    resize,
    results,
)  # fmt: skip
from stridewise import dnnl


@pytest.mark.parametrize("name", PRIMITIVES)
def test_every_way_to_make_a_primitive_gives_the_same_bits(name):
    cls, pd = getattr(dnnl, name), descriptor(name)
    original = cls(pd)
    blob = original.get_cache_blob()
    padded = dnnl.BytePointer(b"xx" + blob + b"x").position(2).limit(2 + len(blob))
    restored = [cls(pd, form) for form in (blob, bytearray(blob), np.frombuffer(blob, np.uint8), padded)]
    restored += [dnnl.primitive.from_cache_blob(ENGINE, blob), pickle.loads(pickle.dumps(original))]
    assert {primitive.plan_origin for primitive in restored} == {"restored"} != {original.plan_origin}
    others = [cls(dnnl.Pointer(original)), cls().put(original), cls(2).position(1).put(original)]
    for primitive in [*restored, *others, cls(copy.deepcopy(pd))]:
        assert type(primitive) is cls and type(primitive.get_primitive_desc()) is cls.primitive_desc
        assert primitive.get_cache_blob() == blob and results(primitive) == results(original)
    assert type(pd.tune(0.001)) is cls.primitive_desc
    assert repr(original).startswith(f"<{name} {pd.impl_info_str()}, src f32 [1, 2, ")


def test_keywords_are_onednns():
    md = dnnl.memory.desc(adims=np.array([1, 2, 4, 4]), adata_type=TYPE.f32, aformat_tag=TAG.nchw)
    assert md == dnnl.memory.desc(dnnl.LongPointer(1, 2, 4, 4), TYPE.f32, strides=(32, 16, 4, 1)) == LARGE
    pd = dnnl.convolution_forward.primitive_desc(
        aengine=dnnl.engine(akind=dnnl.engine.kind.cpu, index=0), aprop_kind=TRAINING,
        aalgorithm=ALG.convolution_direct, src_desc=md, weights_desc=WEIGHTS, bias_desc=BIAS, dst_desc=SMALL,
        strides=ONE, dilates=ONE, padding_l=TWO, padding_r=ZERO, attr=dnnl.primitive_attr(),
        allow_empty=False,
    )  # fmt: skip
    assert (pd.get_dilations(), pd.get_padding_l(), pd.get_padding_r(), pd.bias_desc()) == (
        ONE,
        TWO,
        ZERO,
        BIAS,
    )


def test_optional_arguments_reach_the_descriptor():
    eltwise = dnnl.eltwise_forward.primitive_desc(ENGINE, TRAINING, ALG.eltwise_clip, SMALL, SMALL, 1, 2.5)
    assert (eltwise.get_alpha(), eltwise.get_beta()) == (1, 2.5)

    resampling = dnnl.resampling_forward.primitive_desc
    start = ENGINE, TRAINING, ALG.resampling_linear
    assert resampling(*start, dnnl.FloatPointer(2, 2), SMALL).dst_desc().get_dims() == LARGE.get_dims()
    scaled = resampling(*start, SMALL, dnnl.memory.desc(), dnnl.resampling_options(scales=[2, 2.5]))
    assert scaled.dst_desc().get_dims() == [1, 2, 4, 5]

    indices = dnnl.pooling_options(indices=True)
    adaptive = dnnl.pooling_forward.primitive_desc(ENGINE, TRAINING, ALG.pooling_max, LARGE, SMALL, indices)
    assert adaptive.workspace_desc().get_data_type() is TYPE.s64
    assert not resampling(*start, SMALL, desc(1, 3, 4, 4), allow_empty=True)


def test_each_resampling_option_makes_another_request():
    def key(algorithm, **options):
        arguments = (
            ENGINE,
            TRAINING,
            algorithm,
            desc(1, 1, 9),
            desc(1, 1, 4),
            dnnl.resampling_options(**options),
        )
        return dnnl.resampling_forward.primitive_desc(*arguments).get_cache_blob_id()

    assert key(ALG.resampling_nearest) != key(ALG.resampling_nearest, rounding=dnnl.rounding_mode.ceil)
    changes = {
        "antialias": True,
        "coordinates": dnnl.coordinate_mode.align_corners,
        "cubic_a": -0.5,
        "edge": dnnl.edge_mode.renormalize,
        "match": dnnl.match_mode.pillow,
    }
    keys = {key(ALG.resampling_cubic, **{name: value}) for name, value in changes.items()}
    assert len(keys | {key(ALG.resampling_cubic)}) == len(changes) + 1
    with pytest.raises(dnnl.invalid_argument, match=r"options\.edge is 'clamp'; expected edge_mode"):
        key(ALG.resampling_cubic, edge="clamp")


def test_attributes_read_back():
    ops, attr = dnnl.post_ops(), dnnl.primitive_attr()
    ops.append_sum(0.5, zero_point=3)
    ops.append_eltwise(ALG.eltwise_clip, 1, 6)
    ops.append_binary(ALG.binary_add, SMALL)
    ops.append_prelu(2)
    attr.set_post_ops(ops)
    attr.set_scratchpad_mode(dnnl.scratchpad_mode.user)
    ops = attr.get_post_ops()
    assert ops.get_params_sum(0) == (0.5, 3, TYPE.undef)
    assert ops.get_params_eltwise(1) == (ALG.eltwise_clip, 1, 6)
    assert (ops.get_params_binary(2), ops.get_params_prelu(3)) == ((ALG.binary_add, SMALL), 2)
    assert attr.get_scratchpad_mode() is dnnl.scratchpad_mode.user
    assert repr(attr) == "<primitive_attr post_ops=[sum, eltwise, binary, prelu]>"


def test_execute_takes_any_mapping_of_memories():
    source = dnnl.memory(SMALL, ENGINE, np.ones(8, np.float32))
    for wrap in (
        dict,
        types.MappingProxyType,
        lambda d: dnnl.IntMemoryMap().put(SRC, source).put(DST, d[DST]),
    ):
        target = np.zeros(32, np.float32)
        args = {SRC: source, np.int32(DST): dnnl.memory(LARGE, ENGINE, target), 99: dnnl.memory(), 98: None}
        resize().execute(astream=STREAM, args=wrap(args))
        assert (target == 1).all()
    with pytest.raises(dnnl.invalid_argument, match=r"args\[17\] is a ndarray; expected a memory"):
        resize().execute(STREAM, {SRC: source, DST: target})


def test_errors_carry_a_status_and_pickle():
    with pytest.raises(dnnl.error) as caught:
        dnnl.resampling_forward(descriptor("resampling_forward"), b"not a blob")
    for failure in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(failure, ValueError) and isinstance(failure, RuntimeError)
        assert failure.status is dnnl.status.invalid_arguments and "blob" in str(failure)
    with pytest.raises(MemoryError) as caught:
        dnnl.memory(desc(2**15, 2**15, 2**15, 2), ENGINE)
    assert isinstance(caught.value, dnnl.error) and caught.value.status is dnnl.status.out_of_memory
    with pytest.raises(dnnl.invalid_argument, match="out of range"):
        desc(2**64)
    with pytest.raises(dnnl.invalid_argument):
        dnnl.pooling_backward.primitive_desc(ENGINE, ALG.pooling_max, LARGE, SMALL, descriptor("reorder"))


def test_values_pickle_and_pointers_do_not():
    options = dnnl.resampling_options(match=dnnl.match_mode.torch)
    for value in (desc(1, 9, 2, 2, tag=TAG.nChw8c), dnnl.memory.desc(), TAG.nhwc, options):
        again = pickle.loads(pickle.dumps(value))
        assert again == value and (value is options or hash(again) == hash(value))
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        for pointer in (dnnl.FloatPointer(1), dnnl.memory(SMALL, ENGINE)):
            with pytest.raises(TypeError, match="pickle"):
                pickle.dumps(pointer, protocol)


def test_everything_has_a_repr():
    assert repr(dnnl.memory(SMALL, ENGINE, bytes(32))) == f"<memory {SMALL.describe()}, read-only>"
    assert repr(dnnl.resampling_forward()) == "<resampling_forward empty>"
    assert repr(dnnl.engine(None)) == "engine[address=0x0,position=0,limit=0,capacity=0,deallocator=null]"
    for cls in vars(dnnl).values():
        if isinstance(cls, type) and issubclass(cls, dnnl.Pointer):
            assert re.match(f"<?{cls.__name__}", repr(cls()))


def test_no_enumerator_of_the_headers_is_missing():
    scopes = [dnnl, dnnl.engine, dnnl.stream, dnnl.memory]
    enums = {
        name: cls for scope in scopes for name, cls in vars(scope).items() if isinstance(cls, enum.EnumMeta)
    }
    enums["primitive_kind"] = dnnl.primitive.kind
    del enums["format_tag"]  # Both sides expand one list.
    headers = Path(__file__).parents[2].glob("csrc/include/stridewise/*.hpp")
    text = re.sub(r"//.*", "", "".join(header.read_text() for header in headers))
    bodies = dict(re.findall(r"enum class (\w+)[^{;]*\{(.*?)\}", text, re.DOTALL))
    assert set(bodies) == {*enums, "format_tag"}
    for name, cls in enums.items():
        if "STRIDEWISE_" not in bodies[name]:  # Else they expand one list too.
            assert set(cls.__members__) == set(re.findall(r"(?:^|,)\s*(\w+)", bodies[name]))


def test_a_thread_count_override_ends_with_its_block():
    before = sw.get_num_threads()
    with pytest.raises(KeyError), sw.num_threads(before + 1):
        assert sw.get_num_threads() == before + 1
        raise KeyError
    assert sw.get_num_threads() == before
    with pytest.raises(ValueError, match="0"), sw.num_threads(0):
        pass
