"""Draws docs/speed.svg from the first table of docs/benchmarks.md, where the figures stand."""

import re
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"


def rows():
    page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    table = re.search(r"(?m)(^\|.*\n)+", page)[0]
    for line in table.splitlines()[2:]:
        work, peer, *_, speed = (cell.strip(" `") for cell in line.strip("|").split("|"))
        yield f"{work}\nagainst {peer}", *map(float, re.findall(r"[\d.]+", speed))


def main():
    labels, medians, lows, highs = zip(*rows(), strict=True)
    figure = Figure(figsize=(8.5, 0.55 * len(labels) + 1.2), layout="constrained")
    axes = figure.subplots()
    axes.barh(labels, medians, height=0.55, color="#7fb2d6", label="Median of the rounds")
    axes.hlines(labels, lows, highs, color="#1d3c55", label="Lowest to highest")
    for label, median, high in zip(labels, medians, highs, strict=True):
        axes.text(high + 0.08, label, f"{median:.1f}×", va="center")
    axes.axvline(1, color="grey", linestyle=":", zorder=0)
    axes.set(xlabel="Times as fast as the peer", xlim=(0, max(highs) * 1.12))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "speed"}):
        figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
