"""The `stridewise` command."""

import argparse
import math
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import stridewise as sw
from stridewise import dnnl
from stridewise._cli.layer import add_layer_flags, cpu, describe_layer
from stridewise._cli.tuning import tune


def _info(options: argparse.Namespace) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"stridewise: {sw.__version__}")
    print(f"CPU: {model[1] if model else os.uname().machine}")
    print(f"ISA: {sw.isa()} (of {', '.join(sw.supported_isas())})")
    print(f"threads: {sw.get_num_threads()}")
    print(f"CMake directory: {sw.get_cmake_dir()}")
    print(f"headers: {sw.get_include()}")


def _blob(options: argparse.Namespace) -> None:
    with options.file.open("rb") as file:
        blob = file.read(2**20 + 1)  # One byte more than any blob has.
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


def _tune(options: argparse.Namespace) -> None:
    if not options.output.parent.is_dir():
        raise FileNotFoundError(f"--output: there is no folder {options.output.parent}")
    desc = describe_layer(options)
    with sw.num_threads(sw.get_num_threads() if options.threads is None else options.threads):
        blob = tune(desc, options.seconds, options.layouts).get_cache_blob()
    options.output.write_bytes(blob)
    print(f"wrote {options.output} ({len(blob)} bytes)")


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

    example = (
        "example: stridewise tune conv --src 1x64x56x56 --channels 64 --kernel 3 --padding 1 -o layer.blob"
    )
    tuning = commands.add_parser(
        "tune", help="write a cache blob with the fastest plan for a layer", epilog=example
    )
    add_layer_flags(tuning)
    tuning.add_argument("--seconds", type=seconds, default=2.0, help="how long to search (default: 2)")
    tuning.add_argument("--threads", type=int, help="how many the layer will run on (default: all)")
    tuning.add_argument(
        "--layouts",
        action="store_true",
        help="may pack the weights another way; load the blob with from_cache_blob",
    )
    tuning.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    tuning.set_defaults(run=_tune)

    explaining = commands.add_parser("blob", help="explain a cache blob")
    explaining.add_argument("file", type=Path, metavar="FILE")
    explaining.set_defaults(run=_blob)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except (dnnl.error, OSError, MemoryError) as failure:
        print(f"stridewise: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
