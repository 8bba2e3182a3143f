"""Padded neighbour tables: an edge list laid out so that a sum over neighbours is dense."""

from typing import Any, NamedTuple

import numpy as np

type Indices = Any
"""An integer array: NumPy while a graph is being built, JAX afterwards."""

PADDING = -1
"""The index that stands for no vertex and no edge."""

_MAX_WIDTH = 128
# Each row is also mixed with the coefficients, which costs about as much as this many cells.
_ROW_COST = 8


class Table(NamedTuple):
    """Something for each of a vertex's edges, in rows of one width.

    Attributes:
      indices: [rows, width], with `PADDING` in unused cells. Row i is vertex i's. Hubs, whose
        edges do not fit in one row, get more rows after those.
      hubs: [rows - vertices] the vertex that owns each of the latter; `PADDING` if it is unused.
    """

    indices: Indices
    hubs: Indices


class Neighbourhoods(NamedTuple):
    """One set of edges, seen from both ends.

    Attributes:
      incoming: each receiver's senders. Values on edges are kept in this table's layout.
      outgoing: where each sender's edges are in the flattened `incoming`, which lets the
        backward pass gather instead of scatter.
    """

    incoming: Table
    outgoing: Table


def cheapest_width(degrees: np.ndarray) -> int:
    """The table width that takes least work for vertices of these degrees."""
    values, counts = np.unique(degrees, return_counts=True)
    widths = np.arange(1, _MAX_WIDTH + 1)
    rows = np.maximum(-(-values // widths[:, None]), 1) @ counts  # No vertex goes without a row.
    return int(widths[np.argmin(rows * (widths + _ROW_COST))])


def pack(ends: np.ndarray, rows: np.ndarray, width: int) -> np.ndarray:
    """Groups edges into rows by the vertex at one of their ends.

    Args:
      ends: [edges] the vertex that each edge is filed under.
      rows: [vertices] how many rows each vertex gets.
      width: cells in a row.

    Returns:
      [sum(rows), width] edge numbers, with `PADDING` in unused cells.
    """
    order = np.argsort(ends, kind="stable")
    degrees = np.bincount(ends, minlength=len(rows))
    gaps = rows * width - degrees
    gaps_before = np.cumsum(gaps) - gaps
    cells = np.full(rows.sum() * width, PADDING)
    cells[np.arange(len(ends)) + gaps_before[ends[order]]] = order
    return cells.reshape(-1, width)


def look_up(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`values[indices]`, with `PADDING` passed through."""
    return np.append(values, [PADDING])[indices]


def tabulate(
    senders: np.ndarray, receivers: np.ndarray, vertices: int, widths: tuple[int, int]
) -> tuple[Neighbourhoods, np.ndarray]:
    """Lays out an edge list in tables of the given incoming and outgoing widths.

    Returns:
      The tables, holding NumPy arrays, and the edge number in each incoming cell.
    """
    incoming, outgoing = _file(receivers, vertices, widths[0]), _file(senders, vertices, widths[1])
    edges = incoming.indices
    used = np.flatnonzero(edges != PADDING)
    cell_of_edge = np.empty_like(used)
    cell_of_edge[edges.flat[used]] = used
    incoming = incoming._replace(indices=look_up(senders, edges))
    outgoing = outgoing._replace(indices=look_up(cell_of_edge, outgoing.indices))
    return Neighbourhoods(incoming, outgoing), edges


def _file(ends: np.ndarray, vertices: int, width: int) -> Table:
    """The numbers of each vertex's edges."""
    rows = np.maximum(-(-np.bincount(ends, minlength=vertices) // width), 1)
    owners = np.repeat(np.arange(vertices), rows)
    order = np.argsort(np.diff(owners, prepend=-1) == 0, kind="stable")  # First rows first.
    return Table(pack(ends, rows, width)[order], owners[order[vertices:]])
