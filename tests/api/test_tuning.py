"""What tuning runs on, and how it is stopped."""

import signal
import subprocess
import sys
from pathlib import Path

from support.programs import ROOT, output_of

#: Far beyond the tests' patience, so that only an interrupt can end the search in time.
HOUR = 3600


def test_source_zero_points_are_neither_0_nor_out_of_any_byte_range(tmp_path):
    source, program = Path(__file__).with_name("tuning_inputs.cpp"), tmp_path / "program"
    output_of("c++", "-std=c++20", f"-I{ROOT}/csrc", f"-I{ROOT}/csrc/include", source, "-o", program)
    assert [0 < int(point) < 128 for point in output_of(program).split()] == [True] * 3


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
