"""Data types and seeded test data."""

import ml_dtypes
import numpy as np

SPECIALS = [np.inf, -np.inf, np.nan]
DTYPES = {
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "u8": np.dtype(np.uint8),
    "s8": np.dtype(np.int8),
    "u16": np.dtype(np.uint16),
    "s16": np.dtype(np.int16),
    "s32": np.dtype(np.int32),
    "s64": np.dtype(np.int64),
}
FLOATS = ["f32", "f64", "f16", "bf16"]
INTEGERS = ["u8", "s8", "u16", "s16", "s32"]

# Around every vector width and block size.
CHANNELS = [1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 21, 33, 64, 85, 130]


def type_name(array):
    return next(name for name, dtype in DTYPES.items() if dtype == array.dtype)


def is_integer(array):
    return array.dtype.kind in "iu"


def noise(shape, dtype="f32", seed=0):
    """Normally distributed floats, or integers over their whole range with many at its ends."""
    generator = np.random.default_rng([seed, *shape])
    if dtype in FLOATS:
        return generator.standard_normal(shape).astype(DTYPES[dtype])
    limits = np.iinfo(DTYPES[dtype])
    beyond = (limits.max - limits.min) // 8
    return (
        generator.integers(limits.min - beyond, limits.max + beyond, shape)
        .clip(limits.min, limits.max)
        .astype(limits.dtype)
    )


def signal(values, dtype="f32"):
    """One channel of one batch item, with as many spatial axes as `values` has."""
    return np.asarray(values, DTYPES[dtype])[None, None]


def sprinkled(array, specials, share, seed=0):
    """A copy in which about `share` of the elements, and at least one, come from `specials`."""
    generator = np.random.default_rng(seed)
    places = generator.integers(array.size, size=max(1, round(share * array.size)))
    result = array.copy()
    result.flat[places] = generator.choice(specials, len(places))
    return result
