"""`match` gives the answers of Pillow, PyTorch and OpenCV. A test skips when its library is absent."""

import numpy as np
import pytest
from hypothesis import assume, given

from support import run, verify
from support.checks import assert_close, assert_same_bits, assert_within_one, magnitude
from support.problems import FILTERS, PILLOW_FILTERS, layouts, pick, resamplings
from support.tensors import DENSE_LAYOUTS
from support.values import noise

pytestmark = pytest.mark.usefixtures("isa")


def pictures(methods=FILTERS, channels=(3, 1)):
    return resamplings(methods, rank=pick(2), channels=pick(*channels), conventions=False)


def grows(problem):
    return any(o > i for i, o in zip(problem.shape[2:], problem.size, strict=True))


@pytest.fixture(scope="module")
def pillow():
    pytest.importorskip("PIL", minversion="13")
    image = pytest.importorskip("PIL.Image")

    def resize(x, size, method):
        pixels = [np.dstack(item) if len(item) > 1 else item[0] for item in x]
        resized = [
            image.fromarray(item).resize(size[::-1], image.Resampling[PILLOW_FILTERS[method]])
            for item in pixels
        ]
        return np.stack([np.atleast_3d(item).transpose(2, 0, 1) for item in resized])

    return resize


@pytest.fixture(scope="module")
def pytorch():
    torch = pytest.importorskip("torch")

    def resize(x, size, method, **options):
        mode = {"linear": ["linear", "bilinear", "trilinear"][x.ndim - 3], "cubic": "bicubic"}.get(
            method, method
        )
        return torch.nn.functional.interpolate(torch.from_numpy(x), size, mode=mode, **options).numpy()

    return resize


@pytest.fixture(scope="module")
def opencv():
    cv2 = pytest.importorskip("cv2")

    def resize(x, size, method):
        flag = getattr(cv2, f"INTER_{method.upper().replace('LANCZOS', 'LANCZOS4')}")
        resized = [cv2.resize(np.dstack(item), size[::-1], interpolation=flag) for item in x]
        return np.stack([np.atleast_3d(item).transpose(2, 0, 1) for item in resized])

    return resize


@given(
    problem=resamplings(conventions=False),
    match=pick("pillow", "torch", "opencv"),
    antialias=pick(False, True),
    layout=layouts,
)
def test_conventions_hold_in_any_rank_and_layout(problem, match, antialias, layout):
    assume((match, problem.method) != ("opencv", "area") or not grows(problem))
    options = {"match": match}
    if match == "torch" and problem.method in ("linear", "cubic", "lanczos"):
        options["antialias"] = antialias or problem.method == "lanczos"
    verify.resample(noise(problem.shape), problem.size, problem.method, layout=layout, **options)


def test_a_pixel_on_the_edge_of_pillows_box_falls_on_pillows_side(pillow):
    x = noise((1, 1, 1, 225), "u8")
    assert_same_bits(run.resample(x, [1, 110], "area", match="pillow"), pillow(x, [1, 110], "area"))
    verify.resample(noise((1, 1, 225)), [110], "area", match="pillow")


@given(problem=pictures(), layout=layouts)
def test_every_plan_gives_pillows_bytes(pillow, problem, layout):
    x = noise(problem.shape, "u8")
    expected = pillow(x, problem.size, problem.method)
    job = run.resample.job(x, problem.size, problem.method, match="pillow", layout=layout)
    job.check_every_plan(lambda actual: assert_same_bits(actual, expected), "end")


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize("size", [[112, 112], [30, 300], [200, 41], [240, 7], [9, 320], [301, 433]])
def test_a_photo_has_pillows_bytes_in_either_order_of_passes(pillow, size, method):
    for channels in 1, 3:
        x = noise((1, channels, 240, 320), "u8")
        job = run.resample.job(x, size, method, match="pillow", layout="channels_last")
        assert_same_bits(job.reproducible_result(), pillow(x, size, method))


@given(problem=pictures(channels=[1]))
def test_floats_are_pillows(pillow, problem):
    x = noise(problem.shape)
    assert_close(
        run.resample(x, problem.size, problem.method, match="pillow"),
        pillow(x, problem.size, problem.method),
        4e-6,
    )


@given(problem=resamplings(["nearest", "linear", "area"], conventions=False), layout=layouts)
def test_floats_are_pytorchs_in_any_rank(pytorch, problem, layout):
    x = noise(problem.shape)
    # In float32, PyTorch would round the positions of a linear filter.
    expected = pytorch(
        x if problem.method == "nearest" else x.astype(np.float64), problem.size, problem.method
    )
    assert_close(run.resample(x, problem.size, problem.method, match="torch", layout=layout), expected, 4e-6)


@given(
    problem=pictures(["linear", "cubic", "lanczos"]),
    antialias=pick(True, False),
    dtype=pick("f64", "u8"),
    layout=pick(*DENSE_LAYOUTS),
)
def test_filtered_pictures_are_pytorchs(pytorch, problem, antialias, dtype, layout):
    antialias = antialias or problem.method == "lanczos"
    assume(not antialias or problem.size[1] > 1)
    # PyTorch fails an internal assertion on the way to one pixel of bytes.
    assume(dtype != "u8" or problem.size != [1, 1])
    # Mid-greys, which no overshoot takes out of range.
    x = noise(problem.shape, dtype) // 2 + 64 if dtype == "u8" else noise(problem.shape, dtype)
    actual = run.resample(x, problem.size, problem.method, match="torch", antialias=antialias, layout=layout)
    assert_close(
        actual, pytorch(x, problem.size, problem.method, antialias=antialias), 1 if dtype == "u8" else 1e-11
    )


@pytest.mark.parametrize("method", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("scales", [[0.6, 1.3], [2.55, 0.35], [1.5, 0.75]])
def test_fractional_scales_are_pytorchs(pytorch, scales, method):
    x = noise((1, 3, 23, 37))
    actual = run.resample(x, None, method, match="torch", scales=scales)
    assert_close(
        actual,
        pytorch(x if method == "nearest" else x.astype(np.float64), None, method, scale_factor=scales),
        4e-6,
    )


@pytest.mark.parametrize(("method", "antialias"), [("cubic", False), ("cubic", True), ("lanczos", True)])
@pytest.mark.parametrize("size", [[47, 61], [17, 23]])
def test_bytes_saturate_between_passes_like_pytorchs(pytorch, size, method, antialias):
    x = noise((1, 3, 20, 30), "u8")
    actual = run.resample(x, size, method, match="torch", antialias=antialias, layout="channels_last")
    assert_within_one(actual, pytorch(x, size, method, antialias=antialias))


@given(problem=pictures(channels=[3, 1, 4]), dtype=pick("f32", "u8"), layout=pick(*DENSE_LAYOUTS))
def test_pictures_are_opencvs(opencv, problem, dtype, layout):
    assume(problem.method != "area" or not grows(problem))
    x = noise(problem.shape, dtype)
    actual = run.resample(x, problem.size, problem.method, match="opencv", layout=layout)
    # OpenCV rounds positions to float32.
    slack = 1 if dtype == "u8" else 2**-22 * (8 + max(x.shape)) * magnitude(x)
    assert_close(actual, opencv(x, problem.size, problem.method), 0 if problem.method == "nearest" else slack)


@pytest.mark.parametrize("library", ["pillow", "pytorch", "opencv"])
def test_nearest_has_each_librarys_rounding_errors(request, library):
    resize = request.getfixturevalue(library)
    for inputs in range(2, 60, 3):
        for outputs in range(1, 120, 7):
            x = np.arange(inputs * outputs, dtype=np.float32).reshape(1, 1, outputs, inputs)
            actual = run.resample(x, [inputs, outputs], "nearest", match=library.removeprefix("py"))
            assert_same_bits(actual, resize(x, [inputs, outputs], "nearest"))


@pytest.mark.parametrize(
    ("method", "options", "named"),
    [
        ("linear", {"match": "pillow", "antialias": False}, "antialias"),
        ("linear", {"match": "opencv", "antialias": True}, "antialias"),
        ("linear", {"match": "torch", "edge": "renormalize"}, "edge"),
        ("cubic", {"match": "pillow", "cubic_a": -0.75}, "cubic_a"),
        ("nearest", {"match": "opencv", "rounding": "ceil"}, "rounding"),
        ("linear", {"match": "pillow", "coordinates": "align_corners"}, "coordinates"),
        ("lanczos", {"match": "torch"}, "antialias"),
        ("area", {"match": "opencv"}, "area"),
    ],
)
def test_what_the_library_decides_or_lacks_is_refused(method, options, named):
    with pytest.raises(RuntimeError, match=named):
        run.resample(noise((1, 1, 8, 8)), [4, 12], method, **options)
