"""Finds the graph that `data.graph` asks for."""

from typing import Any, NamedTuple

from ml_collections import ConfigDict

from sacnn.data.examples import Source, Split, digest
from sacnn.data.formats.adjacency import read_graph
from sacnn.data.formats.files import single_file
from sacnn.data.kinds import Encoder
from sacnn.errors import InputError, local_path
from sacnn.graph.builders import METRICS, nearest_neighbours

RULES = (*METRICS, "position")


class SharedGraph(NamedTuple):
    """The graph that all examples share.

    Attributes:
      adjacency: `None` on a grid, or if each example has its own.
      sha256: its digest, if it came from a file.
      notes: what to say of it.
      positions: [vertices, axes], if the vertices are pixels that were joined by position.
    """

    adjacency: Any = None
    sha256: str = ""
    notes: tuple[str, ...] = ()
    positions: Any = None


def shared_graph(
    source: Source, encoder: Encoder, train: Split, config: ConfigDict, built: Any = None
) -> SharedGraph:
    """The graph in `data.graph`, or else the source's, or else the encoder's usual one.

    Args:
      built: the adjacency of an earlier launch of this run, which saves searching for neighbours.
    """
    if train.graphs is not None:
        if config.graph:
            raise InputError("Each example has its own graph, so data.graph must be left empty.")
        return SharedGraph(notes=("each example has its own graph",))
    choice = config.graph or ("" if source.adjacency is not None else encoder.default_graph)
    if choice in RULES and built is not None:
        return SharedGraph(built, notes=(f"the graph, by {choice}, is the run folder's",))
    if choice in RULES:
        points = encoder.points(train.inputs, choice, config)
        k = min(config.neighbours, len(points) - 1)
        nodes = nearest_neighbours(
            points, config.neighbours, choice.replace("position", "euclidean")
        )
        note = f"the graph joins each vertex to its {k} nearest by {choice}"
        positions = points if choice == "position" else None
        return SharedGraph(encoder.spread(nodes, given=False), "", (note,), positions)
    if choice:
        if not (path := local_path("data.graph", choice)).is_file():
            raise InputError(f"data.graph must be a file or one of {', '.join(RULES)}; got {path}.")
        names = encoder.node_names()
        given, note = read_graph(single_file(path), names, config, encoder.allows_other_nodes)
    elif source.adjacency is not None:
        given, note = source.adjacency
    else:
        return SharedGraph()
    sha256 = digest([given.indptr.astype(int), given.indices.astype(int), given.data])
    return SharedGraph(encoder.spread(given, given=True), sha256, (note,))


def largest_neighbourhood(adjacency: Any) -> int:
    """The most edges into one vertex, with its self loop."""
    edges = adjacency != 0
    return int((edges.sum(0) - edges.diagonal()).max()) + 1
