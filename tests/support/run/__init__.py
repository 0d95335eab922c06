"""The functions of `support.reference`, run through the classes.

They also take `layout` (one name from `support.tensors.LAYOUTS`, or one each for source and destination),
`dtype` (of the result) and `guard` ("start" or "end": where every tensor touches a forbidden page).
`resample.job(...)` and the like return the `Job` without running it.
"""

from support.run.convolution import convolve, source_gradient, weight_gradients
from support.run.pooling import pool, pool_gradient
from support.run.resampling import filter_separably, resample, resample_gradient

__all__ = [
    "convolve",
    "filter_separably",
    "pool",
    "pool_gradient",
    "resample",
    "resample_gradient",
    "source_gradient",
    "weight_gradients",
]
