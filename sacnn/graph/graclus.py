"""Graclus coarsening (Dhillon, Guan and Kulis 2007): pairs vertices up, level by level."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy.sparse

from sacnn.errors import InputError
from sacnn.graph.builders import Adjacency
from sacnn.graph.checks import check_count
from sacnn.graph.edges import check_size
from sacnn.graph.graph import Graph, pad_and_stack, stack_matrices
from sacnn.graph.tables import PADDING, Indices, pack

MAX_LEVELS = 64
MAX_PAIRINGS = 8


class Pyramid(NamedTuple):
    """A graph and its coarser versions. Like a `Graph`, it is a pytree.

    Attributes:
      graphs: from the finest to the coarsest.
      clusters: one fewer. `clusters[level]` is [coarse vertices, size]: the vertices of
        `graphs[level]` in each vertex of `graphs[level + 1]`, with -1 for a filler.
    """

    graphs: tuple[Graph, ...]
    clusters: tuple[Indices, ...]

    @classmethod
    def stack(cls, pyramids: Iterable[Pyramid]) -> Pyramid:
        """Pads pyramids of equal height to one shape and stacks them, as `Graph.stack` does."""
        pyramids = list(pyramids)
        heights = {len(p.graphs) if isinstance(p, Pyramid) else 0 for p in pyramids}
        if len(heights) != 1 or 0 in heights:
            raise InputError("Pyramid.stack takes one or more pyramids with equally many levels.")
        levels = zip(*(pyramid.graphs for pyramid in pyramids), strict=True)
        graphs = tuple(map(Graph.stack, levels))
        clusters = zip(*jax.device_get([pyramid.clusters for pyramid in pyramids]), strict=True)
        stacked = tuple(pad_and_stack(*level) for level in clusters)
        return cls(graphs, jax.device_put(stacked))


def coarsen(graph: Graph, levels: int, pairings: int = 1, *, break_ties: bool = False) -> Pyramid:
    """`graph` and `levels` coarser graphs, in which an edge has the weight of those it replaces.

    Args:
      pairings: how many times vertices are paired from one level to the next. Two give clusters
        of up to four, like 2×2 pooling.
      break_ties: as in `Graph.from_edges`, for the coarser graphs.
    """
    if not isinstance(graph, Graph) or graph.vertex_mask.ndim != 1:
        raise InputError("coarsen takes one Graph. Coarsen each, then use Pyramid.stack.")
    levels = check_count("levels", levels, MAX_LEVELS, least=0)
    pairings = check_count("pairings", pairings, MAX_PAIRINGS)
    (_, *coarser), clusters = _levels(graph.adjacency(), levels, pairings)
    graphs = (Graph.from_adjacency(matrix, break_ties=break_ties) for matrix in coarser)
    return Pyramid((graph, *graphs), jax.device_put(tuple(clusters)))


def coarsen_matrices(
    matrices: Sequence[Any], levels: int, pairings: int, undirected: bool = False
) -> Pyramid:
    """The stack of these adjacency matrices' pyramids, built and left on the host.

    Args:
      undirected: whether the graphs get each edge both ways. It does not change the clusters.
    """
    adjacencies, clusters = zip(*(_levels(m, levels, pairings) for m in matrices), strict=True)
    if undirected:
        adjacencies = tuple([Adjacency(m).maximum(m.T) for m in each] for each in adjacencies)
    return Pyramid(
        tuple(stack_matrices(level) for level in zip(*adjacencies, strict=True)),
        tuple(pad_and_stack(*level) for level in zip(*clusters, strict=True)),
    )


def with_offsets(pyramid: Pyramid, positions: np.ndarray) -> Pyramid:
    """Gives each edge its sender's offset from its receiver as features.

    Args:
      positions: [vertices, axes] on the finest graph. A cluster lies at the mean of its members.
    """
    graphs = []
    for level, graph in enumerate(pyramid.graphs):
        if level:
            clusters = np.asarray(pyramid.clusters[level - 1])
            positions = positions[clusters].mean(1, where=clusters[..., None] != PADDING)
        offsets = (
            positions[np.asarray(graph.edges.senders)]
            - positions[np.asarray(graph.edges.receivers)]
        )
        features = jax.device_put(offsets.astype(np.float32))
        graphs.append(graph._replace(edges=graph.edges._replace(features=features)))
    return pyramid._replace(graphs=tuple(graphs))


def _levels(adjacency: Any, levels: int, pairings: int) -> tuple[list[Any], list[np.ndarray]]:
    adjacencies, clusters = [adjacency], []
    for _ in range(levels):
        parents, adjacency = np.arange(adjacency.shape[0]), Adjacency(adjacency.astype(float))
        for _ in range(pairings):
            pairs = match(adjacency)
            parents, adjacency = pairs[parents], _merge(adjacency, pairs)
        check_size(f"Pooling with {pairings} pairings", edges=adjacency.shape[0] * 2**pairings)
        clusters.append(pack(parents, np.ones(adjacency.shape[0], int), 2**pairings))
        adjacencies.append(adjacency)
    return adjacencies, clusters


def match(adjacency: Adjacency) -> np.ndarray:
    """[vertices] the number of each vertex's pair, which may be the vertex alone.

    Edges are taken in order of falling w_ij (1/d_i + 1/d_j), and ties in order of index.
    """
    edges = scipy.sparse.triu(adjacency + adjacency.T, k=1, format="csr").tocoo()
    degrees = edges.sum(0) + edges.sum(1)
    cuts = edges.data * (1 / degrees[edges.row] + 1 / degrees[edges.col])
    order = np.argsort(-cuts.astype(np.float32), kind="stable")  # Rounded, so that ties are exact.

    leaders, taken = np.arange(len(degrees)), bytearray(len(degrees))
    for chunk in np.array_split(order, len(order) // 4096 + 1):
        ends = np.stack([edges.row[chunk], edges.col[chunk]])
        # Most edges have lost an end to an earlier chunk, and need not go through Python.
        for low, high in zip(*ends[:, ~np.asarray(taken)[ends].any(0)].tolist(), strict=True):
            if not (taken[low] or taken[high]):
                taken[low] = taken[high] = True
                leaders[high] = low
    return np.unique(leaders, return_inverse=True)[1]


def _merge(adjacency: Adjacency, parents: np.ndarray) -> Adjacency:
    edges, size = adjacency.tocoo(), parents.max() + 1
    senders, receivers = parents[edges.row], parents[edges.col]
    between = senders != receivers
    return Adjacency((edges.data[between], (senders[between], receivers[between])), (size, size))
