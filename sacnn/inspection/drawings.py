"""One example's relations, drawn on its image, its skeleton or its graph."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import numpy as np
import scipy.sparse
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm

from sacnn import pages
from sacnn.data import Split
from sacnn.data.formats.labels import numbered
from sacnn.inspection.panels import panels
from sacnn.layers.structure_aware import Relations
from sacnn.pages.figures import render
from sacnn.pages.text import visible
from sacnn.tasks.contact_sheets import as_pictures
from sacnn.train.run import Run

_MAX_STARS_ACROSS = 16
_FRAMES = 4
_VERTICES = 30

Places = tuple[np.ndarray, np.ndarray]
"""Each vertex's place in the drawing [vertices, 2], and whether its edges are drawn [vertices]."""


def section(run: Run, layers: Mapping[str, Relations], batch: Split, name: str) -> Iterator[str]:
    """Of the first example in `batch`, which has this name."""
    firsts = {layer: jax.tree.map(lambda a: a[0], found) for layer, found in layers.items()}
    is_anchored = run.config.model.structure == "anchored"
    kind, signal = run.info.encoder.kind, batch.inputs[0]
    draw: Callable[[Any, Relations], Places]
    if kind == "images":
        draw = functools.partial(_on_image, signal)
    elif kind == "poses":
        draw = functools.partial(_on_skeleton, signal)
    else:
        draw = functools.partial(_on_graph, *_vertices(run, batch))
    if run.pyramid or batch.graphs:  # A pooled graph's vertices have no place and no name.
        finest = next(iter(firsts.values())).senders
        firsts = {k: v for k, v in firsts.items() if np.array_equal(v.senders, finest)}

    figure, grid = panels([*firsts], height=4.6, across=2)
    for axes, relations in zip(grid, firsts.values(), strict=True):
        values = relations.values - relations.anchors * is_anchored
        _draw_edges(axes, relations, values, *draw(axes, relations))
    quantity = "how far the data has moved r from its anchor" if is_anchored else "r"
    yield "<h2>Relations on one example</h2>"
    yield (
        f"<p>Example {pages.escape(name)}. A stroke runs from a vertex halfway to a neighbour "
        f"that it reads, and its colour is {quantity}.</p>"
    )
    # As SVG, the vertices' names are set by the browser, which has fonts for every script.
    format_ = "png" if kind in ("images", "poses") else "svg"
    yield pages.picture(render(figure, format_), "Each layer's relations", format_)


def _draw_edges(
    axes: Any, relations: Relations, values: np.ndarray, places: np.ndarray, shown: np.ndarray
) -> None:
    senders, receivers = relations.senders, relations.receivers
    real = (senders >= 0) & (receivers >= 0) & (senders != receivers)
    drawn = real & shown[receivers] & ~np.isnan(places[senders, 0])
    starts, ends = places[receivers[drawn]], places[senders[drawn]]
    strokes = np.stack([starts, (starts + ends) / 2], axis=1)
    scale = CenteredNorm(halfrange=np.abs(values[drawn]).max(initial=1e-6))
    lines = LineCollection(
        [*strokes], array=values[drawn], cmap="coolwarm", norm=scale, linewidths=1.8
    )
    axes.add_collection(lines)
    axes.figure.colorbar(lines, ax=axes, shrink=0.7)
    axes.set_aspect("equal")
    axes.set_axis_off()


def _on_image(image: np.ndarray, axes: Any, relations: Relations) -> Places:
    """A layer's grid is the image's, halved some number of times."""
    (picture,), sides = as_pictures(image[None]), np.array(image.shape[:2])
    axes.imshow(picture.mean(-1), cmap="gray", vmin=0, vmax=255, extent=(0, sides[1], sides[0], 0))
    halved = (-(-sides // 2**n) for n in range(32, -1, -1))
    grid = next(shape for shape in halved if shape.prod() > relations.senders.max())
    cells = np.indices(grid).reshape(2, -1).T
    stride = math.ceil(grid.max() / (2 * _MAX_STARS_ACROSS))
    return ((cells + 0.5) * sides / grid)[:, ::-1], (cells % stride == 0).all(1)


def _on_skeleton(poses: np.ndarray, axes: Any, relations: Relations) -> Places:
    """A few frames of the main body side by side, from the front, with the edges within each."""
    frames = np.unique(np.linspace(0, len(poses) - 1, _FRAMES).round().astype(int))
    joints = np.where(poses[frames, :, 3:4] > 0, poses[frames, :, :2], np.nan)
    joints[..., 0] += 1.1 * np.ptp(np.nan_to_num(joints[..., 0])) * np.arange(len(frames))[:, None]
    places = np.full((*poses.shape[:2], 2), np.nan)
    places[frames] = joints
    places = places.reshape(-1, 2)
    axes.plot(*places.T, "o", color="0.3", markersize=2)
    return places, ~np.isnan(places[:, 0])


def _vertices(run: Run, batch: Split) -> tuple[list[str], np.ndarray]:
    """Each vertex's name, and how far the first example is from the usual there."""
    encoder, signal = run.info.encoder, np.asarray(run.info.standardise(batch.inputs[:1]))[0]
    names = getattr(encoder, "vertex_columns", encoder.node_names)()
    strengths = np.linalg.norm(signal.reshape(-1, signal.shape[-1]), axis=-1)
    return names if len(names) == len(strengths) else numbered(len(strengths)), strengths


def _on_graph(names: list[str], strengths: np.ndarray, axes: Any, relations: Relations) -> Places:
    """The strongest vertices and some of their neighbours on a circle, joined ones side by side."""
    real = relations.senders >= 0
    ends = relations.receivers[real], relations.senders[real]
    joined = scipy.sparse.csr_array((np.ones(real.sum()), ends), (len(names),) * 2)
    chosen: dict[int, None] = {}
    for vertex in np.argsort(-strengths, kind="stable")[:_VERTICES].tolist():
        neighbours = joined[[vertex]].indices
        near = neighbours[np.argsort(-strengths[neighbours], kind="stable")[:5]]
        chosen |= dict.fromkeys([vertex, *near.tolist()] if len(near) else [])
    shown = [*chosen][:_VERTICES]
    angles = np.linspace(0, 360, len(shown), endpoint=False)
    places = np.full((len(names), 2), np.nan)
    places[shown] = np.stack([np.cos(np.radians(angles)), np.sin(np.radians(angles))], axis=1)
    sizes = 4 + 50 * strengths[shown] / (strengths.max() or 1)
    axes.scatter(*places[shown].T, sizes, "0.3", zorder=3)
    for vertex, angle in zip(shown, angles, strict=True):
        label = visible(names[vertex])[:20]
        on_left = 90 < angle < 270
        alignment = {
            "ha": "right" if on_left else "left",
            "va": "center",
            "rotation_mode": "anchor",
        }
        axes.text(*1.07 * places[vertex], label, rotation=angle + 180 * on_left, **alignment)
    axes.set(xlim=(-1.6, 1.6), ylim=(-1.6, 1.6))
    return places, ~np.isnan(places[:, 0])
