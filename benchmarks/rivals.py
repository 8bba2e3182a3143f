"""Times each compared convolution, forward and backward, beside its torch or PyG counterpart.

pip install -e '.[peers]' && python -m benchmarks.rivals [--rounds=7] [--methods=cheb,gcn]
"""

import functools
import statistics
from typing import Any

import jax
import numpy as np
import torch
from absl import app, flags

import sacnn
from benchmarks import peers
from benchmarks.timing import assert_close, compile_pass, median_milliseconds
from sacnn.train.allocator import keep_freed_memory

GRID = {
    "classic": sacnn.ClassicConv,
    "separable": sacnn.SeparableConv,
    "active": sacnn.ActiveConv,
    "deformable": sacnn.DeformableConv,
}
GRAPH: dict[str, tuple[Any, dict[str, int]]] = {
    "lcn": (sacnn.LocallyConnected, {}),
    "dfn": (sacnn.DynamicFilterConv, {"kernels": 9}),
    "ecc": (sacnn.EdgeConditionedConv, {"kernels": 9}),
    "monet": (sacnn.MoNetConv, {"kernels": 9}),
    "spectral": (sacnn.SpectralConv, {"order": 9, "eigenvectors": 256}),
    "cheb": (sacnn.ChebConv, {"order": 9}),
    "gcn": (sacnn.GCNConv, {}),
}
# Examples, the side of an image or the vertices of a graph, input channels and output channels.
GRID_SHAPES = [(32, 32, 16, 16), (32, 16, 64, 64), (64, 28, 1, 32), (8, 64, 32, 32)]
GRAPH_SHAPES = [(32, 1024, 16, 16), (32, 256, 32, 64), (64, 2000, 1, 8), (2, 4000, 32, 32)]

ROUNDS = flags.DEFINE_integer("rounds", 7, "Timed calls of each form.")
METHODS = flags.DEFINE_list("methods", [*GRID, *GRAPH], "Which to time.")


@functools.cache
def make_graph(vertices: int) -> peers.EdgeList:
    """Random points in space, each joined both ways to its eight nearest."""
    points = np.random.default_rng(0).normal(size=(vertices, 3)).astype(np.float32)
    nearest = sacnn.nearest_neighbours(points, 8)
    edges = nearest.maximum(nearest.T).tocoo()
    offsets = points[edges.row] - points[edges.col]
    weights = (0.1 + edges.data).astype(np.float32)
    return peers.EdgeList(vertices, np.array(edges.coords, int), weights, offsets)


def measure(method: str, shape: tuple[int, int, int, int]) -> tuple[float, float]:
    """Our milliseconds and the peer's, after checking that they agree."""
    (examples, size, channels, features), rng = shape, np.random.default_rng(0)
    arguments: tuple = ()
    if method in GRID:
        layer, peer, grid = GRID[method](features), getattr(peers, method)(stride=1), [size, size]
    else:
        (module, options), edges, grid = GRAPH[method], make_graph(size), [size]
        layer = module(features, **options)
        peer = getattr(peers, method)(edges, (examples, channels, features), **options)
        senders, receivers = edges.index
        graph = sacnn.Graph.from_edges(
            senders, receivers, size, edges.weights, features=edges.features
        )
        arguments = (layer.prepare(graph) if hasattr(layer, "prepare") else graph,)
    x, dy = (rng.standard_normal((examples, *grid, n), np.float32) for n in (channels, features))
    params = jax.jit(layer.init)(jax.random.key(0), x, *arguments)["params"]
    if "offsets" in params:  # Off the pixels, where the slope has one value.
        params["offsets"] += rng.uniform(0.1, 0.9, params["offsets"].shape)

    calls = {"ours": compile_pass(layer, params, x, dy, *arguments)}
    weights, *signals = jax.tree.map(peers.to_torch, [params, x, dy])
    theirs = functools.partial(peers.forward_and_backward, peer, weights)
    calls["peer"] = functools.partial(theirs, *signals)
    if method in GRID:
        calls["channels first"] = functools.partial(theirs, *map(_channels_first, signals))
    jax.tree.map(assert_close, calls["ours"](), calls["peer"]())
    ours, *others = median_milliseconds(calls, ROUNDS.value).values()
    return ours, min(others)


def _channels_first(images: torch.Tensor) -> torch.Tensor:
    """The same values in torch's default memory order, which is the quicker for some layers."""
    return images.detach().permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1).requires_grad_()


def main(_: list[str]) -> None:
    keep_freed_memory()
    print(f"jax {jax.__version__}, torch {torch.__version__}; milliseconds, ours / the peer's")
    for methods, shapes in ((GRID, GRID_SHAPES), (GRAPH, GRAPH_SHAPES)):
        labels = ("{}, {}, {}→{}".format(*shape) for shape in shapes)
        print("\n| |", " | ".join(labels), "| Speed-up |\n" + "|---" * (len(shapes) + 2) + "|")
        for method in (name for name in methods if name in METHODS.value):
            times = [measure(method, shape) for shape in shapes]
            speed_up = statistics.geometric_mean(peer / ours for ours, peer in times)
            cells = " | ".join(f"{ours:.1f} / {peer:.1f}" for ours, peer in times)
            print(f"| `{method}` | {cells} | {speed_up:.2f} |", flush=True)


if __name__ == "__main__":
    app.run(main)
