"""Padded neighbour tables: an edge list laid out so that a sum over neighbours is dense."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

Indices: TypeAlias = Any
"""An integer array: NumPy while a graph is being built, JAX afterwards."""

PADDING = -1
"""The index that stands for no vertex and no edge."""

_MAX_WIDTH = 128
# Each row is also mixed with the coefficients, which costs about as much as this many cells.
_ROW_COST = 8


class Table(NamedTuple):
    """Something for each of a vertex's edges, in rows of one width.

    Attributes:
      indices: [rows, width], with `PADDING` in unused cells.
      owners: [rows] the vertex whose edges a row lists; `PADDING` in unused rows. A hub owns
        several rows and an edgeless vertex none. `None` when row i is vertex i's.
    """

    indices: Indices
    owners: Indices | None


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
    rows = -(-values // widths[:, None]) @ counts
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
    senders: np.ndarray, receivers: np.ndarray, widths: tuple[int, int]
) -> tuple[Neighbourhoods, np.ndarray]:
    """Lays out an edge list in tables of the given incoming and outgoing widths.

    Returns:
      The tables, holding NumPy arrays, and the edge number in each incoming cell.
    """
    edges_in, edges_out = _rows_of_edges(receivers, widths[0]), _rows_of_edges(senders, widths[1])
    used = np.flatnonzero(edges_in != PADDING)
    cell_of_edge = np.empty_like(used)
    cell_of_edge[edges_in.flat[used]] = used
    incoming = Table(look_up(senders, edges_in), look_up(receivers, edges_in[:, 0]))
    outgoing = Table(look_up(cell_of_edge, edges_out), look_up(senders, edges_out[:, 0]))
    return Neighbourhoods(incoming, outgoing), edges_in


def _rows_of_edges(ends: np.ndarray, width: int) -> np.ndarray:
    rows = -(-np.bincount(ends, minlength=1) // width)
    rows[0] += not rows.any()  # An empty table could not be indexed.
    return pack(ends, rows, width)
