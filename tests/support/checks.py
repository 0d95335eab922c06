"""Comparisons of results with float64 references."""

import numpy as np

from support.values import is_integer


def _assert_nowhere(wrong, actual, expected):
    if wrong.any():
        first = tuple(np.argwhere(wrong)[0].tolist())
        last = tuple(np.argwhere(wrong)[-1].tolist())
        raise AssertionError(
            f"{wrong.sum()} of {wrong.shape} {actual.dtype} values are wrong, from {first} to {last}; "
            f"the first is {actual[first]}, not {expected[first]}"
        )


def saturated(values, dtype):
    limits = np.iinfo(dtype)
    return np.clip(values, limits.min, limits.max)


def assert_close(actual, expected, slack=0.0):
    """`actual` is some value within `slack` of `expected`, rounded once to its type. NaN and Inf must agree.

    Integers saturate and round to even, so without slack they are exact.
    """
    expected = np.asarray(expected, np.float64)
    assert actual.shape == expected.shape
    values = actual.astype(np.float64)
    if is_integer(actual):
        low, high = (np.rint(saturated(expected + side, actual.dtype)) for side in (-slack, slack))
        right = (low <= values) & (values <= high)
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            low, high = (
                (expected + side).astype(actual.dtype).astype(np.float64) for side in (-slack, slack)
            )
        right = (low <= values) & (values <= high) | np.isnan(values) & np.isnan(expected)
    _assert_nowhere(~right, actual, expected)


def assert_within_one(actual, expected):
    """Integers differ by at most 1 from the rounded and saturated value."""
    assert actual.shape == expected.shape
    exact = np.rint(saturated(expected.astype(np.float64), actual.dtype))
    _assert_nowhere(np.abs(actual - exact) > 1, actual, expected)


def assert_same_bits(actual, expected):
    """For two arrays, or two tuples of them."""
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same_bits(*pair)
        return
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    bits = f"u{actual.itemsize}"
    _assert_nowhere(actual.view(bits) != expected.view(bits), actual, expected)


def magnitude(values):
    """The largest finite size among the values."""
    values = np.abs(np.asarray(values, np.float64))
    return values[np.isfinite(values)].max(initial=0)


def relative_error(actual, expected):
    """In the L2 norm."""
    assert actual.shape == expected.shape
    return np.linalg.norm(actual.astype(np.float64) - expected) / np.linalg.norm(expected)
