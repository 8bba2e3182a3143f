"""Eigenvalues and eigenvectors of a graph, on the host."""

import numpy as np
import scipy  # Its parts load on first use, and most layers need none.

_MAX_DENSE_RADIUS = 200
_MAX_DENSE_BASIS = 4000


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
    order = np.argsort(labels, kind="stable")
    found = []
    for members in np.split(order, np.cumsum(np.bincount(labels))[:-1]):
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
    start = np.ones(len(labels))
    values = scipy.sparse.linalg.eigs(
        cycles.tocsr(), 1, which="LR", v0=start, tol=1e-5, return_eigenvectors=False
    )
    return values[0].real
