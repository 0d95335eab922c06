"""`accelerate`, and the packed weights that layers keep."""

import copy
import gc
import io

import pytest

torch = pytest.importorskip("torch", minversion="2.9")

from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.nn.utils import prune  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

import stridewise as sw  # noqa: E402
import stridewise.torch as ours  # noqa: E402
from benchmarks.torch_models import UNet  # noqa: E402
from stridewise.torch import _packing  # noqa: E402
from support.pytorch import assert_same, with_gradients  # noqa: E402


class Doubled(nn.Conv2d):
    def forward(self, x):
        return 2 * super().forward(x)


def zoo():
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=2, padding_mode="reflect"),
        nn.MaxPool2d(2),
        nn.ConvTranspose2d(8, 4, 3, 2, output_padding=1),
        nn.utils.parametrizations.weight_norm(nn.Conv2d(4, 4, 1)),
        Doubled(4, 4, 1),
        nn.AvgPool2d(3, 1),
        nn.UpsamplingBilinear2d(scale_factor=2),
        nn.Upsample((9, 9)),
        nn.AdaptiveMaxPool2d(5),
        nn.AdaptiveAvgPool2d(2),
    )


def test_accelerate_keeps_results_parameters_and_keys(served):
    model, x = zoo(), torch.randn(2, 3, 12, 12)
    expected, keys, parameters = model(x), list(model.state_dict()), list(map(id, model.parameters()))
    assert ours.accelerate(ours.accelerate(model)) is model and isinstance(model[0], nn.Conv2d)
    torch.testing.assert_close(actual := model(x), expected)
    assert served.total() == 8
    actual.sum().backward()
    assert served.total() == 16
    with torch.inference_mode():
        torch.testing.assert_close(model(x), expected)
    assert served.total() == 24
    assert (list(model.state_dict()), list(map(id, model.parameters()))) == (keys, parameters)


def test_enable_reaches_subclassed_and_parametrised_layers(served):
    model, x = zoo(), torch.randn(2, 3, 12, 12)
    expected = with_gradients(model, [x])
    with ours.enable():
        assert_same(with_gradients(model, [x]), expected)
    assert served.total() == 2 * len(model)


def test_an_accelerated_model_can_be_copied_and_saved(served):
    model, x, file = ours.accelerate(zoo()[:3]).requires_grad_(False), torch.randn(1, 3, 8, 8), io.BytesIO()
    expected = model(x)
    torch.save(model, file)
    for other in copy.deepcopy(model), torch.load(io.BytesIO(file.getvalue()), weights_only=False):
        assert torch.equal(other(x), expected)
    assert served.total() == 9


def test_a_replaced_conv_forward_is_honoured(served):
    layer = nn.Conv1d(1, 1, 3, padding=1, bias=False)
    nn.init.ones_(layer.weight)
    layer._conv_forward = lambda x, weight, bias: functional.conv1d(
        functional.pad(x, (1, 1), "circular"), weight
    )
    assert ours.accelerate(layer)(torch.tensor([[1.0, 2, 4, 8]])).tolist() == [[11, 7, 14, 13]]
    assert served


def test_a_transposed_layer_takes_an_output_size(served):
    layer, x = nn.ConvTranspose2d(2, 3, 3, 2), torch.randn(1, 2, 4, 4)
    expected = layer(x, output_size=[10, 9])
    assert_same([ours.accelerate(layer)(input=x, output_size=[10, 9])], [expected])
    assert served


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_layer_used_twice_with_hooks_and_checkpoints(served, reentrant):
    def gradients(layer, x):
        layer.register_full_backward_hook(lambda layer, inputs, outputs: (2 * inputs[0],))
        x = x.clone().requires_grad_()
        checkpoint(lambda x: layer(layer(x).tanh()), x, use_reentrant=reentrant).square().sum().backward()
        return x.grad, layer.weight.grad, layer.bias.grad

    layer, x = nn.Conv2d(2, 2, 3), torch.randn(1, 2, 8, 8)
    assert_same(gradients(ours.accelerate(copy.deepcopy(layer)), x), gradients(layer, x))
    assert served["convolution_backward"] == 2


def fused_adam(layer):
    layer.weight.grad = torch.ones_like(layer.weight)
    torch.optim.Adam([layer.weight], 0.1, fused=True).step()


def spiked(layer):
    layer.weight.data[17, 33, 1, 2] = 5


CHANGES = {
    "in place": lambda layer: layer.weight.mul_(2),
    "half through data": lambda layer: layer.weight.data[:, 32:].zero_(),
    "one element through data": spiked,
    "through numpy": lambda layer: layer.weight.detach().numpy()[-1, -1, -1].fill(3),
    "in inference mode": torch.inference_mode()(lambda layer: layer.weight.data[40, 1].add_(1)),
    "fused adam": fused_adam,
    "transposed": lambda layer: setattr(layer.weight, "data", layer.weight.data.transpose(0, 1)),
    "replaced": lambda layer: setattr(layer, "weight", nn.Parameter(torch.randn_like(layer.weight))),
    "swapped": lambda layer: torch.utils.swap_tensors(layer.weight, nn.Conv2d(64, 64, 3).weight),
    "loaded": lambda layer: layer.load_state_dict(nn.Conv2d(64, 64, 3).state_dict()),
    "pruned": lambda layer: prune.l1_unstructured(layer, "weight", 0.3),
    "normalised": lambda layer: nn.utils.weight_norm(layer).weight_g.data[5].mul_(3),
    "bias": lambda layer: layer.bias.data.add_(1),
    "converted": lambda layer: layer.double(),
}


@pytest.mark.filterwarnings("ignore:`torch.nn.utils.weight_norm`")
@pytest.mark.parametrize("change", CHANGES)
@torch.no_grad()
def test_changed_weights_are_noticed(served, change):
    layer, x = ours.accelerate(nn.Conv2d(64, 64, 3)), torch.randn(1, 64, 8, 8)
    layer(x)
    CHANGES[change](layer)
    x = x.to(layer.weight.dtype)
    assert_same([layer(x)], [functional.conv2d(x, layer.weight, layer.bias)])
    assert served.total() == 2


@torch.no_grad()
def test_functional_call_uses_the_weights_that_it_is_given(served):
    layer, x = ours.accelerate(nn.Conv2d(64, 64, 3)), torch.randn(1, 64, 8, 8)
    for kind in torch.clone, nn.Parameter:
        weight = kind(layer.weight.clone())
        for row in range(3):
            weight.data[row, 40] = 1
            actual = torch.func.functional_call(layer, {"weight": weight}, x)
            assert_same([actual], [functional.conv2d(x, weight, layer.bias)])
    assert served.total() == 6


def test_weights_are_packed_once_outside_training_and_freed_with_their_layer(served):
    ours.disable()
    layer, x = ours.accelerate(nn.Conv2d(16, 16, 3)), torch.randn(1, 16, 8, 8)
    layer(x)
    assert not _packing._snapshots

    def copies():
        with torch.no_grad():
            layer(x)
        snapshots = [one for kept in _packing._snapshots.values() for one in kept.values()]
        return [(one.packed, sw._core._packed_forms(one.packed)) for one in snapshots]

    first = copies()
    assert [forms for _, forms in first] == [1] and copies() == first
    layer = None
    gc.collect()
    assert not _packing._snapshots


@torch.no_grad()
def test_packed_weights_follow_the_instruction_set(served):
    layer, x, before = nn.Conv2d(32, 32, 3), torch.randn(1, 32, 24, 24), sw.isa()
    expected = layer(x)
    ours.accelerate(layer)
    try:
        for name in sw.supported_isas():
            sw.set_max_isa(name)
            actual = layer(x)
            assert torch.equal(actual, copy.deepcopy(layer)(x))
            assert_same([actual], [expected])
    finally:
        sw.set_max_isa(before)


@pytest.mark.parametrize("training", [False, True])
def test_the_exact_policy_holds_from_the_next_call(served, training):
    layer, x = ours.accelerate(nn.Conv2d(32, 32, 3, bias=False)), torch.ones(1, 32, 24, 24)
    nn.init.constant_(layer.weight, 1 / 288).requires_grad_(training)
    x[0, 0, 10, 10] = 1e20
    far = torch.ones(22, 22, dtype=torch.bool)
    far[8:11, 8:11] = False

    def results():
        source = x.clone().requires_grad_()
        result = layer(source)
        (gradient,) = torch.autograd.grad(result, source, x[..., :22, :22].eq(1e20).float())
        return result[0, :, far], gradient

    before = sw.get_convolution_policy()
    results()
    sw.set_convolution_policy("exact")
    try:
        untouched, gradient = results()
    finally:
        sw.set_convolution_policy(before)
    torch.testing.assert_close(untouched, torch.ones_like(untouched))
    assert gradient.count_nonzero() == 32 * 9 and served.total() == 4


@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last])
def test_a_unet_trains_to_the_same_loss_curve(served, order):
    model, x = UNet(8).to(memory_format=order), torch.randn(4, 3, 32, 32).contiguous(memory_format=order)
    target = (functional.avg_pool2d(x[:, :1], 3, 1, 1) > 0).float()

    def curve(model):
        optimiser = torch.optim.SGD(model.parameters(), 0.2, momentum=0.8)
        for _ in range(40):
            optimiser.zero_grad()
            loss = functional.binary_cross_entropy_with_logits(model(x), target)
            loss.backward()
            optimiser.step()
            yield loss.item()

    expected, actual = list(curve(copy.deepcopy(model))), list(curve(ours.accelerate(model)))
    assert expected[-1] < 0.9 * expected[0] and served.total() == 40 * 2 * 15
    assert actual == pytest.approx(expected, rel=1e-3)
