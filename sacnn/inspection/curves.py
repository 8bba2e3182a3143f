"""Each logged metric, by epoch."""

from collections.abc import Iterator

from matplotlib.ticker import MaxNLocator

from sacnn import pages
from sacnn.inspection.panels import panels
from sacnn.pages.figures import render


def section(history: list[dict[str, float]]) -> Iterator[str]:
    yield "<h2>Training</h2>"
    if not history:
        yield "<p>No epoch has been logged.</p>"
        return
    names = [name for name in history[0] if "/" in name and "_step_" not in name]
    figure, grid = panels(names)
    for axes, name in zip(grid, names, strict=True):
        axes.plot(*zip(*((line["epoch"], line[name]) for line in history), strict=True), ".-")
        axes.set_xlabel("epoch")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    yield pages.picture(render(figure), f"By epoch: {', '.join(names)}")
