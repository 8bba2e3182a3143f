"""A pyramid as named arrays, which is how a run folder keeps it."""

from collections.abc import Mapping
from typing import Any

import jax

from sacnn.graph.graclus import Pyramid
from sacnn.graph.graph import Graph

_EDGE_FIELDS = ("senders", "receivers", "weights", "features")


def to_arrays(pyramid: Pyramid) -> dict[str, Any]:
    arrays = {f"clusters_{level}": table for level, table in enumerate(pyramid.clusters)}
    for level, graph in enumerate(jax.device_get(pyramid.graphs)):
        arrays[f"vertices_{level}"] = len(graph.vertex_mask)
        for name in _EDGE_FIELDS:
            if (values := getattr(graph.edges, name)) is not None:
                arrays[f"{name}_{level}"] = values[~graph.edges.added]
        arrays |= {f"cache_{level}_{key}": values for key, values in (graph.cache or {}).items()}
    return {"levels": len(pyramid.graphs), **arrays}


def from_arrays(arrays: Mapping[str, Any]) -> Pyramid:
    graphs = []
    for level in range(arrays["levels"]):
        fields: Any = {name: arrays.get(f"{name}_{level}") for name in _EDGE_FIELDS}
        graph = Graph.from_edges(
            **fields, num_vertices=arrays[f"vertices_{level}"], break_ties=True
        )
        prefix = f"cache_{level}_"
        cache = {key.removeprefix(prefix): v for key, v in arrays.items() if key.startswith(prefix)}
        graphs.append(graph._replace(cache=jax.device_put(cache) or None))
    clusters = tuple(arrays[f"clusters_{level}"] for level in range(len(graphs) - 1))
    return Pyramid(tuple(graphs), jax.device_put(clusters))
