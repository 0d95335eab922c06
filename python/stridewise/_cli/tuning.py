"""Tuning a layer while showing progress, and measuring what that gained."""

import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

import stridewise as sw
from stridewise import dnnl
from stridewise._cli.layer import cpu
from stridewise._tuning import Progress

_ROUNDS, _ROUND_SECONDS = 9, 0.01


def _search(desc: dnnl.primitive_desc, seconds: float, layouts: bool) -> dnnl.primitive_desc:
    """On a thread of its own, so that this one can draw the bar and take an interrupt."""
    found: Future[dnnl.primitive_desc] = Future()
    threads = sw.get_num_threads()

    def work() -> None:
        try:
            with sw.num_threads(threads):
                found.set_result(desc.tune(seconds, layouts))
        except Exception as failure:
            found.set_exception(failure)

    worker, start = threading.Thread(target=work, daemon=True), time.monotonic()
    worker.start()
    bar = Progress()
    while worker.is_alive():
        bar.show(min((time.monotonic() - start) / seconds, 1))
        worker.join(0.1)
    bar.erase()
    return found.result()


def _timer(primitive: dnnl.primitive) -> Callable[[], float]:
    """A function that gives the seconds of one call, on zeros."""
    desc, stream, arguments = primitive.get_primitive_desc(), dnnl.stream(cpu()), {}
    operands = [dnnl.DNNL_ARG_ATTR_MULTIPLE_POST_OP(place) | dnnl.DNNL_ARG_SRC_1 for place in range(2)]
    results = dnnl.DNNL_ARG_DST, dnnl.DNNL_ARG_WORKSPACE
    for argument in dnnl.DNNL_ARG_SRC, dnnl.DNNL_ARG_WEIGHTS, dnnl.DNNL_ARG_BIAS, *results, *operands:
        if not (tensor := desc.query_md(dnnl.query.exec_arg_md, argument)).is_zero():
            arguments[argument] = dnnl.memory(tensor, cpu())
            arguments[argument].get_data_handle().zero()

    def measure() -> float:
        primitive.execute(stream, arguments)
        start, calls = time.perf_counter(), 0
        while calls == 0 or time.perf_counter() - start < _ROUND_SECONDS:
            primitive.execute(stream, arguments)
            calls += 1
        return (time.perf_counter() - start) / calls

    return measure


def tune(desc: dnnl.primitive_desc, seconds: float, layouts: bool) -> dnnl.primitive:
    default, tuned = dnnl.primitive(desc), dnnl.primitive(_search(desc, seconds, layouts))
    timers = _timer(default), _timer(tuned)
    rounds = [[measure() for measure in timers] for _ in range(_ROUNDS)]
    for name, primitive, times in zip(
        ("default", "tuned"), (default, tuned), zip(*rounds, strict=True), strict=True
    ):
        kernel = primitive.get_primitive_desc().impl_info_str()
        print(f"{name + ':':8} {statistics.median(times) * 1e6:10.1f} us  {kernel}")
    if tuned.get_primitive_desc().describe() == desc.describe():
        print("gain: 1.00x (the default plan is the fastest)")
    else:
        print(f"gain: {statistics.median(before / after for before, after in rounds):.2f}x")
    return tuned
