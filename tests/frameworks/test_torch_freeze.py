"""A frozen model gives what the model gives, whatever it does."""

import copy
import gc
import pickle
import random
import types
import warnings
import weakref
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stridewise as sw

torch = pytest.importorskip("torch")
freeze = pytest.importorskip("stridewise.torch").freeze
with_statistics = pytest.importorskip("benchmarks.torch_models").with_statistics
nn, F = torch.nn, torch.nn.functional


class Model(nn.Module):
    """Runs `body(self, x)`, with some layers to choose from."""

    def __init__(self, body):
        super().__init__()
        torch.manual_seed(0)
        self.body, self.calls, self.two = body, 0, np.int64(2)
        self.a, self.b, self.c = (nn.Conv2d(8, 8, 3, padding=1) for _ in range(3))
        self.bare, self.up = (
            nn.Conv2d(8, 8, 3, groups=8, bias=False),
            nn.ConvTranspose2d(8, 8, 3, 2, 1, 1, groups=2),
        )
        self.norm, self.gain = nn.BatchNorm2d(8), nn.Parameter(torch.randn(8, 1, 1))
        self.register_buffer("state", torch.ones(1, 8, 1, 1))
        with_statistics(self.norm, torch.randn(4, 8, 2, 2))

    def forward(self, x):
        return self.body(self, x)


def sample(*sizes, batch=2):
    return torch.randn(batch, 8, *sizes or (11, 14), generator=torch.Generator().manual_seed(batch))


def compare(model, *inputs, frozen=None, **tolerances):
    """Values, strides, and what happens to the input, call after call."""
    frozen, twin = frozen or freeze(model), copy.deepcopy(model).eval()
    for x in inputs or (sample(), sample()):
        ours, theirs = x.clone(), x.clone()
        with torch.no_grad():
            actual, expected = (frozen(ours), ours), (twin(theirs), theirs)
        torch.testing.assert_close(
            actual, expected, **{"atol": 2e-5, "rtol": 2e-5, **tolerances}, equal_nan=True
        )
        for a, b in zip(*map(torch.utils._pytree.tree_leaves, (actual, expected)), strict=True):
            assert [s for s, n in zip(a.stride(), a.shape, strict=True) if n > 1] == [
                s for s, n in zip(b.stride(), b.shape, strict=True) if n > 1
            ]
    return frozen.report()


def residual_in_place(m, x):
    x = m.a(x)
    y = m.norm(m.b(x))
    y += x
    F.relu(y, inplace=True)
    return y


def read_before_and_after_a_write(m, x):
    y = m.a(x)
    before = m.b(y)
    y.relu_()
    return before + m.c(y), y


def nested_concatenation(m, x):
    a, b = m.a(x), m.b(x)
    inner = torch.cat([a, x, b, a], 1)
    return F.max_pool2d(torch.cat([m.c(b), inner, F.silu(a)], dim=-3), 2), b


def squeeze_and_excite(m, x):
    x = m.a(x)
    return torch.sigmoid(m.b(x.mean((2, 3), keepdim=True))) * x


#: With a line of the report.
FUSED = {
    "conv2d + batch_norm + add + relu": residual_in_place,
    "1 x relu": read_before_and_after_a_write,
    "2 x cat": nested_concatenation,
    "conv2d + sigmoid": squeeze_and_excite,
    "conv_transpose2d + batch_norm + leaky_relu": lambda m, x: F.leaky_relu(m.norm(m.up(x)), 0.2),
    "conv2d + mul + sub + truediv + tanh + batch_norm": lambda m, x: m.norm(
        ((m.gain.exp() * m.bare(x) - 2) / m.state).tanh()
    ),
    "pad + conv2d": lambda m, x: m.bare(F.pad(m.a(F.pad(x, (0, 1, 2, 0))), (2, 1, 1, 2), "reflect")),
    "conv2d + add + add + add\n": lambda m, x: m.a(x) + x + x + x + x + x,
    "1 x mul": lambda m, x: (y := m.a(x)) * y + m.b(F.dropout(y, 0.5, m.training).contiguous()),
    "avg_pool2d": lambda m, x: F.avg_pool2d(F.max_pool2d(x, 3, 2, 1, ceil_mode=True), 2, 1, 1, False, False),
    "adaptive_max_pool2d": lambda m, x: F.adaptive_avg_pool2d(F.adaptive_max_pool2d(m.a(x), (None, 5)), 3),
    "2 x interpolate": lambda m, x: F.interpolate(
        F.interpolate(m.a(x), scale_factor=2), (9, 31), mode="bicubic", align_corners=True
    ),
    "conv2d + hardswish + mish + gelu + elu + hardsigmoid + clamp": lambda m, x: F.hardsigmoid(
        F.elu(F.gelu(F.mish(F.hardswish(m.a(x))), approximate="tanh"))
    ).clamp(max=0.6),
}


@pytest.mark.parametrize("line", FUSED)
def test_what_is_fused_runs_as_one_call(line):
    report = compare(Model(FUSED[line]))
    assert "1 native call\n" in report and "PyTorch's" not in report
    assert line in report + "\n", report


def write_through_a_view(m, x):
    y = m.a(x)
    view = y[:, :2]
    y.relu_()
    view.mul_(2)
    return m.b(y), view


def write_to_the_input(m, x):
    y = m.a(x)
    x += y
    return m.b(x).add_(x)


def write_to_a_buffer(m, x):
    y = m.a(x) * m.state
    m.state.mul_(1.5)
    return y + m.b(x) * m.state


def write_to_a_weight(m, x):
    m.a.weight.data.mul_(0.5)
    return m.a(x)


def write_to_a_computed_constant(m, x):
    scale = m.gain * 2
    scale += x.mean()
    return m.a(x) * scale


def reshape_in_place(m, x):
    y = m.a(x)
    y.transpose_(2, 3)
    return m.b(y).unsqueeze_(0)


def count_calls(m, x):
    m.calls += 1
    return m.a(x) * m.calls


def count_only_large_calls(m, x):
    if len(x) > 2:
        m.calls += 1
        m.state.add_(1)
    return m.a(x) * m.state + m.calls


def take_a_gradient(m, x):
    with torch.enable_grad():
        y = m.a(x.detach().requires_grad_()).relu()
    return y.detach(), torch.tensor(y.requires_grad)


def autocast(m, x):
    with torch.autocast("cpu"):
        y = m.a(x)
    return y.shape[1] * torch.ones(1, dtype=y.dtype)


def update_statistics(m, x):
    y = m.a(x)
    F.batch_norm(y, m.norm.running_mean, m.norm.running_var, training=True)
    return m.norm(m.b(y))


def catch_an_error_after_side_effects(m, x):
    m.calls += 1
    x.mul_(2)
    torch._dynamo.graph_break()
    try:
        return m.a(x[:, :3])
    except RuntimeError:
        return m.a(x) * m.calls


AWKWARD = {
    **{
        body.__name__: body
        for body in (
            write_through_a_view,
            write_to_the_input,
            write_to_a_buffer,
            write_to_a_weight,
            write_to_a_computed_constant,
            reshape_in_place,
            count_calls,
            take_a_gradient,
            autocast,
            update_statistics,
            catch_an_error_after_side_effects,
        )
    },
    "scaled_elu": lambda m, x: F.elu_(m.a(x), 1.0, 2.0),
    "numpy_sizes": lambda m, x: F.max_pool2d(m.a(x), m.two),
    "view": lambda m, x: (m.a(x).relu() * 2).sin().view(2, -1),
    "as_strided": lambda m, x: m.a(x).as_strided((5, 5), (3, 7)),
    "layer_norm": lambda m, x: m.b(F.layer_norm(m.a(x).permute(0, 2, 3, 1), [8]).permute(0, 3, 1, 2)),
    "computed_weights": lambda m, x: F.conv2d(m.a(x), x[:, :, :3, :3] / 9, padding="same"),
    "no_batch": lambda m, x: F.max_pool2d(m.a(x[0]), 2),
    "indices": lambda m, x: F.max_pool2d(x, 2, return_indices=True),
    "cropping_pad": lambda m, x: m.a(F.pad(x, (-1, 2, 0, -3))) + m.b(F.pad(x, (0, 1, 0, -3), value=1.0)),
    "broadcast_input": lambda m, x: m.a(x[:, :1].expand(-1, 8, -1, -1)) + m.b(x.flip(2))[:1],
    "reversed_arithmetic": lambda m, x: (
        1 - 2 / (m.a(x).sigmoid() + torch.add(x.abs(), m.b(x) ** 2, alpha=3) + 1)
    ),
    "mixed_types": lambda m, x: m.a(x) * x.double() + m.b(x) * (x > 0),
    "cat_on_another_axis": lambda m, x: torch.cat([m.a(x), m.b(x)], 2),
    "a_factor_of_zero": lambda m, x: m.a(x) / (m.state * 0),
}


@pytest.mark.filterwarnings("ignore:freeze")
@pytest.mark.parametrize("name", AWKWARD)
def test_pytorchs_meaning_holds(name):
    compare(Model(AWKWARD[name]), *[sample()] * 3)


def test_a_change_on_one_path_reaches_the_others():
    compare(Model(count_only_large_calls), sample(), sample(batch=3), sample(), sample(batch=3), sample())


def test_a_returned_constant_is_the_callers_own():
    frozen = freeze(Model(lambda m, x: (m.a(x), (m.gain * 2)[0])))
    frozen(sample())[1].zero_()
    assert frozen(sample())[1].all()


def test_a_buffer_that_comes_back_as_an_argument_is_no_constant():
    model = Model(None)
    model.forward = types.MethodType(lambda m, x, h=None: m.state if h is None else m.a(x) * h, model)
    frozen = freeze(model)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        state = frozen(sample())
    assert frozen(sample(), state).any() and not frozen(sample(), torch.zeros_like(state)).any()


def test_a_buffer_that_is_replaced_in_each_call_takes_no_graph_each():
    def body(m, x):
        m.state = (m.a(x) + m.state).mean((0, 2, 3), keepdim=True)
        return m.state

    frozen = freeze(Model(body))
    states = [frozen(sample()) for _ in range(20)]
    assert frozen.report().count("graph") <= 4 and not torch.equal(states[0], states[-1])


@pytest.mark.parametrize("state", [deque(maxlen=2), random.Random(0)])
def test_state_that_the_compiler_misses_stays_with_pytorch(state):
    def body(m, x):
        if isinstance(m.own, deque):
            m.own.append(m.a(x))
            return sum(m.own)
        return m.a(x) * m.own.random()

    model = Model(body)
    model.own = state
    with pytest.warns(UserWarning, match="does not follow `own`"):
        compare(model, *[sample() * i for i in range(4)])


@pytest.mark.parametrize("pool", [F.avg_pool2d, F.max_pool2d])
def test_a_window_may_be_the_inputs_size(pool):
    report = compare(
        Model(lambda m, x: pool(m.a(x), x.shape[2:])), sample(8, 9), sample(10, 11), sample(7, 5)
    )
    assert "PyTorch's" not in report


def test_contiguous_holds_where_an_example_has_the_wrong_strides():
    model = Model(lambda m, x: F.channel_shuffle(m.a(x), 2).contiguous().view(2, -1))
    compare(model, sample().contiguous(memory_format=torch.channels_last))


def test_random_numbers_are_drawn_anew():
    frozen = freeze(Model(lambda m, x: F.dropout(m.a(x), 0.5, True) + torch.rand_like(m.state)))
    first, second = frozen(sample()), frozen(sample())
    assert not torch.equal(first, second) and not torch.equal(first.mode().values, second.mode().values)


def test_any_size_and_layout_take_few_compilations():
    def body(m, x):
        skip = m.a(x)
        x = m.bare(F.pad(skip, (1, 1 + x.shape[3] % 2, 1, 1)))
        return torch.cat([skip, F.interpolate(F.max_pool2d(x, 2), skip.shape[2:], mode="bilinear")], 1)

    sizes = [sample(h, 40 - h) for h in range(4, 36)]
    report = compare(Model(body), *sizes, sample().contiguous(memory_format=torch.channels_last))
    assert 2 <= report.count("1 native call") == report.count("graph") <= 4 and "PyTorch's" not in report


def test_a_size_that_pytorch_rounds_in_its_own_way_goes_to_pytorch():
    model = Model(lambda m, x: m.b(F.interpolate(m.a(x), scale_factor=1.05, mode="bilinear")))
    assert "at some sizes: a whole call, for interpolate" in compare(model)


def test_an_empty_batch():
    compare(Model(residual_in_place), sample(batch=0))


@pytest.mark.parametrize("rank", [1, 3])
@pytest.mark.parametrize(
    ("dtype", "error"), [("float32", 2e-5), ("float64", 1e-12), ("bfloat16", 0.06), ("float16", 0.01)]
)
def test_signals_and_volumes_of_each_type(rank, dtype, error):
    conv, norm, pool = (getattr(nn, f"{name}{rank}d") for name in ("Conv", "BatchNorm", "MaxPool"))
    model = nn.Sequential(
        conv(8, 6, 3, padding="same"), norm(6), nn.LeakyReLU(0.1), pool(2), norm(6), nn.GELU()
    )
    x = sample(*[6] * rank).to(getattr(torch, dtype))
    report = compare(with_statistics(model.to(x.dtype), x), x, atol=error, rtol=error)
    assert "PyTorch's" not in report


class Block(nn.Sequential):
    def forward(self, x):
        x = self[0](x)
        return self[1](x if x.sum().item() > 0 else -x)


def test_a_model_that_is_captured_in_parts_is_right_and_warns_once():
    model = nn.Sequential(*(Block(nn.Conv2d(8, 8, 1), nn.Conv2d(8, 8, 1)) for _ in range(3)))
    with pytest.warns(UserWarning, match="captured in parts") as caught:
        report = compare(model, sample(), -sample(), sample())
    assert "ours: 1 x" in report and len({str(each.message) for each in caught}) == len(caught)


def test_a_model_that_cannot_be_captured_is_right_and_warns():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        scripted = torch.jit.script(nn.Sequential(nn.Conv2d(8, 8, 3), nn.ReLU()))
    with pytest.warns(UserWarning, match="PyTorch runs the rest"):
        compare(scripted)


def test_a_wrong_input_gets_pytorchs_error_and_spoils_nothing():
    frozen = freeze(model := Model(residual_in_place))
    with pytest.raises(RuntimeError, match="to have 8 channels"):
        frozen(torch.ones(1, 3, 5, 5))
    assert "1 native call" in compare(model, frozen=frozen)
    with pytest.raises(TypeError, match="model: got a function"):
        freeze(residual_in_place)


def test_it_is_a_copy_that_leaves_the_model_alone():
    model = Model(residual_in_place).train()
    before, frozen = copy.deepcopy(model), freeze(model)
    assert model.training and model.a.weight.requires_grad
    model.a.weight.data.zero_()
    compare(before, frozen=frozen)
    compare(before, frozen=pickle.loads(pickle.dumps(frozen)))


@pytest.mark.filterwarnings("ignore:.*weight_norm")
@pytest.mark.parametrize("normalise", ["weight_norm", "parametrizations"])
def test_normalised_weights_are_computed_once(normalise):
    function = nn.utils.weight_norm if normalise == "weight_norm" else nn.utils.parametrizations.weight_norm
    model, x = nn.Sequential(function(nn.Conv1d(8, 8, 3)), nn.Tanh()), sample(20)
    frozen = freeze(model)
    torch.testing.assert_close(frozen(x), model(x))
    assert "conv1d + tanh" in frozen.report() and "PyTorch's" not in frozen.report()


def test_it_works_in_inference_mode_and_records_no_gradient():
    with torch.inference_mode():
        frozen = freeze(model := Model(residual_in_place))
        assert "PyTorch's" not in compare(model, frozen=frozen)
    assert not frozen(sample().requires_grad_()).requires_grad


def test_threads_share_it():
    frozen, inputs = freeze(Model(nested_concatenation)), [sample(30 + i % 3, 40) * i for i in range(60)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(frozen, inputs))
    torch.testing.assert_close(results, [frozen(x) for x in inputs], atol=0, rtol=0)


def test_dropping_it_frees_its_weights():
    frozen = freeze(Model(residual_in_place))
    frozen(sample())
    weight = weakref.ref(frozen._model.a.weight)
    del frozen
    gc.collect()
    assert weight() is None


@pytest.mark.usefixtures("no_plans")
def test_it_follows_tuning_and_the_policy():
    conv = nn.Conv2d(32, 32, 3, bias=False)
    frozen, x = freeze(conv), torch.zeros(1, 32, 20, 20)
    x[..., 5, 5] = torch.nan
    assert frozen(x)[0, 0].isnan().sum() > 9
    sw.set_convolution_policy("exact")
    try:
        assert frozen(x)[0, 0].isnan().sum() == 9
    finally:
        sw.set_convolution_policy("default")
    with sw.tuning(0.01) as tuned:
        frozen(x)
    assert len(tuned.plans) == 1
