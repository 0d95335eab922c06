"""BNNS's resize filter."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stridewise import bnns
from support.programs import INCLUDE, STRICT, linking, output_of
from support.reference.resampling import axis_matrix
from support.values import noise

NEAREST, LINEAR = bnns.BNNSInterpolationMethodNearest, bnns.BNNSInterpolationMethodLinear
CROSS = np.float32([[0, 1, 0], [1, 1, 1], [0, 1, 0]])


def array(size, layout=None, **fields):
    layout = getattr(bnns, f"BNNSDataLayout{layout or f'{len(size)}DFirstMajor'}")
    return bnns.BNNSNDArrayDescriptor(layout=layout, size=size, **fields)


def create(source, target, method=NEAREST, align_corners=False, parameters=None):
    return bnns.BNNSFilterCreateLayerResize(
        bnns.BNNSLayerParametersResize(method, source, target, align_corners), parameters
    )


def applied(resize, x, shape, dtype=np.float32):
    y = np.zeros(shape, dtype)
    assert bnns.BNNSFilterApply(resize, x, y) == 0, bnns.last_error()
    return y


def test_apples_example(isa):
    resize = create(array((3, 3), "RowMajorMatrix"), array((24, 9), "RowMajorMatrix"))
    np.testing.assert_array_equal(applied(resize, CROSS, (9, 24)), np.kron(CROSS, np.ones((3, 8))))


def test_apples_example_in_c_with_the_callers_allocator(tmp_path):
    (tmp_path / "main.c").write_text(r"""
        #include <Accelerate/Accelerate.h>
        #include <stdio.h>
        #include <stdlib.h>
        static int live;
        static int take(void** p, size_t alignment, size_t size) {
          return ++live, alignment > 16 || !(*p = malloc(size));
        }
        static void give(void* p) { --live; free(p); }
        int main(void) {
          const float in[] = {0, 1, 0, 1, 1, 1, 0, 1, 0};
          float out[9 * 24];
          BNNSLayerParametersResize layer = {.method = BNNSInterpolationMethodNearest};
          layer.i_desc.layout = BNNSDataLayoutRowMajorMatrix;
          layer.i_desc.data_type = BNNSDataTypeFloat32;
          layer.o_desc = layer.i_desc;
          layer.i_desc.size[0] = layer.i_desc.size[1] = 3;
          layer.o_desc.size[0] = 24, layer.o_desc.size[1] = 9;
          BNNSFilter filter = BNNSFilterCreateLayerResize(&layer, &(BNNSFilterParameters){0, 1, take, give});
          printf("%zu %d %d", sizeof layer, live, BNNSFilterApply(filter, in, out));
          BNNSFilterDestroy(filter);
          printf(" %d", live);
          for (int i = 0; i < 9 * 24; ++i) printf(" %g", out[i]);
        }""")
    output_of(
        "cc",
        "-std=c99",
        *STRICT,
        f"-I{INCLUDE}/compat/bnns",
        tmp_path / "main.c",
        *linking("stridewise_c"),
        "-o",
        tmp_path / "main",
    )
    assert list(map(int, output_of(tmp_path / "main").split())) == [
        368,
        1,
        0,
        0,
        *np.kron(CROSS, np.ones((3, 8))).flat,
    ]


@given(st.data(), st.booleans(), st.booleans(), st.booleans())
def test_any_axes_in_either_order(isa, data, linear, grows, align_corners):
    small = data.draw(st.lists(st.integers(1, 3), min_size=1, max_size=8))
    resized = data.draw(st.sets(st.integers(0, len(small) - 1), max_size=2 if linear else 8))
    large = [size + data.draw(st.integers(1, 2)) * (axis in resized) for axis, size in enumerate(small)]
    inputs, outputs = (small, large) if grows else (large, small)
    orders = data.draw(st.tuples(st.sampled_from("CF"), st.sampled_from("CF")))
    layouts = [f"{len(small)}D{'First' if order == 'C' else 'Last'}Major" for order in orders]
    x, y = np.asarray(noise(inputs), order=orders[0]), np.empty(outputs, np.float32, orders[1])
    resize = create(array(inputs, layouts[0]), array(outputs, layouts[1]), int(linear), align_corners)
    assert bnns.BNNSFilterApply(resize, x, y) == 0, bnns.last_error()
    for old, new in zip(inputs, outputs, strict=True):
        matrix = axis_matrix(
            old,
            new,
            "linear" if linear else "nearest",
            coordinates="align_corners" if align_corners else "half_pixel",
        )
        x = np.tensordot(x, matrix, (0, 1))
    np.testing.assert_allclose(y, x, atol=2e-6 * linear)


def test_strides_and_batches_skip_the_gaps():
    x, y = noise([3, 2, 5]), np.full((3, 5, 14), 9, np.float32)
    resize = create(
        array((3, 2), "RowMajorMatrix", stride=(0, 5)), array((6, 4), "RowMajorMatrix", stride=(2, 14))
    )
    assert bnns.BNNSFilterApplyBatch(resize, 3, x, 10, y, 70) == 0
    expected = np.full_like(y, 9)
    expected[:, :4, :12:2] = np.kron(x[:, :, :3], np.ones((2, 2)))
    np.testing.assert_array_equal(y, expected)


def test_rows_stay_rows_between_the_matrix_layouts():
    resize = create(array((3, 2), "RowMajorMatrix"), array((4, 3), "ColumnMajorMatrix"))
    np.testing.assert_array_equal(applied(resize, x := noise([2, 3]), (3, 4)).T, x.repeat(2, 0))


def test_integers_stand_for_scaled_values():
    source = array((2,), data_type=bnns.BNNSDataTypeUInt8, data_scale=0.5, data_bias=-1)
    assert applied(create(source, array((4,)), LINEAR), np.uint8([2, 10]), 4).tolist() == [0, 1, 3, 4]
    target = array((4,), data_type=bnns.BNNSDataTypeInt8, data_scale=0.025, data_bias=0.5)
    assert applied(create(source, target, LINEAR), np.uint8([2, 10]), 4, np.int8).tolist() == [
        -20,
        20,
        100,
        127,
    ]


def test_uint32_is_copied():
    source, target = (array((size,), data_type=bnns.BNNSDataTypeUInt32) for size in (1, 2))
    assert applied(create(source, target), np.uint32([2**32 - 1]), 2, np.uint32).tolist() == [2**32 - 1] * 2


@pytest.mark.parametrize(
    ("source", "target", "method", "message"),
    [
        (array((2, 4)), array((4, 2)), NEAREST, "one axis that grows and one that shrinks"),
        (array((2, 2, 2)), array((4, 4, 4)), LINEAR, "at most 2"),
        (array((2,)), array((4,)), 2, "method"),
        (array((0,)), array((4,)), NEAREST, "i_desc.size[0]"),
        (array((2,)), array((2**63,)), NEAREST, "o_desc.size[0]"),
        (array((2,)), array((2, 2)), NEAREST, "o_desc.layout"),
        (array((2, 2), "RowMajorMatrix"), array((2, 2)), NEAREST, "o_desc.layout"),
        (bnns.BNNSNDArrayDescriptor(layout=0x90000), array((2,)), NEAREST, "i_desc.layout"),
        (array((4, 4), stride=(1, 2)), array((4, 4)), NEAREST, "overlap"),
        (array((2,), data_type=bnns.BNNSDataTypeIndexed8), array((4,)), NEAREST, "i_desc.data_type"),
    ],
)
def test_a_bad_layer_gives_none_and_a_message(source, target, method, message):
    assert create(source, target, method) is None and message in bnns.last_error()


def test_a_bad_call_writes_nothing():
    resize, x, y = create(array((2,)), array((4,))), np.ones(4, np.float32), np.zeros(8, np.float32)
    assert bnns.BNNSFilterCreateLayerResize(None) is None
    assert bnns.BNNSFilterApply(resize, None, y) == -1 and "in: got NULL" in bnns.last_error()
    assert bnns.BNNSFilterApplyBatch(resize, 2, x, 2, y, 3) == -1 and "out_stride" in bnns.last_error()
    assert bnns.BNNSFilterApplyBatch(resize, 2, y[4:], 2, y, 4) == -1 and "overlaps" in bnns.last_error()
    for source, target, message in [
        (x, y[:3], "expected 16"),
        (x, bytes(16), "read-only"),
        (x.astype(float), y, "float64"),
        (x[::2], y, "contiguous"),
    ]:
        with pytest.raises(ValueError, match=message):
            bnns.BNNSFilterApply(resize, source, target)
    bnns.BNNSFilterDestroy(resize)
    bnns.BNNSFilterDestroy(resize)
    assert bnns.BNNSFilterApply(resize, x, y) == -1 and not y.any()
