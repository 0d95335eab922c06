"""Traces, dispatch modes and `torch.compile`."""

import copy

import pytest

torch = pytest.importorskip("torch", minversion="2.9")

from torch import nn  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402
from torch.utils.flop_counter import FlopCounterMode  # noqa: E402

import stridewise.torch as ours  # noqa: E402
from support.pytorch import assert_same, channels_last, with_gradients  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit")

TRACERS = {
    "make_fx": lambda model, x: make_fx(model)(x),
    "jit": lambda model, x: torch.jit.trace(model, x),
    "fx": lambda model, x: torch.fx.symbolic_trace(model),
    "export": lambda model, x: torch.export.export(model, (x,)).module(),
    "strict export": lambda model, x: torch.export.export(model, (x,), strict=True).module(),
}


def layers():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect"),
        nn.MaxPool2d(2),
        nn.ConvTranspose2d(4, 4, 2, 2),
        nn.Upsample(scale_factor=2),
        nn.AvgPool2d(2),
        nn.AdaptiveAvgPool2d(3),
    )


def functions(x, weight, library=ours):
    x = library.max_pool2d(library.conv2d(x, weight, padding="same").tanh(), 2)
    x = library.interpolate(x, scale_factor=2, mode="bilinear")
    x = library.interpolate(x, (5, 7), mode="bicubic", antialias=True)
    return library.avg_pool1d(x.flatten(2), 3) + library.adaptive_max_pool2d(x, 1, True)[0][..., 0]


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_on_zeros_has_pytorchs_operators_and_no_constants(served, tracer):
    model, x = layers(), torch.randn(1, 3, 8, 8)
    traced = TRACERS[tracer](ours.accelerate(copy.deepcopy(model)), x * 0)
    served.clear()
    assert_same([traced(x)], [model(x)])
    assert not served


def test_make_fx_of_an_average(served):
    traced = make_fx(ours.accelerate(nn.AvgPool1d(2)))(torch.zeros(1, 4))
    assert served and traced(torch.tensor([[1.0, 3, 5, 7]])).tolist() == [[2, 6]]


def test_flops_are_counted(served):
    with FlopCounterMode(display=False) as counter:
        ours.accelerate(nn.Conv2d(2, 3, 3))(torch.ones(1, 2, 6, 6))
    assert served and counter.get_total_flops() == 1728


def test_a_dispatch_mode_sees_the_same_operators(served):
    class Log(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            logs[-1].append(func)
            return func(*args, **(kwargs or {}))

    logs, tensors = [], [torch.randn(1, 3, 8, 8), torch.randn(4, 3, 3, 3)]
    for library in functional, ours:
        logs.append([])
        with Log():
            with_gradients(functions, tensors, {"library": library})
    assert logs[0] == logs[1] and served.total() == 12


def test_subclasses_and_function_modes_do_not_see_inside_the_kernels(served):
    seen = []

    class Watched(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            seen.append(func)
            return super().__torch_function__(func, types, args, kwargs)

    x, weight = torch.randn(1, 3, 8, 8).as_subclass(Watched), torch.randn(4, 3, 3, 3)
    with torch.device("meta"):
        result = ours.conv2d(x, weight)
    assert seen == [torch.conv2d] and served
    assert type(result) is Watched and result.is_cpu


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch.compiler.reset()


@pytest.mark.parametrize("backend", ["eager", "aot_eager", pytest.param("inductor", marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", ["functions", "layers"])
def test_compiled_code_stays_on_our_kernels(served, compiler, kind, backend):
    tensors = [channels_last(torch.randn(2, 3, 12, 16)), torch.randn(4, 3, 3, 3)]
    plain, accelerated = lambda *tensors: functions(*tensors, functional), functions
    if kind == "layers":
        plain, tensors = layers(), tensors[:1]
        accelerated = ours.accelerate(copy.deepcopy(plain))
    compiled, expected = (
        torch.compile(accelerated, backend=backend, fullgraph=True),
        with_gradients(plain, tensors),
    )
    actual = with_gradients(compiled, tensors)
    assert served.total() == 12
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)
    with torch.inference_mode():
        assert_same([compiled(*tensors)], expected[:1])
    assert served.total() == 18


def test_inductor_runs_nothing_but_our_operators(served, compiler):
    layer, x = nn.Conv2d(3, 4, 3), torch.randn(1, 3, 8, 8)
    compiled = torch.compile(
        ours.accelerate(nn.Sequential(copy.deepcopy(layer), nn.MaxPool2d(2))), fullgraph=True
    )
    with torch.no_grad(), ours.enable():  # So that a leftover operator of PyTorch's would be counted too.
        actual = compiled(x)
    assert_same([actual], [functional.max_pool2d(layer(x), 2)])
    assert served.total() == 2


def test_a_compiled_checkpoint_has_no_graph_break(served, compiler):
    plain, x = layers()[:2], torch.randn(1, 3, 8, 8)
    model = ours.accelerate(copy.deepcopy(plain))
    compiled = torch.compile(
        lambda x: checkpoint(model, x, use_reentrant=False), backend="aot_eager", fullgraph=True
    )
    assert_same(with_gradients(compiled, [x]), with_gradients(plain, [x]))
    assert served["convolution_backward"] == 1 and served["_convolution"] == 2


def test_one_compilation_serves_every_size(served, compiler):
    def network(x, weight, library=ours):
        return library.interpolate(library.conv2d(x, weight), scale_factor=2, mode="bilinear")

    compiled, weight = (
        torch.compile(network, backend="aot_eager", dynamic=True, fullgraph=True),
        torch.randn(4, 5, 3, 3),
    )
    with torch._dynamo.config.patch(error_on_recompile=True):
        for shape in (2, 5, 12, 16), (6, 5, 9, 21):
            tensors = [torch.randn(shape), weight]
            assert_same(
                with_gradients(compiled, tensors), with_gradients(network, tensors, {"library": functional})
            )
    assert served.total() == 8


def test_the_compiler_does_not_trace_the_kernels(served, compiler):
    @torch.compiler.disable(recursive=False)
    def uncompiled(x):
        return torch.max_pool2d(x, 2)

    graphs, x = [], torch.randn(1, 3, 8, 8)
    compiled = torch.compile(
        lambda x: uncompiled(x), backend=lambda graph, inputs: graphs.append(graph) or graph
    )
    with ours.enable():
        actual = compiled(x)
    assert torch.equal(actual, torch.max_pool2d(x, 2)) and served and not graphs
