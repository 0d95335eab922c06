"""Whole architectures, frozen, at several sizes. Their weights are random, and they are made shallow."""

import os

import pytest

torch = pytest.importorskip("torch")
freeze = pytest.importorskip("stridewise.torch").freeze
torch_models = pytest.importorskip("benchmarks.torch_models")

PICTURES = [(1, 3, 64, 64), (2, 3, 97, 70), (3, 3, 75, 130)]


def hub(name, **settings):
    transformers = pytest.importorskip("transformers")
    return transformers.AutoModel.from_config(transformers.AutoConfig.for_model(name, **settings))


def detrs_backbone():
    resnet = pytest.importorskip("transformers").ResNetConfig(depths=[1, 1, 1, 1], out_features=["stage4"])
    backbone = hub("detr", backbone_config=resnet, encoder_layers=0, decoder_layers=0).backbone.model
    for name, statistic in backbone.named_buffers():
        statistic.uniform_(0.5, 1.5) if "var" in name or "weight" in name else statistic.normal_(0, 0.1)
    return backbone


#: With the inputs, and the most native calls that a graph may take.
MODELS = {
    "efficientnet": (
        lambda: hub("efficientnet", width_coefficient=0.5, depth_coefficient=0.3, hidden_dim=640),
        PICTURES,
        1,
    ),
    "convnext": (lambda: hub("convnext", depths=[1, 1, 1, 1], hidden_sizes=[16, 32, 48, 64]), PICTURES, 8),
    "detr": (detrs_backbone, PICTURES, 1),
    "wav2vec2": (
        lambda: hub("wav2vec2", num_hidden_layers=0, conv_dim=[48] * 7).feature_extractor,
        [(1, 4000), (2, 5311), (3, 900)],
        2,
    ),
    "regnet": (lambda: hub("regnet", depths=[1, 1], hidden_sizes=[32, 64], groups_width=16), PICTURES, 1),
    "mobilenet_v1": (lambda: hub("mobilenet_v1", depth_multiplier=0.25), PICTURES[:1], 1),
    "bit": (lambda: hub("bit", depths=[1, 1], hidden_sizes=[128, 256]), PICTURES, 10),
    "unet": (lambda: torch_models.SmoothUNet(8), PICTURES, 1),
    "vocoder": (lambda: torch_models.vocoder(32), [(1, 80, 9)], 1),
}
LARGE = {"efficientnet", "detr", "convnext"}


def assert_alike(frozen, model, x):
    with torch.no_grad():
        pairs = zip(*(torch.utils._pytree.tree_leaves(each(x)) for each in (frozen, model)), strict=True)
    for actual, expected in pairs:
        assert actual.shape == expected.shape and (actual - expected).norm() < 2e-5 * expected.norm()


@pytest.mark.filterwarnings("error:freeze")
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in LARGE)) for name in MODELS]
)
def test_an_architecture_gives_eager_pytorchs_results(name):
    make, shapes, most_calls = MODELS[name]
    torch.manual_seed(0)
    model = torch_models.with_statistics(make(), torch.randn(4, *shapes[0][1:]))
    frozen = freeze(model)
    for shape in shapes:
        assert_alike(frozen, model, torch.randn(shape))
    graphs = [line.split() for line in frozen.report().splitlines() if line.startswith("graph")]
    assert all(1 <= int(words[2]) <= most_calls for words in graphs), frozen.report()
    assert (
        graphs
        and "at some sizes" not in frozen.report()
        and "x conv" not in "".join(line for line in frozen.report().splitlines() if "PyTorch's" in line)
    )


@pytest.mark.skipif(
    not os.environ.get("STRIDEWISE_TEST_MODELS"), reason="STRIDEWISE_TEST_MODELS=1 allows downloads"
)
@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_a_trained_resnet_gives_eager_pytorchs_logits(name):
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    model = torch_models.resnet(name)
    model.load_state_dict(load_file(hf_hub_download(f"timm/{name}.a1_in1k", "model.safetensors")))
    frozen = freeze(model)
    for shape in (1, 3, 224, 224), (2, 3, 161, 300), (3, 3, 64, 47):
        assert_alike(frozen, model, torch.randn(shape))
