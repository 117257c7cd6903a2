"""Draws how many times faster than the best stock each case ran."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from measure import OURS, STOCKS, WAYS, Results, ratio


def draw(cases: dict[str, Results], path: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "h5keel", "font.size": 10})
    figure = Figure(figsize=(8, 1 + 0.4 * len(cases)), layout="constrained")
    axes = figure.subplots()
    for way, shift, colour in zip(WAYS, (-0.2, 0.2), ("#1f5fa8", "#e8a33d")):
        gains = [ratio(results, STOCKS, [OURS], way) or 1 for results in cases.values()]
        rows = [row + shift for row in range(len(cases))]
        bars = axes.barh(rows, [gain - 1 for gain in gains], 0.38, left=1, color=colour, label=way)
        axes.bar_label(bars, [f"{gain:.1f}" for gain in gains], padding=3, fontsize=8)
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    axes.set_xticks([], minor=True)
    axes.set_yticks(range(len(cases)), list(cases))
    axes.set_xlabel("Times faster than the best stock HDF5, tuned or not")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(x=0.08, y=0.02)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})
