"""Flax modules, one operator a file."""

from sacnn.layers.active_conv import ActiveConv
from sacnn.layers.cheb_conv import ChebConv
from sacnn.layers.classic_conv import ClassicConv
from sacnn.layers.deformable_conv import DeformableConv
from sacnn.layers.dynamic_filter import DynamicFilterConv
from sacnn.layers.edge_conditioned import EdgeConditionedConv
from sacnn.layers.gcn_conv import GCNConv
from sacnn.layers.locally_connected import LocallyConnected
from sacnn.layers.masked import MaskedBatchNorm, graph_max_pool, masked_mean
from sacnn.layers.monet_conv import MoNetConv
from sacnn.layers.node_varying import NodeVaryingFilter
from sacnn.layers.sa_conv import SAConv
from sacnn.layers.sa_graph_conv import SAGraphConv
from sacnn.layers.separable_conv import SeparableConv
from sacnn.layers.spectral_conv import SpectralConv

__all__ = [
    "ActiveConv",
    "ChebConv",
    "ClassicConv",
    "DeformableConv",
    "DynamicFilterConv",
    "EdgeConditionedConv",
    "GCNConv",
    "LocallyConnected",
    "MaskedBatchNorm",
    "MoNetConv",
    "NodeVaryingFilter",
    "SAConv",
    "SAGraphConv",
    "SeparableConv",
    "SpectralConv",
    "graph_max_pool",
    "masked_mean",
]
