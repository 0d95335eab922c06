"""No sequence of calls, on one thread or several, takes the interpreter down."""

import contextlib
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from bindings.samples import (
    ALG,
    DST,
    ENGINE,
    LARGE,
    SMALL,
    SRC,
    TAG,
    TRAINING,
    TYPE,
    desc,
    descriptor,
    resize,
)
from stridewise import dnnl

CLASSES = [cls for cls in vars(dnnl).values() if isinstance(cls, type) and issubclass(cls, dnnl.Pointer)]
CLASSES += [dnnl.memory.desc, dnnl.resampling_forward.primitive_desc, dnnl.IntMemoryMap.Iterator]
SPECIAL = {"__init__", "__repr__", "__bool__", "__hash__", "__eq__", "__reduce__", "__array__", "__dlpack__"}
NUMBERS = [0, 1, 2, -1, 17, 2**31, 2**62, -(2**63)]
VALUES = [
    *NUMBERS,
    None,
    True,
    0.5,
    b"abcd",
    [1, 2],
    TYPE.f32,
    TAG.nc,
    ALG.eltwise_relu,
    dnnl.FloatPointer,
    int,
]


def methods(target):
    return [name for name in dir(target) if (name in SPECIAL or name[0] != "_") and name not in SLOW]


# These take as long as their argument says, or as a collection of the whole heap.
SLOW = {"tune", "deallocateReferences"}


def attempt(function, *args):
    """A call may succeed or be refused, and nothing else."""
    with contextlib.suppress(dnnl.error, TypeError, ValueError, BufferError):
        return function(*args)


def call(target, name, *args):
    # Whatever allocates would take the larger numbers for gigabytes.
    if name in ("__init__", "malloc", "calloc", "realloc"):
        args = [3 if type(arg) is int and arg == 2**31 else arg for arg in args]
    return attempt(lambda: getattr(target, name)(*args))


def live_objects():
    source = dnnl.memory(SMALL, ENGINE, np.ones(8, np.float32))
    entries = dnnl.IntMemoryMap().put(SRC, source).put(DST, dnnl.memory(LARGE, ENGINE))
    return [
        resize(), dnnl.stream(ENGINE), entries, source, entries.begin(), descriptor("resampling_forward"),
        dnnl.resampling_forward(2), desc(1, 2, 2, 2), dnnl.engine(dnnl.engine.kind.cpu, 0), dnnl.post_ops(),
        dnnl.primitive_attr(), dnnl.FloatPointer(8), dnnl.BytePointer("text"), dnnl.Pointer.malloc(32),
    ]  # fmt: skip


class AnySequence(RuleBasedStateMachine):
    """Calls anything on anything, and follows one allocation's reference count with a model."""

    index = st.integers(0, 999)

    def __init__(self):
        super().__init__()
        self.objects, self.views, self.scopes = live_objects(), [], []
        self.aliases, self.count = [dnnl.IntPointer(7, 8)], 0

    def pick(self, index):
        return self.objects[index % len(self.objects)]

    def keep(self, result):
        if isinstance(result, dnnl.Pointer):
            self.objects.append(result)
        elif isinstance(result, memoryview | np.ndarray):
            self.views.append(result)

    @rule(
        target_index=index,
        method=index,
        args=st.lists(st.tuples(index) | st.sampled_from(VALUES), max_size=3),
    )
    def call_any_method(self, target_index, method, args):
        target = self.pick(target_index)
        names = methods(target)
        args = [self.pick(*arg) if isinstance(arg, tuple) else arg for arg in args]
        self.keep(call(target, names[method % len(names)], *args))

    @rule(cls=st.sampled_from(CLASSES), source=index, through_pointer=st.booleans())
    def cast(self, cls, source, through_pointer):
        self.keep(attempt(cls, dnnl.Pointer(self.pick(source)) if through_pointer else self.pick(source)))

    @rule(
        source=index, name=st.sampled_from(["position", "capacity", "getPointer"]), n=st.sampled_from(NUMBERS)
    )
    def move(self, source, name, n):
        self.keep(call(self.pick(source), name, n))

    @rule(source=index, name=st.sampled_from(["close", "deallocate", "setNull", "get", "numpy", "asBuffer"]))
    def free_or_view(self, source, name):
        if hasattr(self.pick(source), name):
            self.keep(call(self.pick(source), name))

    @rule(to=index, source=index, name=st.sampled_from(["put", "reset", "set_data_handle", "erase"]))
    def assign(self, to, source, name):
        if hasattr(self.pick(to), name):
            call(self.pick(to), name, self.pick(source))

    @rule()
    def execute(self):
        call(self.objects[0], "execute", *self.objects[1:3])

    @rule(opens=st.booleans(), which=index)
    def open_or_close_a_scope(self, opens, which):
        if opens or not self.scopes:
            self.scopes.append(dnnl.PointerScope())
        else:
            self.scopes.pop(which % len(self.scopes)).close()

    @rule(which=index, action=st.sampled_from(["getPointer", "retainReference", "releaseReference"]))
    def count_references(self, which, action):
        result = getattr(self.aliases[which % len(self.aliases)], action)()
        if action == "getPointer":
            self.aliases.append(result)
        elif action == "retainReference":
            self.count += self.count >= 0
        else:
            assert result == (self.count in (0, 1))
            self.count = self.count - 1 if self.count > 1 else -1

    @invariant()
    def aliases_agree_with_the_model(self):
        for alias in self.aliases:
            assert alias.referenceCount() == self.count
            assert attempt(alias.get, 1) == (8 if self.count >= 0 else None)

    @invariant()
    def everything_can_be_looked_at(self):
        assert all(repr(pointer) for pointer in self.objects)
        assert all(len(view.tobytes()) == view.nbytes for view in self.views)

    def teardown(self):
        for scope in self.scopes:
            scope.close()


TestAnySequence = AnySequence.TestCase
TestAnySequence.settings = settings(stateful_step_count=40)


@pytest.mark.parametrize("spoil", ["nothing", "close", "setNull", "reset", "position"])
def test_every_method_takes_every_spoiled_object(spoil):
    def spoiled():
        objects = live_objects()
        for pointer in objects:
            if hasattr(pointer, spoil):
                call(pointer, spoil, *{"reset": [None], "position": [99]}.get(spoil, []))
        return objects

    expected = resize().get_cache_blob()
    for index, target in enumerate(live_objects()):
        for name in methods(target):
            for args in ([], [0], [None], [0, 0]):
                call(spoiled()[index], name, *args)
            good, bad = live_objects(), spoiled()
            for ours, theirs in zip(good, bad, strict=True):
                call(good[index], name, theirs)
                call(bad[index], name, ours)
    assert resize().get_cache_blob() == expected


def test_an_argument_may_free_another_while_it_is_converted():
    md = desc(2, 3)

    class Saboteur:
        def __index__(self):
            md.close()
            return 6

    with pytest.raises(dnnl.invalid_argument, match="freed"):
        md.reshape([Saboteur()])


def test_closing_everything_while_another_thread_executes():
    small, large = desc(1, 8, 64, 64), desc(1, 8, 1024, 1024)
    pd = dnnl.resampling_forward.primitive_desc(ENGINE, TRAINING, ALG.resampling_nearest, small, large)
    # With no forced switches, this thread runs again only when the other releases the GIL inside execute.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        for _ in range(50):
            primitive, stream = dnnl.resampling_forward(pd), dnnl.stream(ENGINE)
            args = {
                SRC: dnnl.memory(small, ENGINE, np.ones(8 * 64 * 64, np.float32)),
                DST: dnnl.memory(large, ENGINE),
            }
            result = args[DST].numpy()
            thread = threading.Thread(target=primitive.execute, args=(stream, args))
            thread.start()
            overlapped = attempt(lambda memory=args[SRC]: memory.set_data_handle(None) or "changed") is None
            for pointer in (primitive, stream, *args.values()):
                pointer.close()
            args.clear()
            thread.join()
            assert (result == 1).all()
            if overlapped:
                return
    finally:
        sys.setswitchinterval(interval)
    pytest.fail("execute never released the GIL")


def test_the_interpreter_exits_while_a_daemon_thread_executes():
    program = """
import threading, time
from stridewise import dnnl
engine = dnnl.engine(dnnl.engine.kind.cpu, 0)
md = dnnl.memory.desc([64, 64], dnnl.memory.data_type.f32, dnnl.memory.format_tag.ab)
a, b = dnnl.memory(md, engine), dnnl.memory(md, engine)
def work(copy=dnnl.reorder(a, b), stream=dnnl.stream(engine)):
    while True:
        copy.execute(stream, a, b)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
