"""Draws how many times faster than the best stock, and than ADIOS2's BP5, each case ran."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from measure import BP5, OURS, STOCKS, WAYS, Peer, Results, ratio

TICKS = [0.2, 0.5, 1, 2, 5, 10, 20, 50]


def draw_against(axes: Axes, cases: dict[str, Results], peers: list[Peer], title: str) -> None:
    for way, shift, colour in zip(WAYS, (-0.2, 0.2), ("#1f5fa8", "#e8a33d")):
        gains = {row + shift: ratio(results, peers, [OURS], way) for row, results in enumerate(cases.values())}
        known = {row: gain for row, gain in gains.items() if gain}
        bars = axes.barh(list(known), [gain - 1 for gain in known.values()], 0.38, left=1, color=colour, label=way)
        axes.bar_label(bars, [f"{gain:.1f}" for gain in known.values()], padding=3, fontsize=8)
    axes.set_xscale("log")
    axes.use_sticky_edges = False
    axes.margins(x=0.15, y=0.02)
    low, high = axes.get_xlim()
    ticks = [tick for tick in TICKS if low <= tick <= high]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.set_xlabel(f"Times faster than {title}, tuned or not")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)


def draw(cases: dict[str, Results], path: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "h5keel", "font.size": 10})
    rivals = {"stock HDF5": STOCKS}
    if any(ratio(results, BP5, [OURS], "write") for results in cases.values()):
        rivals["ADIOS2's BP5"] = BP5
    figure = Figure(figsize=(10, 1 + 0.4 * len(cases)), layout="constrained")
    panels = figure.subplots(1, len(rivals), sharey=True, squeeze=False)[0]
    for axes, (title, peers) in zip(panels, rivals.items()):
        draw_against(axes, cases, peers, title)
    panels[0].set_yticks(range(len(cases)), list(cases))
    panels[0].invert_yaxis()
    panels[0].legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})
