"""Structure-aware convolutional networks in JAX and Flax."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sacnn import register as register
    from sacnn.graph import Graph as Graph
    from sacnn.graph.builders import nearest_neighbours as nearest_neighbours
    from sacnn.graph.builders import skeleton as skeleton
    from sacnn.graph.graclus import Pyramid as Pyramid
    from sacnn.graph.graclus import coarsen as coarsen
    from sacnn.layers import *  # noqa: F403
    from sacnn.models import Network as Network
    from sacnn.train.run import load as load

# Names load on first use, so that `--help` needs no JAX and a layer needs no trainer.
_EXPORTS = {
    "sacnn.graph": ["Graph"],
    "sacnn.graph.builders": ["nearest_neighbours", "skeleton"],
    "sacnn.graph.graclus": ["Pyramid", "coarsen"],
    "sacnn.layers": [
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
        "from_conv",
        "graph_max_pool",
        "masked_mean",
    ],
    "sacnn.models": ["Network"],
    "sacnn.train.run": ["load"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}


def _load(name: str) -> Any:
    if name == "register":
        return importlib.import_module("sacnn.register")
    if name not in _HOMES:
        raise AttributeError(f"module 'sacnn' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, "register"})


# A type checker would take the first as exporting nothing, and the second as allowing any name.
if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)
    __getattr__ = _load
