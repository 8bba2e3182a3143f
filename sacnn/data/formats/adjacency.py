"""A graph in a file: an adjacency matrix, with or without names, or an edge list."""

import io
from typing import Any

import numpy as np
import scipy.sparse

from sacnn.data.formats import delimited, edge_lists
from sacnn.data.formats.files import Entry, reading
from sacnn.data.formats.labels import finder, match_key, numbered, tidy
from sacnn.data.formats.npy import read_arrays
from sacnn.data.formats.tables import Table, parse_numbers
from sacnn.errors import InputError
from sacnn.graph.builders import Adjacency
from sacnn.graph.edges import check_size

# SciPy trusts the arrays in a file, and fails in whichever way they lead it to.
_SPARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, NotImplementedError)


def read_graph(
    entry: Entry, names: list[str], config: Any, skip_unknown: bool = False
) -> tuple[Adjacency, str]:
    """The adjacency of the vertices that have these names, and a note of how it was read.

    Args:
      config: the `data` group, for `encoding` and `directed`.
      skip_unknown: whether an edge list may have edges between other vertices too.
    """
    if entry.suffix in (".npy", ".npz"):
        array = _read_array(entry, len(names))
        if array.dtype.kind in "buif" and array.shape == (len(names),) * 2:
            return _from_matrix(array, names, entry)
        table = _array_of_edges(array, entry, len(names))
    else:
        table = delimited.read_table(entry, config.encoding, spaces=True)
        if _is_matrix(table, names):
            values, lines = _in_order(table, names)
            adjacency, note = _from_matrix(values, names, entry, lines)
            return adjacency, "; ".join([note, *table.notes])

    adjacency = Adjacency(edge_lists.read_edges(table, names, skip_unknown))
    adjacency.eliminate_zeros()
    edges, way = adjacency > 0, "from source to target"
    one_way = edges.multiply(edges.T).count_nonzero() == np.count_nonzero(edges.diagonal())
    if one_way and not config.directed:
        adjacency, way = adjacency.maximum(adjacency.T), "both ways (see data.directed)"
    note = f"the graph is the edge list in {entry.name}, each edge {way}"
    return adjacency, "; ".join([note, *table.notes])


def _from_matrix(
    matrix: Any, names: list[str], entry: Entry, lines: np.ndarray | None = None
) -> tuple[Adjacency, str]:
    """`lines` says where each row is in a text file."""
    if "adj" not in entry.name.name.lower():
        edge_lists.refuse_distances(entry.name.name, entry.name)
    if scipy.sparse.issparse(matrix):
        check_size(str(entry.name), len(names), matrix.nnz)
        edges = scipy.sparse.coo_array(matrix.astype(np.float64))
        weights, ends = edges.data, edges.coords
    else:
        check_size(str(entry.name), len(names), int(np.count_nonzero(matrix)))
        weights = matrix[ends := np.nonzero(matrix)].astype(np.float64)

    def where(edge: int) -> str:
        return str(entry.name) if lines is None else f"{entry.name}, line {lines[ends[0][edge]]}"

    edge_lists.check_weights(weights, ends, names, where)
    adjacency = Adjacency((weights, ends), shape=matrix.shape)
    adjacency.eliminate_zeros()
    return adjacency, f"the graph is the adjacency matrix in {entry.name}"


def _read_array(entry: Entry, size: int) -> Any:
    """The one array in a file, dense or SciPy sparse."""
    arrays = read_arrays(entry)
    if len(arrays) == 1:
        return arrays.popitem()[1]
    if not {"format", "shape"} <= arrays.keys():
        raise InputError(f"{entry.name} must hold one array; it holds {', '.join(arrays)}.")
    if (shape := tuple(arrays["shape"].ravel()[:3].tolist())) != (size, size):
        raise InputError(f"{entry.name} has shape {shape}; the data has {size} vertices.")
    with reading(entry.name, *_SPARSE_ERRORS):
        matrix = scipy.sparse.load_npz(io.BytesIO(entry.read()))
        if matrix.format in ("csr", "csc", "bsr"):
            _check_pointers(matrix)
    if matrix.dtype.kind not in "buif":
        raise InputError(f"{entry.name} must hold real numbers; got {matrix.dtype}.")
    return matrix


def _check_pointers(matrix: Any) -> None:
    """SciPy's C code follows them out of bounds, and its own check skips an empty matrix."""
    if (np.diff(matrix.indptr) < 0).any():
        raise ValueError("its index pointers fall.")
    matrix.check_format(full_check=True)


def _array_of_edges(array: np.ndarray, entry: Entry, size: int) -> Table:
    is_pygs = array.ndim == 2 and len(array) == 2 and array.shape[1] > 3
    edges = array.T if is_pygs else array
    is_narrow = edges.ndim == 2 and (edges.shape[1] <= 3 or edges.dtype.kind == "U")
    if not is_narrow or not edges.size or edges.dtype.kind not in "uifSU":
        raise InputError(
            f"{entry.name} has shape {array.shape} of {array.dtype}. The data needs an adjacency "
            f"matrix of {size}×{size}, or an edge list of source, target and weight."
        )
    if edges.size > delimited.MAX_ROWS * min(edges.shape[1], 3):
        raise InputError(
            f"{entry.name} is over the limit of {delimited.MAX_ROWS:,} edges in a list. Save the "
            "graph with scipy.sparse.save_npz."
        )
    with reading(entry.name, UnicodeError):
        cells = edges.astype(str).astype(object)
    return Table(str(entry.name), numbered(edges.shape[1]), cells, np.arange(len(edges)) + 1)


def _is_matrix(table: Table, names: list[str]) -> bool:
    has_header, has_index = (length - len(names) for length in table.shape)
    if {has_header, has_index} - {0, 1} or edge_lists.named_roles(table):
        return False
    if has_header and not has_index and edge_lists.has_index(table, names):
        return False
    if table.shape[1] <= 3:
        values, is_text = parse_numbers(table.cells[has_header:, has_index:])
        if is_text.any() or not np.array_equal(values, values.T):
            raise InputError(
                f"{table.source} is so small that it could be a matrix or an edge list. Give an "
                "edge list with the header source,target."
            )
    return True


def _in_order(table: Table, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """A matrix's values in the order of `names`, and the line of each row."""
    has_header, has_index = (length - len(names) for length in table.shape)
    header, body = table.cells[0, has_index:], table[has_header:]
    values = body.matrix(table.columns[has_index:])
    labels = [header] * has_header + [body.cells[:, 0]] * has_index
    orders = [_places(cells, names, table) for cells in labels] or [slice(None)]
    columns, rows = orders[0], orders[-1]  # Names on one side order both.
    if orders == [slice(None)] * 2:
        across, down = ([*map(match_key, cells)] for cells in labels)
        if across != down and set(across) == set(down):
            raise InputError(
                f"{table.source} has its rows and columns in different orders, and their names "
                "are not the data's."
            )
    return values[rows][:, columns], body.lines[rows]


def _places(cells: np.ndarray, names: list[str], table: Table) -> Any:
    """Where each vertex is among a matrix's labels. Labels that name none of them are ignored."""
    labels = [*map(tidy, cells)]
    places = [*map(finder(labels), names)]
    if None not in places and len(set(places)) == len(places):
        return places
    values, is_text = parse_numbers(cells)
    is_count = not is_text.any() and np.array_equal(values, values[0] + np.arange(len(values)))
    # A matrix that has one vertex too many would pass for one with a row and a column of names.
    is_square = table.shape[0] == table.shape[1]
    has_corner = is_square and np.isfinite(parse_numbers(table.cells[0, :1])[0][0])
    are_weights = not is_text.any() and (has_corner or (values != np.floor(values)).any())
    if len(set(map(match_key, labels))) < len(labels) or (are_weights and not is_count):
        raise InputError(
            f"{table.source} is {table.shape[0]}×{table.shape[1]} for {len(names)} vertices, but "
            "its extra row or column does not name them."
        )
    if None in places and set(places) != {None} and is_text.any():
        missing = names[places.index(None)]
        raise InputError(f"{table.source} has no row and column for {missing!r}.")
    return slice(None)
