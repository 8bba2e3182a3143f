"""Draws a table: as lines if its columns are numbers, and otherwise as dots for each column."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from sacnn.pages.figures import figure_style, fit, render
from sacnn.study.report.provenance import span
from sacnn.study.report.results import Entry, Results, Table
from sacnn.study.report.wording import MAX_POINTS, label

_MARKERS = "osD^vPX<>*"
_MAX_ACROSS = 5
_ROW_INCHES = 0.22


def draw(table: Table, results: Results) -> dict[str, bytes]:
    """The figure as `png` and as `pdf`."""
    with figure_style():
        figure = _lines(table, results) if table.is_numeric else _dots(table)
        title = fit(table.panel.title, int(10 * figure.get_figwidth()))
        caption = fit(_caption(table, results), int(15 * figure.get_figwidth()), 5)
        figure.suptitle(title, fontweight="bold")
        figure.supxlabel(caption, fontsize=7.5, color="0.35")
        figure.set_figheight(figure.get_figheight() + _wrapped_inches(title + caption))
        return {kind: render(figure, kind) for kind in ("png", "pdf")}


def _caption(table: Table, results: Results) -> str:
    seeds = {len(entry.values) for entry in table.entries.values()} - {0} or {0}
    caption = "One seed" if seeds == {1} else f"Mean ± deviation over {span(seeds)} seeds"
    caption += f". Preset: {results.provenance['Preset']}."
    if (overrides := results.provenance["Overrides"]) != "none":
        caption += f" Overrides: {overrides}."
    return caption


def _wrapped_inches(text: str) -> float:
    """The height of its lines after the first."""
    return 0.15 * text.count("\n")


def _numbers(entries: list[Entry]) -> np.ndarray:
    """[3, entries]: the means, deviations and the paper's figures, with NaN for none."""
    return np.array([(e.mean, e.deviation, e.paper) for e in entries], float).T


def _lines(table: Table, results: Results) -> Figure:
    # A row looks the same throughout a report.
    all_rows = [*dict.fromkeys(r for t in results.tables if t.is_numeric for r in t.panel.rows)]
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
        names.append(fit(label(row), 28) + _remark(entries))
        if not np.isnan(paper).all():
            handles += axes.plot(x, paper, "D:", color=colour, markerfacecolor="none")
            names.append(fit(f"{label(row)}, paper's", 28))
    axes.set(xlabel=fit(panel.x, 60, 2), ylabel=fit(table.quantity, 40, 2))
    if "x" in panel.log:
        _logarithmic(axes, "x", x)
    if "y" in panel.log:
        _logarithmic(axes, "y", [e.mean for e in table.entries.values() if e.mean is not None])
    gaps = np.diff(axes.xaxis.get_transform().transform(np.array(x, float)))
    if len(x) <= MAX_POINTS and (gaps >= gaps.sum() / 16).all():
        axes.set_xticks(x, [*map(label, x)])
        axes.xaxis.set_minor_locator(NullLocator())
    elif "x" not in panel.log and not np.any(np.mod(x, 1)):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend = axes.legend(handles, ["-"] * len(names), loc="center left", bbox_to_anchor=(1, 0.5))
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)  # Given to `legend`, a name that starts with _ could be left out.
    legend_height = sum(_ROW_INCHES + _wrapped_inches(name) for name in names)
    figure.set_figheight(max(3.6, 1.2 + legend_height))
    return figure


def _remark(entries: list[Entry]) -> str:
    states: list[str] = [*dict.fromkeys(gap.status for entry in entries for gap in entry.gaps)]
    states += ["collapsed"] * any(entry.collapsed for entry in entries)
    some = "some " * any(entry.values for entry in entries)
    return f"\n({some}{', '.join(states)})" * bool(states)


def _dots(table: Table) -> Figure:
    rows, count = [*table.panel.rows], len(table.columns)
    down = math.ceil(count / _MAX_ACROSS)
    across = math.ceil(count / down)
    names = [fit(label(row), 36) for row in rows]
    titles = [fit(label(column) or table.quantity, 28) for column in table.columns]
    height = len(rows) * (_ROW_INCHES + max(map(_wrapped_inches, names)))
    height += 0.7 + max(map(_wrapped_inches, titles))
    size = 1.6 + 2.1 * max(across, 2.2), 0.9 + down * height
    figure = Figure(size, layout="constrained")
    grid = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, column, title in zip(grid, table.columns, titles, strict=False):
        entries = [table.entries[row, column] for row in rows]
        _dot_column(axes, entries)
        axes.set_title(title + _remark(entries), fontsize=9)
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
        _logarithmic(axes, "x", shown)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4))


def _logarithmic(axes: Axes, name: str, values: Sequence[float]) -> None:
    """Linear near zero if the values reach it. The labels are plain, since mathematics is off."""
    if not (sizes := [abs(value) for value in values if value]):
        return
    set_scale = getattr(axes, f"set_{name}scale")
    if min(values) > 0:
        set_scale("log")
    else:
        set_scale("symlog", linthresh=min(sizes))
    getattr(axes, f"{name}axis").set_major_formatter("{x:g}")
    getattr(axes, f"{name}axis").set_minor_formatter("")
