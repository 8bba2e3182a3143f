"""A graph in a file: an adjacency matrix or an edge list, with or without a header."""

import dataclasses
import io
import re
from typing import Any

import numpy as np
import scipy.sparse

from sacnn.data.formats.files import Entry, reading
from sacnn.data.formats.labels import match_key, numbered
from sacnn.data.formats.npz import read_arrays
from sacnn.data.formats.tables import Table, parse_numbers, read_table
from sacnn.errors import InputError
from sacnn.graph.builders import Adjacency

_INDEX_NAMES = ("", "id", "index", "unnamed: 0")
_ROLES = {
    **dict.fromkeys(("source", "src", "from", "sender", "senders", "origin"), 0),
    **dict.fromkeys(("target", "dst", "to", "receiver", "receivers", "destination"), 1),
    **dict.fromkeys(("weight", "weights"), 2),
}


def read_graph(
    entry: Entry, names: list[str], config: Any, skip_unknown: bool = False
) -> tuple[Adjacency, str]:
    """The adjacency of the vertices that have these names, and a note of how it was read.

    Args:
      config: the `data` group, for `encoding` and `directed`.
      skip_unknown: whether an edge list may have edges between other vertices too.
    """
    size = len(names)
    if entry.suffix in (".npy", ".npz"):
        table, matrix = _from_arrays(entry, size)
    else:
        table = read_table(entry, config.encoding, spaces=True)
        matrix = _as_matrix(table, names)
    if matrix is not None:
        if "adj" not in entry.name.name.lower():
            _refuse_distances(entry.name.name, entry.name)
        return _checked(matrix, names, entry), f"the graph is the adjacency matrix in {entry.name}"

    assert table is not None
    if table.shape[1] > 2 and match_key(table.cells[0, 0]) in _INDEX_NAMES:
        table = dataclasses.replace(table, columns=table.columns[:-1], cells=table.cells[:, 1:])
    if table.shape[1] not in (2, 3) and not _roles(table):
        raise InputError(
            f"{entry.name} has {table.shape[0]} rows of {table.shape[1]} cells. The data needs an "
            f"adjacency matrix of {size}×{size}, or an edge list of source, target and weight."
        )
    matrix = _checked(_edge_list(table, names, skip_unknown), names, entry)
    one_way = matrix.multiply(matrix.T).count_nonzero() == np.count_nonzero(matrix.diagonal())
    if one_way and not config.directed:
        note = (
            f"the graph is the edge list in {entry.name}, each edge both ways (see data.directed)"
        )
        return matrix.maximum(matrix.T), note
    return matrix, f"the graph is the edge list in {entry.name}, each edge from source to target"


def _from_arrays(entry: Entry, size: int) -> tuple[Table | None, Any]:
    arrays = read_arrays(entry)
    if "format" in arrays and "shape" in arrays:
        with reading(entry.name, ValueError, KeyError):
            matrix = scipy.sparse.load_npz(io.BytesIO(entry.read()))
    elif len(arrays) == 1:
        (matrix,) = arrays.values()
    else:
        raise InputError(f"{entry.name} must hold one array; it holds {', '.join(arrays)}.")
    if matrix.dtype.kind in "buif" and matrix.shape == (size, size):
        return None, matrix
    if scipy.sparse.issparse(matrix) or matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{entry.name} has shape {matrix.shape}; the data has {size} vertices.")
    edges = matrix.T if len(matrix) == 2 and matrix.shape[1] > 3 else matrix  # PyG's layout.
    columns = numbered(edges.shape[1])
    lines = np.arange(len(edges)) + 1
    return Table(str(entry.name), columns, edges.astype(str).astype(object), lines), None


def _as_matrix(table: Table, names: list[str]) -> np.ndarray | None:
    """The table's values in the order of `names`, if it is a matrix of their number."""
    size = len(names)
    has_header, has_index = (length - size for length in table.shape)
    if {has_header, has_index} - {0, 1} or _roles(table):
        return None
    body = table[has_header:]
    if table.shape[1] <= 3 and not _is_symmetric(body.cells[:, has_index:]):
        raise InputError(
            f"{table.source} is so small that it could be a matrix or an edge list. Give an edge "
            "list with the header source,target."
        )
    values = body.matrix(table.columns[has_index:])
    columns = _order(table.cells[0, has_index:], names, table) if has_header else slice(None)
    rows = _order(body.cells[:, 0], names, table) if has_index else columns
    return values[rows][:, columns]


def _is_symmetric(cells: np.ndarray) -> bool:
    values, is_text = parse_numbers(cells)
    return not is_text.any() and np.array_equal(values, values.T)


def _order(labels: np.ndarray, names: list[str], table: Table) -> Any:
    """Where each vertex is among a matrix's labels. Labels that name none of them are ignored."""
    places = {match_key(label): place for place, label in enumerate(labels)}
    if len(places) < len(labels):
        raise InputError(
            f"{table.source} is {table.shape[0]}×{table.shape[1]} for {len(names)} vertices, but "
            "its extra row or column does not name them."
        )
    missing = [name for name in names if match_key(name) not in places]
    if not missing:
        return [places[match_key(name)] for name in names]
    if len(missing) < len(names) and parse_numbers(labels)[1].any():
        raise InputError(f"{table.source} has no row and column for {missing[0]!r}.")
    return slice(None)


def _roles(table: Table) -> dict[int, str]:
    """The source, target and any weight column, if the first row names them."""
    header = zip(table.columns, map(match_key, table.cells[0]), strict=True)
    roles = {_ROLES[word]: column for column, word in header if word in _ROLES}
    return roles if {0, 1} <= roles.keys() else {}


def _edge_list(table: Table, names: list[str], skip_unknown: bool) -> Any:
    by_name = {match_key(name): number for number, name in enumerate(names)}
    roles, first = _roles(table), table.cells[0]
    is_text = parse_numbers(first)[1]
    names_nothing = not {*map(match_key, first)} & {*by_name}
    # pandas numbers the columns, which shows only if the vertices have names.
    is_numbered = first.tolist() == table.columns and parse_numbers(table.cells[1:2])[1].any()
    has_header = roles or is_text[2:].any() or (names_nothing and (is_text.all() or is_numbered))
    rest = [column for column in table.columns if column not in roles.values()]
    columns = [roles.get(role) or rest.pop(0) for role in range(min(table.shape[1], 3))]
    if not (table := table[1:] if has_header else table).shape[0]:
        raise InputError(f"{table.source} lists no edges.")
    if len(columns) == 3 and 2 not in roles and table.shape[1] > 3:
        raise InputError(f"{table.source} has several more columns. Name one of them weight.")
    if has_header and len(columns) == 3:
        _refuse_distances(first[int(columns[2])], table.source)

    cells = np.stack([table.column(column) for column in columns[:2]])
    keys = {cell: match_key(cell) for cell in set(cells.ravel().tolist())}
    by_number = {match_key(str(number)): number for number in range(len(names))}
    known = max(by_name, by_number, key=lambda known: sum(k in known for k in keys.values()))
    ends = np.reshape([known.get(keys[cell], -1) for cell in cells.ravel().tolist()], cells.shape)
    if not (kept := (ends >= 0).all(0)).all() and not (skip_unknown and known is by_name):
        row = kept.argmin()
        raise InputError(
            f"{table.source}, line {table.lines[row]}: {cells[ends[:, row].argmin(), row]!r} is "
            f"out of range. A vertex is a number from 0 to {len(names) - 1}, or a name in the data."
        )
    weights = table.numbers(columns[2]) if len(columns) == 3 else np.ones(table.shape[0])
    ends, weights = ends[:, kept], weights[kept]
    _, once, same = np.unique(
        ends[0] * len(names) + ends[1], return_index=True, return_inverse=True
    )
    if (differs := np.abs(weights - weights[once][same]) > 0).any():
        line = table.lines[kept][differs.argmax()]
        raise InputError(f"{table.source}, line {line}: this edge has another weight further up.")
    return scipy.sparse.coo_array((weights[once], tuple(ends[:, once])), (len(names),) * 2)


def _refuse_distances(name: str, source: object) -> None:
    if re.search("distance|cost|length|(?<![a-z])dist(?![a-z])", name, re.IGNORECASE):
        raise InputError(
            f"{source}: {name!r} grows as vertices get further apart, but a weight must shrink. "
            "Give its inverse under another name, or list the edges alone."
        )


def _checked(matrix: Any, names: list[str], entry: Entry) -> Adjacency:
    edges = scipy.sparse.coo_array(matrix.astype(np.float64))
    if not (valid := (edges.data >= 0) & np.isfinite(edges.data)).all():
        edge = valid.argmin()
        raise InputError(
            f"{entry.name}: the edge from {names[edges.row[edge]]} to {names[edges.col[edge]]} has "
            f"the weight {edges.data[edge]:g}. Weights must be finite and not negative."
        )
    adjacency = Adjacency(edges)
    adjacency.eliminate_zeros()
    return adjacency
