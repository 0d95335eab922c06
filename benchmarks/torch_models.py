"""Networks in plain PyTorch, to time against and to test against."""

import torch
from torch import Tensor, nn

#: Blocks in each stage, and the kernel sizes within a block.
RESNETS = {"resnet18": ((2, 2, 2, 2), (3, 3)), "resnet50": ((3, 4, 6, 3), (1, 3, 1))}


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int, kernels: tuple[int, ...], stride: int) -> None:
        super().__init__()
        self.depth = len(kernels)
        channels = [inputs, *[width] * (self.depth - 1), outputs]
        for i, kernel in enumerate(kernels):
            step = stride if i == kernels.index(3) else 1
            self.add_module(
                f"conv{i + 1}", nn.Conv2d(channels[i], channels[i + 1], kernel, step, kernel // 2, bias=False)
            )
            self.add_module(f"bn{i + 1}", nn.BatchNorm2d(channels[i + 1]))
        self.downsample: nn.Module = nn.Identity()
        if inputs != outputs:
            self.downsample = nn.Sequential(
                nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
            )

    def forward(self, x: Tensor) -> Tensor:
        residual = self.downsample(x)
        for i in range(1, self.depth + 1):
            x = getattr(self, f"bn{i}")(getattr(self, f"conv{i}")(x))
            x = (x.add_(residual) if i == self.depth else x).relu_()
        return x


def resnet(name: str) -> nn.Module:
    """With the parameter names of timm's and torchvision's."""
    counts, kernels = RESNETS[name]
    model, channels = nn.Sequential(), 64
    model.add_module("conv1", nn.Conv2d(3, 64, 7, 2, 3, bias=False))
    model.add_module("bn1", nn.BatchNorm2d(64))
    model.add_module("relu", nn.ReLU(inplace=True))
    model.add_module("maxpool", nn.MaxPool2d(3, 2, 1))
    for stage, count in enumerate(counts):
        width, blocks = 64 << stage, nn.Sequential()
        outputs = width * 4 if len(kernels) == 3 else width
        for i in range(count):
            blocks.append(ResidualBlock(channels, width, outputs, kernels, 2 if stage and not i else 1))
            channels = outputs
        model.add_module(f"layer{stage + 1}", blocks)
    model.add_module("avgpool", nn.AdaptiveAvgPool2d(1))
    model.add_module("flatten", nn.Flatten())
    model.add_module("fc", nn.Linear(channels, 1000))
    return model.eval()


def _twice(inputs: int, outputs: int) -> nn.Module:
    first, second = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
    return nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Three levels, with one transposed convolution and one bilinear step on the way up."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.top, self.middle = _twice(3, width), _twice(width, 2 * width)
        self.bottom = _twice(2 * width, 4 * width)
        self.pool = nn.MaxPool2d(2)
        self.transposed = nn.ConvTranspose2d(4 * width, 2 * width, 2, 2)
        self.upsample = nn.Upsample(scale_factor=2, mode="bilinear")
        self.middle_up, self.top_up = _twice(4 * width, 2 * width), _twice(3 * width, width)
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        top = self.top(x)
        middle = self.middle(self.pool(top))
        x = self.transposed(self.bottom(self.pool(middle)))
        x = self.upsample(self.middle_up(torch.cat([middle, x], 1)))
        logits: Tensor = self.head(self.top_up(torch.cat([top, x], 1)))
        return logits
