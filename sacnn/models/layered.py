"""The networks of Gama et al. (2018), which stay on one graph and need no pooling."""

import re

import flax.linen as nn
import jax
from jax import lax
from jax.typing import ArrayLike

from sacnn.errors import InputError
from sacnn.graph import Graph
from sacnn.graph.graclus import Pyramid
from sacnn.layers import ChebConv, NodeVaryingFilter
from sacnn.layers.layer import MAX_ORDER
from sacnn.models.convolutions import SHARED_GRAPH, undirected
from sacnn.models.initialisers import initialisers
from sacnn.models.network import DTYPES, Network

_LAYER = re.compile(r"(FC)\[(\d+)\]|(G[CL])\[(\d+),(\d+)\]")
_MAX_WIDTH = 2**16
# Where a GL layer's bias starts. It has one feature, so a vertex whose ReLU is shut goes unheard.
_GL_BIAS = 2.0


def parse_layers(text: str) -> list[tuple[str, list[int]]]:
    """`GC[5,32]-FC[100]` as [("GC", [5, 32]), ("FC", [100])]."""
    layers: list[tuple[str, list[int]]] = []
    for part in "".join(text.split()).upper().split("-"):
        if not (match := _LAYER.fullmatch(part)):
            raise InputError(
                "model.layers must be layers such as GL[10,15], GC[5,32] or FC[100], joined by "
                f"hyphens; got {text!r}."
            )
        kind, *digits = filter(None, match.groups())
        sizes = [*map(int, digits)]
        if min(sizes) < 1 or (kind != "GL" and sizes[-1] > _MAX_WIDTH):
            raise InputError(f"model.layers: {part} has a size outside 1 to {_MAX_WIDTH:,}.")
        if kind != "FC" and sizes[0] > MAX_ORDER:
            raise InputError(f"model.layers: {part} has more than {MAX_ORDER} taps.")
        if layers and layers[-1][0] == "FC" and kind != "FC":
            raise InputError(f"model.layers: {part} cannot follow FC, which leaves the graph.")
        layers.append((kind, sizes))
    return layers


class LayeredNetwork(Network):
    """The layers in `model.layers`, each followed by ReLU, and a dense readout. No batch norm.

    FC[m] is a dense layer of m units. GC[K, F] is a Chebyshev layer of K taps and F features.
    GL[K, B] is a hybrid node-varying filter of K taps, B groups and one feature.
    """

    domains = SHARED_GRAPH

    @nn.compact
    def __call__(self, x: jax.Array, pyramid: Pyramid, step: ArrayLike | None = None) -> jax.Array:
        x, layers = lax.collapse(x, 1, -1), parse_layers(self.config.layers)
        for number, (kind, sizes) in enumerate(layers):
            name = f"{kind.lower()}_{number}"
            if kind == "FC":
                x = self.apply_dense(name, lax.collapse(x, 1), sizes[0], step)
            else:
                x = self._graph_layer(kind, sizes, name)(x, pyramid.graphs[0])
            x = nn.relu(x)
            if kind == "GL" and all(later == "FC" for later, _ in layers[number + 1 :]):
                # The dense layer's bias could do the same, but it learns better on centred inputs.
                x -= _GL_BIAS * (self.config.init == "scaled")
        return self.apply_head(lax.collapse(x, 1), step)

    @nn.nowrap
    def check(self) -> None:
        super().check()
        for key in ("residual", "vertex_bias", "relative"):
            if self.config[key]:
                raise InputError(f"model.network=layered needs model.{key}=false.")

    @nn.nowrap
    def knows_vertices(self, layer: str) -> bool:
        return not layer.startswith("gc_")

    @nn.nowrap
    def poolings(self) -> int:
        return 0

    @nn.nowrap
    def describe(self) -> str:
        layers = (
            f"{kind}{sizes}".replace(" ", "") for kind, sizes in parse_layers(self.config.layers)
        )
        return f"{'-'.join(layers)} and a dense readout"

    @nn.nowrap
    def describe_layer(self) -> str:
        return f"FC is dense, GC Chebyshev, and GL node-varying on the {self.config.shift}"

    @nn.nowrap
    def prepare(self, graph: Graph) -> Graph:
        graph = undirected(graph)
        for kind, sizes in parse_layers(self.config.layers):
            if kind == "GL":
                graph = self._graph_layer(kind, sizes).prepare(graph)
        return graph

    @nn.nowrap
    def _graph_layer(self, kind: str, sizes: list[int], name: str | None = None) -> nn.Module:
        taps, size = sizes
        options = initialisers(self.config, "kernel_init", "bias_init")
        options |= {"name": name, "dtype": DTYPES[self.config.dtype]}
        if kind == "GC":
            return ChebConv(size, taps, **options)
        options.setdefault("bias_init", nn.initializers.constant(_GL_BIAS))
        return NodeVaryingFilter(taps=taps, groups=size, shift=self.config.shift, **options)
