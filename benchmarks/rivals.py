"""Row 8: each compared convolution, forward and backward, beside its PyG or torch counterpart."""

import functools
from typing import Any, NamedTuple

import jax
import numpy as np

import sacnn
from benchmarks.forms import Builders, Form, Settings, in_thread, jax_pass, noise

GRID: dict[str, Any] = {
    "classic": sacnn.ClassicConv,
    "separable": sacnn.SeparableConv,
    "active": sacnn.ActiveConv,
    "deformable": sacnn.DeformableConv,
}
GRAPH: dict[str, tuple[Any, dict[str, int]]] = {
    "cheb": (sacnn.ChebConv, {"order": 9}),
    "gcn": (sacnn.GCNConv, {}),
    "dfn": (sacnn.DynamicFilterConv, {"kernels": 9}),
    "ecc": (sacnn.EdgeConditionedConv, {"kernels": 9}),
    "monet": (sacnn.MoNetConv, {"kernels": 9}),
    "lcn": (sacnn.LocallyConnected, {}),
    "spectral": (sacnn.SpectralConv, {"order": 9, "eigenvectors": 256}),
}


class Shape(NamedTuple):
    batch: int
    grid: tuple[int, ...]
    """The height and width of an image, or the vertices of a graph."""
    channels: int
    features: int

    def __str__(self) -> str:
        size = "×".join(map(str, self.grid)) if self.grid[1:] else f"{self.grid[0]:,} vertices"
        return f"batch {self.batch}, {size}, {self.channels}→{self.features} channels"

    def methods(self, settings: Settings) -> list[str]:
        return [name for name in settings.methods if name in (GRID if self.grid[1:] else GRAPH)]


def shapes(settings: Settings) -> list[Shape]:
    every = [
        Shape(32, (1024,), 16, 16),
        Shape(32, (256,), 32, 64),
        Shape(64, (2000,), 1, 8),
        Shape(2, (4000,), 32, 32),
        Shape(32, (32, 32), 16, 16),
        Shape(32, (16, 16), 64, 64),
        Shape(64, (28, 28), 1, 32),
        Shape(8, (64, 64), 32, 32),
    ]
    return [shape for shape in every if shape.methods(settings)]


def make_edges(vertices: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Index, weights and offsets of random points, each joined both ways to its eight nearest."""
    points = noise(vertices, 3)
    nearest = sacnn.nearest_neighbours(points, 8)
    edges = nearest.maximum(nearest.T).tocoo()
    weights = (0.1 + edges.data).astype(np.float32)
    return np.array(edges.coords, int), weights, points[edges.row] - points[edges.col]


def builders(shape: Shape, settings: Settings) -> Builders:
    from benchmarks import peers
    from benchmarks.torch_forms import DEVICE, eager_pass, tensor

    batch, grid, channels, features = shape
    x = noise(batch, *grid, channels, dtype=settings.dtype)
    dy = noise(batch, *grid, features, dtype=settings.dtype, seed=1)
    index, weights, offsets = make_edges(grid[0])
    graph = sacnn.Graph.from_edges(index[0], index[1], grid[0], weights, features=offsets)
    edges = peers.EdgeList(grid[0], index, weights, offsets, DEVICE, settings.dtype)
    params: dict[str, Any] = {}

    def ours(method: str) -> Form:
        module, options = GRAPH.get(method) or (GRID[method], {})
        layer = module(features, **options, dtype=x.dtype)
        graphs = [getattr(layer, "prepare", lambda same: same)(graph)] if method in GRAPH else []
        p = params[method] = jax.jit(layer.init)(jax.random.key(0), x, *graphs)["params"]
        if "offsets" in p:  # Off the pixels, where the slope has one value.
            p["offsets"] += np.random.default_rng(0).uniform(0.1, 0.9, p["offsets"].shape)
        return jax_pass(layer.apply, p, x, dy, *graphs)

    def theirs(method: str, channels_first: bool = False) -> Form:
        if method in GRID:
            peer = getattr(peers, method)(stride=1)
        else:
            peer = getattr(peers, method)(edges, (batch, channels, features), **GRAPH[method][1])
        p = {name: tensor(values, settings.dtype) for name, values in params[method].items()}
        signals = [tensor(x), tensor(dy)]
        if channels_first:  # Torch's default order in memory, which is quicker for some layers.
            signals = [s.movedim(-1, 1).contiguous().movedim(1, -1) for s in signals]
        return eager_pass(peer, p, signals[0], signals[1], equals=method)

    forms: Builders = {}
    for method in shape.methods(settings):
        forms[method] = in_thread(ours, method)
        forms[f"peer {method}"] = functools.partial(theirs, method)
        if method in GRID:
            forms[f"peer {method}, channels first"] = functools.partial(theirs, method, True)
    return forms
