"""Small inputs with known answers, of the kinds that are easy to get wrong."""

import numpy as np
import pytest

from stridewise import dnnl
from support import run
from support.checks import assert_close, assert_within_one
from support.problems import FILTERS
from support.tensors import DENSE_LAYOUTS, ENGINE, describe
from support.values import noise, signal

pytestmark = pytest.mark.usefixtures("isa")

INF, NAN = np.inf, np.nan
FLOOR = {"coordinates": "asymmetric", "rounding": "floor"}


@pytest.mark.parametrize("dtype", ["f32", "u8"])
@pytest.mark.parametrize(
    ("length", "options", "picks"),
    [
        (20, {}, [1, 5, 8, 11, 15, 18]),
        (5, {}, [0, 2, 4]),
        (5, FLOOR, [0, 1, 3]),
        (4, {}, [1, 3]),
        (4, {"rounding": "half_down"}, [0, 2]),
        (4, FLOOR | {"scales": [2.05]}, [0, 0, 0, 1, 1, 2, 2, 3]),
        (40, {"scales": [0.1]}, [5, 15, 25, 35]),
    ],
)
def test_nearest_picks_these_elements(length, options, picks, dtype):
    assert (
        run.resample(signal(range(length), dtype), [len(picks)], "nearest", **options).ravel().tolist()
        == picks
    )


@pytest.mark.parametrize(("inputs", "outputs"), [(14, 23), (14, 57), (7680, 4321), (100_003, 77_777)])
def test_nearest_positions_are_exact(inputs, outputs):
    picks = (2 * np.arange(outputs) + 1) * inputs // (2 * outputs)
    assert_close(run.resample(signal(range(inputs)), [outputs], "nearest"), signal(picks))


@pytest.mark.parametrize("dtype", ["f32", "u8"])
def test_one_pixel_fills_a_long_line(dtype):
    assert (run.resample(signal([200], dtype), [200_000], "nearest") == 200).all()


def derived_size(inputs, *, factors=None, scales=None):
    start = ENGINE, dnnl.prop_kind.forward_inference, dnnl.algorithm.resampling_linear
    src = describe([1, 1, inputs], "f32")
    rest = (factors, src) if factors else (src, dnnl.memory.desc(), dnnl.resampling_options(scales=scales))
    return dnnl.resampling_forward.primitive_desc(*start, *rest).dst_desc().get_dims()[2]


@pytest.mark.parametrize("given_as", ["factors", "scales"])
@pytest.mark.parametrize(
    ("inputs", "scale", "outputs"),
    [
        (88, 120 / 88, 120),
        (706, float(np.float32(224 / 706)), 224),
        (32, 1.8, 57),
        (4_800_001, 0.5, 2_400_000),
        (10, 0.7, 7),
    ],
)
def test_a_scale_gives_this_size(inputs, scale, outputs, given_as):
    assert derived_size(inputs, **{given_as: [scale]}) == outputs


@pytest.mark.parametrize("given_as", ["factors", "scales"])
@pytest.mark.parametrize("scale", [0.1, 0.0, -1e20, NAN, INF])
def test_a_scale_that_gives_no_size_is_refused(scale, given_as):
    with pytest.raises(ValueError, match=r"scale|factor"):
        derived_size(5, **{given_as: [scale]})


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (range(5), {"scales": [1.5]}, np.array([0, 3, 7, 11, 15, 19, 23]) / 6),
        (range(5), {}, np.array([0, 4, 9, 14, 19, 24, 28]) / 7),
        (range(10), {}, [4.5]),
        (range(10), {"coordinates": "align_corners"}, [0]),
        (range(10), {"coordinates": "pytorch_half_pixel"}, [0]),
        ([INF, 1], {}, [INF, INF, INF, 1]),
        ([1, NAN, 3], {}, [1, NAN, 3]),
    ],
)
def test_linear_gives_these_values(values, options, expected):
    assert_close(run.resample(signal(values), [len(expected)], **options), signal(expected), 1e-6)


def test_cubic_overshoot_saturates_and_never_wraps():
    actual = run.resample(signal([0, 0, 255, 255], "u8"), [8], "cubic")
    assert_within_one(actual, signal([0, 0, 0, 58, 197, 255, 255, 255]))


def test_area_grows_one_axis_while_another_shrinks():
    assert_close(run.resample(signal([[0.1, 0.2, 0.3]]), [2, 1], "area"), signal([[0.2], [0.2]]), 1e-7)


def test_antialiasing_drops_taps_outside_the_source():
    weights = run.resample(np.eye(20, dtype=np.float32)[None], [10], antialias=True)[0].T
    assert_close(weights[0], np.array([3, 3, 1] + [0] * 17) / 7, 1e-7)
    assert_close(weights[1], np.array([0, 1, 3, 3, 1] + [0] * 15) / 8, 1e-7)


@pytest.mark.parametrize("dtype", ["f32", "u8"])
@pytest.mark.parametrize("method", FILTERS)
def test_each_channel_is_resized_as_if_alone(method, dtype):
    x = noise((1, 17, 9, 23), dtype)
    alone = np.concatenate([run.resample(x[:, [channel]], [13, 14], method) for channel in range(17)], 1)
    for channels in range(1, 18):
        together = run.resample(x[:, :channels], [13, 14], method, layout="channels_last")
        assert_close(together, alone[:, :channels], {"f32": 4e-6, "u8": 1}[dtype])


@pytest.mark.parametrize("layout", DENSE_LAYOUTS)
@pytest.mark.parametrize("leading", [(0, 3), (2, 0)])
def test_an_empty_batch_or_channel_axis_gives_an_empty_result(leading, layout):
    assert run.resample(noise((*leading, 16, 16)), [15, 17], layout=layout).shape == (*leading, 15, 17)


def test_an_empty_spatial_axis_is_refused():
    with pytest.raises(ValueError, match="src"):
        run.resample(noise((4, 3, 0, 16)), [15, 17])
