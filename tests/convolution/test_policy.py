"""The convolution policy decides which requests may use Winograd."""

import pickle

import numpy as np
import pytest

import stridewise as sw
from api.shorthand import DST, SRC, WEIGHTS, conv, md, outputs
from stridewise import dnnl
from support import run
from support.checks import assert_same_bits
from support.programs import python, script_output
from support.tensors import ENGINE, STREAM
from support.values import noise

POLICIES = ["default", "exact", "fast"]
DATA = md(1, 32, 24, 24, layout="channels_last")
X, W = noise((1, 32, 24, 24)), noise((32, 32, 3, 3))


@pytest.fixture(autouse=True)
def _default_policy():
    before = sw.get_convolution_policy()
    sw.set_convolution_policy("default")
    yield
    sw.set_convolution_policy(before)


def layer(alg, weights=None):
    return conv(DATA, weights or md(32, 32, 3, 3, layout="any"), DATA, pad=(1, 1), alg=alg)


def is_winograd(pd):
    return pd.get_algorithm().name.endswith("winograd")


def kinds_offered(pd):
    kinds = {is_winograd(pd)}
    while pd.next_impl():
        kinds.add(is_winograd(pd))
    return kinds


def on_winograd(pd):
    while not is_winograd(pd):
        assert pd.next_impl()
    return pd


def blob_of(pd):
    return dnnl.primitive(pd).get_cache_blob()


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("policy", "algorithm", "kinds"),
    [
        ("default", "auto", {False, True}),
        ("default", "direct", {False}),
        ("exact", "auto", {False}),
        ("exact", "direct", {False}),
        ("fast", "auto", {False, True}),
        ("fast", "direct", {False, True}),
        *((policy, "winograd", {True}) for policy in POLICIES),
    ],
)
def test_the_policy_decides_the_plans_of_every_direction(policy, algorithm, kinds, transposed):
    sw.set_convolution_policy(policy)
    assert sw.get_convolution_policy() == policy
    options = {"padding": 1, "algorithm": algorithm, "transposed": transposed}
    for job in (
        run.convolve.job(X, W, **options),
        run.source_gradient.job(X, W, X, **options),
        run.weight_gradients.job(X, W, X, **options),
    ):
        assert kinds_offered(job.desc) == kinds


@pytest.mark.usefixtures("isa")
class TestExact:
    @pytest.fixture(autouse=True)
    def _exact(self, _default_policy):
        sw.set_convolution_policy("exact")

    def test_an_outlier_reaches_only_the_outputs_that_see_it(self):
        x, weights = np.ones((1, 32, 24, 24), np.float32), np.full((32, 32, 3, 3), 1 / 288, np.float32)
        expected = sw.conv(x, weights)
        x[0, 5, 10, 10] = 1e20
        result, sees = sw.conv(x, weights), np.zeros(expected.shape, bool)
        sees[..., 8:11, 8:11] = True
        np.testing.assert_allclose(result[sees], 1e20 / 288, 1e-6)
        np.testing.assert_allclose(result[~sees], 1, 1e-5)
        assert_same_bits(result[~sees], expected[~sees])

    def test_a_mask_is_counted_exactly(self):
        mask = np.zeros((1, 32, 24, 24), np.float32)
        mask[..., 5:14, 7:13] = 1
        counts = np.lib.stride_tricks.sliding_window_view(mask, (3, 3), (2, 3)).sum((1, 4, 5))
        assert (sw.conv(mask, np.ones((32, 32, 3, 3), np.float32)) == counts).all()

    def test_a_causal_kernel_does_not_see_the_future(self):
        weights, other = W.copy(), X.copy()
        weights[:, :, 2] = 0
        other[:, :, 14:] = 1000 * noise(other[:, :, 14:].shape, seed=1)
        first, second = (sw.conv(x, weights, padding=1)[:, :, :14] for x in (X, other))
        assert_same_bits(first, second)


def test_functions_and_layers_follow_a_change_of_policy():
    packed = sw.Conv(W, padding=1)
    direct, auto = (sw.conv(X, W, padding=1, algorithm=name) for name in ("direct", "auto"))
    packed_auto = packed(X)
    assert (direct != auto).any()
    sw.set_convolution_policy("exact")
    assert_same_bits(sw.conv(X, W, padding=1, algorithm="auto"), direct)
    assert_same_bits(packed(X), sw.Conv(W, padding=1, algorithm="direct")(X))
    sw.set_convolution_policy("fast")
    assert_same_bits(sw.conv(X, W, padding=1, algorithm="direct"), auto)
    assert_same_bits(packed(X), packed_auto)


def test_a_descriptor_keeps_its_policy_through_tuning_and_restoring():
    plain = md(32, 32, 3, 3)
    blob = blob_of(on_winograd(layer("auto", plain)))
    sw.set_convolution_policy("exact")
    pd = layer("auto", plain)
    sw.set_convolution_policy("fast")
    assert kinds_offered(pd.tune(0.05, layouts=True)) == {False}
    assert dnnl.primitive(pd, blob).plan_origin == "replanned"


@pytest.mark.parametrize("weights", ["plain", "any", "packed"])
@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(("made_under", "alg"), [("default", "auto"), ("fast", "direct")])
def test_a_stored_winograd_plan_runs_only_where_the_policy_allows(made_under, alg, policy, weights):
    sw.set_convolution_policy(made_under)
    packing = on_winograd(layer(alg)).weights_desc()
    desc = {"plain": md(32, 32, 3, 3), "any": None, "packed": packing}[weights]
    made = dnnl.primitive(on_winograd(layer(alg, desc)))
    sw.set_convolution_policy(policy)
    allowed = policy in (made_under, "fast")
    opened = [dnnl.primitive.from_cache_blob(ENGINE, made.get_cache_blob()), pickle.loads(pickle.dumps(made))]
    if weights == "plain":
        opened.append(dnnl.primitive(layer(alg, desc), made.get_cache_blob()))
    for primitive in opened:
        assert primitive.plan_origin == ("restored" if allowed else "replanned")
        assert is_winograd(primitive.get_primitive_desc()) == allowed
        assert outputs(primitive) == outputs(made if allowed else dnnl.primitive(layer(alg)))


def test_weights_packed_for_winograd_are_refused_where_it_may_not_run():
    pd = on_winograd(layer("auto"))
    tensors = {SRC: DATA, WEIGHTS: pd.weights_desc(), DST: DATA}
    sw.set_convolution_policy("exact")
    with pytest.raises(dnnl.invalid_argument, match="convolution policy"):
        layer("auto", pd.weights_desc())
    with pytest.raises(dnnl.invalid_argument, match="DNNL_ARG_WEIGHTS"):
        dnnl.primitive.from_cache_blob(ENGINE, blob_of(pd)).execute(
            STREAM, {arg: dnnl.memory(desc, ENGINE) for arg, desc in tensors.items()}
        )


@pytest.mark.parametrize(("alg", "keys"), [("auto", 2), ("direct", 2), ("winograd", 1)])
def test_policies_share_a_blob_id_only_if_they_offer_the_same_plans(alg, keys):
    found = set()
    for policy in POLICIES:
        sw.set_convolution_policy(policy)
        found.add(layer(alg).get_cache_blob_id())
    assert len(found) == keys


def test_exact_integer_sums_leave_the_policy_as_it_was():
    sw.set_convolution_policy("fast")
    x, weight = np.full((1, 32, 16, 16), 255, np.uint8), np.ones((32, 32, 3, 3))
    assert (sw.conv(x, weight) == 255 * 288).all()
    assert sw.get_convolution_policy() == "fast" and True in kinds_offered(layer("direct"))


@pytest.mark.parametrize(("value", "policy"), [("", "default"), *zip(POLICIES, POLICIES, strict=True)])
def test_the_policy_comes_from_the_environment(value, policy):
    code = "import stridewise as sw; print(sw.get_convolution_policy())"
    assert script_output(code, STRIDEWISE_CONVOLUTION=value) == policy


def test_a_bad_policy_is_named():
    with pytest.raises(ValueError, match='convolution policy: got "quick", expected "default"'):
        sw.set_convolution_policy("quick")
    assert sw.get_convolution_policy() == "default"
    done = python("-c", "import stridewise as sw; sw.conv([1.0, 2.0], [1.0])", STRIDEWISE_CONVOLUTION="Exact")
    assert 'STRIDEWISE_CONVOLUTION: got "Exact", expected' in done.stderr


@pytest.mark.parametrize(
    ("policy", "asked", "chosen"),
    [("default", "direct", "direct"), ("fast", "direct", "winograd"), ("exact", "auto", "direct")],
)
def test_the_c_api_follows_the_policy(policy, asked, chosen):
    capi = pytest.importorskip("stridewise.capi")
    ffi, lib = capi.ffi, capi.lib

    def tensor(*dims):
        desc = ffi.new("dnnl_memory_desc_t*")
        assert lib.dnnl_memory_desc_init_by_tag(desc, 4, dims, lib.dnnl_f32, lib.dnnl_format_tag_any) == 0
        return desc

    sw.set_convolution_policy(policy)
    data, ones, op = tensor(*X.shape), [1, 1], ffi.new("dnnl_convolution_desc_t*")
    head = op, lib.dnnl_forward_inference, getattr(lib, f"dnnl_convolution_{asked}")
    tensors = data, tensor(*W.shape), ffi.NULL, data
    assert lib.dnnl_convolution_forward_desc_init(*head, *tensors, ones, ones, ones) == 0
    engine, pd, name = ffi.new("dnnl_engine_t*"), ffi.new("dnnl_primitive_desc_t*"), ffi.new("char**")
    assert lib.dnnl_engine_create(engine, lib.dnnl_cpu, 0) == 0
    assert lib.dnnl_primitive_desc_create(pd, op, ffi.NULL, engine[0], ffi.NULL) == 0
    assert lib.dnnl_primitive_desc_query(pd[0], lib.dnnl_query_impl_info_str, 0, name) == 0
    assert ffi.string(name[0]).decode().startswith(chosen)
    lib.dnnl_primitive_desc_destroy(pd[0])
    lib.dnnl_engine_destroy(engine[0])
