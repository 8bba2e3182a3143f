"""The convolutions that `model.conv` can name, and the initialisations of `model.init`."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from sacnn.errors import InputError, choose
from sacnn.layers import SAConv, SAGraphConv
from sacnn.ops.bases import BASES
from sacnn.ops.structures import SPACINGS, STRUCTURES


@dataclasses.dataclass(frozen=True)
class Convolution:
    """A kind of layer: `make(features, name=, dtype=)` builds one."""

    make: Callable[..., nn.Module]
    description: str


def _paper_init(key: jax.Array, shape: tuple[int, ...], dtype: Any = jnp.float32) -> jax.Array:
    return jax.random.uniform(key, shape, dtype, -0.1, 0.1)


def initialisers(config: ConfigDict, *names: str) -> dict[str, Any]:
    """The named initialiser options of a layer; none where its own defaults are wanted."""
    choices = {"scaled": {}, "paper": dict.fromkeys(names, _paper_init)}
    return choose("model.init", config.init, choices)


def _structure_aware(config: ConfigDict, on_graph: bool) -> Convolution:
    size = config.kernel_size
    make = functools.partial(
        SAGraphConv if on_graph else functools.partial(SAConv, kernel_size=(size, size)),
        order=config.order,
        basis=config.basis,
        structure=config.structure,
        spacing=config.spacing,
        **initialisers(config, "kernel_init", "metric_init", "bias_init"),
    )
    label = STRUCTURES[config.structure].label
    return Convolution(
        make,
        f"structure-aware {'on the graph' if on_graph else f'{size}×{size}'}, "
        f"structure {config.structure} ({label}), "
        f"{config.basis} basis of order {config.order}, {config.spacing} spacing",
    )


def _classic(config: ConfigDict, on_graph: bool) -> Convolution:
    if on_graph:
        raise InputError("model.conv=classic needs a grid, and this data is on a graph.")
    size = config.kernel_size
    options = initialisers(config, "kernel_init", "bias_init")
    make = functools.partial(nn.Conv, kernel_size=(size, size), **options)
    return Convolution(make, f"classic {size}×{size}, no structure rule")


CONVOLUTIONS = {"sac": _structure_aware, "classic": _classic}


def make_convolution(config: ConfigDict, on_graph: bool) -> Convolution:
    """The convolution that `config`, the `model` group, asks for."""
    for key, choices in (("structure", STRUCTURES), ("basis", BASES), ("spacing", SPACINGS)):
        choose(f"model.{key}", config[key], choices)
    return choose("model.conv", config.conv, CONVOLUTIONS)(config, on_graph)
