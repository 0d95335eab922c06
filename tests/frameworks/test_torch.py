"""`stridewise.torch` against PyTorch itself."""

import copy
import io

import pytest

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402

import stridewise.torch as ours  # noqa: E402
from benchmarks.torch_models import UNet  # noqa: E402
from stridewise import _plans  # noqa: E402

#: A function, the shapes of its tensors, and its other arguments.
CALLS = [
    ("conv1d", [(2, 4, 30), (6, 2, 5), (6,)], {"stride": 2, "padding": 3, "groups": 2}),
    ("conv2d", [(2, 16, 12, 11), (24, 16, 3, 3), (24,)], {"padding": 1}),
    ("conv2d", [(8, 9, 9), (8, 1, 4, 3)], {"padding": "same", "dilation": (1, 2), "groups": 8}),
    ("conv3d", [(1, 3, 6, 7, 8), (5, 3, 2, 3, 1)], {"stride": [2], "padding": "valid"}),
    ("conv_transpose1d", [(2, 4, 9), (4, 3, 3), (6,)], {"stride": 3, "output_padding": 2, "groups": 2}),
    ("conv_transpose2d", [(2, 8, 5, 6), (8, 5, 4, 4), (5,)], {"stride": 2, "padding": 1}),
    ("conv_transpose3d", [(1, 2, 3, 4, 5), (2, 3, 2, 2, 2)], {"dilation": 2, "output_padding": 1}),
    ("max_pool1d", [(5, 21)], {"kernel_size": 3, "stride": [], "dilation": 2}),
    ("max_pool2d", [(2, 8, 11, 4)], {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}),
    ("max_pool3d", [(1, 2, 5, 6, 7)], {"kernel_size": 2, "return_indices": True}),
    ("avg_pool1d", [(2, 3, 21)], {"kernel_size": 4, "ceil_mode": True}),
    ("avg_pool2d", [(2, 8, 11, 9)], {"kernel_size": (3, 2), "padding": 1, "count_include_pad": False}),
    ("avg_pool3d", [(1, 2, 5, 6, 7)], {"kernel_size": 2, "stride": 1}),
    ("adaptive_avg_pool2d", [(2, 8, 11, 9)], {"output_size": (None, 4)}),
    ("adaptive_max_pool1d", [(2, 3, 10)], {"output_size": 4, "return_indices": True}),
    ("adaptive_max_pool3d", [(1, 2, 5, 6, 7)], {"output_size": 2}),
    ("interpolate", [(2, 3, 7, 9)], {"size": (12, 5)}),
    ("interpolate", [(2, 3, 7, 9)], {"scale_factor": 1.7, "mode": "nearest-exact"}),
    ("interpolate", [(2, 3, 9)], {"scale_factor": 2.5, "mode": "linear"}),
    (
        "interpolate",
        [(2, 3, 7, 9)],
        {"scale_factor": 2.5, "mode": "bilinear", "recompute_scale_factor": True},
    ),
    ("interpolate", [(2, 3, 7, 9)], {"scale_factor": 2.5, "mode": "bicubic", "align_corners": True}),
    ("interpolate", [(2, 3, 17, 19)], {"size": 6, "mode": "bicubic", "antialias": True}),
    ("interpolate", [(2, 3, 17, 19)], {"scale_factor": 0.4, "mode": "area"}),
    ("interpolate", [(1, 2, 4, 5, 6)], {"scale_factor": 2, "mode": "trilinear"}),
]
each_call = pytest.mark.parametrize(("name", "shapes", "options"), CALLS, ids=[call[0] for call in CALLS])


@pytest.fixture
def primitives(monkeypatch):
    """The plans that run during a test."""
    seen, call = [], _plans.Plan.run
    monkeypatch.setattr(
        _plans.Plan, "run", lambda plan, *arguments: (seen.append(plan), call(plan, *arguments))[1]
    )
    torch.manual_seed(0)
    return seen


def results(function, tensors, options, create_graph=False):
    """The outputs, and then the gradients."""
    tensors = [tensor.detach().requires_grad_() for tensor in tensors]
    outputs = function(*tensors, **options)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    gradients = torch.autograd.grad(outputs[0].sin().sum(), tensors, create_graph=create_graph)
    if create_graph:
        gradients = torch.autograd.grad(sum(gradient.square().sum() for gradient in gradients), tensors)
    return *outputs, *gradients


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@each_call
@pytest.mark.parametrize("variant", ["f32", "f64", "channels_last", "twice"])
def test_outputs_and_gradients_are_pytorchs(primitives, name, shapes, options, variant):
    tensors = [torch.randn(shape, dtype=torch.float64) / 2 for shape in shapes]
    expected = results(getattr(functional, name), tensors, options, variant == "twice")
    if variant == "channels_last":
        tensors = [
            tensor.movedim(1, -1).contiguous().movedim(-1, 1) if tensor.dim() > 2 else tensor
            for tensor in tensors
        ]
    tensors = [tensor.float() if variant in ("f32", "channels_last") else tensor for tensor in tensors]
    actual = results(getattr(ours, name), tensors, options, variant == "twice")
    assert len(primitives) >= 2 - (variant == "twice")
    tolerance = 1e-4 if tensors[0].dtype == torch.float32 else 1e-10
    torch.testing.assert_close(actual, expected, check_dtype=False, rtol=tolerance, atol=tolerance)
    assert not any(operand.copied for plan in primitives for operand in plan.inputs)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_trains(primitives, dtype):
    tensors = [torch.randint(-2, 3, shape).to(dtype) for shape in [(1, 4, 6, 6), (3, 4, 2, 2), (3,)]]

    def gradients(library, dtype):
        inputs = [tensor.to(dtype).detach().requires_grad_() for tensor in tensors]
        return torch.autograd.grad(library.avg_pool2d(library.conv2d(*inputs).relu_(), 2).sum(), inputs)

    torch.testing.assert_close(
        gradients(ours, dtype), [each.to(dtype) for each in gradients(functional, torch.float32)]
    )
    assert len(primitives) == 5


def test_what_we_cannot_do_goes_to_pytorch(primitives):
    x, weight = torch.randn(1, 2, 8, 8), torch.randn(3, 2, 3, 3)
    assert ours.conv2d(x.to("meta"), weight.to("meta")).shape == (1, 3, 6, 6)
    assert ours.conv2d(x.cfloat(), weight.cfloat()).dtype == torch.cfloat
    with torch.autocast("cpu"):
        assert ours.conv2d(x, weight).dtype == torch.bfloat16
    assert torch.func.vmap(lambda x: ours.max_pool2d(x, 2))(x).shape == (1, 2, 4, 4)
    assert torch.equal(
        ours.avg_pool2d(x, 2, divisor_override=1), functional.avg_pool2d(x, 2, divisor_override=1)
    )
    assert torch.equal(ours.interpolate(x, scale_factor=2.05), functional.interpolate(x, scale_factor=2.05))
    for bad in (
        lambda: ours.conv2d(x, weight.double()),
        lambda: ours.conv2d(x, weight, None, 2, "same"),
        lambda: ours.interpolate(x, 4, mode="linear"),
    ):
        with pytest.raises((RuntimeError, NotImplementedError)):
            bad()
    assert not primitives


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


def test_accelerate_keeps_results_parameters_and_keys(primitives):
    model, x = zoo(), torch.randn(2, 3, 12, 12)
    expected, keys, parameters = model(x), list(model.state_dict()), list(map(id, model.parameters()))
    assert ours.accelerate(ours.accelerate(model)) is model and isinstance(model[0], nn.Conv2d)
    torch.testing.assert_close(model(x), expected)
    assert len(primitives) == 8
    with torch.inference_mode():
        torch.testing.assert_close(model(x), expected)
    assert (list(model.state_dict()), list(map(id, model.parameters()))) == (keys, parameters)


@pytest.mark.filterwarnings("ignore:`torch.jit")
def test_an_accelerated_model_can_be_copied_saved_and_traced():
    model, x, file = ours.accelerate(zoo()[:3]).requires_grad_(False), torch.randn(1, 3, 8, 8), io.BytesIO()
    expected = model(x)
    torch.save(model, file)
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    for other in (
        copy.deepcopy(model),
        loaded,
        torch.jit.trace(model, x * 0),
        torch.export.export(model, (x * 0,)).module(),
    ):
        torch.testing.assert_close(other(x), expected)


CHANGES = {
    "in place": lambda layer: layer.weight.mul_(2),
    "through data": lambda layer: layer.weight.data.mul_(2),
    "one element": lambda layer: layer.weight[-1, -1, -1, -1].add_(5),
    "replaced": lambda layer: setattr(layer, "weight", nn.Parameter(torch.randn_like(layer.weight))),
    "loaded": lambda layer: layer.load_state_dict(nn.Conv2d(64, 64, 3).state_dict()),
    "bias": lambda layer: layer.bias.data.add_(1),
    "converted": lambda layer: layer.double(),
}


@pytest.mark.parametrize("change", CHANGES)
@torch.no_grad()
def test_changed_weights_are_noticed(change):
    layer, x = ours.accelerate(nn.Conv2d(64, 64, 3)), torch.randn(1, 64, 8, 8)
    layer(x)
    packed = layer._stridewise_packed
    layer(x)
    assert layer._stridewise_packed is packed
    CHANGES[change](layer)
    x = x.to(layer.weight.dtype)
    torch.testing.assert_close(layer(x), functional.conv2d(x, layer.weight, layer.bias), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last])
def test_a_unet_trains_to_the_same_loss_curve(primitives, order):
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
    assert expected[-1] < 0.9 * expected[0] and len(primitives) > 40 * 40
    assert actual == pytest.approx(expected, rel=1e-3)
