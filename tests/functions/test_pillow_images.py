"""A Pillow image gives the right values for its mode, or is refused."""

import numpy as np
import pytest

import stridewise as sw
from support.problems import FILTERS, PILLOW_FILTERS
from support.values import noise

Image = pytest.importorskip("PIL.Image")

NEAREST_ONLY = {"LAB", "I;16B", "I;16N"}


def picture(mode, size=(37, 9)):
    if mode == "F":
        return Image.fromarray(noise(size[::-1]))
    if mode == "I":  # Pillow's sums overflow where ours saturate.
        return Image.fromarray(noise(size[::-1], "s32") // 4)
    return Image.frombytes(mode, size, noise([len(Image.new(mode, size).tobytes())], "u8").tobytes())


def matched(image, size, method, box=None):
    return sw.resize(image, size[::-1], method=method, match="pillow", box=box and [box[1::2], box[::2]])


def assert_pillows(image, size, method, box=None):
    expected = np.asarray(image.resize(size, Image.Resampling[PILLOW_FILTERS[method]], box))
    if image.mode == "F":
        np.testing.assert_allclose(matched(image, size, method, box), expected, atol=4e-6)
    else:
        np.testing.assert_array_equal(matched(image, size, method, box), expected)


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize("mode", [mode for mode in Image.MODES if not mode.startswith("BGR")])
def test_every_mode_is_pillows_or_is_refused(mode, method):
    pytest.importorskip("PIL", minversion="13")
    image = picture(mode)
    assert_pillows(image, image.size, method)
    for size, box in ((16, 9), None), ((37, 20), None), ((50, 4), None), ((11, 13), (3.3, 1, 30, 7.6)):
        if mode in NEAREST_ONLY and method != "nearest":
            with pytest.raises(ValueError, match=f"mode {mode}"):
                matched(image, size, method, box)
        else:
            assert_pillows(image, size, method, box)


@pytest.mark.parametrize("mode", ["I;16", "I;16B", "I", "P"])
def test_nearest_breaks_ties_as_pillow_does_for_the_mode(mode):
    for old in range(2, 30, 2):
        for new in range(1, 60, 4):
            assert_pillows(picture(mode, (old, new)), (new, old), "nearest")


def test_16_bit_nearest_takes_dtype_and_out():
    image, out = picture("I;16", (2, 2)), np.empty((7, 7), np.float32)
    assert sw.resize(image, 7, method="nearest", match="pillow", dtype=np.float32, out=out) is out
    np.testing.assert_array_equal(out, image.resize((7, 7), Image.Resampling.NEAREST))


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_an_opaque_image_is_matched(mode, method):
    image = picture(mode)
    image.putalpha(255)
    assert_pillows(image, (16, 9), method)


def test_a_transparent_colour_is_not_blended_in():
    image = Image.fromarray(np.uint8([[[255, 0, 0, 255], [0, 255, 0, 0]]]))
    for x in image, [image, image]:
        assert (sw.resize(x, (1, 1), match="pillow") == [255, 0, 0, 128]).all()


def test_modes_that_pillow_treats_differently_are_not_stacked():
    with pytest.raises(ValueError, match="modes RGBA, RGBX"):
        sw.resize([picture("RGBA"), picture("RGBX")], 4, match="pillow")


@pytest.mark.parametrize(("mode", "channels"), [("L", ()), ("RGB", (3,)), ("LA", (2,))])
def test_an_image_needs_no_layout(mode, channels):
    calls = [
        lambda x: sw.resize(x, (4, 18)),
        lambda x: sw.min_pool(x, 2),
        lambda x: sw.adaptive_avg_pool(x, (4, 18)),
        lambda x: sw.conv(x, np.ones((2, 2)), stride=2),
        lambda x: sw.separable_conv(x, [[1, 1], [1, 1]], 2, 0),
    ]
    for call in calls:
        assert call(picture(mode)).shape == (4, 18, *channels)
        assert call([picture(mode)] * 2).shape == (2, 4, 18, *channels)
    assert sw.gaussian_blur(picture(mode), 1).shape == (9, 37, *channels)


def test_palette_indices_are_picked():
    image = Image.frombytes("P", (2, 1), bytes([0, 200]))
    assert sw.resize(image, (1, 4), match="pillow").tolist() == [[0, 0, 200, 200]]
    assert sw.resize(image, (1, 4), method="nearest").tolist() == [[0, 0, 200, 200]]
    assert sw.max_pool(image, (1, 2)).tolist() == [[200]]
    assert sw.resize(np.asarray(image), (1, 4)).tolist() == [[0, 50, 150, 200]]


@pytest.mark.parametrize(
    ("release", "indices"), [("13.0.0", [0, 50, 150, 200]), ("13.1.0.dev0", [0, 0, 200, 200])]
)
def test_indices_with_alpha_go_by_the_release_of_pillow(monkeypatch, release, indices):
    monkeypatch.setattr("PIL.__version__", release)
    image = Image.frombytes("PA", (2, 1), bytes([0, 255, 200, 255]))
    assert sw.resize(image, (1, 4), match="pillow")[0, :, 0].tolist() == indices


BLENDS = {
    "resize": lambda x, **more: sw.resize(x, 4, **more),
    "opencv": lambda x, **more: sw.resize(x, 4, match="opencv", **more),
    "avg_pool": lambda x, **more: sw.avg_pool(x, 2, **more),
    "adaptive_avg_pool": lambda x, **more: sw.adaptive_avg_pool(x, 2, **more),
    "conv": lambda x, **more: sw.conv(x, np.ones((2, 2)), **more),
    "conv_transpose": lambda x, **more: sw.conv_transpose(x, np.ones((2, 2)), **more),
    "separable_conv": lambda x, **more: sw.separable_conv(x, [[1, 1], None], **more),
    "gaussian_blur": lambda x, **more: sw.gaussian_blur(x, 1, **more),
    "Conv": lambda x, **more: sw.Conv(np.ones((2, 2)), **more)(x),
}


@pytest.mark.parametrize("blend", BLENDS.values(), ids=BLENDS)
@pytest.mark.parametrize(("mode", "layout"), [("P", "hw"), ("PA", "hwc"), ("LAB", "hwc")])
def test_numbers_that_are_not_intensities_are_not_blended(blend, mode, layout):
    for x, axes in (picture(mode), layout), ([picture(mode)], "n" + layout):
        with pytest.raises(ValueError, match=f"x: got a Pillow image of mode {mode}, "):
            blend(x, layout=axes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [1, 3])
def test_a_narrow_image_of_one_band_is_not_taken_for_channels_last(width):
    image = picture("L", (width, 64))
    expected = image.resize((2 * width, 128), Image.Resampling.BILINEAR)
    np.testing.assert_array_equal(sw.resize(image, scale=2, match="pillow"), expected)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA"])
def test_a_wider_type_holds_pillows_very_values(mode):
    image = Image.fromarray(noise([30, 40, 4], "u8")).convert(mode)
    result = sw.resize(image, (50, 25), method="lanczos", match="pillow", dtype="float32")
    assert result.dtype == np.float32
    np.testing.assert_array_equal(result, image.resize((25, 50), Image.Resampling.LANCZOS))


@pytest.mark.parametrize("modes", [("I;16", "I"), ("L", "F"), ("L", "I")], ids=str)
def test_images_that_pillow_rounds_differently_do_not_mix(modes):
    with pytest.raises(ValueError, match="different ways"):
        sw.resize([Image.new(mode, (8, 8)) for mode in modes], 5, match="pillow")


def test_a_white_pixel_of_a_bitmap_counts_as_one():
    white = np.asarray(Image.new("1", (2, 2), 1))
    assert sw.conv(white, white, residual=white[:1, :1]).tolist() == [[5]]


def test_a_list_of_grey_images_can_be_a_convolutions_channels():
    assert sw.conv([Image.new("L", (6, 5), 1)] * 3, np.ones((2, 3, 3, 3))).tolist() == [[[27] * 4] * 3] * 2
