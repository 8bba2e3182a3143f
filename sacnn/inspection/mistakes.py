"""The confusion matrix or the residuals, and the worst examples."""

import io
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
import scipy.special
from PIL import Image

from sacnn import pages
from sacnn.data import DatasetInfo, Split
from sacnn.data.formats.labels import numbered
from sacnn.inspection.panels import panels
from sacnn.pages.figures import render
from sacnn.tasks.contact_sheets import as_pictures

_WORST = 12
_MAX_CLASSES_IN_A_TABLE = 30
_MAX_POINTS = 20_000


def section(info: DatasetInfo, raw: Split, examples: Split, outputs: np.ndarray) -> Iterator[str]:
    targets = info.targets
    if targets.mean is not None:
        predicted, actual = (
            targets.restore(v).reshape(len(v), -1) for v in (outputs, examples.targets)
        )
        yield from _residuals(predicted, actual)
        yield from _largest_errors(info, raw, predicted, actual)
        return
    chances = scipy.special.softmax(outputs.astype(np.float64), axis=-1)
    choices = numbered(chances.shape[1]) if targets.clustering else info.class_names
    labels, names = examples.targets, info.class_names
    if labels is None or not names:
        labels, names = np.zeros(examples.size, int), ["all"]
    yield from _confusion(labels, names, chances.argmax(-1), choices)

    doubts = chances.max(-1) if targets.clustering else chances[np.arange(len(labels)), labels]
    worst = np.argsort(doubts, kind="stable")[:_WORST]
    rows = [
        [names[labels[n]], choices[chances[n].argmax()], f"{chances[n].max():.3f}"] for n in worst
    ]
    order = "in any cluster" if targets.clustering else "for their own class"
    yield f"<h2>The worst examples</h2>\n<p>Those with the least probability {order}.</p>"
    yield _examples(info, raw, worst, ["Label", "Prediction", "Its probability"], rows)


def _confusion(
    labels: np.ndarray, names: Sequence[str], chosen: np.ndarray, choices: Sequence[str]
) -> Iterator[str]:
    yield "<h2>Confusion matrix</h2>\n<p>Rows are labels, and columns are predictions.</p>"
    counts = np.zeros((len(names), len(choices)), np.int32)
    np.add.at(counts, (labels, chosen), 1)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    if max(counts.shape) <= _MAX_CLASSES_IN_A_TABLE:
        cells = (
            map(_shaded, *row, strict=True) for row in zip(counts.tolist(), shares, strict=True)
        )
        yield pages.table(["", *choices], zip(names, cells, strict=True))
        return
    figure, (axes,) = panels(["Share of each label's examples"], height=4.6, across=2)
    figure.colorbar(axes.imshow(shares**0.5, cmap="Blues", vmin=0, vmax=1), format=_squared)
    axes.grid(False)
    yield pages.picture(render(figure), "The confusion matrix")
    if choices is names:
        np.fill_diagonal(counts, 0)
    largest = np.unravel_index(np.argsort(-counts, axis=None, kind="stable")[:_WORST], counts.shape)
    rows = (
        (names[i], [_cell(choices[j]), _cell(f"{counts[i, j]:,}")])
        for i, j in np.transpose(largest).tolist()
        if counts[i, j]
    )
    yield pages.table(["Label", "Often taken for", "Examples"], rows)


def _squared(value: float, _: int) -> str:
    return f"{value**2:.0%}"


def _shaded(count: int, share: float) -> str:
    return f'<td style="background: rgb(31 119 180 / {0.6 * share**0.5:.2f})">{count or "·"}</td>'


def _residuals(predicted: np.ndarray, actual: np.ndarray) -> Iterator[str]:
    known = ~np.isnan(actual)
    predicted, actual = predicted[known], actual[known]
    shown = np.random.default_rng(0).permutation(len(actual))[:_MAX_POINTS]
    figure, (fit, trend, spread) = panels(
        ["Predictions", "Residuals", "Their spread"], 2.8, across=3
    )
    dots = {"markersize": 3, "alpha": 0.4, "markeredgewidth": 0}
    fit.plot(actual[shown], predicted[shown], "o", **dots)
    fit.axline((actual[0], actual[0]), slope=1, color="0.3", linewidth=0.8)
    fit.set(xlabel="actual", ylabel="predicted")
    trend.plot(predicted[shown], (predicted - actual)[shown], "o", **dots)
    trend.axhline(0, color="0.3", linewidth=0.8)
    trend.set(xlabel="predicted", ylabel="predicted − actual")
    spread.hist(predicted - actual, 50)
    spread.set(xlabel="predicted − actual", ylabel="values")
    for axes in (fit, trend, spread):
        axes.locator_params("x", nbins=4)  # Leaves room for long numbers.
    yield "<h2>Residuals</h2>"
    yield pages.picture(render(figure), "Predictions beside actual values, and residuals")


def _largest_errors(
    info: DatasetInfo, raw: Split, predicted: np.ndarray, actual: np.ndarray
) -> Iterator[str]:
    errors = np.nan_to_num(np.abs(predicted - actual), nan=-1)
    places, sizes = errors.argmax(1), errors.max(1)
    worst = np.argsort(-sizes, kind="stable")[: min(_WORST, np.count_nonzero(sizes >= 0))]
    header = ["Actual", "Prediction"]
    rows = [[f"{values[n, places[n]]:.6g}" for values in (actual, predicted)] for n in worst]
    if errors.shape[1] > 1:
        names = info.encoder.node_names() if info.targets.steps else numbered(errors.shape[1])
        header.insert(0, "Series" if info.targets.steps else "Output")
        for row, place in zip(rows, places[worst], strict=True):
            row.insert(0, names[place * len(names) // errors.shape[1]])
    yield "<h2>The worst examples</h2>\n<p>Those with the largest error in any output.</p>"
    yield _examples(info, raw, worst, header, rows)


def _examples(
    info: DatasetInfo, raw: Split, chosen: np.ndarray, header: list[str], rows: list[list[str]]
) -> str:
    """A table of the chosen examples, which shows each one if it is an image or a text."""
    cells = [[*map(_cell, row)] for row in rows]
    if show := {"images": _thumbnails, "words": _excerpts}.get(info.encoder.kind):
        header = [*header, ""]
        cells = [[*row, more] for row, more in zip(cells, show(raw.inputs[chosen]), strict=True)]
    first = "First step forecast" if info.targets.steps else "Example"
    return pages.table([first, *header], zip(map(str, raw.ids[chosen]), cells, strict=True))


def _cell(text: str) -> str:
    return f"<td>{pages.escape(text)}</td>"


def _thumbnails(images: np.ndarray) -> Iterator[str]:
    for image in as_pictures(images):
        content = io.BytesIO()
        Image.fromarray(image.squeeze(-1) if image.shape[-1] == 1 else image).save(content, "PNG")
        yield f'<td class="thumbnail">{pages.picture(content.getvalue(), "The image")}</td>'


def _excerpts(texts: np.ndarray) -> Iterator[str]:
    for text in texts:
        excerpt = textwrap.fill(" ".join(text.split()), 300, max_lines=1, placeholder=" …")
        yield f'<td class="text">{pages.escape(excerpt)}</td>'
