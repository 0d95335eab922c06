"""What a release stored opens, whole, in every later one.

The files in version_N/ were written once and never change; version_2/ has only what version_1/ could not
hold. Each NAME.blob and NAME.pickle is one primitive, and an .npz file has what it computed from the inputs
of `shorthand.outputs`.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest

import stridewise as sw
from api.shorthand import descriptors, md, outputs
from stridewise import bnns, dnnl
from support.tensors import ENGINE, STREAM

FOLDER = Path(__file__).with_name("version_1")
SECOND = FOLDER.with_name("version_2")
RESULTS = {
    name: row for path in FOLDER.parent.glob("version_*/*results.npz") for name, row in np.load(path).items()
}
BLOBS = sorted([*FOLDER.glob("*.blob"), *SECOND.glob("*.blob")])


def values(primitive):
    """All outputs but a workspace, as one row of floats."""
    pd, rows = primitive.get_primitive_desc(), []
    written = [(arg, desc) for arg, desc in descriptors(pd).items() if pd.writes(arg)]
    for (arg, desc), data in zip(written, outputs(primitive), strict=True):
        source, plain = dnnl.memory(desc, ENGINE, bytearray(data)), dnnl.memory(md(*desc.get_dims()), ENGINE)
        if arg != dnnl.DNNL_ARG_WORKSPACE:
            dnnl.reorder(source, plain).execute(STREAM, source, plain)
            rows.append(plain.numpy().ravel())
    return np.concatenate(rows)


@pytest.mark.parametrize("path", BLOBS, ids=lambda path: path.stem)
def test_a_blob_and_its_pickles_compute_what_they_did(isa, path):
    name = path.stem
    restored = dnnl.primitive.from_cache_blob(ENGINE, path.read_bytes())
    primitive, pd, desc = pickle.loads(path.with_suffix(".pickle").read_bytes())
    assert desc == pd.src_desc()
    for each in (restored, primitive, dnnl.primitive(pd)):
        assert each.get_primitive_desc().get_kind().name == name.split("-")[0].split("_")[0]
        np.testing.assert_allclose(values(each), RESULTS[name], 1e-5, 1e-5)


@pytest.mark.parametrize("family", ["convolution", "pooling", "resampling"])
def test_a_plan_whose_bits_may_have_changed_says_that_it_was_replanned(family):
    paths = sorted(FOLDER.glob(f"*{family}*.blob"))
    assert paths
    for path in paths:
        opened = dnnl.primitive.from_cache_blob(ENGINE, path.read_bytes())
        unpickled, _, _ = pickle.loads(path.with_suffix(".pickle").read_bytes())
        assert (opened.plan_origin, unpickled.plan_origin) == ("replanned", "replanned"), path.stem


def test_a_descriptor():
    stored = dnnl.memory.desc((FOLDER / "submemory.desc").read_bytes())
    assert stored == md(1, 3, 9, 9).submemory_desc([1, 2, 5, 6], [0, 1, 2, 3])


def test_pickles_of_an_error_of_enumerators_and_of_bnns_parameters():
    error, *others = pickle.loads((FOLDER / "values.pickle").read_bytes())
    assert isinstance(error, dnnl.error) and error.status == dnnl.status.invalid_arguments
    assert "[1, -2]" in str(error)
    assert others == [
        *(dnnl.algorithm.pooling_max, dnnl.memory.format_tag.nhwc),
        *(dnnl.memory.data_type.bf16, dnnl.prop_kind.backward_data),
        *(bnns.BNNSFilterParameters(n_threads=2), bnns.BNNSNDArrayDescriptor(flags=1)),
    ]


def test_a_layer():
    layer = pickle.loads((FOLDER / "Conv.pickle").read_bytes())
    # The stored result had leaky_relu's slope rounded to float32.
    expected = RESULTS["Conv"] * np.where(RESULTS["Conv"] < 0, 0.1 / float(np.float32(0.1)), 1)
    np.testing.assert_allclose(layer(np.arange(120.0).reshape(5, 6, 4)), expected, 1e-12)


def test_an_accelerated_model():
    torch = pytest.importorskip("torch")
    model = torch.load(FOLDER / "accelerated.pt", weights_only=False)
    assert type(model[0]).__module__.startswith("stridewise.torch")
    np.testing.assert_allclose(
        model(torch.arange(72.0).reshape(1, 2, 6, 6)).detach(), RESULTS["accelerated"], 1e-5
    )


def test_pickles_of_functions_and_options():
    for module, name in (
        ("_resize", "resize"),
        ("_pool", "max_pool"),
        ("_conv", "Conv"),
        ("_plans", "clear_cache"),
    ):
        assert pickle.loads(f"cstridewise.{module}\n{name}\n.".encode()) is getattr(sw, name)
    # A pooling_options(ceil_mode=True), which then had two fields.
    stored = b"\x80\x02cstridewise.dnnl\npooling_options\n)\x81N}(Vceil_mode\n\x88Vindices\n\x89u\x86b."
    assert pickle.loads(stored) == dnnl.pooling_options(ceil_mode=True)


def test_a_file_of_plans_and_the_pickled_result_of_tuning(no_plans):
    tuned = pickle.loads((SECOND / "Tuned.pickle").read_bytes())
    sw.load_plans(SECOND / "tuned.plans")
    assert sw.stored_plans() == tuned.plans
    assert [str(plan).split()[0] for plan in tuned.plans] == ["convolution_forward", "separable_forward"]


def test_a_layer_with_a_result_type_and_symmetric_padding():
    result = pickle.loads((SECOND / "Conv-dtype.pickle").read_bytes())(np.arange(30.0).reshape(5, 6))
    assert result.dtype == np.int16 and np.array_equal(result, RESULTS["Conv-dtype"])


def test_pickles_of_the_newer_functions_and_options():
    assert pickle.loads((SECOND / "options.pickle").read_bytes()) == [
        *(sw.gaussian_blur, sw.min_pool, sw.resize, sw.separable_conv),
        dnnl.resampling_options(box=[(0.5, 3)], alpha=True, integer_passes=True),
        dnnl.pooling_options(padding_mode=dnnl.padding_mode.symmetric),
    ]


def test_a_frozen_model():
    torch, st = pytest.importorskip("torch"), pytest.importorskip("stridewise.torch")
    frozen = torch.load(SECOND / "frozen.pt", weights_only=False)
    assert isinstance(frozen, st.Frozen)
    np.testing.assert_allclose(frozen(torch.arange(72.0).reshape(1, 2, 6, 6)), RESULTS["frozen"], 1e-5, 1e-5)
