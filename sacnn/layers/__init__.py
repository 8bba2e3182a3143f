"""Flax modules, one operator a file."""

from sacnn.layers.sa_conv import SAConv
from sacnn.layers.sa_graph_conv import SAGraphConv

__all__ = ["SAConv", "SAGraphConv"]
