"""The `Graph` pytree."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from sacnn.errors import InputError
from sacnn.graph.checks import per_axis
from sacnn.graph.edges import Edges, check_size, given_matrix, make_edges, matrix_edges
from sacnn.graph.tables import PADDING, Indices, Neighbourhoods, cheapest_width, tabulate
from sacnn.graph.window import Window


class Graph(NamedTuple):
    """A directed graph, ready for convolution. Build one with a class method, outside `jit`.

    Every field is made of arrays, so a graph passes through `jit`. In a stack each array has one
    more leading axis, so a stack passes through `vmap`.

    Attributes:
      edges: the edge list, in the order given, followed by any added self loops.
      vertex_mask: [vertices] false on the vertices that pad a stack.
      num_slots: [] the number of taps of a grid; 0 when the layer's order sets the slots.
      tables: the edges again, as neighbour tables.
      table_edges: the edge in each cell of `tables.incoming`.
      cache: what a layer's `prepare` has worked out from the edges, by name; or `None`.
    """

    edges: Edges
    vertex_mask: Any
    num_slots: Any
    tables: Neighbourhoods
    table_edges: Indices
    cache: dict[str, Any] | None = None

    @property
    def num_vertices(self) -> jax.Array:
        """[] or [graphs]: the number of vertices, without padding."""
        return self.vertex_mask.sum(-1)

    @property
    def num_edges(self) -> jax.Array:
        """[] or [graphs]: the number of edges, with self loops and without padding."""
        return (self.edges.senders != PADDING).sum(-1)

    def adjacency(self) -> Any:
        """One graph's weights as a SciPy sparse matrix, without the loops that were added."""
        if self.vertex_mask.ndim != 1:
            raise InputError("adjacency takes one graph, not a stack.")
        edges, mask = jax.device_get((self.edges, self.vertex_mask))
        return given_matrix(mask.sum(), edges.senders, edges.receivers, edges.weights, edges.added)

    @classmethod
    def from_edges(
        cls,
        senders: ArrayLike,
        receivers: ArrayLike,
        num_vertices: int,
        weights: ArrayLike | None = None,
        relations: ArrayLike | None = None,
        self_loops: bool = True,
        *,
        features: ArrayLike | None = None,
        break_ties: bool = False,
    ) -> Graph:
        """The graph with edges `senders[e] -> receivers[e]`. An edge listed twice counts twice.

        Args:
          senders, receivers: [edges] vertex indices. List an undirected edge both ways.
          num_vertices: how many vertices there are, edgeless ones included.
          weights: [edges], not negative, 1 by default. They rank a vertex's neighbours.
          relations: [edges] in [-1, 1], the paper's matrix R, used in place of that ranking.
          self_loops: whether to add the missing loops, with weight 1, relation 1 and features 0.
          features: [edges, features] values for the graph to carry.
          break_ties: whether neighbours of equal weight are ranked by index. By default they
            share a slot, so that the numbering of the vertices cannot affect a result.
        """
        edges = make_edges(
            senders,
            receivers,
            num_vertices,
            weights,
            relations,
            features,
            self_loops=self_loops,
            break_ties=break_ties,
        )
        return _build(edges, int(num_vertices), num_slots=0)

    @classmethod
    def from_adjacency(
        cls, matrix: Any, self_loops: bool = True, *, break_ties: bool = False
    ) -> Graph:
        """The graph with an edge j -> i of weight `matrix[j, i]` wherever that is not zero.

        `matrix` is dense or SciPy sparse. The options are those of `from_edges`.
        """
        edges = matrix_edges(matrix, self_loops=self_loops, break_ties=break_ties)
        return _build(edges, np.shape(matrix)[0], num_slots=0)

    @classmethod
    def grid(cls, shape: Sequence[int], kernel_size: int | Sequence[int] = 3) -> Graph:
        """The graph on which `SAGraphConv` equals an `SAConv` of the same kernel and order.

        Vertices and slots are numbered in row-major order. An edge's features are the sender's
        offset from the receiver along each axis.
        """
        shape = per_axis("shape", shape)
        check_size(f"A grid of {shape}", vertices=math.prod(shape))
        window = Window.centred(shape, kernel_size)
        sources = window.sources()
        receivers, slots = np.nonzero(sources != PADDING)
        senders = sources[receivers, slots]
        offsets = np.subtract(np.unravel_index(senders, shape), np.unravel_index(receivers, shape))
        weights, added = np.ones(len(senders)), senders == receivers
        edges = Edges(senders, receivers, weights, slots, added, None, offsets.T.astype(float))
        return _build(edges, math.prod(shape), window.taps)

    @classmethod
    def stack(cls, graphs: Iterable[Graph]) -> Graph:
        """Pads graphs to one shape and stacks them. Each one's padding follows its vertices."""
        graphs = list(graphs)
        if not graphs or not all(isinstance(g, Graph) and g.vertex_mask.ndim == 1 for g in graphs):
            raise InputError("Graph.stack takes a list of one or more single graphs.")
        most_edges = max(len(graph.edges.senders) for graph in graphs)
        _check_stack(len(graphs), most_edges)
        graphs = jax.device_get(graphs)
        for name in ("relations", "features"):
            if len({_value_shape(getattr(graph.edges, name)) for graph in graphs}) > 1:
                raise InputError(f"Stacked graphs must all have the same kind of edge {name}.")

        lists = [_without_padding(graph.edges) for graph in graphs]
        masks, slots = zip(*((graph.vertex_mask, graph.num_slots) for graph in graphs), strict=True)
        return jax.device_put(_stack(lists, masks, slots))


def stack_matrices(matrices: Sequence[Any]) -> Graph:
    """The stack of these adjacency matrices' graphs, without a trip to the device for each."""
    lists = [matrix_edges(matrix, self_loops=True, break_ties=False) for matrix in matrices]
    masks = [np.ones(matrix.shape[0], bool) for matrix in matrices]
    return _stack(lists, masks, [np.int32(0)] * len(matrices))


def _stack(lists: Sequence[Edges], masks: Sequence[Any], slots: Sequence[Any]) -> Graph:
    widths, vertices = _widths(lists, masks), max(map(len, masks))
    most_edges = max(len(edges.senders) for edges in lists)
    _check_stack(len(lists), max(most_edges, vertices * max(widths)))
    graphs = [
        Graph(edges, mask, count, *tabulate(edges.senders, edges.receivers, vertices, widths))
        for edges, mask, count in zip(lists, masks, slots, strict=True)
    ]
    return jax.tree.map(pad_and_stack, *graphs)


def _check_stack(graphs: int, edges_each: int) -> None:
    check_size(f"A stack of {graphs:,} graphs, padded to the largest,", edges=graphs * edges_each)


def _build(edges: Edges, num_vertices: int, num_slots: int) -> Graph:
    mask = np.ones(num_vertices, bool)
    tables = tabulate(edges.senders, edges.receivers, num_vertices, _widths([edges], [mask]))
    return jax.device_put(Graph(edges, mask, np.int32(num_slots), *tables))


def _widths(lists: Sequence[Edges], masks: Sequence[Any]) -> tuple[int, int]:
    """The incoming and outgoing table widths that suit all these graphs."""

    def width(ends: Sequence[np.ndarray]) -> int:
        pairs = zip(ends, masks, strict=True)
        return cheapest_width(np.concatenate([np.bincount(e, minlength=m.sum()) for e, m in pairs]))

    return width([edges.receivers for edges in lists]), width([edges.senders for edges in lists])


def _value_shape(values: np.ndarray | None) -> tuple[int, ...] | None:
    return None if values is None else values.shape[1:]


def _without_padding(edges: Edges) -> Edges:
    """A graph taken out of a stack still has that stack's padding edges."""
    real = edges.senders != PADDING
    return jax.tree.map(lambda values: values[real], edges)


def pad_and_stack(*arrays: np.ndarray) -> np.ndarray:
    """Integers are indices and are padded with `PADDING`; weights and masks get zero."""
    shape = [max(sizes) for sizes in zip(*(array.shape for array in arrays), strict=True)]
    dtype = jax.dtypes.canonicalize_dtype(arrays[0].dtype)
    stacked = np.full((len(arrays), *shape), PADDING if dtype.kind == "i" else 0, dtype)
    for index, array in enumerate(arrays):
        stacked[index, ...][tuple(map(slice, array.shape))] = array
    return stacked
