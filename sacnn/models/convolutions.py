"""The convolutions that `model.conv` can name."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from ml_collections import ConfigDict

from sacnn import layers
from sacnn.errors import InputError
from sacnn.graph import Graph
from sacnn.models.initialisers import initialisers
from sacnn.models.problem import Domain
from sacnn.ops.structures import STRUCTURES

GRID = (Domain.GRID,)
SHARED_GRAPH = (Domain.SHARED_GRAPH,)
ANY_GRAPH = (Domain.SHARED_GRAPH, Domain.OWN_GRAPHS)


@dataclasses.dataclass(frozen=True)
class Convolution:
    """A kind of layer, with its options chosen: `make(features, name=, dtype=)` builds one.

    `Method` says what `undirected` and `per_vertex` mean.
    """

    make: Callable[..., nn.Module]
    description: str
    undirected: bool = False
    per_vertex: bool = False

    def prepare(self, graph: Graph) -> Graph:
        """A shared graph as the layer wants it, with whatever it can work out beforehand."""
        layer = self.make(1, dtype=jnp.float32)
        graph = undirected(graph) if self.undirected else graph
        return layer.prepare(graph) if hasattr(layer, "prepare") else graph


def undirected(graph: Graph) -> Graph:
    """The graph with each edge both ways, at the heavier of the two weights."""
    adjacency = graph.adjacency()
    return Graph.from_adjacency(adjacency.maximum(adjacency.T), break_ties=True)


@dataclasses.dataclass(frozen=True)
class Method:
    """How a config makes a `Convolution` of a Flax module.

    Attributes:
      domains: what data it can take.
      options: the `model` group -> the module's options, other than a grid's `kernel_size`.
      undirected: whether it is defined on undirected graphs, and so gets each edge both ways.
        So does a filter of the Laplacian.
      per_vertex: whether its parameters belong to particular vertices or edges, and so mean
        nothing on another graph, even one of the same size.
    """

    layer: type[nn.Module]
    domains: tuple[Domain, ...]
    options: Callable[[ConfigDict], dict[str, Any]] = lambda config: {}
    undirected: bool = False
    per_vertex: bool = False

    def __call__(self, config: ConfigDict, domain: Domain) -> Convolution:
        if domain not in self.domains:
            advice = " For pixels on a graph, set data.graph=position." * (domain is Domain.GRID)
            raise InputError(
                f"model.conv={config.conv} needs {' or '.join(d.value for d in self.domains)}, "
                f"and this data is on {domain.value}.{advice}"
            )
        options, size = self.options(config), config.kernel_size
        details = [f"{name} {value}" for name, value in options.items()]
        if domain is Domain.GRID:
            options = {"kernel_size": (size, size), **options}
            details = [f"{size}×{size}", *details]
        fields = {field.name for field in dataclasses.fields(self.layer)}
        starts = initialisers(config, *fields & {"kernel_init", "metric_init", "bias_init"})
        return Convolution(
            functools.partial(self.layer, **starts | options),
            ", ".join([f"{config.conv} ({self.layer.__name__})", *details]),
            self.undirected or options.get("shift") == "laplacian",
            self.per_vertex,
        )


def _from_keys(**keys: str) -> Callable[[ConfigDict], dict[str, Any]]:
    return lambda config: {option: config[key] for option, key in keys.items()}


def _structure_aware(config: ConfigDict, domain: Domain) -> Convolution:
    layer, where = layers.SAGraphConv, "on the graph"
    if domain is Domain.GRID:
        layer, where = layers.SAConv, f"{config.kernel_size}×{config.kernel_size}"  # type: ignore[assignment]
    options = _from_keys(order="order", basis="basis", structure="structure", spacing="spacing")
    return Convolution(
        Method(layer, (domain,), options)(config, domain).make,
        f"structure-aware {where}, "
        f"structure {config.structure} ({STRUCTURES[config.structure].label}), "
        f"{config.basis} basis of order {config.order}, {config.spacing} spacing",
    )


class HybridFilter(layers.NodeVaryingFilter):
    """Takes `groups` as the most, since pooling may leave a graph with fewer vertices."""

    @nn.nowrap
    def _group_count(self, vertices: int) -> int:
        return min(self.groups, vertices)  # type: ignore[type-var,return-value]


# `model.order` gives each graph method as many weight matrices as the structure-aware layer has.
CONVOLUTIONS: dict[str, Callable[[ConfigDict, Domain], Convolution]] = {
    "sac": _structure_aware,
    "classic": Method(layers.ClassicConv, GRID),
    "separable": Method(layers.SeparableConv, GRID),
    "active": Method(layers.ActiveConv, GRID),
    "deformable": Method(layers.DeformableConv, GRID),
    "lcn": Method(layers.LocallyConnected, SHARED_GRAPH, per_vertex=True),
    "dfn": Method(layers.DynamicFilterConv, ANY_GRAPH, _from_keys(kernels="order")),
    "ecc": Method(layers.EdgeConditionedConv, ANY_GRAPH, _from_keys(kernels="order")),
    "monet": Method(layers.MoNetConv, ANY_GRAPH, _from_keys(kernels="order")),
    "spectral": Method(
        layers.SpectralConv, SHARED_GRAPH, _from_keys(order="order", eigenvectors="eigenvectors")
    ),
    "cheb": Method(layers.ChebConv, ANY_GRAPH, _from_keys(order="order"), undirected=True),
    "gcn": Method(layers.GCNConv, ANY_GRAPH, undirected=True),
    "lsi": Method(layers.NodeVaryingFilter, SHARED_GRAPH, _from_keys(taps="order", shift="shift")),
    "nvgf": Method(
        HybridFilter,
        SHARED_GRAPH,
        _from_keys(taps="order", groups="groups", shift="shift"),
        per_vertex=True,
    ),
}
