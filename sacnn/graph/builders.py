"""Makes adjacency matrices for data that comes without a graph. None is ever dense."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from sacnn.errors import InputError, choose
from sacnn.graph.checks import check_count, real_array
from sacnn.graph.edges import MAX_EDGES, MAX_VERTICES, check_size, square_matrix

Adjacency: TypeAlias = scipy.sparse.csr_array  # noqa: UP040  # A `type` could not be called.
"""[vertices, vertices], where [j, i] is the weight of the edge j -> i."""

# Heavier than a bone, so that a joint's first neighbours are its own past and future, and
# coarsening shortens a clip before it merges joints.
TIME_WEIGHT = 8.0


def nearest_neighbours(points: ArrayLike, k: int, metric: str = "euclidean") -> Adjacency:
    """Gives each vertex an edge from each of the k others that are nearest to it.

    Args:
      points: [vertices, dimensions].
      metric: `euclidean` or `cosine`, whose weights are a Gaussian of the distance; or
        `correlation`, whose weights are its absolute value. A point that has no direction (zero
        for `cosine`, constant for `correlation`) gets no edges.
    """
    search = choose("metric", metric, METRICS)
    points = real_array("points", points)
    if points.ndim != 2 or 0 in points.shape:
        raise InputError(f"points must be [vertices, dimensions]; got shape {points.shape}.")
    count, k = len(points), check_count("k", k, MAX_EDGES)
    check_size(f"The graph of each point's {k:,} nearest", count, count * min(k, count - 1))
    points = points.astype(np.float64, copy=False)
    # Larger ones could overflow when they are squared.
    if not (finite := (abs(points) <= np.finfo(np.float32).max).all(1)).all():
        raise InputError(f"points must be finite in float32; point {finite.argmin()} is not.")
    vertices, neighbours, weights = search(points, k)
    receivers = np.broadcast_to(vertices[:, None], neighbours.shape)
    real = weights > 0
    ends = vertices[neighbours[real]], receivers[real]
    return Adjacency((weights[real], ends), shape=(count, count))


def skeleton(bones: Any, frames: int) -> Adjacency:
    """A skeleton in each frame, with each joint joined to itself in the frames on either side.

    Args:
      bones: the [joints, joints] adjacency of one frame. Vertex `frame * joints + joint`.
    """
    bones = Adjacency(square_matrix("bones", bones), dtype=float)
    frames, joints = check_count("frames", frames, MAX_VERTICES), bones.shape[0]
    edges = frames * bones.nnz + 2 * (frames - 1) * joints
    check_size(f"A skeleton in {frames:,} frames", frames * joints, edges)
    if not (np.isfinite(bones.data) & (bones.data >= 0)).all():
        raise InputError("bones must be finite and not negative.")
    steps = scipy.sparse.eye_array(frames + 1, k=1).tocsr()[:frames, :frames]
    across_time = scipy.sparse.kron(steps + steps.T, scipy.sparse.eye_array(joints))
    within_frames = scipy.sparse.kron(scipy.sparse.eye_array(frames), bones)
    return Adjacency(within_frames + TIME_WEIGHT * (bones.max() or 1) * across_time)


_Found = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The vertices searched [n], and their neighbours' places among them and weights, each [n, k]."""


def _euclidean(points: np.ndarray, k: int) -> _Found:
    neighbours, distances = _search(points, points, k)
    return np.arange(len(points)), neighbours, _gaussian(distances)


def _cosine(points: np.ndarray, k: int) -> _Found:
    vertices, directions = _directions(points)
    return vertices, *_euclidean(directions, k)[1:]


def _correlation(points: np.ndarray, k: int) -> _Found:
    shifted = points - points[:, :1]  # Exactly zero for a constant point.
    vertices, directions = _directions(shifted - shifted.mean(1, keepdims=True))
    # A strong negative correlation is nearness to the opposite point.
    neighbours, distances = _search(np.concatenate([directions, -directions]), directions, k)
    return vertices, neighbours % max(len(vertices), 1), np.round(1 - distances**2 / 2, 12)


METRICS = {"euclidean": _euclidean, "cosine": _cosine, "correlation": _correlation}


def _directions(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.linalg.norm(points, axis=1)
    vertices = np.flatnonzero(lengths)
    return vertices, points[vertices] / lengths[vertices, None]


def _search(candidates: np.ndarray, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Two of [points, k]: the nearest candidates, other than the one of the point's own number."""
    from sklearn.neighbors import NearestNeighbors  # Slow to import.

    count = len(points)
    if (k := min(k, count - 1)) < 1:
        return np.zeros((count, 0), int), np.zeros((count, 0))
    # Points of few dimensions are sought in a tree, which stays in cache if near ones follow
    # each other.
    is_worth_sorting = points.shape[1] <= 15 and count > 10_000
    order = scipy.spatial.KDTree(points).indices if is_worth_sorting else np.arange(count)
    search = NearestNeighbors(n_neighbors=k + 1, n_jobs=-1).fit(candidates)
    distances, found = (rows[order.argsort()] for rows in search.kneighbors(points[order]))
    others = found != np.arange(count)[:, None]
    others[others.all(1), -1] = False  # Among many copies of a point, it may not find itself.
    return found[others].reshape(count, k), distances[others].reshape(count, k)


def _gaussian(distances: np.ndarray) -> np.ndarray:
    """Its tail is cut off at a small weight, so that an outlier keeps its edges."""
    width = distances[:, -1].mean() if distances.size else 0
    return np.exp(-np.minimum((distances / (width or 1)) ** 2, 50))
