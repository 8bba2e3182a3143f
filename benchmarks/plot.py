"""Draws the measured figures against their targets, for one machine or several.

python -m benchmarks.plot A.json B.json ... --output=targets.png
"""

import statistics
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from benchmarks.report import Report
from benchmarks.targets import TARGETS, Target

OUTPUT = flags.DEFINE_string("output", "targets.png", "A .png or .svg file.")
_MARKERS = "osD^v"


def draw_target(axes: Any, target: Target, reports: list[Report]) -> None:
    """A mark at each geometric mean, a line over its shapes, and green where the target is met."""
    bound: Any = target.bound
    seen = [bound]
    for number, report in enumerate(reports):
        offset = 0.7 * ((number + 0.5) / len(reports) - 0.5)
        for name, values in target.figures(report.measurements).items():
            y = target.ours.index(name) + offset
            axes.plot([min(values), max(values)], [y, y], color=f"C{number}")
            axes.plot(statistics.geometric_mean(values), y, **_style(number))
            seen += values
    low, high = min(seen) / 1.25, max(seen) * 1.25
    axes.axvspan(bound, high if target.at_least else low, color="#dff0df", zorder=0)
    axes.axvline(bound, color="#2e7d32", linewidth=1)
    axes.set(xscale="log", xlim=(low, high), ylim=(len(target.ours) - 0.5, -0.5))
    axes.set_yticks(range(len(target.ours)), target.ours)
    steps = (1, 2, 5) if high / low > 6 else (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8)
    axes.xaxis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter("{x:g}" + target.unit)
    beside = f"beside {target.beside}" if target.beside else ""
    axes.set_title(f"{target.row}. {target.work}\n{beside}".replace("`", ""), loc="left", size=9)
    axes.tick_params(labelsize=8)


def _style(number: int) -> dict[str, Any]:
    return {"color": f"C{number}", "marker": _MARKERS[number % len(_MARKERS)], "markersize": 5}


def main(argv: list[str]) -> None:
    reports = [Report.load(Path(path)) for path in argv[1:]]
    targets = [t for t in TARGETS if t.bound and any(t.figures(r.measurements) for r in reports)]
    if not targets:
        raise app.UsageError("Give one or more files that `--output` wrote, with measurements.")
    rows = len(targets) // 3 + 1
    figure = Figure((12, 2.1 * rows), layout="constrained")
    panels = np.ravel(figure.subplots(rows, 3))
    for axes, target in zip(panels, targets, strict=False):
        draw_target(axes, target, reports)
    for axes in panels[len(targets) :]:
        axes.set_axis_off()
    keys = [
        Line2D([], [], label=f"{r.machine}, {r.dtype}", **_style(n)) for n, r in enumerate(reports)
    ]
    title = "Geometric mean and range over shapes.\nGreen meets the target."
    panels[len(targets)].legend(handles=keys, loc="center", title=title, fontsize=8, frameon=False)
    figure.savefig(OUTPUT.value, dpi=120)


if __name__ == "__main__":
    app.run(main)
