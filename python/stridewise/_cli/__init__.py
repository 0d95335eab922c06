"""The `stridewise` command."""

import argparse
import math
import platform
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import stridewise as sw
from stridewise import dnnl
from stridewise._cli.layer import LAYERS, add_layer_flags, cpu, describe_layer, flag, given_flags
from stridewise._cli.program import tune_program
from stridewise._cli.tuning import tune
from stridewise._errors import refusal
from stridewise._tuning import Tuned

_ORIGINAL_FLAGS = (
    *("--activation", "--antialias", "--bias", "--channels", "--dilation", "--dtype", "--groups", "--kernel"),
    *("--layout", "--layouts", "--method", "--output", "--padding", "--seconds", "--size", "--src"),
    *("--stride", "--threads"),
)


def _info(options: argparse.Namespace) -> None:
    facts = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", facts.read_text() if facts.exists() else "")
    print(f"stridewise: {sw.__version__}")
    print(f"CPU: {model[1] if model else platform.processor() or platform.machine()}")
    print(f"ISA: {sw.isa()} (of {', '.join(sw.supported_isas())})")
    print(f"threads: {sw.get_num_threads()}")
    print(f"CMake directory: {sw.get_cmake_dir()}")
    print(f"oneDNN prefix: {sw.get_dnnl_prefix()}")
    print(f"headers: {sw.get_include()}")


def _list_plans(path: Path) -> None:
    sw.forget_plans()
    sw.load_plans(path)
    print(*sw.stored_plans(), Tuned(sw.stored_plans()), sep="\n")


def _blob(options: argparse.Namespace) -> None:
    with options.file.open("rb") as file:
        blob = file.read(2**20 + 1)  # One byte more than any blob has.
    if blob.startswith(b"SWPL"):
        return _list_plans(options.file)
    restored = dnnl.primitive.from_cache_blob(cpu(), blob)
    desc = restored.get_primitive_desc()
    print(f"primitive: {type(restored).__name__}")
    print(f"format: version {int.from_bytes(blob[4:8], 'little')}, {len(blob)} bytes")
    fate = (
        "as stored"
        if restored.plan_origin == "restored"
        else "this CPU or release cannot use the stored plan"
    )
    print(f"kernel: {desc.impl_info_str()} ({restored.plan_origin}: {fate})")
    print(desc.describe())


def _write(path: Path, contents: bytes) -> None:
    """A failure leaves an existing file as it was."""
    if not path.is_file():
        path.write_bytes(contents)
        return
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(contents)
        draft.chmod(path.stat().st_mode)
        draft.replace(path)


def _tune_layer(options: argparse.Namespace) -> None:
    desc = describe_layer(options.layer, given_flags(options))
    blob = tune(desc, options.seconds or 2, options.layouts).get_cache_blob()
    _write(options.output.resolve(), blob)
    print(f"wrote {options.output} ({len(blob)} bytes)")


def _tune_program(options: argparse.Namespace) -> int:
    for name in [*given_flags(options), *["layouts"] * options.layouts]:
        raise refusal(f"{flag(name)}: does not apply to a program")
    tuned, status = tune_program(options.command, options.seconds or 0.5, options.threads)
    if status != 0:
        print(f"stridewise: {options.command[0]} ended with status {status}", file=sys.stderr)
    # A failed run must not overwrite an earlier file. Ctrl-C (130) is not a failure.
    if status not in (0, 130) and options.output.exists():
        raise refusal(f"--output: {options.output} is left as it was")
    if not sw.stored_plans():
        raise refusal(f"{options.command[0]} gave stridewise no problem, so {options.output} is not written")
    sw.save_plans(options.output)
    print(
        *tuned.plans, tuned, f"wrote {options.output}; use it with STRIDEWISE_PLANS or load_plans", sep="\n"
    )
    return status


def _tune(options: argparse.Namespace) -> int | None:
    if not options.output.parent.is_dir():
        raise FileNotFoundError(f"--output: there is no folder {options.output.parent}")
    if options.output.is_dir():
        raise IsADirectoryError(f"--output: {options.output} is a folder")
    if bool(options.layer) == bool(options.command):
        raise refusal("tune: expected either a layer, or -- and a command")
    with sw.num_threads(sw.get_num_threads() if options.threads is None else options.threads):
        return (_tune_layer if options.layer else _tune_program)(options)


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stridewise", description="Resampling, pooling and convolution for CPUs."
    )
    parser.add_argument("--version", action="version", version=f"stridewise {sw.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser(
        "info", help="show the CPU, the ISA, the threads and the CMake directory"
    ).set_defaults(run=_info)

    tuning = commands.add_parser(
        "tune",
        help="store the fastest plans for a program, or for one layer",
        usage="%(prog)s -o FILE [--seconds S] [--threads N] (-- COMMAND... | LAYER --src SIZES [FLAG...])",
        description="A layer's flags are its function's arguments: one value, or one per axis as 3x5.",
        epilog="examples:\n  stridewise tune -o app.plans -- python app.py\n"
        "  stridewise tune conv --src 1x64x56x56 --channels 64 --kernel 3 --padding 1 -o layer.blob",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    tuning.add_argument("layer", nargs="?", choices=LAYERS, metavar="LAYER", help=", ".join(LAYERS))
    add_layer_flags(tuning)
    tuning.add_argument("--seconds", type=seconds, help="for each problem (default: 0.5, or 2 for a layer)")
    tuning.add_argument("--threads", type=int, help="how many it will run on (default: all)")
    tuning.add_argument(
        "--layouts",
        action="store_true",
        help="may pack the weights another way; load the blob with from_cache_blob",
    )
    tuning.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    tuning.set_defaults(run=_tune)

    explaining = commands.add_parser("blob", help="explain a cache blob, or list a file of plans")
    explaining.add_argument("file", type=Path, metavar="FILE")
    explaining.set_defaults(run=_blob)
    return parser


def _in_full(word: str) -> str:
    """Expands an abbreviation of an original flag, which the flags added since would make ambiguous."""
    start, equals, value = word.partition("=")
    matches = [flag for flag in _ORIGINAL_FLAGS if len(start) > 2 and flag.startswith(start)]
    return matches[0] + equals + value if len(matches) == 1 else word


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    end = words.index("--") if words[:1] == ["tune"] and "--" in words else len(words)
    options = _parser().parse_args(
        [*map(_in_full, words[:end])], argparse.Namespace(command=words[end + 1 :])
    )
    try:
        return options.run(options) or 0
    except (dnnl.error, OSError, MemoryError, TypeError, ValueError) as failure:
        print(f"stridewise: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
