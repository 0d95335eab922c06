"""The file of stored plans, and the digest of what a primitive computes from fixed inputs."""

import gzip
import hashlib
import json
import math
from pathlib import Path

import numpy as np

from api.shorthand import descriptors
from stridewise import dnnl
from support.tensors import STREAM, Tensor
from support.values import DTYPES

ISAS = ["portable", "avx2", "avx512_base", "avx512"]

# A list of {"problem", "isa", "kernels", "blob", "sha256"}, which tools/store_plans.py writes.
FILE = Path(__file__).with_name("plans") / "plans.json.gz"


def load():
    return json.loads(gzip.decompress(FILE.read_bytes()))


def _values(arg, desc):
    """From a hash of each position, since NumPy's random streams may change."""
    shape = desc.get_dims()
    dtype = next(t for name, t in DTYPES.items() if desc.get_data_type() == dnnl.memory.data_type[name])
    bits = np.arange(math.prod(shape), dtype=np.uint64) + np.uint64(arg << 32)
    for factor in 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:
        bits *= np.uint64(factor)
        bits ^= bits >> np.uint64(29)
    bits = bits.reshape(shape)
    if arg == dnnl.DNNL_ARG_WORKSPACE:
        return (bits % np.uint64(9)).astype(dtype)
    if dtype.kind in "iu":
        return bits.astype(dtype)
    # Full mantissas, so that another order of additions gives other bits.
    values = (bits >> np.uint64(11)).astype(np.float64) * 2.0**-52 - 1
    return values if dtype == np.float64 else values.astype(np.float32).astype(dtype)


def digest(primitive):
    pd = primitive.get_primitive_desc()
    tensors = {arg: Tensor(desc, _values(arg, desc)) for arg, desc in sorted(descriptors(pd).items())}
    primitive.execute(STREAM, {arg: tensor.memory for arg, tensor in tensors.items()})
    results = [tensor.result().tobytes() for arg, tensor in tensors.items() if pd.writes(arg)]
    assert results
    return hashlib.sha256(b"".join(results)).hexdigest()
