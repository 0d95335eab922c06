"""What tuning runs on, and how it is stopped."""

import signal
import subprocess
import sys
from pathlib import Path

from api.shorthand import ALG, md, pool
from support.programs import ROOT, output_of

#: Far beyond the tests' patience, so that only an interrupt can end the search in time.
HOUR = 3600


def test_source_zero_points_are_neither_0_nor_out_of_any_byte_range(tmp_path):
    source, program = Path(__file__).with_name("tuning_inputs.cpp"), tmp_path / "program"
    output_of("c++", "-std=c++20", f"-I{ROOT}/csrc", f"-I{ROOT}/csrc/include", source, "-o", program)
    assert [0 < int(point) < 128 for point in output_of(program).split()] == [True] * 3


def test_on_a_misleading_clock_no_slower_plan_wins_however_short_the_budget(tmp_path):
    source, program = Path(__file__).with_name("race.cpp"), tmp_path / "program"
    output_of("c++", "-std=c++20", f"-I{ROOT}/csrc", source, "-o", program)
    wins = {name: list(map(int, counts)) for name, *counts in map(str.split, output_of(program).splitlines())}
    default, slower, fastest, second = wins.pop("faster")
    assert slower == second == 0 and fastest > 9 * default
    assert len(wins) == 5 and all(counts[0] == sum(counts) > 0 for counts in wins.values()), wins


def test_ctrl_c_stops_a_call_that_is_being_tuned():
    code = f"""
import signal, numpy as np, stridewise as sw
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    with sw.tuning({HOUR}):
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        for size in range(4, 10**6):
            sw.conv(np.ones((1, 8, size, 4), np.float32), np.ones((8, 8, 1, 1)))
except KeyboardInterrupt:
    print(sw.max_pool(np.arange(4.0), 2))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60)
    assert done.stdout == b"[1. 3.]\n", done.stderr


def test_ctrl_c_stops_tuning_and_leaves_the_descriptor_usable():
    # All the plans of so small a job take the same time, so none drops out.
    code = f"""
import signal
from api.shorthand import conv, md
pd = conv(md(1, 8, 4, 4), md(8, 8, 1, 1), md(1, 8, 4, 4))
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    while True:
        pd.tune({HOUR})
except KeyboardInterrupt:
    print(pd.tune(0.01).dst_desc() == pd.dst_desc())
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT / "tests", capture_output=True, timeout=60)
    assert done.stdout == b"True\n", done.stderr


def test_ctrl_c_stops_the_command_line(tmp_path):
    flags = f"tune conv --src 1x8x4x4 --channels 8 --kernel 1 --seconds {HOUR}".split()
    with subprocess.Popen(
        [sys.executable, "-m", "stridewise", *flags, "-o", tmp_path / "layer.blob"],
        stderr=subprocess.PIPE,
        # A shell starts its background jobs with the signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stderr.readline().startswith(b"tuning")
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert not (tmp_path / "layer.blob").exists()


def test_tuning_leaves_a_plan_that_is_far_slower_than_the_best():
    # The last plan adds up each long window anew, and so is tens of times slower: more than any noise.
    pd = pool(md(1, 4, 800), md(1, 4, 601), 200, alg=ALG.pooling_avg_include_padding)
    while pd.next_impl():
        pass
    assert pd.tune(1).describe() != pd.describe()
