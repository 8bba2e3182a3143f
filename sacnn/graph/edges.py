"""A checked edge list on the host, and the slot that each edge takes at its receiver."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sacnn.errors import InputError
from sacnn.graph.checks import check_count, real_array
from sacnn.graph.tables import PADDING

# Within these, the cells of a neighbour table can be numbered in int32.
MAX_VERTICES = 20_000_000
MAX_EDGES = 400_000_000


class Edges(NamedTuple):
    """Values on the edges `senders[e] -> receivers[e]`; each field is [edges] unless noted.

    Attributes:
      senders, receivers: vertex indices; -1 on the edges that pad a stack.
      weights: not negative; 0 on padding.
      slots: the sender's place among the receiver's neighbours, counted from 0.
      added: true on the self loops that the user did not give.
      relations: the user's own constants in [-1, 1], or `None`.
      features: [edges, features], or `None`.
    """

    senders: Any
    receivers: Any
    weights: Any
    slots: Any
    added: Any
    relations: Any
    features: Any


def check_size(what: str, vertices: int = 0, edges: int = 0) -> None:
    """Refuses a graph that is past the limits. Call it before anything of that size is made."""
    for unit, count, most in ("vertices", vertices, MAX_VERTICES), ("edges", edges, MAX_EDGES):
        if count > most:
            raise InputError(f"{what} has {count:,} {unit}, and the limit is {most:,}.")


def make_edges(
    senders: ArrayLike,
    receivers: ArrayLike,
    num_vertices: int,
    weights: ArrayLike | None,
    relations: ArrayLike | None,
    features: ArrayLike | None,
    *,
    self_loops: bool,
    break_ties: bool,
) -> Edges:
    """Checks the arguments of `Graph.from_edges`, since JAX would clamp a bad index silently."""
    num_vertices = check_count("num_vertices", num_vertices, MAX_VERTICES)
    if isinstance(senders, range):  # It takes no memory until it is an array.
        check_size("The graph", edges=len(senders))
    senders = real_array("senders", senders)
    if senders.ndim != 1:
        raise InputError(f"senders must be [edges]; got shape {senders.shape}.")
    check_size("The graph", edges=(count := len(senders)))
    senders = _indices("senders", senders, count, num_vertices)
    receivers = _indices("receivers", receivers, count, num_vertices)
    loops = np.zeros(0, int)
    if self_loops:
        loops = np.delete(np.arange(num_vertices), senders[senders == receivers])

    def require(name: str, values: np.ndarray, valid: np.ndarray, rule: str) -> None:
        if not valid.all():
            first = tuple(np.argwhere(~valid)[0])
            ends = f"from {np.take(senders, first[0])} to {np.take(receivers, first[0])}"
            raise InputError(f"{name} {rule}; the edge {ends} has {values[first]:.10g}.")

    def finite(name: str, values: ArrayLike, ndim: int = 1) -> np.ndarray:
        array = _numbers(name, values, count, ndim)
        require(name, array, abs(array) <= np.finfo(np.float32).max, "must be finite in float32")
        return array

    weights = finite("weights", np.ones(count) if weights is None else weights)
    require("weights", weights, weights >= 0, "must not be negative")
    # Ranked as they are kept, so that a graph rebuilt from its own edges has the same slots.
    weights = np.append(weights, np.ones(len(loops))).astype(np.float32)
    if relations is not None:
        relations = finite("relations", relations)
        require("relations", relations, abs(relations) <= 1, "must be in [-1, 1]")
        relations = np.append(relations, np.ones(len(loops)))
    if features is not None:
        features = np.pad(finite("features", features, ndim=2), ((0, len(loops)), (0, 0)))

    senders, receivers = np.append(senders, loops), np.append(receivers, loops)
    slots = _rank_neighbours(senders, receivers, weights, break_ties)
    added = np.arange(len(senders)) >= count
    return Edges(senders, receivers, weights, slots, added, relations, features)


def square_matrix(name: str, matrix: Any) -> Any:
    """An adjacency matrix that is within the limits: SciPy sparse if it was, or else NumPy."""
    import scipy.sparse  # Slow to import, and a layer can do without it.

    is_sparse = scipy.sparse.issparse(matrix)
    matrix = matrix if is_sparse else real_array(name, matrix)
    if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise InputError(f"{name} must be square and not empty; got shape {matrix.shape}.")
    check_size(name, vertices=matrix.shape[0])
    check_size(name, edges=matrix.nnz if is_sparse else int(np.count_nonzero(matrix)))
    return matrix


def matrix_edges(matrix: Any, *, self_loops: bool, break_ties: bool) -> Edges:
    """The edges of a dense or SciPy sparse adjacency matrix."""
    import scipy.sparse

    matrix = square_matrix("The adjacency matrix", matrix)
    if scipy.sparse.issparse(matrix):
        rows = scipy.sparse.csr_array(matrix, copy=True)  # `find` would sort every edge again.
        rows.sum_duplicates()
        rows.eliminate_zeros()
        (senders, receivers), weights = rows.nonzero(), rows.data
    else:
        senders, receivers = np.nonzero(matrix)
        weights = matrix[senders, receivers]
    options = {"self_loops": self_loops, "break_ties": break_ties}
    return make_edges(senders, receivers, matrix.shape[0], weights, None, None, **options)


def given_matrix(vertices: int, senders: Any, receivers: Any, weights: Any, added: Any) -> Any:
    """The SciPy sparse matrix of these fields of `Edges`, without padding or added loops."""
    import scipy.sparse

    given = (senders != PADDING) & ~added & (weights > 0)
    ends = senders[given], receivers[given]
    return scipy.sparse.csr_array((weights[given].astype(float), ends), (vertices,) * 2)


def _rank_neighbours(
    senders: np.ndarray, receivers: np.ndarray, weights: np.ndarray, break_ties: bool
) -> np.ndarray:
    """Slot 0 for a self loop; for a neighbour, one more than the number ranked above it."""
    others = np.flatnonzero(senders != receivers)
    # One key sorts by receiver and then by falling weight, as a float's bits rise with its size.
    keys = (receivers[others] << 32) + (2**31 - 1 - np.abs(weights[others]).view(np.int32))
    order = np.lexsort((senders[others], keys)) if break_ties else np.argsort(keys)
    others, keys = others[order], keys[order]
    new_receiver = np.diff(keys >> 32, prepend=-1) != 0
    new_rank = (np.diff(keys, prepend=-1) != 0) | break_ties

    def run_start(starts: np.ndarray) -> np.ndarray:
        return np.maximum.accumulate(np.arange(len(others)) * starts)

    slots = np.zeros(len(senders), int)
    slots[others] = 1 + run_start(new_rank) - run_start(new_receiver)
    return slots


def _indices(name: str, values: ArrayLike, count: int, num_vertices: int) -> np.ndarray:
    values = real_array(name, values)
    if values.dtype == bool and values.size:
        raise InputError(f"{name} must be vertex indices; got booleans.")
    indices = _numbers(name, values, count)
    valid = (indices >= 0) & (indices < num_vertices) & (indices == np.floor(indices))
    if not valid.all():
        raise InputError(
            f"{name} must be vertex indices from 0 to {num_vertices - 1}; "
            f"edge {valid.argmin()} has {indices[valid.argmin()]:.10g}."
        )
    return indices.astype(int)


def _numbers(name: str, values: ArrayLike, count: int, ndim: int = 1) -> np.ndarray:
    array = real_array(name, values)
    if array.ndim != ndim or len(array) != count:
        expected = f"({count},)" if ndim == 1 else f"({count}, any)"
        raise InputError(f"{name} must have shape {expected}, one an edge; got {array.shape}.")
    return array.astype(np.float64)
