"""Networks in plain PyTorch, to time against and to test against."""

import torch
from torch import Tensor, nn
from torch.nn import functional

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


def _normalised(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return [conv, nn.BatchNorm2d(outputs)]


class Bypassed(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = x + super().forward(x)
        return result


def mobilenet_v2() -> nn.Module:
    layers, channels = [*_normalised(3, 32, 3, 2), nn.ReLU6(inplace=True)], 32
    stages = (16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for outputs, count, stride in stages:
        for i in range(count):
            wide = channels if outputs == 16 else 6 * channels
            block = [*_normalised(channels, wide, 1), nn.ReLU6(inplace=True)] if wide > channels else []
            block += [*_normalised(wide, wide, 3, 1 if i else stride, wide), nn.ReLU6(inplace=True)]
            layers.append((Bypassed if i else nn.Sequential)(*block, *_normalised(wide, outputs, 1)))
            channels = outputs
    layers += [*_normalised(channels, 1280, 1), nn.ReLU6(inplace=True), nn.AdaptiveAvgPool2d(1)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(1280, 1000)).eval()


class SmoothUNet(nn.Module):
    """Four levels with batch norms and SiLU, which grow bilinearly to the sizes of the way down."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()

        def twice(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(
                *_normalised(inputs, outputs, 3), nn.SiLU(), *_normalised(outputs, outputs, 3), nn.SiLU()
            )

        widths = [width << level for level in range(4)]
        self.down = nn.ModuleList(map(twice, [3, *widths], widths))
        self.up = nn.ModuleList(twice(3 * outputs, outputs) for outputs in widths[-2::-1])
        self.head = nn.Conv2d(width, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for level, block in enumerate(self.down):
            skips.append(x := block(functional.max_pool2d(x, 2) if level else x))
        for block, skip in zip(self.up, skips[-2::-1], strict=True):
            x = block(torch.cat([skip, functional.interpolate(x, skip.shape[2:], mode="bilinear")], 1))
        logits: Tensor = self.head(x)
        return logits


class _Averaged(nn.ModuleList):
    def forward(self, x: Tensor) -> Tensor:
        first, *others = (branch(x) for branch in self)
        result: Tensor = sum(others, first) / len(self)
        return result


def vocoder(width: int = 256) -> nn.Module:
    """From 80 bands to 256 samples a frame, with the structure of HiFi-GAN."""

    def bypassed(kernel: int, dilation: int) -> nn.Module:
        convs = [nn.Conv1d(width, width, kernel, 1, kernel // 2 * step, step) for step in (dilation, 1)]
        return Bypassed(nn.LeakyReLU(0.1), convs[0], nn.LeakyReLU(0.1), convs[1])

    layers: list[nn.Module] = [nn.Conv1d(80, width, 7, padding=3)]
    for stride in 8, 8, 2, 2:
        layers += [nn.LeakyReLU(0.1), nn.ConvTranspose1d(width, width // 2, 2 * stride, stride, stride // 2)]
        width //= 2
        layers.append(
            _Averaged(nn.Sequential(*(bypassed(kernel, step) for step in (1, 3, 5))) for kernel in (3, 7, 11))
        )
    return nn.Sequential(*layers, nn.LeakyReLU(), nn.Conv1d(width, 1, 7, padding=3), nn.Tanh()).eval()


def with_statistics(model: nn.Module, *inputs: Tensor) -> nn.Module:
    """In evaluation mode, after its batch norms have measured one call, so that values keep their scale."""
    for module in model.eval().modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm):
            module.train().momentum = 1
        # Around 0, the activations of a deep random network make it magnify rounding a thousandfold.
        if isinstance(module, nn.modules.batchnorm._BatchNorm | nn.GroupNorm) and module.affine:
            nn.init.uniform_(module.weight, 0.5, 1)
            nn.init.uniform_(module.bias, 0.5, 1.5)
    with torch.no_grad():
        model(*inputs)
    return model.eval()
