"""Seeded random views of arrays, in any order and flipped."""

import numpy as np

from support.values import noise


def random_view(random, shape, dtype):
    """Noise of the shape N, C, spatial, whose memory is channels-first or -last, cropped and flipped."""
    values = noise(shape, dtype, int(random.integers(1000)))
    order = [0, *range(2, len(shape)), 1] if random.random() < 0.6 else list(range(len(shape)))
    margins = [int(random.random() < 0.2) for _ in shape]
    memory = np.zeros([shape[axis] + margins[axis] for axis in order], values.dtype).transpose(
        np.argsort(order)
    )
    view = memory[tuple(map(slice, shape))]
    view = view[tuple(slice(None, None, -1 if random.random() < 0.3 else 1) for _ in shape)]
    view[...] = values
    return view


def random_shape(random, channels=(1, 2, 3, 4, 5, 19, 70)):
    rank = int(random.integers(1, 4))
    sizes = random.integers(1, [300, 70, 14][rank - 1], rank).tolist()
    return [int(random.integers(1, 3)), int(random.choice(channels)), *sizes]


def layout_of(x):
    return "nc" + "dhw"[5 - x.ndim :]
