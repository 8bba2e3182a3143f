"""Rows 4 and 5: `SAGraphConv`, forward and backward, on one large graph."""

import functools
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

import sacnn
from benchmarks.forms import (
    Builders,
    Form,
    Settings,
    in_thread,
    jax_pass,
    noise,
    structure_aware_params,
)

ORDER = 9


class Shape(NamedTuple):
    kind: str
    vertices: int
    channels: int
    tuned_on: bool = False

    def __str__(self) -> str:
        return f"{self.kind}, {self.vertices:,} vertices, {self.channels} channels"


def shapes(settings: Settings) -> list[Shape]:
    return [
        Shape("nearest", 1_000, 64),
        Shape("power law", 10_000, 32, tuned_on=True),
        Shape("nearest", 100_000, 32, tuned_on=True),
        Shape("power law", 1_000_000, 16),
        Shape("nearest", 1_000_000, 16),
    ]


def make_edges(kind: str, vertices: int) -> tuple[np.ndarray, np.ndarray]:
    """The index [2, edges], by receiver and with its loop first, and each edge's slot.

    A vertex has eight neighbours on average, and its number says nothing of where it lies.
    """
    rng, loops = np.random.default_rng(0), np.arange(vertices)
    if kind == "nearest":
        points = rng.random((vertices, 2))
        senders = KDTree(points).query(points, ORDER, workers=-1)[1].ravel()
        receivers = np.repeat(loops, ORDER)
    else:  # Chung and Lu's graph, in which the share of vertices of degree d falls as d^-2.4.
        chances = rng.permutation((loops + 1) ** -0.7)
        ends = rng.choice(vertices, (2, vertices * (ORDER - 1) // 2), p=chances / chances.sum())
        ends = ends[:, ends[0] != ends[1]]
        one_way = scipy.sparse.csr_array((np.ones(ends.shape[1]), ends), (vertices,) * 2)
        edges = one_way + one_way.T
        senders = np.insert(edges.indices, edges.indptr[:-1], loops)
        receivers = np.repeat(loops, np.diff(edges.indptr) + 1)
    slots = np.arange(len(senders)) - np.searchsorted(receivers, loops)[receivers]
    return np.stack([senders, receivers]), slots


def builders(shape: Shape, settings: Settings) -> Builders:
    from benchmarks import torch_layer
    from benchmarks.torch_forms import compiled_pass

    index, slots = make_edges(shape.kind, shape.vertices)
    graph = sacnn.Graph.from_edges(index[0], index[1], shape.vertices, weights=1 / (1 + slots))
    x, dy = noise(2, shape.vertices, shape.channels, dtype=settings.dtype)
    ours: Builders = {}
    others: Builders = {}
    for structure in ("learned", "anchored"):
        layer = sacnn.SAGraphConv(shape.channels, ORDER, structure=structure, dtype=x.dtype)
        arrays = structure_aware_params(structure, ORDER, shape.channels), x, dy
        ours[structure] = in_thread(jax_pass, layer.apply, *arrays, graph)
        for name, write in torch_layer.ON_GRAPHS.items() if 5 in settings.rows else ():
            peer = write(structure, ORDER, index, slots)
            build = functools.partial(compiled_pass, peer, *arrays, equals=structure)
            others[f"torch {structure}, {name}"] = build
    for name in ("FeaStConv", "GMMConv") if 4 in settings.rows else ():
        others[name] = functools.partial(_pyg, name, index, x, dy)
    return ours | others


def _pyg(name: str, index: np.ndarray, x: np.ndarray, dy: np.ndarray) -> Form:
    """These are other layers than ours, so there is no result to compare."""
    import torch
    import torch_geometric.nn as pyg

    from benchmarks.torch_forms import DEVICE, eager_pass, tensor, with_memory

    channels, edges = x.shape[-1], [torch.tensor(index, device=DEVICE)]
    if name == "FeaStConv":
        layer = pyg.FeaStConv(channels, channels, ORDER, add_self_loops=False)
    else:
        layer = pyg.GMMConv(channels, channels, 2, ORDER)
        layer.root = None  # The loops do its work. With `root_weight=False`, PyG 2.8 fails.
        torch.nn.init.ones_(layer.sigma)  # Narrower Gaussians give denormals, which are slow.
        edges.append(tensor(noise(index.shape[1], 2), x.dtype.name))
    layer = layer.to(DEVICE, getattr(torch, x.dtype.name))
    form = eager_pass(lambda _, x: layer(x, *edges), dict(layer.named_parameters()), x, dy)
    # Each holds three or four arrays of [edges, kernels, channels] at its peak.
    return with_memory(form, 5 * index.shape[1] * ORDER * channels * x.itemsize)
