#!/usr/bin/env python3
"""Draw the results that `race.py --json` wrote: `chart.py RESULTS.json CHART.svg`."""

import json
import sys
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from race import lead


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    table = json.loads(Path(sys.argv[1]).read_text())
    names = sorted(table, key=lambda name: lead(table[name]))
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "plait"})
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(names, [lead(table[name]) for name in names], color="#3b6ea5")
    axes.bar_label(bars, fmt="%.2fx", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Plait's speed over the fastest peer's, in float32")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(sys.argv[2], metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
