"""The command line."""

import os
from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from math import isfinite
from pathlib import Path

from .peers import PEERS
from .workloads import DEFAULT_FILE

DESCRIPTION = """\
Times stridewise beside other libraries. A ratio is the fastest rival's time over ours: above 1 we are ahead.
The limit is the longer of a case's multiply-adds at this machine's peak (fma) and of reading its inputs and
filling its output (mem). The percentage is the limit over our time.
Every result is checked first. A peer whose result is wrong is reported and not counted.
With --against, a further column has that build's time over ours. It is no rival, and counts in no target.
The exit status is 1 if a case failed or gave a wrong result."""
EXAMPLES = """\
examples:
  python -m benchmarks conv-3x3 pool --threads 1,2
  python -m benchmarks 'conv-*' -k resnet50.s1 --isa avx2
  python -m benchmarks resize --random 50 --seed 1 --peers onednn
  python -m benchmarks pool --against HEAD~1 --peers none
  python -m benchmarks --json results.json --chart results.png"""
ISAS = ("portable", "avx2", "avx2_vnni", "avx512_base", "avx512")


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 10_000:
        raise ArgumentTypeError(f"expected a whole number from 1 to 10000, got {text!r}")
    return int(text)


def _seconds(text: str) -> float:
    try:
        if isfinite(seconds := float(text)) and seconds > 0:
            return seconds
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected a positive number of seconds, got {text!r}")


def _peers(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    if not PEERS.keys() >= set(names):
        raise ArgumentTypeError(f"expected none, or some of {','.join(PEERS)}, got {text!r}")
    return list(dict.fromkeys(names))


def _output(*suffixes: str) -> Callable[[str], Path]:
    """Finds a bad name before the run rather than after it."""

    def convert(text: str) -> Path:
        if (path := Path(text)).is_dir() or not path.parent.is_dir():
            raise ArgumentTypeError(f"expected a file in an existing directory, got {text!r}")
        if suffixes and path.suffix not in suffixes:
            raise ArgumentTypeError(f"expected a name ending in {', '.join(suffixes)}, got {text!r}")
        return path

    return convert


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "python -m benchmarks",
        description=DESCRIPTION,
        epilog=EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="names or glob patterns (default: all)")
    add(
        "-k",
        "--filter",
        default="",
        metavar="TEXT",
        help="only cases whose name contains TEXT, or any of TEXT,TEXT",
    )
    add(
        "-t",
        "--threads",
        type=lambda text: list(map(_count, text.split(","))),
        default=[1],
        metavar="N,N",
        help="default: 1",
    )
    add("-s", "--seconds", type=_seconds, default=0.25, help="of timing for each case (default: %(default)s)")
    add(
        "--isa",
        choices=ISAS,
        default=os.environ.get("STRIDEWISE_MAX_ISA"),
        help="cap us and oneDNN, and leave out the other peers",
    )
    add("--peers", type=_peers, metavar="A,B", help=f"some of {','.join(PEERS)}, or none (default: all)")
    add(
        "--against",
        metavar="REF",
        help="also time another build on the workload's cases: a commit, which is built once under build/, "
        "or a folder that holds a built stridewise package",
    )
    onednn = os.environ.get("ONEDNN_DIR") or DEFAULT_FILE.parents[1] / "build" / "onednn"
    add(
        "--onednn",
        type=Path,
        default=Path(onednn),
        metavar="DIR",
        help="oneDNN 3's prefix (default: $ONEDNN_DIR, else build/onednn)",
    )
    add(
        "--workloads",
        type=Path,
        default=DEFAULT_FILE,
        metavar="FILE",
        help="default: benchmarks/workloads.txt, which explains the format",
    )
    add(
        "--random",
        type=_count,
        metavar="N",
        help="N random cases of each suite's kind, in place of its own. In conv-thin and the pooling, "
        "resizing and photo suites, a third have float64, 16-bit integers, a long signal or window, "
        "strong shrinking or a post-op",
    )
    add("--seed", type=int, default=0, help="for --random (default: 0)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode(
        "--tune",
        type=_seconds,
        metavar="SECONDS",
        help="time a plan tuned for that long against the default one",
    )
    mode("--plans", action="store_true", help="time the default plan against every other candidate")
    add("--list", action="store_true", help="print the chosen cases as a workload file, and time nothing")
    add("--targets", action="store_true", help="say whether each suite meets the project's own target")
    add("-v", "--verbose", action="store_true", help="show every rival, and each case's settings")
    add(
        "--json",
        type=_output(),
        nargs="?",
        const=Path("-"),
        metavar="FILE",
        help="write every timing; without FILE, to standard output",
    )
    add("--chart", type=_output(".png", ".svg", ".pdf"), metavar="FILE", help="draw the ratios")
    return parser
