"""Tuning any program that uses the library, by running it with tuning switched on."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import stridewise as sw
from stridewise._tuning import Progress, Tuned


def _follow(process: subprocess.Popen[bytes], folder: Path, seconds: float) -> int:
    """The library touches `started` when it takes up a problem, and writes a file when it has a plan."""
    bar = Progress()
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(0.1)
            ends = [path.stat().st_mtime for path in folder.glob("*.plans")]
            start = max((path.stat().st_mtime for path in folder.glob("started")), default=0)
            if bar.done != len(ends):
                bar.done = len(ends)
                bar.erase()
            if start > max(ends, default=0):
                bar.show(min((time.time() - start) / seconds, 1))
    finally:
        bar.erase()


def tune_program(command: Sequence[str], seconds: float, threads: int | None) -> tuple[Tuned, int]:
    """Runs the command and loads its plans, even if it fails. Returns them and its exit status."""
    before = set(sw.stored_plans())
    with tempfile.TemporaryDirectory(prefix="stridewise-") as folder:
        settings = {"STRIDEWISE_TUNE": repr(seconds), "STRIDEWISE_TUNE_FOLDER": folder}
        settings |= {} if threads is None else {"STRIDEWISE_NUM_THREADS": str(threads)}
        with subprocess.Popen(command, env=os.environ | settings) as process:
            try:
                status = _follow(process, Path(folder), seconds)
            except KeyboardInterrupt:  # The usual way to stop a server, so its plans are kept.
                process.terminate()
                status = 130
        for path in sorted(Path(folder).glob("*.plans"), key=os.path.getmtime):
            sw.load_plans(path)
    return Tuned(
        [plan for plan in sw.stored_plans() if plan not in before]
    ), status if status >= 0 else 128 - status
