"""Every operator that we serve, on the samples and with the checks that PyTorch tests its own with."""

import pytest
from hypothesis import settings

torch = pytest.importorskip("torch", minversion="2.9")

pytest.importorskip("expecttest")

from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

import stridewise.torch as ours  # noqa: E402
from stridewise.torch import _compile, _dispatch, _upsampling  # noqa: E402
from support.pytorch import assert_same, channels_last, counting, with_gradients  # noqa: E402

# PyTorch's test helpers load a profile of their own, which every test collected later would get.
settings.load_profile("stridewise")

_FAMILIES = "conv", "max_pool", "avg_pool", "adaptive_", "interpolate", "upsample", "_upsample"
INFOS = [info for info in op_db if info.name.removeprefix("nn.functional.").startswith(_FAMILIES)]
#: Of the pools' many hundreds of samples, each variant takes a different share.
MOST_SAMPLES = 100
VARIANTS = [(torch.float32, torch.clone), (torch.float32, channels_last), (torch.float64, torch.clone)]


def outcome(info, sample, arrange):
    floats = [each for each in sample.args if isinstance(each, torch.Tensor)]
    others = sample.args[len(floats) :]
    if info.name.endswith(".avg_pool2d"):
        others = others[:5]  # Most of its samples end with a divisor, which would send them to PyTorch.

    def function(*tensors):
        return info.op(*tensors, *others, **sample.kwargs)

    tensors = [arrange(each) if each.dim() > 3 else each for each in (sample.input, *floats)]
    try:
        return (function(*tensors),) if "backward" in info.name else with_gradients(function, tensors)
    except RuntimeError as error:
        return repr(error)


@pytest.mark.filterwarnings("ignore:Using padding='same'", "ignore:.*is deprecated")
@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.full_name.removeprefix("nn.functional."))
def test_opinfo_samples_give_pytorchs_values_and_strides(info):
    calls = ran = 0
    for start, (dtype, arrange) in enumerate(VARIANTS):
        samples = list(info.sample_inputs("cpu", dtype))
        step = len(samples) // MOST_SAMPLES + 1
        for sample in samples[start % step :: step]:
            expected = outcome(info, sample, arrange)
            with ours.enable(), counting() as served:
                actual = outcome(info, sample, arrange)
            if isinstance(expected, str):
                assert actual == expected
            else:
                assert_same(actual, expected)
            calls, ran = calls + 1, ran + bool(served)
    assert ran >= calls / 3


@pytest.mark.parametrize(
    "info", [info for info in INFOS if info.error_inputs_func], ids=lambda info: info.full_name
)
def test_opinfo_errors_are_pytorchs(served, info):
    for case in info.error_inputs("cpu"):
        sample = case.sample_input
        with ours.enable(), pytest.raises(case.error_type, match=case.error_regex or None):
            info.op(sample.input, *sample.args, **sample.kwargs)


def operator_calls():
    """One call of each operator, forward and backward, as the dispatcher gets it."""
    calls, functional = {}, torch.nn.functional

    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if func in _compile._TWINS:
                calls[func] = [each.detach() if isinstance(each, torch.Tensor) else each for each in args]
            return func(*args, **(kwargs or {}))

    inputs = {rank: channels_last(torch.randn(2, 3, *[6] * rank)) for rank in (1, 2, 3)}
    with Record():
        with_gradients(functional.conv2d, [inputs[2], torch.randn(4, 3, 3, 3), torch.randn(4)])
        for rank in 2, 3:
            for name in "max_pool", "avg_pool", "adaptive_max_pool", "adaptive_avg_pool":
                function = getattr(functional, f"{name}{rank}d")
                with_gradients(lambda x, function=function: function(x, 2), [inputs[rank]])
        for (mode, rank, antialias), name in _upsampling.OPERATORS.items():
            if name in _dispatch.KERNELS:
                options = {"size": 12, "mode": mode, "antialias": antialias}
                with_gradients(functional.interpolate, [inputs[rank]], options)
    return calls


def test_every_operator_is_served_and_passes_opcheck(served):
    for operator, arguments in operator_calls().items():
        expected = _compile._results(operator(*arguments))
        formats = [_compile.format_of(each) != torch.contiguous_format for each in expected]
        twin = _compile._TWINS[operator]
        assert_same(_compile._results(twin(formats, *arguments)), expected)
        assert set(torch.library.opcheck(twin, (formats, *arguments)).values()) == {"SUCCESS"}
    assert served.keys() == _dispatch.KERNELS.keys()
