"""Structure-aware convolutional networks in JAX and Flax."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sacnn.graph import Graph
    from sacnn.layers import SAConv, SAGraphConv
    from sacnn.train.run import load

__all__ = ["Graph", "SAConv", "SAGraphConv", "load"]

# Names load on first use, so that `--help` needs no JAX and a layer needs no trainer.
_HOMES = {
    "Graph": "sacnn.graph",
    "SAConv": "sacnn.layers",
    "SAGraphConv": "sacnn.layers",
    "load": "sacnn.train.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sacnn' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
