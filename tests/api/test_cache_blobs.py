"""Saving, restoring and tuning plans. The parser here is written from docs/cache-blobs.md."""

import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

import stridewise as sw
from api.shorthand import (
    ALG,
    ENGINE,
    PROP,
    attributes,
    conv,
    descriptors,
    md,
    outputs,
    pool,
    resize,
    weight_gradient,
)
from stridewise import dnnl

TESTS = Path(__file__).parents[1]
FAMILY, PROBLEM, PLAN_VERSION, PLAN, TUNED_LAYOUTS = 1, 2, 3, 4, 5


def layer(alg="auto", weights=None, **options):
    data = md(1, 32, 12, 12, layout="channels_last")
    return conv(data, weights or md(32, 32, 3, 3, layout="any"), data, md(32), pad=(1, 1), alg=alg, **options)


def quantised():
    attr = attributes(("sum", 0.5, 3), ("binary", ALG.binary_mul, md(1, 6, 1)))
    attr.set_scales_mask(dnnl.DNNL_ARG_WEIGHTS, 3)
    attr.set_zero_points_mask(dnnl.DNNL_ARG_SRC, 0)
    src, weights = md(2, 4, 9, dtype="u8"), md(2, 3, 2, 3, dtype="s8", layout="any")
    return conv(src, weights, md(2, 6, 4, dtype="s32"), stride=2, attr=attr)


def unpool():
    forward = pool(md(1, 3, 5), md(1, 3, 3), 2, 2, ceil_mode=True)
    tensors = forward.src_desc(), forward.dst_desc()
    return dnnl.pooling_backward.primitive_desc(
        ENGINE, ALG.pooling_max, *tensors, [2], [2], [0], [0], [0], forward
    )


REQUESTS = {
    "reorder": lambda: dnnl.reorder.primitive_desc(
        ENGINE, md(2, 9, 3), ENGINE, md(2, 9, 3, dtype="bf16", layout="8c")
    ),
    "eltwise_forward": lambda: dnnl.eltwise_forward.primitive_desc(
        ENGINE, PROP.forward_inference, ALG.eltwise_linear, md(3, 5), md(3, 5), 0.1, -2.0
    ),
    "resampling_forward": lambda: resize(
        md(1, 3, 7, 9, layout="16c"),
        dnnl.memory.desc(),
        ALG.resampling_cubic,
        attributes(("prelu", 2)),
        antialias=True,
        scales=[0.6, 1.7],
    ),
    "pooling_forward": lambda: pool(md(1, 2, 6, 6), md(1, 2, 3, 3), 3, 2, pad=(1, 1), indices=True),
    "pooling_backward": unpool,
    "convolution_forward": layer,
    "convolution_forward int8": quantised,
    "convolution_forward reflect": lambda: conv(
        md(1, 2, 5), md(3, 2, 3), md(1, 3, 5), pad=(1, 1), mode="reflect"
    ),
    "convolution_backward_weights": lambda: weight_gradient(layer(), md(32, 32, 3, 3, layout="any"), md(32)),
}
every_request = pytest.mark.parametrize("name", REQUESTS)


def class_of(name):
    return getattr(dnnl, name.split()[0])


def blob_of(pd):
    return dnnl.primitive(pd).get_cache_blob()


def reopen(blob):
    return dnnl.primitive.from_cache_blob(ENGINE, blob)


def parse(data):
    records = []
    while data:
        tag, length = struct.unpack_from("<BI", data)
        records.append((tag, data[5 : 5 + length]))
        data = data[5 + length :]
    return records


def unparse(records):
    return b"".join(struct.pack("<BI", tag, len(contents)) + contents for tag, contents in records)


def seal(body):
    return bytes(body) + struct.pack("<I", zlib.crc32(body))


def edited(blob, path, number):
    """The blob with a number put at a path of tags."""

    def edit(data, tag, *rest):
        records = dict(parse(data))
        records[tag] = edit(records.get(tag, b""), *rest) if rest else struct.pack("<q", number)
        return unparse(sorted(records.items()))

    return seal(blob[:8] + edit(blob[8:-4], *path))


@every_request
def test_a_restored_primitive_gives_the_same_bits_and_blob(isa, name):
    pd = REQUESTS[name]()
    made = class_of(name)(pd)
    blob = made.get_cache_blob()
    assert made.plan_origin == "default" and len(blob) < 2048
    for restored in (class_of(name)(REQUESTS[name](), blob), reopen(blob)):
        assert type(restored) is class_of(name) and restored.plan_origin == "restored"
        assert descriptors(restored.get_primitive_desc()) == descriptors(pd)
        assert restored.get_cache_blob() == blob and outputs(restored) == outputs(made)


def test_another_process_gives_the_same_bits():
    made = dnnl.primitive(layer())
    program = (
        "import sys; from api.shorthand import *; blob = sys.stdin.buffer.read();"
        "sys.stdout.buffer.write(outputs(dnnl.primitive.from_cache_blob(ENGINE, blob))[0])"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        input=made.get_cache_blob(),
        cwd=TESTS,
        capture_output=True,
        check=True,
    )
    assert [done.stdout] == outputs(made)


def test_the_bytes_of_version_1():
    def record(tag, *contents):
        return unparse(
            [(tag, b"".join(c if isinstance(c, bytes) else struct.pack("<q", c) for c in contents))]
        )

    def tensor(width):
        return (
            record(1, 3),
            record(2, 3),
            record(3, 2),
            record(4, 1, 2, width),
            record(5, 2 * width, width, 1),
        )

    cubic_a = record(9, struct.pack("<d", -0.5))
    problem = record(2, 0x2FFF8), record(3, *tensor(4)), record(4, *tensor(8)), cubic_a
    start = b"SWCB\1\0\0\0" + record(FAMILY, 3) + record(PROBLEM, *problem)
    pd = resize(md(1, 2, 4), md(1, 2, 8), ALG.resampling_cubic, cubic_a=-0.5)
    blob = blob_of(pd)
    assert blob.startswith(start) and blob == seal(blob[:-4])
    assert [tag for tag, _ in parse(blob[8:-4])] == [FAMILY, PROBLEM, PLAN_VERSION, PLAN]
    assert outputs(reopen(seal(start))) == outputs(dnnl.primitive(pd))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (
            lambda: resize(md(1, 2, 4), md(1, 2, 9)),
            r"dst is f32 \[1, 2, 8\] abc in the blob, but f32 \[1, 2, 9\] abc",
        ),
        (
            lambda: resize(md(1, 2, 4, layout="channels_last"), md(1, 2, 8)),
            "src is .* abc in the blob, but .* acb",
        ),
        (
            lambda: resize(md(1, 2, 4), md(1, 2, 8), ALG.resampling_area),
            "algorithm is resampling_linear .* resampling_area",
        ),
        (lambda: resize(md(1, 2, 4), md(1, 2, 8), edge=dnnl.edge_mode.renormalize), "edge is clamp"),
        (
            lambda: resize(md(1, 2, 4), md(1, 2, 8), attr=attributes(("sum", 2.0))),
            "attr.post_ops is 0 .* but 1",
        ),
        (layer, "kind is resampling in the blob, but convolution"),
    ],
)
def test_a_blob_of_another_problem_names_the_difference(other, message):
    pd = resize(md(1, 2, 4), md(1, 2, 8))
    with pytest.raises(dnnl.invalid_argument, match=message):
        dnnl.primitive(other(), blob_of(pd))
    assert other().get_cache_blob_id() != pd.get_cache_blob_id()


def test_a_difference_inside_a_post_op_is_named():
    a, b = (layer(attr=attributes(("eltwise", ALG.eltwise_relu, slope, 0.0))) for slope in (0.1, 0.25))
    with pytest.raises(dnnl.invalid_argument, match=r"attr.post_ops\[0\].alpha is 0.1 in the blob, but 0.25"):
        dnnl.convolution_forward(b, blob_of(a))


def test_equal_requests_have_one_id_and_one_blob():
    odd = dnnl.memory.desc([1, 16, 1, 1], dnnl.memory.data_type.f32, [16, 1, 16, 16])
    a, b = (resize(src, md(1, 16, 2, 2)) for src in (odd, md(1, 16, 1, 1)))
    assert blob_of(a) == blob_of(b)
    with sw.num_threads(7):
        assert a.get_cache_blob_id() == b.tune(0.001).get_cache_blob_id()


@every_request
def test_every_cut_and_every_changed_byte_raises(name):
    pd = REQUESTS[name]()
    blob = blob_of(pd)
    for i in range(len(blob)):
        for damaged in (blob[:i], blob[:i] + bytes([blob[i] ^ (1 << i % 8)]) + blob[i + 1 :]):
            with pytest.raises(dnnl.invalid_argument, match="cache_blob"):
                class_of(name)(pd, damaged)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda blob: blob + b"\0", "checksum"),
        (lambda blob: seal(blob[:-4] + bytes(1 << 20)), "expected 12 to 1048576"),
        (lambda blob: md(1, 2).get_blob(), "start with"),
        (lambda blob: seal(blob[:4] + b"\2" + blob[5:-4]), "format version 2.*newer"),
        (lambda blob: edited(blob, [FAMILY], 7), "unknown kind"),
        (lambda blob: edited(blob, [PROBLEM, 200], 1), "unknown field"),
        (lambda blob: edited(blob, [PROBLEM, 2], 2), "out of range"),
        (lambda blob: edited(blob, [PROBLEM, 4, 1], 13), "src: got 13 axes"),
        (lambda blob: edited(blob, [PROBLEM, 7, 7], -1), "dst: got the offset -1"),
    ],
)
def test_a_malformed_blob_says_what_is_wrong(spoil, message):
    with pytest.raises(dnnl.invalid_argument, match=message):
        reopen(spoil(blob_of(layer())))


@every_request
def test_nonsense_under_a_valid_checksum_is_refused_or_runs(name):
    body, refused, ran = blob_of(REQUESTS[name]())[:-4], 0, 0
    for i in range(8, len(body)):
        for value in {(body[i] + 1) % 256, (body[i] - 1) % 256, 0x7F}:
            try:
                primitive = reopen(seal(body[:i] + bytes([value]) + body[i + 1 :]))
            except dnnl.error:
                refused += 1
                continue
            if all(
                desc.get_extent() < 1 << 20 for desc in descriptors(primitive.get_primitive_desc()).values()
            ):
                ran += bool(outputs(primitive))
    assert refused > len(body) and ran > 0


@pytest.mark.parametrize(
    ("path", "number"),
    [([PLAN_VERSION], 999), ([PLAN, 1], 9), ([PLAN, 1], -1), ([PLAN, 4], 1 << 40), ([PLAN, 200], 1)],
)
def test_a_plan_that_cannot_be_used_is_replaced(path, number):
    pd = layer()
    blob = edited(blob_of(pd), path, number)
    for primitive in (dnnl.convolution_forward(pd, blob), reopen(blob)):
        assert primitive.plan_origin == "replanned" and primitive.get_cache_blob() == blob_of(pd)


def test_a_blob_opens_on_any_instruction_set(isa):
    best = sw.supported_isas()[-1]
    if isa == best:
        pytest.skip("no better instruction set to compare with")
    modest = layer(weights=md(32, 32, 3, 3))
    sw.set_max_isa(best)
    assert modest.get_cache_blob_id() != layer(weights=md(32, 32, 3, 3)).get_cache_blob_id()
    kept = reopen(blob_of(modest))
    assert kept.plan_origin == "restored" and kept.get_primitive_desc().impl_info_str().endswith(f":{isa}")
    blobs = [blob_of(layer()), blob_of(layer(weights=layer().weights_desc()))]
    sw.set_max_isa(isa)
    for blob in blobs:
        assert reopen(blob).plan_origin == "replanned" and outputs(reopen(blob)) == outputs(
            dnnl.primitive(layer())
        )


def with_other_weights():
    pd = layer()
    while pd.weights_desc() == layer().weights_desc():
        assert pd.next_impl()
    return pd


def test_restoring_never_changes_the_reported_layouts():
    pd, other = layer(), with_other_weights()
    primitive = dnnl.convolution_forward(pd, blob_of(other))
    assert primitive.plan_origin == "replanned"
    assert primitive.get_primitive_desc().weights_desc() == pd.weights_desc()


def test_a_blob_with_tuned_layouts_is_not_for_the_untuned_descriptor():
    tuned = with_other_weights()
    blob = edited(blob_of(tuned), [TUNED_LAYOUTS], 1)
    with pytest.raises(dnnl.invalid_argument, match=r"tuned with layouts.*from_cache_blob"):
        dnnl.convolution_forward(layer(), blob)
    for primitive in (dnnl.convolution_forward(tuned, blob), reopen(blob)):
        assert primitive.plan_origin == "restored" and primitive.get_cache_blob() == blob


@every_request
def test_tuning_keeps_the_layouts(name):
    pd = REQUESTS[name]()
    tuned = pd.tune(0.01)
    made = class_of(name)(tuned)
    assert type(tuned) is type(pd) and made.plan_origin == "tuned" and descriptors(tuned) == descriptors(pd)
    restored = class_of(name)(pd, made.get_cache_blob())
    assert restored.plan_origin == "restored" and outputs(restored) == outputs(made)


def test_tuning_records_whether_it_changed_the_layouts():
    worst = layer()
    while worst.next_impl():
        pass
    tuned = worst.tune(0.1, layouts=True)
    changed = tuned.weights_desc() != worst.weights_desc()
    assert (TUNED_LAYOUTS in dict(parse(blob_of(tuned)[8:-4]))) == changed
    assert reopen(blob_of(tuned)).get_primitive_desc().weights_desc() == tuned.weights_desc()


@pytest.mark.parametrize("seconds", [-1.0, float("nan"), float("inf")])
def test_tuning_needs_a_finite_time(seconds):
    with pytest.raises(dnnl.invalid_argument, match="seconds"):
        layer().tune(seconds)
