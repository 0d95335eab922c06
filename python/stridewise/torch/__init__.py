"""PyTorch's CPU convolutions, pools and `interpolate` on stridewise's kernels, forward and backward.

`enable` switches them on everywhere, `accelerate` in one model, and the functions, which have the signatures
of `torch.nn.functional`, for one call. `freeze` makes a fused copy of a model for inference. Whatever the
kernels do not serve goes to PyTorch's.
"""

from stridewise.torch._dispatch import disable, enable
from stridewise.torch._freeze import Frozen, freeze
from stridewise.torch._functional import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    adaptive_max_pool3d,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    conv1d,
    conv2d,
    conv3d,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
    interpolate,
    max_pool1d,
    max_pool2d,
    max_pool3d,
)
from stridewise.torch._modules import accelerate

__all__ = [
    "Frozen",
    "accelerate",
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "disable",
    "enable",
    "freeze",
    "interpolate",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
]
