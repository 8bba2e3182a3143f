"""Eigenvalues and eigenvectors of a graph, on the host."""

import contextlib

import numpy as np
import scipy  # Its parts load on first use, and most layers need none.

_MAX_DENSE_RADIUS = 200
_MAX_DENSE_BASIS = 4000
_MAX_RESTARTS = 1000


def laplacian_basis(adjacency: scipy.sparse.csr_array, count: int) -> np.ndarray:
    """[vertices, count]: the smoothest eigenvectors of I - D^-½ A D^-½, the smoothest first.

    A directed graph is made undirected, with the heavier weight of each pair of edges.
    """
    adjacency, size = adjacency.maximum(adjacency.T), adjacency.shape[0]
    degrees = adjacency.sum(0)
    scale = scipy.sparse.diags_array(np.where(degrees > 0, degrees, np.inf) ** -0.5)
    # 2I - L has the same eigenvectors, and the smoothest have its largest eigenvalues.
    flipped = scipy.sparse.eye_array(size) + scale @ adjacency @ scale

    # Each component is solved alone, since Lanczos can miss the copies of a repeated eigenvalue.
    _, labels = scipy.sparse.csgraph.connected_components(adjacency)
    # All that have an edge tie for the smoothest vector, and all lone vertices tie too. So only the
    # first few of each can have a place.
    has_edge = np.bincount(labels, degrees) > 0
    found = []
    for label in np.union1d(np.flatnonzero(has_edge)[:count], np.flatnonzero(~has_edge)[:count]):
        members = np.flatnonzero(labels == label)
        values, vectors = _largest(flipped[members][:, members], min(count, len(members)))
        found += [(value, members, vector) for value, vector in zip(values, vectors.T, strict=True)]
    found.sort(key=lambda pair: -round(pair[0], 10))
    basis = np.zeros((size, count))
    for column, (_, members, vector) in enumerate(found[:count]):
        basis[members, column] = vector
    return basis


def _largest(matrix: scipy.sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    size = matrix.shape[0]
    if size <= max(_MAX_DENSE_BASIS, 2 * count):
        return scipy.linalg.eigh(matrix.toarray(), subset_by_index=(size - count, size - 1))
    start = np.random.default_rng(0).normal(size=size)
    return scipy.sparse.linalg.eigsh(matrix, count, which="LA", v0=start, tol=1e-6)


def spectral_radius(adjacency: scipy.sparse.csr_array) -> np.ndarray:
    """[] λ_max. A graph with no cycle has none above 0, and gives its largest weight, or 1."""
    _, labels = scipy.sparse.csgraph.connected_components(adjacency, connection="strong")
    cycles = adjacency.tocoo(copy=True)  # Edges between components change no eigenvalue.
    cycles.data *= labels[cycles.row] == labels[cycles.col]
    if not cycles.data.any():
        return np.asarray(adjacency.max() or 1)
    if len(labels) <= _MAX_DENSE_RADIUS:
        return np.abs(np.linalg.eigvals(cycles.toarray())).max()
    options = {"v0": np.ones(len(labels)), "tol": 1e-5, "maxiter": _MAX_RESTARTS}
    with contextlib.suppress(scipy.sparse.linalg.ArpackNoConvergence):
        (value,) = scipy.sparse.linalg.eigs(
            cycles.tocsr(), 1, which="LR", return_eigenvectors=False, **options
        )
        if abs(value.imag) <= 1e-5 * value.real:  # λ_max is real, and its neighbours need not be.
            return value.real
    return _bisect_radius(cycles.tocsc())


def _bisect_radius(adjacency: scipy.sparse.csc_array) -> np.ndarray:
    """For graphs like a one-way ring, whose eigenvalues are too alike in size for Arnoldi.

    σ is above λ_max just when (σI - A)⁻¹ 1, which is then Σ_k A^k 1 / σ^(k+1), is positive.
    """
    size, low, high = adjacency.shape[0], 0.0, adjacency.sum(0).max()
    identity = scipy.sparse.eye_array(size, format="csc")
    while high - low > 1e-6 * high:
        middle = (low + high) / 2
        sums = scipy.sparse.linalg.spsolve(middle * identity - adjacency, np.ones(size))
        low, high = (low, middle) if (sums > 0).all() else (middle, high)
    return np.asarray(high)
