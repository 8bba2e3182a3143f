"""Draws a table: as lines if its columns are numbers, and otherwise as dots for each column."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from sacnn.pages import figure_style, render
from sacnn.study.methods import STRUCTURE_AWARE
from sacnn.study.report.results import Entry, Results, Table, span
from sacnn.study.report.wording import MAX_POINTS, label

_MARKERS = "osD^vPX<>*"
_MAX_ACROSS = 5


def draw(table: Table, results: Results) -> dict[str, bytes]:
    """The figure as `png` and as `pdf`."""
    with figure_style():
        figure = _lines(table, _styled_rows(results)) if table.is_numeric else _dots(table)
        width = int(13 * figure.get_figwidth())
        figure.suptitle(textwrap.fill(table.panel.title, width), fontweight="bold")
        seeds = {len(entry.values) for entry in table.entries.values()} - {0} or {0}
        caption = "One seed" if seeds == {1} else f"Mean ± deviation over {span(seeds)} seeds"
        caption += f". Preset: {results.provenance['Preset']}."
        if (overrides := results.provenance["Overrides"]) != "none":
            caption += f" Overrides: {overrides}."
        figure.supxlabel(textwrap.fill(caption, width + 10), fontsize=7.5, color="0.35")
        return {kind: render(figure, kind) for kind in ("png", "pdf")}


def _styled_rows(results: Results) -> list[Any]:
    """A row looks the same throughout a report, and the paper's main rows in every report."""
    rows = [row for table in results.tables if table.is_numeric for row in table.panel.rows]
    main = ["ClaCNN", *STRUCTURE_AWARE] if "SACNN" in rows else []
    return [*dict.fromkeys(main + rows)]


def _numbers(entries: list[Entry]) -> np.ndarray:
    """[3, entries]: the means, deviations and the paper's figures, with NaN for none."""
    return np.array([(e.mean, e.deviation, e.paper) for e in entries], float).T


def _lines(table: Table, all_rows: list[Any]) -> Figure:
    panel, x = table.panel, sorted(table.columns)
    figure = Figure((6.8, 3.6), layout="constrained")
    axes, handles, names = figure.add_subplot(), [], []
    for row in panel.rows:
        number = all_rows.index(row)
        entries = [table.entries[row, column] for column in x]
        mean, deviation, paper = _numbers(entries)
        known, colour = ~np.isnan(mean), f"C{number % 10}"
        marker = _MARKERS[(number + number // 10) % 10] if len(x) <= 2 * MAX_POINTS else ""
        handles += axes.plot(np.array(x)[known], mean[known], color=colour, marker=marker, ms=4)
        axes.fill_between(x, mean - deviation, mean + deviation, color=colour, alpha=0.15, lw=0)
        names.append(textwrap.fill(label(row), 28) + _gaps(entries))
        if not np.isnan(paper).all():
            handles += axes.plot(x, paper, "D:", color=colour, markerfacecolor="none")
            names.append(textwrap.fill(f"{label(row)}, paper's", 28))
    axes.set(xlabel=panel.x, ylabel=table.quantity)
    for name in {*panel.log} & {"x", "y"}:
        _logarithmic(axes, name)
    gaps = np.diff(np.log(np.abs(x) + 1e-300) if "x" in panel.log else x)
    if len(x) <= MAX_POINTS and (gaps >= gaps.sum() / 16).all():
        axes.set_xticks(x, [*map(label, x)])
        axes.xaxis.set_minor_locator(NullLocator())
    elif "x" not in panel.log and not np.any(np.mod(x, 1)):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend = axes.legend(handles, ["-"] * len(names), loc="center left", bbox_to_anchor=(1, 0.5))
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)  # Given to `legend`, a name that starts with _ could be left out.
    return figure


def _gaps(entries: list[Entry]) -> str:
    states = dict.fromkeys(gap.status for entry in entries for gap in entry.gaps)
    some = "some " * any(entry.values for entry in entries)
    return f"\n({some}{', '.join(states)})" * bool(states)


def _dots(table: Table) -> Figure:
    rows, count = [*table.panel.rows], len(table.columns)
    down = math.ceil(count / _MAX_ACROSS)
    across = math.ceil(count / down)
    names = [textwrap.fill(label(row), 36) for row in rows]
    row_height = 0.07 + 0.15 * max(name.count("\n") + 1 for name in names)
    size = 1.6 + 2.1 * max(across, 2.2), 0.9 + down * (0.7 + row_height * len(rows))
    figure = Figure(size, layout="constrained")
    grid = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, column in zip(grid, table.columns, strict=False):
        entries = [table.entries[row, column] for row in rows]
        _dot_column(axes, entries)
        title = textwrap.fill(label(column) or table.quantity, 28)
        axes.set_title(title + _gaps(entries), fontsize=9)
    for axes in grid[count:]:
        axes.set_visible(False)
    grid[0].set_yticks(range(len(rows)), names)
    grid[0].set_ylim(len(rows) - 0.5, -0.5)
    if table.panel.paper:
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _dot_column(axes: Axes, entries: list[Entry]) -> None:
    (mean, deviation, paper), y = _numbers(entries), np.arange(len(entries))
    axes.plot(mean, y, "o", color="C0", markersize=5, label="ours")
    axes.hlines(y, mean - deviation, mean + deviation, color="C0")
    axes.plot(paper, y, "D", color="C1", markerfacecolor="none", markersize=5, label="the paper's")
    axes.margins(x=0.1)
    shown = [x for x in (*mean, *paper) if not np.isnan(x)] or [0]
    if 0 < 20 * min(shown) < max(shown):
        _logarithmic(axes, "x")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4))


def _logarithmic(axes: Axes, name: str) -> None:
    """Its labels are plain numbers, since mathematical text is switched off."""
    axes.set(**{f"{name}scale": "log"})
    getattr(axes, f"{name}axis").set_major_formatter("{x:g}")
    getattr(axes, f"{name}axis").set_minor_formatter("")
