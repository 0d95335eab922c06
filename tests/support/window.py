"""The geometry that pooling and convolution share."""

from typing import NamedTuple


class Axis(NamedTuple):
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def extent(self):
        return (self.kernel - 1) * self.dilation + 1

    def outputs(self, size, ceil_mode=False):
        room = size + self.before + self.after - self.extent
        if not ceil_mode:
            return room // self.stride + 1
        last = -(-room // self.stride)
        return last + (last * self.stride < size + self.before)

    def transposed_outputs(self, size):
        return (size - 1) * self.stride + self.extent - self.before - self.after


def per_axis(value, rank):
    return [value] * rank if isinstance(value, int) else list(value)


def window(rank, kernel, stride=1, padding=0, dilation=1):
    """An `Axis` for each spatial axis. Each argument is a number or a list; padding may hold (before, after)
    pairs.
    """
    columns = (per_axis(value, rank) for value in (kernel, stride, dilation, padding))
    return [Axis(*row, *per_axis(pad, 2)) for *row, pad in zip(*columns, strict=True)]
