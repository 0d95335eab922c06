"""Runs a function of `support.run` and compares it with its namesake in `support.reference`. All tolerances
are here.

`every_plan=True` checks each candidate plan. `threads=True` also demands the same bits on 1, 2 and 3 threads,
and from a cache blob. `sweep` takes a `support.sweep.Sweep`, which goes through instruction sets as well.
"""

import functools
import math

import numpy as np

from support import reference, run
from support.checks import assert_close, assert_within_one, magnitude
from support.values import is_integer

# The relative L2 errors that convolution promises.
BOUNDS = {"direct": 2e-6, "winograd": 5e-6, "auto": 5e-6}

# How much a chain of post-ops in these tests may magnify an error.
POST_OP_GAIN = 4

RUN_ONLY = {"layout", "weights_layout", "dtype", "algorithm", "record", "with_bias"}


def _verify(name, compare, *arrays, every_plan=False, threads=False, guard=None, sweep=None, **options):
    expected = getattr(reference, name)(*arrays, **{k: v for k, v in options.items() if k not in RUN_ONLY})
    job = getattr(run, name).job(*(sweep.repeated(arrays) if sweep else arrays), **options)
    if threads:
        compare(job.reproducible_result(), expected)
    if sweep:
        sweep.check(job, lambda actual: compare(job.as_reference(actual), expected))
    elif every_plan:
        job.check_every_plan(lambda actual: compare(actual, expected), guard)
    elif guard or not threads:
        compare(job.run(guard=guard), expected)


def _accuracy(source, result, options):
    """The error allowed, as a share of the largest value involved."""
    post_ops = options.get("post_ops")
    if all(array.dtype in (np.float64, np.int32) for array in (source, result)) and not post_ops:
        return 1e-12
    return BOUNDS[options.get("algorithm", "direct")] * (POST_OP_GAIN if post_ops else 1)


def _assert_filtered(actual, expected, source, options, gain=1):
    largest = max(magnitude(source) * gain, magnitude(expected))
    assert_close(actual, expected, _accuracy(source, actual, options) * largest)


def resample(x, size, method="linear", **options):
    def compare(actual, expected):
        if method == "nearest" and actual.dtype == x.dtype and not options.get("post_ops"):
            assert_close(actual, expected)
        elif is_integer(actual):
            assert_within_one(actual, expected)
        else:
            _assert_filtered(actual, expected, x, options)

    _verify("resample", compare, x, size, method, **options)


def resample_gradient(x, gradient, method="linear", **options):
    terms = math.prod(max(o / i, 1) for i, o in zip(x.shape, gradient.shape, strict=True))

    def compare(actual, expected):
        _assert_filtered(actual, expected, gradient, options, math.sqrt(terms))

    _verify("resample_gradient", compare, x, gradient, method, **options)


def pool(x, method, kernel=None, **options):
    geometry = {
        k: v for k, v in options.items() if k in ("size", "stride", "padding", "dilation", "ceil_mode")
    }
    max_places = functools.cache(lambda: reference.max_places(x, kernel, **geometry))

    def compare(actual, expected):
        if options.get("record"):
            actual, places = actual
            taps, indices = max_places()
            assert_close(places, indices if options["record"] == "indices" or kernel is None else taps)
        exact = actual.dtype == x.dtype if method == "max" else is_integer(x) and is_integer(actual)
        if exact and not options.get("post_ops"):
            assert_close(actual, expected)
        else:
            _assert_filtered(actual, expected, x, options)

    _verify("pool", compare, x, method, kernel, **options)


def pool_gradient(x, gradient, method, kernel=None, **options):
    def compare(actual, expected):
        _assert_filtered(actual, expected, gradient, options)

    _verify("pool_gradient", compare, x, gradient, method, kernel, **options)


def _assert_summed(actual, expected, source, terms, options):
    """For sums of `terms` products of normally distributed numbers. The worst element may be a few times
    worse than the L2 bound.
    """
    largest = max(math.sqrt(terms), magnitude(expected))
    assert_close(actual, expected, 4 * _accuracy(source, actual, options) * largest)


def convolve(x, weights, bias=None, *, exact=False, **options):
    def compare(actual, expected):
        if exact:
            assert_close(actual, expected)
        else:
            _assert_summed(actual, expected, x, weights.size / actual.shape[1], options)

    _verify("convolve", compare, x, weights, bias, **options)


def source_gradient(x, weights, gradient, **options):
    def compare(actual, expected):
        _assert_summed(actual, expected, gradient, weights.size / x.shape[1], options)

    _verify("source_gradient", compare, x, weights, gradient, **options)


def weight_gradients(x, weights, gradient, **options):
    def compare(actual, expected):
        assert len(actual) == 1 + options.get("with_bias", True)
        for pair in zip(actual, expected, strict=False):
            _assert_summed(*pair, gradient, gradient.size / gradient.shape[1], options)

    _verify("weight_gradients", compare, x, weights, gradient, **options)
