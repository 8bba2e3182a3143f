"""Sorts vertices into the groups of a hybrid node-varying filter (Gama et al. 2018)."""

import numpy as np
import scipy  # Its parts load on first use, and most layers need none.


def degree_groups(adjacency: scipy.sparse.csr_array, count: int) -> np.ndarray:
    """[vertices] each vertex's group. The groups are numbered in the order of their leaders.

    The `count` vertices of highest weighted degree lead. Another vertex joins the leader to which
    it has the heaviest edge; failing that, the fewest hops; failing that, the first leader. In
    every tie the higher degree comes first, and then the lower index. Self loops are left out,
    and a pair of opposite edges counts as the heavier one.
    """
    edges = adjacency.maximum(adjacency.T)
    edges = scipy.sparse.csr_array(edges - scipy.sparse.diags_array(edges.diagonal()))
    leaders = np.argsort(-edges.sum(1).astype(np.float32), kind="stable")[:count]

    ranks = _nearest(edges, leaders)
    direct = edges[:, leaders].tocoo()
    order = np.lexsort((direct.col, -direct.data, direct.row))
    followers, first = np.unique(direct.row[order], return_index=True)
    ranks[followers] = direct.col[order][first]
    ranks[leaders] = np.arange(count)
    return leaders.argsort().argsort()[ranks]


def _nearest(edges: scipy.sparse.csr_array, leaders: np.ndarray) -> np.ndarray:
    """[vertices] the rank of the first leader among those fewest hops away; 0 if there is none."""
    size, count = edges.shape[0], len(leaders)
    # One search from a new vertex: a hop costs `count`, and the way to a leader its rank + 1.
    ways = np.arange(count) + 1.0, (np.zeros(count, int), leaders)
    entrances = scipy.sparse.csr_array(ways, (1, size))
    extended = scipy.sparse.vstack([count * (edges > 0), entrances], "csr")
    extended.resize(size + 1, size + 1)
    extended.indices, extended.indptr = np.int32(extended.indices), np.int32(extended.indptr)
    costs = scipy.sparse.csgraph.dijkstra(extended, indices=size)[:size]
    return (np.nan_to_num(costs, posinf=1).astype(int) - 1) % count
