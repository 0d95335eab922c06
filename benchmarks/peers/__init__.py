"""The libraries that we are timed against. Each is imported when a case first needs it.

A peer's module has `VERSION`, and `contenders(case, tensors, threads)` to yield its ways of doing a case.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..cases import Case

if TYPE_CHECKING:  # Importing NumPy has to wait until oneDNN is loaded.
    from ..tensors import Tensors
    from ..timing import Contender


class Peer(NamedTuple):
    module: str
    #: Import names, and the packages that provide them.
    needs: dict[str, str]
    #: A first sieve, which saves the import.
    applies: Callable[[Case], bool]


def _suits_direct_sums(case: Case) -> bool:
    """For the longest filters of pictures and signals, a library of layers takes many seconds."""
    is_filter = case.op == "conv" and case.is_image_filter
    return not (is_filter and (max(case.kernel) > 225 or prod(case.kernel) > 1024))


def _suits_onednn_kernels(case: Case) -> bool:
    """oneDNN, and so PyTorch, never finishes generating a wide depthwise kernel for bf16 or a zero point."""
    is_depthwise = case.op == "conv" and case.groups == case.src[1] > 1
    hangs = is_depthwise and case.kernel[-1] > 13 and (case.dtype == "bf16" or case.zero_point != 0)
    return _suits_direct_sums(case) and not hangs


def _suits_onednn(case: Case) -> bool:
    has_type = case.dtype in ("f32", "bf16", "f16", "u8")
    return (
        has_type
        and case.filter == "plain"
        and case.alg not in ("cubic", "lanczos")
        and _suits_onednn_kernels(case)
    )


def _is_plain_forward(case: Case) -> bool:
    return case.prop == "fwd" and case.filter == "plain" and case.dtype not in ("bf16", "f16")


PEERS = {
    "onednn": Peer("onednn", {}, _suits_onednn),
    "torch": Peer("pytorch", {"torch": "torch"}, _suits_onednn_kernels),
    "ort": Peer(
        "onnx_runtime",
        {"onnx": "onnx", "onnxruntime": "onnxruntime"},
        lambda case: (
            _is_plain_forward(case) and case.dtype not in ("u16", "s16") and _suits_direct_sums(case)
        ),
    ),
    "opencv": Peer("opencv", {"cv2": "opencv-python-headless"}, _is_plain_forward),
    "scipy": Peer("ndimage", {"scipy": "scipy"}, lambda case: _is_plain_forward(case) and case.is_sliding),
    "cykooz": Peer("cykooz", {"cykooz_resizer": "cykooz.resizer"}, lambda case: case.filter != "plain"),
    "ncnn": Peer("tencent_ncnn", {"ncnn": "ncnn"}, lambda case: case.measure == "ncnn"),
    "openvino": Peer("open_vino", {"openvino": "openvino", "onnx": "onnx"}, lambda case: False),
}
ONEDNN_ISAS = {"portable": "SSE41", "avx2": "AVX2", "avx2_vnni": "AVX2_VNNI", "avx512_base": "AVX512_CORE"}


def prepare(names: list[str], onednn: Path, isa: str | None) -> tuple[list[str], list[str]]:
    """The peers among `names` that are installed, and notes for the user. Call it before importing NumPy."""
    found, notes = [], []
    # Without this, a peer that allocates its output would take page faults in every call.
    trim_threshold, mmap_max = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)
    # Variables rather than calls, so that they also reach the oneDNN inside PyTorch.
    if isa in ONEDNN_ISAS:
        os.environ["ONEDNN_MAX_CPU_ISA"] = ONEDNN_ISAS[isa]
    elif "amx_tile" in Path("/proc/cpuinfo").read_text():
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX512_CORE_BF16"
        notes.append("oneDNN is capped at AVX512_CORE_BF16: this CPU has AMX, which stridewise does not use")
    for name in names:
        missing = [package for module, package in PEERS[name].needs.items() if not find_spec(module)]
        if missing:
            notes.append(f"{name} is not timed. To get it: pip install {' '.join(missing)}")
        elif name == "onednn" and (problem := _load_onednn(onednn)):
            command = f"micromamba create -y -p {onednn} -c conda-forge 'onednn=3.13.*=omp*'"
            notes.append(f"oneDNN is not timed ({problem}). To get it: {command}")
        else:
            found.append(name)
    return found, notes


def _load_onednn(directory: Path) -> str | None:
    """It brings a newer libstdc++ and libgomp, which a process takes only if it has none yet.

    Its symbols stay local, apart from those of PyTorch's own copy. The two share one OpenMP pool.
    """
    try:
        ctypes.CDLL(str(directory.absolute() / "lib" / "libdnnl.so.3"))
    except OSError as error:
        return str(error)
    return None


def contenders(names: list[str], case: Case, tensors: "Tensors", threads: int) -> list["Contender"]:
    modules = [
        import_module(f".{PEERS[name].module}", __name__) for name in names if PEERS[name].applies(case)
    ]
    return [contender for module in modules for contender in module.contenders(case, tensors, threads)]


def versions() -> dict[str, str]:
    """Of the peers that were used."""
    modules = {name: sys.modules.get(f"{__name__}.{peer.module}") for name, peer in PEERS.items()}
    return {name: module.VERSION for name, module in modules.items() if module}
