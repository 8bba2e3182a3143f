"""Coarsens the data's graphs into one for each stage of a network."""

import numpy as np

from sacnn.data import Split
from sacnn.data.graphs import SharedGraph
from sacnn.graph import Graph
from sacnn.graph.graclus import Pyramid, coarsen, coarsen_matrices, with_offsets
from sacnn.models import Network


def make_pyramid(shared: SharedGraph, network: Network) -> Pyramid:
    """A shared graph for each stage of the network, ready for its layers.

    Its numbering is part of the data, so it may break ties.
    """
    graph = Graph.from_adjacency(shared.adjacency, break_ties=True)
    pyramid = coarsen(graph, network.poolings(), network.config.pairings, break_ties=True)
    if shared.positions is not None:
        pyramid = with_offsets(pyramid, shared.positions)
    return pyramid._replace(graphs=tuple(map(network.prepare, pyramid.graphs)))


def stack_graphs(split: Split, network: Network) -> Split:
    """Turns the examples' own adjacency matrices, if any, into one padded stack on the host."""
    if split.graphs is None or not split.size:
        return split
    stack = coarsen_matrices(
        split.graphs, network.poolings(), network.config.pairings, network.convolution.undirected
    )
    vertices = stack.graphs[0].vertex_mask.shape[-1]
    inputs = np.ascontiguousarray(split.inputs[:, :vertices])
    return split._replace(inputs=inputs, graphs=stack)
