"""Everyday work on pictures and signals: one call of a function, allocation included, beside the peer that
people use for it. Every result is compared with the peers'.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import cycle, islice
from random import Random
from typing import Any

import numpy as np

import stridewise as sw

from .reference import WrongResult
from .suites import Conditions, Job, Suite, Trial
from .tensors import Array
from .timing import Contender

Call = Callable[[], Any]
#: Gives the size to use for a listed one.
Sizer = Callable[[int], int]

TARGET = 1.8
MEAN, STD = np.float32([123.7, 116.3, 103.5]), np.float32([58.4, 57.1, 57.4])
CROPS = 3000
#: So many calls pass before a crop comes again, which therefore has to be planned anew.
ROUNDS = 20


@dataclass(frozen=True)
class Work:
    ours: Call
    #: By the name of the peer.
    theirs: dict[str, Call]
    #: The largest difference from a peer's element.
    tolerance: float


class _Lazy:
    """A peer that may not be installed."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(import_module(self._name), name))
        return found


cv2, torch, functional = _Lazy("cv2"), _Lazy("torch"), _Lazy("torch.nn.functional")
ndimage, signal, Image = _Lazy("scipy.ndimage"), _Lazy("scipy.signal"), _Lazy("PIL.Image")


def _noise(shape: tuple[int, ...], dtype: str = "float32") -> Array:
    random = np.random.default_rng(0)
    if dtype.startswith("float"):
        return random.random(shape, np.dtype(dtype))
    return random.integers(0, np.iinfo(dtype).max, shape, np.dtype(dtype), endpoint=True)


def _picture(size: Sizer, dtype: str, *channels: int) -> tuple[Array, str]:
    """With even sides, and its layout."""
    return _noise((2 * size(540), 2 * size(960), *channels), dtype), "hwc" if channels else "hw"


def _boxes(photo: Array, count: int) -> list[tuple[slice, slice]]:
    random = Random(0)

    def part(side: int) -> slice:
        length = random.randint(side // 3, side)
        return slice(start := random.randint(0, side - length), start + length)

    return [(part(photo.shape[0]), part(photo.shape[1])) for _ in range(count)]


def _for_each(boxes: list[tuple[slice, slice]], call: Callable[[slice, slice], Any]) -> Call:
    """Each call takes the next share of the boxes."""
    shares = cycle(boxes[start::ROUNDS] for start in range(ROUNDS))

    def run() -> Any:
        for box in next(shares):
            last = call(*box)
        return last

    return run


def crops(size: Sizer) -> Work:
    photo, side = _noise((size(375), size(500), 3), "uint8"), size(224)
    each = partial(_for_each, _boxes(photo, CROPS * ROUNDS))
    ours = each(lambda rows, columns: sw.resize(photo[rows, columns], (side, side), layout="hwc"))
    return Work(
        ours, {"opencv": each(lambda rows, columns: cv2.resize(photo[rows, columns], (side, side)))}, 1
    )


def prepare(size: Sizer) -> Work:
    """Crops, resizes, normalises and turns to channels-first, into a batch."""
    photo, side = _noise((size(375), size(500), 3), "uint8"), size(224)
    each, batch = (
        partial(_for_each, _boxes(photo, CROPS * ROUNDS // 2)),
        np.empty((3, 3, side, side), np.float32),
    )
    options: Any = {"mean": MEAN, "std": STD, "layout": "hwc", "out_layout": "chw", "out": batch[0]}
    mean, std = MEAN[:, None, None], STD[:, None, None]

    def with_opencv(rows: slice, columns: slice) -> Array:
        batch[1] = cv2.resize(photo[rows, columns], (side, side)).transpose(2, 0, 1)
        return np.divide(np.subtract(batch[1], mean, batch[1]), std, batch[1])

    def with_torch(rows: slice, columns: slice) -> Any:
        crop, out = (
            torch.from_numpy(photo)[None, rows, columns].permute(0, 3, 1, 2),
            torch.from_numpy(batch[2]),
        )
        out.copy_(functional.interpolate(crop, (side, side), mode="bilinear")[0])
        return out.sub_(torch.from_numpy(mean)).div_(torch.from_numpy(std))

    ours = each(lambda rows, columns: sw.resize(photo[rows, columns], (side, side), **options))
    return Work(ours, {"opencv": each(with_opencv), "torch": each(with_torch)}, 1.5 / STD.min())


def flipped(size: Sizer) -> Work:
    (photo, layout), side = _picture(size, "uint8", 3), size(224)
    theirs = lambda: cv2.cvtColor(cv2.resize(photo, (side, side)), cv2.COLOR_BGR2RGB)  # noqa: E731
    return Work(lambda: sw.resize(photo[..., ::-1], (side, side), layout=layout), {"opencv": theirs}, 1)


def plain_linear(size: Sizer) -> Work:
    photo, sides = _noise((size(3000), size(4000), 3), "uint8"), (size(224),) * 2
    return Work(
        lambda: sw.resize(photo, sides, layout="hwc"), {"opencv": lambda: cv2.resize(photo, sides)}, 1
    )


def halve(dtype: str, channels: tuple[int, ...], size: Sizer) -> Work:
    photo, layout = _picture(size, dtype, *channels)
    sides = photo.shape[0] // 2, photo.shape[1] // 2
    ours = partial(sw.resize, photo, sides, layout=layout)
    return Work(ours, {"opencv": lambda: cv2.resize(photo, sides[::-1])}, 1)


def thumbnail(side: int, size: Sizer) -> Work:
    photo, sides = _noise((size(4000), size(6000), 3), "uint8"), (size(side),) * 2
    ours = partial(sw.resize, photo, sides, method="lanczos", antialias=True, layout="hwc")
    image = Image.fromarray(photo)
    return Work(ours, {"pillow": lambda: image.resize(sides, Image.Resampling.LANCZOS)}, 1)


def gaussian(dtype: str, channels: tuple[int, ...], sigma: float, radius: int, size: Sizer) -> Work:
    photo, layout = _picture(size, dtype, *channels)
    ours = partial(sw.gaussian_blur, photo, sigma, radius=radius, padding_mode="reflect", layout=layout)
    theirs = lambda: cv2.GaussianBlur(photo, (2 * radius + 1,) * 2, sigma)  # noqa: E731
    return Work(ours, {"opencv": theirs}, 2 if dtype == "uint8" else 1e-5)


def pyramid(size: Sizer) -> Work:
    (photo, layout), kernel = _picture(size, "uint8", 3), np.array([1, 4, 6, 4, 1]) / 16
    ours = partial(sw.separable_conv, photo, [kernel, kernel], 2, 2, padding_mode="reflect", layout=layout)
    return Work(ours, {"opencv": lambda: cv2.pyrDown(photo)}, 1)


def blur(dtype: str, taps: int, size: Sizer) -> Work:
    photo, _ = _picture(size, dtype)
    ours = partial(sw.avg_pool, photo, taps, 1, "same", padding_mode="reflect")
    return Work(ours, {"opencv": lambda: cv2.blur(photo, (taps, taps))}, 1 if dtype == "uint8" else 1e-9)


def dilate(size: Sizer) -> Work:
    (photo, _), square = _picture(size, "float64"), np.ones((3, 3), np.uint8)
    return Work(partial(sw.max_pool, photo, 3, 1, "same"), {"opencv": lambda: cv2.dilate(photo, square)}, 0)


def mean_colour(size: Sizer) -> Work:
    photo = _noise((size(4000), size(6000), 3), "uint8")
    ours = partial(sw.adaptive_avg_pool, photo, 1, layout="hwc")
    return Work(ours, {"opencv": lambda: cv2.mean(photo)[:3]}, 0.5)


def global_mean(size: Sizer) -> Work:
    maps = _noise((size(32), size(128), *(size(28),) * 2))
    theirs = lambda: torch.from_numpy(maps).mean((2, 3), keepdim=True)  # noqa: E731
    return Work(partial(sw.adaptive_avg_pool, maps, 1), {"torch": theirs}, 1e-5)


def moving(pool: Callable[..., Any], name: str, taps: int, size: Sizer) -> Work:
    samples = _noise((size(2_000_000),))
    ours = partial(pool, samples, taps, 1, "same", padding_mode="symmetric")
    return Work(ours, {"scipy": lambda: getattr(ndimage, name)(samples, taps)}, 1e-5)


def stretch(inputs: int, ratio: float, size: Sizer) -> Work:
    # PyTorch finds positions in float32, so only a smooth signal compares.
    samples = np.sin(np.arange(size(inputs), dtype=np.float32) / 1000)
    outputs = round(len(samples) * ratio)
    theirs = lambda: functional.interpolate(torch.from_numpy(samples)[None, None], outputs, mode="linear")  # noqa: E731
    return Work(partial(sw.resize, samples, outputs), {"torch": theirs}, 1e-2)


def long_filter(taps: int, size: Sizer) -> Work:
    samples, kernel = _noise((size(2_000_000),)), _noise((taps,)) / taps
    theirs = lambda: signal.oaconvolve(samples, kernel[::-1], "same")  # noqa: E731
    return Work(partial(sw.conv, samples, kernel, padding="same"), {"scipy": theirs}, 1e-5)


def large_kernel(taps: int, size: Sizer) -> Work:
    (plane, _), kernel = _picture(size, "float32"), _noise((taps, taps)) / taps**2
    ours = partial(sw.conv, plane, kernel, padding="same", padding_mode="reflect")
    return Work(ours, {"opencv": lambda: cv2.filter2D(plane, -1, kernel)}, 1e-5)


def inverse_stft(size: Sizer) -> Work:
    frames, basis = _noise((1, 1026, size(224))), _noise((1026, 1, 1024)) / 1026
    theirs = lambda: functional.conv_transpose1d(*map(torch.from_numpy, (frames, basis)), stride=256)  # noqa: E731
    return Work(partial(sw.conv_transpose, frames, basis, stride=256), {"torch": theirs}, 1e-4)


JOBS: dict[str, Callable[[Sizer], Work]] = {
    "crops": crops,
    "flipped": flipped,
    "plain_linear": plain_linear,
    "halve.grey": partial(halve, "uint8", ()),
    "halve.rgb": partial(halve, "uint8", (3,)),
    "halve.rgb16": partial(halve, "uint16", (3,)),
    **{f"thumbnail.{side}": partial(thumbnail, side) for side in (128, 64, 32, 8)},
    "prepare": prepare,
    "gaussian.rgb": partial(gaussian, "uint8", (3,), 1.1, 2),
    "gaussian.float": partial(gaussian, "float32", (), 4, 16),
    "pyramid": pyramid,
    "mean.3": partial(blur, "uint8", 3),
    "mean.31": partial(blur, "uint8", 31),
    "mean.float64": partial(blur, "float64", 5),
    "max.float64": dilate,
    "mean_colour": mean_colour,
    "global_mean": global_mean,
    **{f"moving_mean.{n}": partial(moving, sw.avg_pool, "uniform_filter1d", n) for n in (11, 101, 1001)},
    "moving_max.1001": partial(moving, sw.max_pool, "maximum_filter1d", 1001),
    "stretch.long": partial(stretch, 10**7, 0.91875),
    "stretch.double": partial(stretch, 480_000, 2),
    **{f"filter.{taps}": partial(long_filter, taps) for taps in (1023, 4095)},
    **{f"kernel.{taps}": partial(large_kernel, taps) for taps in (31, 63)},
    "inverse_stft": inverse_stft,
}


def _prepare(name: str, seed: str | None, conditions: Conditions) -> Trial:
    random = Random(seed)
    work = JOBS[name](lambda size: round(size * 2 ** random.uniform(-1.3, 0.5)) if seed else size)
    result, rivals = np.array(work.ours(), float), []
    for peer, call in work.theirs.items():
        # Pillow comes with the benchmark's own packages.
        if peer != "pillow" and peer not in conditions.peers:
            continue
        if peer in ("opencv", "torch"):
            (cv2.setNumThreads if peer == "opencv" else torch.set_num_threads)(conditions.threads)
        difference = np.abs(np.asarray(call()).reshape(result.shape) - result).max()
        if not difference <= work.tolerance:
            raise WrongResult(f"{difference:.3g} from {peer}'s result")
        rivals.append(Contender(peer, call))
    return Trial(Contender("stridewise", work.ours), rivals)


def suites() -> list[Suite]:
    return [Suite("everyday", [Job(name, partial(_prepare, name, None)) for name in JOBS], TARGET)]


def random_suite(count: int, seed: int) -> Suite:
    """The jobs in turn, with each size between 0.4 and 1.4 times the listed one."""
    names = enumerate(islice(cycle(JOBS), count))
    jobs = [Job(f"{n}.{name}", partial(_prepare, name, f"{seed} {n}")) for n, name in names]
    return Suite("everyday", jobs, TARGET)
