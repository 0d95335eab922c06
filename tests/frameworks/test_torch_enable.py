"""Which calls run on our kernels, and on how many threads."""

import threading

import pytest

torch = pytest.importorskip("torch", minversion="2.9")

from torch.nn import functional  # noqa: E402

import stridewise.torch as ours  # noqa: E402
from stridewise.torch import _dispatch  # noqa: E402
from support.programs import script_output  # noqa: E402
from support.pytorch import assert_same, counting, with_gradients  # noqa: E402


@pytest.fixture
def is_on(served):
    def probe():
        served.clear()
        functional.avg_pool2d(torch.ones(1, 1, 4, 4), 2)
        return bool(served)

    return probe


def test_blocks_nest_and_leave_things_as_they_were(is_on):
    assert not is_on()
    with ours.enable():
        with pytest.raises(KeyError), ours.enable():
            raise KeyError
        assert is_on()
    assert not is_on()
    ours.enable()
    with ours.enable():
        assert is_on()
    assert is_on()


def test_disable_undoes_every_enable(is_on):
    ours.enable()
    with ours.enable():
        ours.disable()
        assert not is_on()
    assert not is_on()


def test_enable_holds_on_every_thread_and_a_function_only_on_its_own(is_on):
    def elsewhere(*unused):
        found = []
        (thread := threading.Thread(target=lambda: found.append(is_on()))).start()
        thread.join()
        return found[0]

    assert not _dispatch.call(elsewhere, None)
    with ours.enable():
        assert elsewhere()


@pytest.mark.parametrize("rank", [2, 3])
@pytest.mark.parametrize("adaptive", [False, True])
def test_a_gradient_follows_indices_that_no_pooling_gave(adaptive, rank):
    x, gradient = torch.randn(1, 16, *[32] * rank), torch.randn(1, 16, *[16] * rank)
    indices = torch.randperm(32**rank)[: 16**rank].view([16] * rank).expand_as(gradient).contiguous()
    name = f"adaptive_max_pool{rank}d" if adaptive else f"max_pool{rank}d_with_indices"
    window = [] if adaptive else [[2] * rank, [2] * rank, [0] * rank, [1] * rank, False]

    def backward(gradient):
        return getattr(torch.ops.aten, f"{name}_backward")(gradient, x, *window, indices)

    class ShuffledMaxPool(torch.autograd.Function):
        forward = staticmethod(lambda context, x: gradient.clone())
        backward = staticmethod(lambda context, gradient: backward(gradient))

    expected, leaf = backward(gradient), x.clone().requires_grad_()
    with ours.enable():
        assert torch.equal(backward(gradient), expected)
        assert torch.equal(torch.autograd.grad(ShuffledMaxPool.apply(leaf), leaf, gradient)[0], expected)


def test_a_function_takes_only_its_own_forward_and_backward_pass(served, is_on):
    x = torch.randn(1, 2, 16, 16, requires_grad=True)
    functional.avg_pool2d(ours.max_pool2d(functional.avg_pool2d(x, 2), 2), 2).sum().backward()
    assert set(served) == {"max_pool2d_with_indices", "max_pool2d_with_indices_backward"}
    with pytest.raises(RuntimeError):
        ours.max_pool2d(x, 99)
    assert not is_on()


def test_only_tiny_problems_are_left_to_pytorch():
    for size, expected in (4, 0), (64, 6):
        with counting(tiny=False) as served, ours.enable():
            x = functional.conv2d(torch.ones(1, 8, size, size, requires_grad=True), torch.ones(8, 8, 3, 3))
            functional.interpolate(functional.max_pool2d(x, 2), scale_factor=2).sum().backward()
        assert served.total() == expected


def test_autocast_runs_on_our_kernels(served):
    def convolve(*tensors):
        with torch.autocast("cpu"):
            return functional.conv2d(*tensors)

    tensors = [torch.randint(-2, 3, shape).float() for shape in [(1, 4, 6, 6), (3, 4, 2, 2), (3,)]]
    expected = with_gradients(convolve, tensors)
    with ours.enable():
        assert_same(actual := with_gradients(convolve, tensors), expected)
    assert actual[0].dtype == torch.bfloat16 and served.total() == 2


THREADS = """
import warnings, torch, stridewise as sw, stridewise.torch as ours
warnings.simplefilter("error")
pool, seen = sw._core._pool, []
sw._core._pool = lambda *given, **named: (seen.append(sw.get_num_threads()), pool(*given, **named))

def threads(batch=None):
    ours.avg_pool2d(torch.ones(1, 8, 64, 64), 2)
    return seen.pop()

torch.set_num_threads(3)
before = sw.get_num_threads()
print(threads(), *torch.utils.data.DataLoader([0], num_workers=1, collate_fn=threads))
assert sw.get_num_threads() == before
with sw.num_threads(4):
    print(threads())
sw.set_num_threads(5)
print(threads())
"""


@pytest.mark.parametrize(("variable", "expected"), [("", "3 1 4 5"), ("2", "2 2 4 5")])
def test_threads_follow_pytorchs_until_ours_are_set(variable, expected):
    assert script_output(THREADS, STRIDEWISE_NUM_THREADS=variable).split() == expected.split()


def test_calls_start_no_threads_beside_pytorchs_and_survive_a_fork():
    code = """
import os, torch, stridewise.torch as st
torch.set_num_threads(3)
x, weight = torch.ones(1, 32, 200, 200).sin(), torch.ones(32, 32, 3, 3)
before = len(os.listdir("/proc/self/task"))
expected = st.conv2d(x, weight).numpy()
print(len(os.listdir("/proc/self/task")) - before, flush=True)
if os.fork() == 0:
    os._exit(int((st.conv2d(x, weight).numpy() != expected).any()))
print(os.wait()[1])
"""
    assert script_output(code).split() == ["0", "0"]
