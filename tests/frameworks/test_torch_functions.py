"""The functions of `stridewise.torch` against their namesakes."""

import inspect
import pickle

import pytest

torch = pytest.importorskip("torch", minversion="2.9")

from torch.autograd import forward_ad  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.utils.flop_counter import FlopCounterMode  # noqa: E402

import stridewise as sw  # noqa: E402
import stridewise.torch as ours  # noqa: E402
from stridewise.torch import _pooling  # noqa: E402
from support.pytorch import assert_same, channels_last, with_gradients  # noqa: E402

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


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@each_call
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("arrange", [torch.clone, channels_last], ids=["first", "last"])
def test_outputs_and_gradients_are_pytorchs(served, name, shapes, options, dtype, arrange):
    tensors = [torch.randn(shape, dtype=dtype) for shape in shapes]
    tensors = [arrange(tensor) if tensor.dim() > 3 else tensor for tensor in tensors]
    expected = with_gradients(getattr(functional, name), tensors, options)
    assert not served
    assert_same(with_gradients(getattr(ours, name), tensors, options), expected)
    assert served.total() == 2


@pytest.mark.filterwarnings("ignore:Using padding='same'", "ignore:There is a performance drop")
@each_call
def test_derivatives_are_right_in_both_modes_to_second_order_and_batched(served, name, shapes, options):
    def function(*tensors):
        result = getattr(ours, name)(*tensors, **options)
        return result[0] if isinstance(result, tuple) else result

    tensors = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    checks = {"check_batched_grad": True, "fast_mode": True}
    assert torch.autograd.gradcheck(function, tensors, check_forward_ad=True, **checks)
    assert torch.autograd.gradgradcheck(function, tensors, **checks)
    assert sum(key.endswith("_backward") for key in served) == 1


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_trains(served, dtype):
    tensors = [torch.randint(-2, 3, shape).to(dtype) for shape in [(1, 4, 6, 6), (3, 4, 2, 2), (3,)]]

    def gradients(library, dtype):
        inputs = [tensor.to(dtype).detach().requires_grad_() for tensor in tensors]
        return torch.autograd.grad(library.avg_pool2d(library.conv2d(*inputs).relu_(), 2).sum(), inputs)

    torch.testing.assert_close(
        gradients(ours, dtype), [each.to(dtype) for each in gradients(functional, torch.float32)]
    )
    assert served.total() == 4


def test_what_we_cannot_do_goes_to_pytorch(served):
    x, weight = torch.randn(1, 2, 8, 8), torch.randn(3, 2, 3, 3)
    assert ours.conv2d(x.to("meta"), weight.to("meta")).shape == (1, 3, 6, 6)
    assert ours.conv2d(x[:0], weight).shape == (0, 3, 6, 6)
    for call in (
        lambda library: library.avg_pool2d(x, 2, divisor_override=1),
        lambda library: library.interpolate(x, scale_factor=2.05),
        lambda library: library.interpolate(x.byte(), 5, mode="bilinear"),
        lambda library: library.conv2d(x.long(), weight.long()),
    ):
        assert torch.equal(call(ours), call(functional))
    for bad in (
        lambda: ours.conv2d(x, weight.double()),
        lambda: ours.conv2d(x, weight, torch.ones(2)),
        lambda: ours.conv2d(x, weight, None, 2, "same"),
        lambda: ours.max_pool2d(x, 2, padding=2),
        lambda: ours.interpolate(x, 4, mode="linear"),
    ):
        with pytest.raises(RuntimeError):
            bad()
    assert not served


@pytest.mark.parametrize("hooked", [False, True])
def test_a_weight_used_twice_has_each_path_counted_once(served, hooked):
    x, weight = torch.randn(1, 2, 8, 8).double(), torch.randn(2, 2, 3, 3).double().requires_grad_()

    def derivatives(library):
        inner = library.conv2d(x, weight)
        if hooked:
            inner.register_hook(lambda gradient: 3 * gradient)
        (first,) = torch.autograd.grad(
            library.conv2d(inner, weight).square().sum(), weight, create_graph=True
        )
        return first, *torch.autograd.grad(first.square().sum(), weight)

    assert_same(derivatives(ours), derivatives(functional))
    assert served["convolution_backward"] >= 2


@pytest.mark.parametrize(
    "hooks",
    [
        lambda: torch.autograd.graph.save_on_cpu(pin_memory=True),
        lambda: torch.autograd.graph.saved_tensors_hooks(lambda x: x.mT.contiguous(), lambda x: x.mT),
        lambda: torch.autograd.graph.saved_tensors_hooks(torch.Tensor.contiguous, lambda x: x),
    ],
    ids=["on_cpu", "transposed", "contiguous"],
)
def test_saved_tensors_may_come_back_with_other_strides(served, hooks):
    def network(x, weight, library):
        with hooks():
            return library.max_pool2d(library.conv2d(x, weight), 2)

    tensors = [channels_last(torch.randn(2, 4, 10, 12)), torch.randn(5, 4, 3, 3)]
    assert_same(*(with_gradients(network, tensors, {"library": each}) for each in (ours, functional)))
    assert served.total() == 4


def test_results_of_transposed_inputs_are_contiguous(served):
    assert ours.conv1d(torch.randn(2, 10, 4).transpose(1, 2), torch.randn(3, 4, 3)).is_contiguous()
    assert ours.interpolate(torch.randn(1, 3, 8, 6).mT, scale_factor=2, mode="bilinear").is_contiguous()
    assert served.total() == 2


def test_tensors_stay_resizable_and_unchanged(served):
    tensors = [torch.randn(shape, requires_grad=True) for shape in [(1, 2, 8, 8), (3, 2, 3, 3), (3,)]]
    before = [tensor.clone() for tensor in tensors]
    values, indices = ours.max_pool2d(middle := ours.conv2d(*tensors), 2, return_indices=True)
    gradients = torch.autograd.grad(values, tensors, incoming := torch.ones_like(values))
    assert served.total() == 4 and all(map(torch.equal, tensors, before))
    for tensor in (*tensors, middle, values, indices, incoming, *gradients):
        assert tensor.data.resize_(10_000).untyped_storage().resizable()


def test_negated_and_unaligned_views_are_read_rightly(served):
    negated = torch.randn(1, 2, 6, 6, dtype=torch.cfloat).conj().imag
    unaligned = (
        torch.frombuffer(bytearray(289), dtype=torch.float32, offset=1).view(1, 2, 6, 6).copy_(negated)
    )
    expected = functional.avg_pool2d(negated.resolve_neg(), 2)
    assert_same([ours.avg_pool2d(negated, 2), ours.avg_pool2d(unaligned, 2)], [expected] * 2)
    assert served.total() == 2


def test_transforms_run_on_our_kernels(served):
    x, weight = torch.randn(3, 2, 6, 6), torch.randn(3, 2, 3, 3)

    def transformed(library):
        def network(x):
            return library.max_pool2d(library.conv2d(x, weight), 2)

        with forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(network(forward_ad.make_dual(x, x.sin()))).tangent
        return (
            tangent,
            torch.autograd.functional.jacobian(network, x, vectorize=True),
            torch.func.vmap(network)(x),
            torch.func.vmap(torch.func.grad(lambda x: network(x).sum()))(x),
            torch.func.hessian(lambda x: network(x).square().sum())(x[0]),
        )

    assert_same(transformed(ours), transformed(functional))
    assert served["_convolution"] >= 5 and served["convolution_backward"] >= 3


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_nearest_takes_pytorchs_pixels_on_each_of_its_paths(served, mode, dtype):
    pairs = [
        (1920, 224),
        (2, 164),
        (2, 82),
        *((old, new) for old in range(2, 60, 4) for new in range(1, 200, 11)),
    ]
    for old, new in pairs:
        line = torch.arange(old, dtype=dtype)
        for x, size in [
            (line.view(1, 1, -1), new),
            (line.view(1, 1, 1, -1), (1, new)),
            (channels_last(line.repeat(1, 4, 2, 1)), (2, new)),
        ]:
            both = (
                with_gradients(each.interpolate, [x], {"size": size, "mode": mode})
                for each in (ours, functional)
            )
            assert all(map(torch.equal, *both)), (old, new, x.shape)
    assert served.total() > 5 * len(pairs)


@pytest.mark.parametrize("others", [(), (1,), (100,), (2, 1)], ids=str)
def test_resize_matches_pytorchs_nearest_in_float64(others):
    for old, new in [(2, 164), (2, 82), *((old, new) for old in range(2, 60, 2) for new in range(1, 200, 9))]:
        x, size = torch.arange(old).double().repeat(1, 1, *others, 1), (*others, new)
        actual = sw.resize(
            x.numpy(), size, method="nearest", match="torch", layout="nc" + "dhw"[-len(size) :]
        )
        assert torch.equal(torch.from_numpy(actual), functional.interpolate(x, size)), (old, new)


@pytest.mark.parametrize("arrange", [torch.clone, channels_last], ids=["first", "last"])
@pytest.mark.parametrize(
    ("name", "size"), [("max_pool2d", 2), ("max_pool2d", 5), ("max_pool3d", 2), ("adaptive_max_pool2d", 3)]
)
def test_the_last_of_several_nans_is_the_maximum(served, name, size, arrange):
    x = torch.randn(2, 16, *[10] * int(name[-2]))
    x = arrange(x.masked_fill(torch.rand(x.shape) < 0.4, torch.nan))
    both = (
        with_gradients(lambda x, each=each: getattr(each, name)(x, size, return_indices=True), [x])
        for each in (ours, functional)
    )
    assert_same(*both)
    assert served.total() == 2


def test_indices_are_skipped_only_where_nothing_sees_them(served, monkeypatch):
    counts, pool = [], _pooling._core._pool

    def spy(*given, **named):
        counts.append(1 + (named["indices"] is not False))
        pool(*given, **named)

    monkeypatch.setattr(_pooling._core, "_pool", spy)
    x = torch.randn(1, 2, 8, 8)
    expected = functional.max_pool2d(x, 2, return_indices=True)
    assert_same([ours.max_pool2d(x, 2), ours.accelerate(torch.nn.MaxPool2d(2))(x)], [expected[0]] * 2)
    assert_same(ours.max_pool2d(x, 2, return_indices=True), expected)
    with FlopCounterMode(display=False):
        ours.max_pool2d(x, 2)
    ours.max_pool2d(x.requires_grad_(), 2)
    assert counts == [1, 1, 2, 2, 2]


def test_avg_pool1d_takes_the_divisor_argument_of_the_other_ranks():
    x = torch.randn(2, 3, 21)
    assert_same(ours.avg_pool1d(x, 3, divisor_override=None), functional.avg_pool1d(x, 3))
    assert_same(ours.avg_pool1d(x, 3, None, 0, False, True, None), functional.avg_pool1d(x, 3))
    with pytest.raises(TypeError):
        ours.avg_pool1d(x, 3, divisor_override=2)


def test_the_functions_are_plain_ones_with_pytorchs_parameters():
    for name in set(ours.__all__) - {"accelerate", "disable", "enable", "freeze", "Frozen"}:
        function = getattr(ours, name)
        assert inspect.isfunction(function) and pickle.loads(pickle.dumps(function)) is function
        # Only those written in Python have a signature, and those for maxima hide theirs in a twin.
        theirs = getattr(functional, f"{name}_with_indices", getattr(functional, name))
        if inspect.isfunction(theirs):
            assert list(inspect.signature(function).parameters) == list(inspect.signature(theirs).parameters)
