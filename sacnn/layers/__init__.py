"""Flax modules, one operator a file."""

from sacnn.layers.masked import MaskedBatchNorm, graph_max_pool, masked_mean
from sacnn.layers.sa_conv import SAConv
from sacnn.layers.sa_graph_conv import SAGraphConv

__all__ = ["MaskedBatchNorm", "SAConv", "SAGraphConv", "graph_max_pool", "masked_mean"]
