"""Cropping, opacity, normalising and turning, as options of `resize`."""

import numpy as np
import pytest

import stridewise as sw
from support.checks import assert_close, assert_same_bits, assert_within_one
from support.problems import FILTERS, PILLOW_FILTERS
from support.values import noise
from support.views import layout_of, random_shape, random_view

PHOTO = noise([60, 83, 3], "u8")
MEAN, STD = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_box_gives_pillows_bytes(isa, method, channels):
    pytest.importorskip("PIL", minversion="13")
    Image, random = pytest.importorskip("PIL.Image"), np.random.default_rng(channels)
    for _ in range(25):
        sides, size = random.integers(1, 90, (2, 2)).tolist()
        x = noise([*sides, channels], "u8")
        box = np.sort(random.random((2, 2)) * np.c_[sides, sides]) if random.random() < 0.7 else None
        if box is not None and random.random() < 0.5:
            box = np.c_[np.floor(box[:, 0]), np.ceil(box[:, 1])]
        theirs = Image.fromarray(x[..., 0] if channels == 1 else x).resize(
            size[::-1],
            Image.Resampling[PILLOW_FILTERS[method]],
            box if box is None else tuple(box[::-1].T.flat),
        )
        ours = sw.resize(
            x, size, method=method, match="pillow", box=box, alpha=channels % 2 == 0, layout="hwc"
        )
        assert_same_bits(ours, np.asarray(theirs).reshape(ours.shape))


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize("antialias", [False, True])
def test_a_box_is_part_of_the_whole_picture_resized_alike(isa, method, antialias):
    x, options = noise([2, 3, 40, 60]), {"method": method, "antialias": antialias}
    for whole, rows, columns in [(80, 15), (5, 33), (4, 13)], [(10, 150), (2, 9), (31, 150)]:
        box = [np.multiply(rows, 40 / whole[0]), np.multiply(columns, 60 / whole[1])]
        expected = sw.resize(x, whole, **options)[..., slice(*rows), slice(*columns)]
        if method != "nearest":  # A position on a tie may fall either way.
            np.testing.assert_allclose(
                sw.resize(x, expected.shape[2:], box=box, **options), expected, atol=1e-5
            )
    assert_same_bits(sw.resize(x, (7, 9), box=[(3, 10), (50, 59)], **options), x[..., 3:10, 50:59].copy())


def test_a_scale_applies_to_the_box():
    ramp = np.arange(10, dtype=np.float32)
    assert sw.resize(ramp, scale=2, box=(2, 4)).tolist() == [1.75, 2.25, 2.75, 3.25]
    assert sw.resize(ramp, scale=0.5, box=[(2, 7)]).tolist() == [2.5, 4.5]


@pytest.mark.parametrize("dtype", ["u8", "u16", "f32", "f64", "f16"])
@pytest.mark.parametrize("channels", [2, 3, 4, 5])
@pytest.mark.parametrize("layout", ["hwc", "chw"])
def test_colours_are_weighted_by_opacity(isa, dtype, channels, layout):
    x = np.abs(noise([31, 45, channels], dtype))
    x[:12, :12, -1] = 0
    weighted = x.astype(float)
    weighted[..., :-1] *= weighted[..., -1:]
    expected = sw.resize(weighted, (20, 70), layout="hwc")
    opacity = expected[..., -1:]
    expected[..., :-1] = np.divide(
        expected[..., :-1], opacity, out=0 * expected[..., :-1], where=opacity != 0
    )
    given = np.einsum(f"hwc->{layout}", x).copy()
    result = sw.resize(given, (20, 70), alpha=True, layout=layout, out_layout="hwc")
    assert_close(result, expected, (1e-12 if dtype == "f64" else 2e-6) * float(x.max()))


def test_one_call_gives_what_torchvisions_steps_do(isa):
    Image = pytest.importorskip("PIL.Image")
    image, batch = Image.fromarray(PHOTO), np.zeros((2, 3, 40, 50), np.float32)
    options = {"method": "cubic", "match": "pillow", "mean": MEAN, "std": STD, "out_layout": "chw"}
    sw.resize(image, (40, 50), box=[(5, 55), (10.5, 70)], out=batch[1], **options)
    theirs = np.asarray(image.resize((50, 40), Image.Resampling.BICUBIC, (10.5, 5, 70, 55)))
    np.testing.assert_allclose(batch[1], ((theirs - MEAN) / STD).transpose(2, 0, 1), atol=1e-6)
    assert not batch[0].any()


@pytest.mark.parametrize("dtype", [None, "float16", "float64", "int8"])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(("mean", "std"), [(MEAN, STD), (100, None), (None, np.float32(STD)), ([3], 2)])
def test_normalising_is_done_on_unrounded_values(isa, dtype, method, mean, std):
    expected = sw.resize(PHOTO.astype(float), (71, 37), method=method, layout="hwc")
    expected = (expected - (0 if mean is None else mean)) / (1 if std is None else std)
    for out_layout in "hwc", "chw":
        options = {"mean": mean, "std": std, "dtype": dtype, "out_layout": out_layout}
        result = sw.resize(PHOTO, (71, 37), method=method, layout="hwc", **options)
        assert result.dtype == (dtype or "float32") and result.flags.c_contiguous
        assert_close(np.einsum(f"{out_layout}->hwc", result), expected, 1e-10 if dtype == "float64" else 2e-4)


@pytest.mark.parametrize("out_layout", ["chw", "CHW", "whc", "nchw", "hcw"])
def test_out_layout_names_the_axes_of_a_contiguous_result(out_layout):
    result = sw.resize(PHOTO, (20, 31), layout="hwc", out_layout=out_layout)
    expected = np.einsum(f"nhwc->{out_layout.lower()}", sw.resize(PHOTO[None], (20, 31), layout="nhwc"))
    assert result.flags.c_contiguous
    assert_same_bits(result, expected.astype(np.uint8))


def test_a_grey_picture_gains_or_loses_its_channel_axis():
    grey = PHOTO[..., 0]
    assert sw.resize(grey, 8, out_layout="chw").shape == (1, 8, 8)
    assert sw.resize(grey[..., None], 8, layout="hwc", out_layout="hw").shape == (8, 8)


@pytest.mark.parametrize("seed", range(6))
def test_flipped_views_give_what_their_copies_give(isa, seed):
    random = np.random.default_rng(seed)
    for _ in range(60):
        x = random_view(random, random_shape(random), random.choice(["u8", "u8", "f32", "u16", "f64", "f16"]))
        size = [int(random.integers(1, side * random.choice([0.2, 1, 2]) + 2)) for side in x.shape[2:]]
        options = {
            "method": random.choice(FILTERS),
            "antialias": random.random() < 0.3,
            "layout": layout_of(x),
        }
        if random.random() < 0.3:
            options["box"] = [np.sort(random.random(2)) * side for side in x.shape[2:]]
        result = sw.resize(x, size, **options)
        if x.dtype == np.uint8:
            assert_same_bits(result, sw.resize(x.copy(), size, **options))
        expected = sw.resize(x.astype(float, "C"), size, **options)
        if x.dtype.kind == "u":
            assert_within_one(result, expected)
        else:
            assert_close(result, expected, 2e-5)


@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize("steps", [(1, 1, -1), (1, -1, 1), (-1, -1, -1), (1, 1, 1)], ids=str)
def test_a_flipped_picture_is_normalised_in_its_own_order(isa, channels, steps):
    x = noise([50, 301, 4], "u8")[..., :channels][tuple(slice(None, None, step) for step in steps)]
    mean = np.arange(channels) * 20 + 90
    for size in (20, 31), (70, 250), (33, 400):
        assert_same_bits(sw.resize(x, size, layout="hwc"), sw.resize(x.copy(), size, layout="hwc"))
        expected = (sw.resize(x.astype(float), size, layout="hwc") - mean) / (mean / 2)
        result = sw.resize(x, size, mean=mean, std=mean / 2, layout="hwc", out_layout="chw")
        assert_close(result.transpose(1, 2, 0), expected, 2e-6)


BAD_OPTIONS = [
    *[("box: got", {"box": [(0, 60), ends]}) for ends in [(5, 5), (9, 2), (-1, 4), (0, 83.5), (0, np.nan)]],
    *[
        ("box: got", {"box": box})
        for box in [(0, 0, 8, 8), [(0, 8)], [(0, 8), (0, 4, 8)], 8, [(0, 8), (0, "8")]]
    ],
    *[("std: got", {"std": std}) for std in (0, [1, 0, 1], np.inf, np.nan, [1, 2], [], "1", 1e-60)],
    *[("mean: got", {"mean": mean}) for mean in (np.nan, [1, 2, 3, 4], True)],
    *[("out_layout: got", {"out_layout": letters}) for letters in ("hw", "cdhw", "cchw", "xhw", "", 3)],
    ("alpha: got", {"alpha": "yes"}),
    (
        r"out: got uint8 of shape \(3, 8, 8\)",
        {"mean": 0, "out_layout": "chw", "out": np.zeros((3, 8, 8), np.uint8)},
    ),
]


@pytest.mark.parametrize(("message", "options"), BAD_OPTIONS, ids=[str(each)[:40] for _, each in BAD_OPTIONS])
def test_a_bad_value_is_named(message, options):
    with pytest.raises((ValueError, TypeError), match=message):
        sw.resize(PHOTO, 8, layout="hwc", **options)


def test_opacity_needs_colours():
    with pytest.raises(ValueError, match="alpha: got it with 1 channel"):
        sw.resize(PHOTO[..., 0], 8, alpha=True)
