"""Random calls, valid or not, in any layout: `enable()` changes no value, stride or error."""

import os
import random

import pytest

torch = pytest.importorskip("torch", minversion="2.9")

from torch.nn import functional  # noqa: E402

import stridewise.torch as ours  # noqa: E402
from support.pytorch import assert_same, channels_last, counting, with_gradients  # noqa: E402

CALLS = round(250 * float(os.environ.get("STRIDEWISE_TEST_EFFORT") or 1))
LAYOUTS = [
    lambda x: x,
    channels_last,
    lambda x: x.clone(memory_format={4: torch.channels_last, 5: torch.channels_last_3d}.get(x.dim())),
    lambda x: x.transpose(-1, 0).contiguous().transpose(-1, 0),
    lambda x: x.mT.contiguous().mT if x.dim() > 1 else x,
    lambda x: torch.cat([x, x], -1)[..., ::2],
    lambda x: channels_last(torch.cat([x, x], 1))[:, : x.shape[1]] if x.dim() > 1 else x,
    lambda x: x[:1].expand_as(x),
]


def sizes(draw, rank, *choices):
    return [draw.choice(choices) for _ in range(rank)]


def convolution(draw, rank):
    groups, inputs, outputs = sizes(draw, 3, 1, 1, 2, 3)
    options = {"groups": groups, "stride": sizes(draw, rank, 1, 2), "dilation": sizes(draw, rank, 1, 1, 2)}
    kernel, padding = sizes(draw, rank, 1, 1, 2, 3), sizes(draw, rank, 0, 1, 2)
    # PyTorch crashes on some volumes with windows wholly in the padding.
    options["padding"] = (
        padding if rank < 3 else [min(pad, k - 1) for pad, k in zip(padding, kernel, strict=True)]
    )
    name, channels = f"conv{rank}d", [groups * outputs, inputs]
    if draw.random() < 0.4:
        name, channels = f"conv_transpose{rank}d", [groups * inputs, outputs]
        options["output_padding"] = sizes(draw, rank, 0, 0, 0, 1)
    batch = draw.choice([[], [1], [2], [2], [17]])
    shapes = [[*batch, groups * inputs, *sizes(draw, rank, 1, 4, 7)], channels + kernel]
    return name, shapes + draw.choice([[], [[groups * outputs]]]), options


def pooling(draw, rank):
    name = draw.choice(["max_pool", "avg_pool", "adaptive_max_pool", "adaptive_avg_pool"])
    options = {"return_indices": True} if "max" in name else {}
    if "adaptive" in name:
        options["output_size"] = sizes(draw, rank, 1, 2, 5)
    else:
        options |= {"kernel_size": sizes(draw, rank, 1, 2, 3, 3), "stride": sizes(draw, rank, 1, 2, 3)}
        options |= {"padding": sizes(draw, rank, 0, 0, 1), "ceil_mode": draw.random() < 0.5}
        if name == "max_pool":
            options["dilation"] = sizes(draw, rank, 1, 1, 2)
        else:
            options["count_include_pad"] = draw.random() < 0.5
    leading = sizes(draw, draw.choice([1, 2, 2]), 1, 2, 5)
    # PyTorch writes out of bounds in the backward pass of a window whose taps all miss the input.
    least = 4 if 2 in options.get("dilation", ()) else 1
    return f"{name}{rank}d", [leading + sizes(draw, rank, least, 4, 7, 8)], options


def upsampling(draw, rank):
    linear = ["linear", "bilinear", "trilinear"][rank - 1]
    mode = draw.choice(["nearest", "nearest-exact", linear, linear, *["bicubic", "lanczos"] * (rank == 2)])
    options = draw.choice(
        [
            {"size": sizes(draw, rank, 1, 3, 8, 14)},
            {"scale_factor": sizes(draw, rank, 0.6, 1, 1.1, 1.5, 2, 2.3)},
        ]
    )
    if "nearest" not in mode:
        options |= {"align_corners": draw.random() < 0.3, "antialias": rank == 2 and draw.random() < 0.5}
    return "interpolate", [sizes(draw, 2, 1, 2, 5) + sizes(draw, rank, 1, 4, 7, 10)], options | {"mode": mode}


def outcome(*arguments):
    try:
        return with_gradients(*arguments)
    except (RuntimeError, ValueError) as error:
        return error


@pytest.mark.parametrize("family", [convolution, pooling, upsampling])
def test_results_and_errors_are_pytorchs(family):
    assert sum(check(family, seed) for seed in range(CALLS)) > CALLS / 2


def check(family, seed):
    """Whether the call ran on our kernels."""
    draw = random.Random(seed)
    torch.manual_seed(seed)
    name, shapes, options = family(draw, draw.choice([1, 2, 2, 3]))
    dtype = draw.choice([torch.float32, torch.float32, torch.float64, torch.bfloat16, torch.float16])
    tensors = [draw.choice(LAYOUTS)(torch.randn(shape).to(dtype)) for shape in shapes]
    function, arrange = getattr(functional, name), draw.choice(LAYOUTS)
    expected = outcome(function, tensors, options, arrange)
    with ours.enable(), counting() as served:
        actual = outcome(function, tensors, options, arrange)
    call = f"seed {seed}: {name} of {dtype} {shapes}, strides {[x.stride() for x in tensors]}, {options}"
    # PyTorch trips over its own strides in a few valid calls.
    if isinstance(expected, Exception) and "grad_weight needs to be contiguous" in str(expected):
        return False
    if isinstance(expected, Exception) or isinstance(actual, Exception):
        assert repr(actual) == repr(expected), call
        return False
    if not served:
        return False
    if dtype.itemsize == 2:  # PyTorch rounds partial sums and weights, so its float32 is the measure.
        exact = outcome(function, [tensor.float() for tensor in tensors], options, arrange)
        if isinstance(exact, Exception):
            return False
        expected = [own.detach().copy_(value) for own, value in zip(expected, exact, strict=True)]
    try:
        assert_same(actual, expected)
    except AssertionError as error:
        raise AssertionError(f"{call}: {error}") from None
    return True
