"""DLPack tensors, and PyTorch's in particular, as inputs and as `out`."""

import warnings

import numpy as np
import pytest

import stridewise as sw
from stridewise import dnnl

RAMP = np.float32([1, 3, 5, 7])
VERSIONED = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs DLPack 1.0")


class Unversioned:
    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class Versioned(Unversioned):
    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class Copying(Unversioned):
    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options | {"copy": True})


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def negated(torch, values):
    """A tensor of these values, whose memory holds their opposites."""
    values = torch.tensor(values, dtype=torch.float32)
    tensor = torch.complex(values, -values).conj().imag
    assert tensor.is_neg()
    return tensor


def borrow(tensor):
    desc = dnnl.memory.desc([2], dnnl.memory.data_type.f32, [1])
    return dnnl.memory(desc, dnnl.engine(dnnl.engine.kind.cpu, 0), tensor)


@pytest.mark.parametrize("producer", [Unversioned, Versioned])
@pytest.mark.parametrize("step", [1, 2, -1])
def test_out_is_written_through_any_version_of_dlpack(producer, step):
    out = np.zeros(4, np.float32)[::step][:2]
    assert sw.avg_pool(RAMP, 2, out=producer(out)).tolist() == out.tolist() == [2, 6]


def test_a_memory_writes_to_an_unversioned_tensor():
    array = np.zeros(2, np.float32)
    borrow(Unversioned(array)).numpy()[...] = 3
    assert array.tolist() == [3, 3]


@VERSIONED
def test_a_read_only_or_copied_export_is_not_written():
    locked = np.zeros(2, np.float32)
    locked.flags.writeable = False
    for out in Versioned(locked), Copying(np.zeros(2, np.float32)):
        with pytest.raises(ValueError, match="out: got a read-only"):
            sw.avg_pool(RAMP, 2, out=out)
        assert not out.array.any()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "uint8"])
def test_out_may_be_a_pytorch_tensor(torch, dtype):
    x = torch.tensor([1, 3, 5, 7], dtype=getattr(torch, dtype))
    out = torch.zeros_like(x[:2])
    sw.resize(x, 2, out=out)
    assert out.tolist() == [2, 6]


def test_the_negative_bit_is_honoured_in_every_input(torch):
    x, weight, bias, residual = (negated(torch, values) for values in ([1, 3, 5, 7], [1, 2], [10], [1, 2, 3]))
    assert sw.resize(x, 2).tolist() == sw.avg_pool(x, 2).tolist() == [2, 6]
    assert sw.max_pool(x, 2).tolist() == sw.adaptive_max_pool(x, 2).tolist() == [3, 7]
    assert sw.conv(x, weight, bias, residual=residual).tolist() == [18, 25, 32]
    assert sw.Conv(weight, bias)(x, residual).tolist() == [18, 25, 32]
    assert sw.conv_transpose(x, weight, bias).tolist() == [11, 15, 21, 27, 24]


def test_negated_memory_is_not_borrowed(torch):
    tensor = negated(torch, [1, 1])
    for call in (lambda: sw.avg_pool(RAMP, 2, out=tensor), lambda: borrow(tensor)):
        with pytest.raises(ValueError, match="negative bit"):
            call()
    assert tensor.tolist() == [1, 1]


def test_the_pytorch_functions_work_on_any_supported_version(torch):
    x = torch.tensor([[[1.0, 3, 5, 7]]], requires_grad=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Old versions say that they fall back.
        import stridewise.torch as st

        y = st.avg_pool1d(st.conv1d(x, torch.tensor([[[2.0]]])), 2)
    y.sum().backward()
    assert y.tolist() == [[[4, 12]]] and x.grad.tolist() == [[[1, 1, 1, 1]]]
