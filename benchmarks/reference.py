"""A quick check of a result: a few of its planes, border included, against float64."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import product
from math import prod

import numpy as np

from .cases import Case, Sizes
from .tensors import Array, Tensors

# The largest error of an element, as a share of the largest expected value.
TOLERANCES = {"f32": 5e-5, "f16": 2e-3, "bf16": 1e-2, "f64": 1e-12}
# A peer's, as a share of the range of the expected values. Peers may hold weights and sums in fewer bits.
PEER_TOLERANCES = {"f32": 1e-3, "f16": 1e-2, "bf16": 5e-2, "f64": 1e-3, "u8": 1e-2, "u16": 1e-3, "s16": 1e-3}
# For a peer that has another cubic, clips between passes, or saturates the products of bytes.
LOOSE_TOLERANCE = 0.25
# A peer may truncate integers after each of three passes.
PEER_STEPS = 3
# Peers compute positions in float32, so these are off by up to this share of an axis.
POSITION_ERROR = 2**-22
RADII = {"linear": 1, "cubic": 2, "lanczos": 3}
MAX_RESIZED_ROWS = 24
# A loop over more taps of a large picture takes a minute.
MOST_LOOPED_TAPS = 225


class WrongResult(Exception):
    """A result that differs from the reference."""


class Reference:
    def __init__(self, case: Case, tensors: Tensors) -> None:
        self._case, self._inputs = case, tensors.inputs
        shape = tensors.result.shape
        is_thinned = case.op == "resize" and case.prop == "fwd" and case.rank > 1
        self._rows = _spread(shape[2], MAX_RESIZED_ROWS) if is_thinned else slice(None)
        compute = {"conv": self._convolve, "pool": self._pool, "resize": self._resize}[case.op]
        pairs = zip(np.resize(_spread(shape[0], 3), 3), np.resize(_spread(shape[1], 3), 3), strict=True)
        self._planes = sorted({(int(i), int(j)) for i, j in pairs})
        self._expected = self._finished(compute)

    def check(self, result: Array) -> None:
        """Raises WrongResult unless `result` is right."""
        case = self._case
        is_picked = case.alg in ("max", "nearest") and case.prop == "fwd" and case.post != "add"
        if is_picked or case.filter == "pillow":
            tolerance = 0.0
        else:
            tolerance = 1.0 if case.is_integer else TOLERANCES[case.dtype] * np.abs(self._expected).max()
        self._compare(self._sample(result), [self._expected], tolerance)

    def check_peer(self, result: Array) -> None:
        """Raises WrongResult unless `result` is the same work, by a peer's own rounding and conventions."""
        case, actual, expected = self._case, self._sample(result), self._expected
        share = PEER_TOLERANCES[case.dtype]
        if case.alg == "nearest" and case.prop != "fwd":
            # Whichever pixels were picked, each gradient lands in its plane once.
            for plane, found, wanted in zip(self._planes, actual, expected, strict=True):
                if not abs(found.sum() - wanted.sum()) <= share * np.linalg.norm(wanted):
                    sums = f"sums to {found.sum():.6g}, expected {wanted.sum():.6g}"
                    raise WrongResult(f"wrong result: plane {list(plane)} {sums}")
            return
        if (case.filter != "plain" and case.alg != "linear") or (case.op, case.dtype) == ("conv", "u8"):
            share = LOOSE_TOLERANCE
        elif case.op == "resize" and case.alg != "nearest":
            share += min(POSITION_ERROR * max(case.src[2:]), LOOSE_TOLERANCE)
        # Few values have too small a range to go by.
        spread = np.ptp(expected) if case.is_integer else max(np.ptp(expected), np.abs(expected).max())
        self._compare(actual, self._conventions(), share * spread + PEER_STEPS * case.is_integer)

    def _conventions(self) -> list[Array]:
        """The expected planes, and what a peer's other rules make of them."""
        case, others = self._case, []
        if case.alg == "nearest":
            others = [
                partial(self._resize, shifts=shifts) for shifts in product((-1, 0, 1), repeat=case.rank)
            ]
        elif case.alg == "avg" and any(case.padding):
            others = [partial(self._pool, counts_padding=True)]
        return [self._expected, *map(self._finished, others)]

    def _finished(self, compute: Callable[[int, int], Array]) -> Array:
        """The planes after the post-op and rounding."""
        planes = np.stack([compute(i, j) for i, j in self._planes])
        if self._case.post == "relu":
            planes = np.maximum(planes, 0)
        elif self._case.post == "add":
            planes = planes + self._sample(self._inputs["addend"])
        if self._case.is_integer:
            bounds = np.iinfo(self._inputs["src"].dtype)
            planes = np.clip(np.rint(planes), bounds.min, bounds.max)
        return planes

    def _sample(self, result: Array) -> Array:
        """The part that is compared, of an array that has no NaN anywhere."""
        if not self._case.is_integer and (missing := np.isnan(result)).any():
            raise WrongResult(
                f"wrong result: element {np.argwhere(missing)[0].tolist()} is NaN or was not written"
            )
        return np.stack([result[plane][self._rows] for plane in self._planes]).astype(np.float64)

    def _compare(self, actual: Array, allowed: list[Array], tolerance: float) -> None:
        """Each element must be near its place in one of `allowed`."""
        errors = reduce(np.minimum, (np.abs(actual - planes) for planes in allowed))
        worst = np.unravel_index(errors.argmax(), errors.shape)
        if errors[worst] > tolerance:
            row = worst[1] if isinstance(self._rows, slice) else self._rows[worst[1]]
            where = [*self._planes[worst[0]], int(row), *map(int, worst[2:])]
            raise WrongResult(
                f"wrong result: element {where} is {actual[worst]:.6g}, expected {allowed[0][worst]:.6g}"
            )

    def _input(self, role: str, *index: int | slice) -> Array:
        return self._inputs[role][index].astype(np.float64)

    def _pad(self, array: Array, value: float = 0) -> Array:
        widths = [(0, 0)] * (array.ndim - self._case.rank) + [(p, p) for p in self._case.padding]
        return np.pad(array, widths, constant_values=value)

    def _crop(self, padded: Array) -> Array:
        return padded[
            tuple(slice(p, p + size) for p, size in zip(self._case.padding, self._case.src[2:], strict=True))
        ]

    def _taps(self, padded: Array) -> Iterator[Array]:
        """For each tap in row-major order, a view of what it reads for every output."""
        case = self._case
        for tap in product(*map(range, case.kernel)):
            axes = zip(tap, case.dilation, case.stride, case.dst[2:], strict=True)
            spans = [slice(k * d, k * d + (size - 1) * s + 1, s) for k, d, s, size in axes]
            yield padded[(slice(None),) * (padded.ndim - case.rank) + tuple(spans)]

    def _convolve(self, i: int, j: int) -> Array:
        case = self._case
        ins, outs = case.weights[1], case.out_channels // case.groups
        if case.prop == "bwd_w":
            gradient = self._input("diff_dst", slice(None), i)
            source = self._pad(self._input("src", slice(None), i // outs * ins + j))
            return np.reshape([(tap * gradient).sum() for tap in self._taps(source)], case.kernel)
        if case.prop == "bwd_d":
            group = slice(j // ins * outs, (j // ins + 1) * outs)
            gradient, total = self._input("diff_dst", i, group), self._pad(np.zeros(case.src[2:]))
            for tap, weights in zip(
                self._taps(total), self._input("weights", group, j % ins).reshape(outs, -1).T, strict=True
            ):
                tap += np.tensordot(weights, gradient, 1)
            return self._crop(total)
        planes = self._inputs["src"][i, j // outs * ins : (j // outs + 1) * ins]
        source = self._pad(planes, case.zero_point).astype(np.float64, order="C") - case.zero_point
        total = np.zeros(case.dst[2:])
        if prod(case.kernel) > MOST_LOOPED_TAPS and case.is_sliding and ins == 1:
            total = _correlate_by_fft(source[0], self._input("weights", j, 0))
        else:
            for tap, weights in zip(
                self._taps(source), self._input("weights", j).reshape(ins, -1).T, strict=True
            ):
                total += np.einsum("c,c...->...", weights, tap)
        return np.asarray(
            total * (self._inputs["scales"][j] if case.dtype == "u8" else 1) + self._inputs["bias"][j]
        )

    def _pool(self, i: int, j: int, counts_padding: bool = False) -> Array:
        case = self._case
        source = self._pad(self._input("src", i, j), -np.inf if case.alg == "max" else 0)
        combine = np.maximum if case.alg == "max" else np.add
        pooled = np.full(case.dst[2:], -np.inf if case.alg == "max" else 0.0)
        for tap in self._taps(source):
            combine(pooled, tap, out=pooled)
        counts: Array | int = 1
        if case.alg == "avg":
            counts = (
                prod(case.kernel) if counts_padding else sum(self._taps(self._pad(np.ones(case.src[2:]))))
            )
        if case.prop == "fwd":
            return np.asarray(pooled / counts)
        gradient, total = self._input("diff_dst", i, j) / counts, np.zeros_like(source)
        for tap, values in zip(self._taps(total), self._taps(source), strict=True):
            share = gradient * (values == pooled) if case.alg == "max" else gradient
            tap += share
            if case.alg == "max":  # Only the first maximum takes the gradient.
                gradient = gradient - share
        return self._crop(total)

    def _resize(self, i: int, j: int, shifts: Sizes = ()) -> Array:
        """`shifts` moves the taps along each axis."""
        case = self._case
        if case.filter == "pillow" and case.prop == "fwd":
            from PIL import Image

            method = Image.Resampling[
                {"linear": "BILINEAR", "cubic": "BICUBIC", "lanczos": "LANCZOS"}[case.alg]
            ]
            picture = Image.fromarray(self._inputs["src"][i, j]).resize((case.to[1], case.to[0]), method)
            return np.asarray(picture, np.float64)[self._rows]
        plane = self._inputs["src" if case.prop == "fwd" else "diff_dst"][i, j]
        for axis, (old, new) in enumerate(zip(case.src[2:], case.to, strict=True)):
            indices, weights = _resize_taps(case, old, new)
            if shifts:
                indices = (indices + shifts[axis]).clip(0, old - 1)
            if case.prop == "fwd":
                rows = self._rows if axis == 0 else slice(None)
                plane = np.einsum("ot,ot...->o...", weights[rows], plane[indices[rows]].astype(np.float64))
            else:
                gradient, plane = plane.astype(np.float64), np.zeros((old, *plane.shape[1:]))
                np.add.at(plane, indices, np.einsum("ot,o...->ot...", weights, gradient))
            plane = np.moveaxis(plane, 0, -1)
        return np.asarray(plane)


def _correlate_by_fft(padded: Array, kernel: Array) -> Array:
    axes = range(padded.ndim)
    sizes = [1 << (size - 1).bit_length() for size in padded.shape]
    product = np.fft.rfftn(padded, sizes, axes) * np.fft.rfftn(kernel, sizes, axes).conj()
    inside = tuple(slice(size - taps + 1) for size, taps in zip(padded.shape, kernel.shape, strict=True))
    return np.asarray(np.fft.irfftn(product, sizes, axes)[inside])


def _spread(size: int, count: int) -> Array:
    """Up to `count` indices, the first and the last among them."""
    return np.unique(np.linspace(0, size - 1, count).round().astype(np.int64))


def _resize_taps(case: Case, old: int, new: int) -> tuple[Array, Array]:
    """Each output's source indices and their weights."""
    doubled = (2 * np.arange(new)[:, None] + 1) * old
    if case.alg == "nearest":
        return doubled // (2 * new), np.ones((new, 1))
    # In whole numbers first: far along an axis, a position in float64 has lost digits of its fraction.
    floors, remainders = np.divmod(doubled - new, 2 * new)
    widening = max(old / new, 1) if case.filter != "plain" else 1
    reach = int(np.ceil(RADII[case.alg] * widening))
    indices = floors + np.arange(1 - reach, reach + 1)
    x = np.abs(indices - floors - remainders / (2 * new)) / widening
    if case.alg == "cubic":
        a = -0.75
        weights = np.where(x < 1, ((a + 2) * x - (a + 3)) * x * x + 1, a * (x - 1) * (x - 2) ** 2)
    else:
        weights = 1 - x if case.alg == "linear" else np.sinc(x) * np.sinc(x / 3)
    weights *= x < RADII[case.alg]
    if case.filter != "plain":
        weights *= (indices >= 0) & (indices < old)
    return indices.clip(0, old - 1), weights / weights.sum(1, keepdims=True)


def check_close(actual: Array, expected: Array) -> None:
    """For a whole call or network, against another library's f32 result."""
    error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
    if not error < 1e-4:
        raise WrongResult(f"a relative error of {error:.1e}")
