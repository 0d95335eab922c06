"""The primitives in float64 NumPy, written from their formulas. Nothing here uses the library."""

from support.reference.convolution import convolve, source_gradient, weight_gradients
from support.reference.pooling import max_places, pool, pool_gradient
from support.reference.resampling import resample, resample_gradient

__all__ = [
    "convolve",
    "max_places",
    "pool",
    "pool_gradient",
    "resample",
    "resample_gradient",
    "source_gradient",
    "weight_gradients",
]
