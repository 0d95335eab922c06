"""Reads the command line and loads the libraries in the order that they need."""

import os
import sys

from . import peers, workloads
from .options import make_parser
from .random_cases import WIDE_SUITES, random_cases


def main() -> int:
    parser = make_parser()
    options = parser.parse_intermixed_args()
    try:
        cases = workloads.load(options.workloads)
    except workloads.WorkloadError as error:
        parser.exit(2, f"{error}\n")
    if options.random:
        cases = {
            name: random_cases(listed, options.random, f"{name} {options.seed}", wide=name in WIDE_SUITES)
            for name, listed in cases.items()
        }

    names = options.peers
    if options.plans or options.tune or options.list:
        names = []
    elif names is None:
        names = ["onednn"] if options.isa in peers.ONEDNN_ISAS else list(peers.PEERS)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's pool would spin beside the contenders.
    options.peers, notes = peers.prepare(names, options.onednn, options.isa)

    from .runner import SelectionError, run

    try:
        return run(options, cases, notes)
    except SelectionError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BrokenPipeError:
        os._exit(141)
