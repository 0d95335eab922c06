"""The examples run, and are right."""

import os
import shutil

import numpy as np
import pytest
from matplotlib import cbook
from PIL import Image

from examples import resnet
from support.programs import ROOT, python


@pytest.fixture
def demo(tmp_path):
    """A copy, which writes beside itself and leaves the checkout's picture alone."""
    (tmp_path / "examples").mkdir()
    return shutil.copy(ROOT / "examples/demo.py", tmp_path / "examples")


@pytest.mark.parametrize("own_image", [False, True])
def test_the_demo_restores_the_same_bits(demo, tmp_path, own_image):
    Image.new("L", (2000, 1), 128).save(tmp_path / "line.png")
    done = python(demo, *[tmp_path / "line.png"] * own_image)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("restored, same bits") == 3
    written = {path.name for path in (tmp_path / "build/demo").iterdir()}
    assert written == {"resize.blob", "filter.blob", "pool.blob", "stages.png"}


def test_the_demo_explains_a_bad_image(demo):
    done = python(demo, demo)
    assert done.returncode == 1 and done.stderr.startswith("cannot read the image")


def test_the_java_style_example():
    done = python(ROOT / "examples/java_style.py")
    values = [0.0, 1.0, 3.0, 4.0, 8.0, 9.0, 11.0, 12.0]
    expected = [f" default: {values}", *[f"restored: {values}"] * 3, "allocations left after the scope: 0"]
    assert done.stdout.splitlines() == expected, done.stderr


def test_the_cffi_example():
    assert python(ROOT / "examples/capi.py").stdout == "[5.0, 7.0, 13.0, 15.0]\n"


def test_the_dask_example_matches_the_result_in_memory():
    pytest.importorskip("distributed")
    done = python(ROOT / "examples/dask_volume.py")
    assert done.stdout.endswith("(48, 75, 100) on 2 workers, as in memory\n"), done.stderr


def test_the_data_loader_example_normalises_each_channel(tmp_path):
    pytest.importorskip("torch")
    Image.new("RGB", (90, 70), (182, 2, 104)).save(tmp_path / "red.png")
    done = python(ROOT / "examples/data_loader.py", *[tmp_path / "red.png"] * 20)
    lines = [f"({count}, 3, 224, 224) with channel means 1.0 -2.0 0.0" for count in (16, 4)]
    assert done.stdout.splitlines() == lines, done.stderr


def assert_logits_are_pytorchs(model):
    """From the photograph on, with Pillow's resize on PyTorch's side."""
    import torch

    photo = Image.open(cbook.get_sample_data("grace_hopper.jpg", False))
    crop = np.asarray(photo.resize((235, 275), Image.BICUBIC).crop((6, 26, 230, 250)))
    expected = model(
        torch.from_numpy((crop / np.float32(255) - resnet.MEAN) / resnet.DEVIATION).permute(2, 0, 1)[None]
    )
    network = resnet.ResNet({name: value.numpy() for name, value in model.state_dict().items()})
    np.testing.assert_allclose(network(resnet.prepared(np.asarray(photo))), expected.detach(), atol=2e-4)


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_a_resnet_with_random_weights_gives_pytorchs_logits(name):
    torch = pytest.importorskip("torch")
    from benchmarks import torch_models

    torch.manual_seed(0)
    model = torch_models.resnet(name).train()
    model(torch.randn(2, 3, 64, 64))  # Gives the batch norms something to fold.
    assert_logits_are_pytorchs(model.eval())


@pytest.mark.skipif(
    not os.environ.get("STRIDEWISE_TEST_MODELS"), reason="STRIDEWISE_TEST_MODELS=1 allows downloads"
)
@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_a_trained_resnet_sees_a_uniform(name):
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    from benchmarks import torch_models

    model, path = torch_models.resnet(name), hf_hub_download(f"timm/{name}.a1_in1k", "model.safetensors")
    model.load_state_dict(load_file(path))
    assert_logits_are_pytorchs(model)
    assert "class 652" in python(ROOT / "examples/resnet.py", "--weights", path).stdout  # Military uniform.
