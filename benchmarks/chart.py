"""Draws a run: a row for each suite, with a dot for each case."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from .results import SuiteResult

#: What a stranger would call each suite.
LABELS = {
    "conv-3x3": "3 x 3 convolution",
    "conv-3x3/ncnn": "3 x 3, against ncnn",
    "conv-fast": "Other kernel sizes and strides",
    "conv-direct": "Other dense layers, without Winograd",
    "conv-thin": "Depthwise and few channels",
    "conv-nchw": "Channels-first convolution",
    "conv-backward": "Convolution gradients",
    "conv-lowp": "int8 and bf16 convolution",
    "conv-fused": "Convolution with a residual or zero points",
    "conv-long": "Long filters",
    "conv-f16": "f16 convolution, against our own f32",
    "pool": "Pooling",
    "pool-backward": "Pooling gradients",
    "resize": "Resizing tensors",
    "resize-backward": "Resizing gradients",
    "photos": "Resizing photographs",
    "photos/pillow": "The same, to Pillow's bytes",
    "everyday": "Everyday pictures and signals",
    "models": "Frozen models",
    "models/others": "Further frozen models",
    "calls": "Calls on tiny arrays",
    "creation": "Creating a primitive",
}


def draw(results: list[SuiteResult], title: str, path: Path) -> None:
    suites = [suite for suite in results if suite.ratios]
    several = len({suite.threads for suite in suites}) > 1
    figure = Figure(figsize=(9, 1.8 + 0.36 * len(suites)), dpi=150, layout="constrained")
    axes = figure.subplots()
    dots = [(ratio, row) for row, suite in enumerate(suites) for ratio in suite.ratios.values()]
    means = [(suite.mean, row) for row, suite in enumerate(suites) if suite.mean]
    for label, points, marker, size, colour in (
        ("one shape", dots, "o", 22, "#1f77b470"),
        ("geometric mean", means, "D", 45, "#0b3c6d"),
    ):
        if points:
            axes.scatter(
                [x for x, _ in points], [y for _, y in points], size, colour, marker=marker, label=label
            )
    labels = [
        LABELS.get(suite.name, suite.name) + several * f", {suite.threads} threads" + f"  {suite.mean:.2f}"
        for suite in suites
    ]
    axes.set_yticks(range(len(suites)), labels)
    axes.axvline(1, color="grey", linewidth=1)
    axes.set(
        xscale="log",
        xlabel="times as fast as the fastest other library, or the one named (log scale)",
        ylim=(len(suites) - 0.4, -0.6),
    )
    axes.set_title(title, fontsize=10)
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 3, 5, 7)),
        major_formatter=FormatStrFormatter("%g"),
        minor_formatter=NullFormatter(),
    )
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    if suites:
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path)
