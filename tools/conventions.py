"""Draws docs/conventions.png. The positions are measured, by resizing a ramp."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import stridewise as sw

INPUTS, SCALE = 6, 0.75
MODES = ["half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"]

figure = Figure(figsize=(8, 2.6), dpi=130, layout="constrained")
axes = figure.subplots()
for row, mode in enumerate(MODES):
    positions = sw.resize(np.arange(INPUTS, dtype=float), scale=SCALE, coordinates=mode)
    axes.barh(row, 1, 0.6, np.arange(INPUTS) - 0.5, color="#dde7f2", edgecolor="white", linewidth=2)
    axes.scatter(positions, [row] * len(positions), 60, "#0b3c6d", zorder=2)
axes.set_yticks(range(len(MODES)), MODES)
axes.set(xlabel="input pixel", ylim=(len(MODES) - 0.5, -0.5))
axes.set_title(f"Where the outputs of resize(x, scale={SCALE}) sample {INPUTS} inputs", fontsize=10)
axes.spines[:].set_visible(False)
figure.savefig(Path(__file__).resolve().parents[1] / "docs/conventions.png")
