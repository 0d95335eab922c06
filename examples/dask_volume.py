"""Blurs and halves a chunked volume on a Dask cluster, and checks the result against the in-memory one.

    pip install '.[examples]'
    python examples/dask_volume.py [SCHEDULER_ADDRESS]

The layer travels to the workers as a pickle of its plain weights, and each packs them for its own CPU.
"""

import sys
from typing import Any

import dask.array
import numpy as np
from distributed import Client
from numpy.typing import NDArray

import stridewise as sw

Array = NDArray[Any]

RADIUS = 2


def gaussian_layer() -> sw.Conv:
    """Unpadded, so that it uses up the halo that Dask adds to each chunk."""
    bell = np.exp(-0.5 * np.arange(-RADIUS, RADIUS + 1) ** 2)
    bell /= bell.sum()
    return sw.Conv(np.einsum("i,j,k->ijk", bell, bell, bell), layout="dhw")


def reduced(block: Array, layer: sw.Conv) -> Array:
    with sw.num_threads(1):  # Dask has a thread on every core already.
        return sw.avg_pool(layer(block), 2, layout="dhw")


def blur_and_halve(volume: dask.array.Array, layer: sw.Conv) -> dask.array.Array:
    if any(size % 2 for sizes in volume.chunks for size in sizes[:-1]):
        raise ValueError(f"chunks must start at even positions, for the pooling; got {volume.chunks}")
    haloed = dask.array.overlap.overlap(volume, RADIUS, boundary="nearest", allow_rechunk=False)
    halves = [tuple(size // 2 for size in sizes) for sizes in volume.chunks]
    return haloed.map_blocks(reduced, layer, chunks=tuple(halves), meta=np.empty((0, 0, 0), np.float32))


def main() -> None:
    volume = np.random.default_rng(0).integers(0, 4096, (96, 150, 200), np.uint16)
    layer = gaussian_layer()
    local = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(sys.argv[1]) if sys.argv[1:] else Client(**local) as client:
        result = blur_and_halve(dask.array.from_array(volume, chunks=(48, 64, 64)), layer).compute()
        workers = len(client.nthreads())
    np.testing.assert_allclose(result, reduced(np.pad(volume, RADIUS, "edge"), layer), rtol=1e-5)
    print(f"{volume.shape} to {result.shape} on {workers} workers, as in memory")


if __name__ == "__main__":
    main()
