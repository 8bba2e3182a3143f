"""Adds a researcher's own parts, by name, from their config file. docs/extending.md shows how."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import flax.linen as nn
from ml_collections import ConfigDict

from sacnn.data.catalogue import CATALOGUE, Listing
from sacnn.data.kinds.arrays import from_function, read_npz
from sacnn.errors import InputError, choose
from sacnn.models import NETWORKS, Network, convolutions
from sacnn.ops.bases import BASES
from sacnn.ops.structures import STRUCTURES, Structure

_REGISTRIES: dict[str, dict[str, Any]] = {
    "model.conv": convolutions.CONVOLUTIONS,
    "model.structure": STRUCTURES,
    "model.basis": BASES,
    "model.network": NETWORKS,
    "data.name": CATALOGUE,
}
_BUILT_IN = {key: frozenset(registry) for key, registry in _REGISTRIES.items()}
_FILES: dict[tuple[str, str], str] = {}
_DOMAINS = {
    "grid": convolutions.GRID,
    "graph": convolutions.ANY_GRAPH,
    "shared graph": convolutions.SHARED_GRAPH,
}


def convolution[T](
    name: str,
    on: str,
    options: Callable[[ConfigDict], dict[str, Any]] = lambda config: {},
    *,
    per_vertex: bool = False,
) -> Callable[[T], T]:
    """Makes a Flax module a choice of `model.conv`. Its first field is the output channels.

    Args:
      on: `grid`, for a module that is called with x and has `kernel_size`; or `graph` or
        `shared graph`, for one that is called with x and a `Graph`. All need a field `dtype`.
      options: the `model` group -> the module's other options.
      per_vertex: whether its parameters belong to particular vertices or edges. If so,
        `train.start_from` takes them only from a run on the same graph.
    """
    domains = choose("on", on, _DOMAINS)
    if not callable(options):
        raise InputError(f"options must be a function of the model group; got {options!r}.")

    def method(layer: Any) -> convolutions.Method:
        _require_subclass(layer, nn.Module, "flax.linen.Module")
        needed = {"dtype", *["kernel_size"] * (on == "grid")}
        if missing := needed - {field.name for field in dataclasses.fields(layer)}:
            raise InputError(f"{layer.__name__} needs the field {' and '.join(sorted(missing))}.")
        return convolutions.Method(layer, domains, options, per_vertex=per_vertex)

    return _adder("model.conv", name, method)


def structure[T](name: str, initial_spread: float = 0.0) -> Callable[[T], T]:
    """Makes a rule a choice of `structure`.

    The rule maps (scores x_jᵀ M x_i, anchors, number of slots, input channels) to relations in
    [-1, 1], each from its own edge's score and anchor.

    Args:
      initial_spread: the scores' standard deviation at first. At 0, M starts at zero.
    """
    return _adder("model.structure", name, lambda rule: Structure("your own", rule, initial_spread))


def basis[T](name: str) -> Callable[[T], T]:
    """Makes a function (r [edges], order) -> [order, edges] a choice of `basis`."""
    return _adder("model.basis", name, lambda function: function)


def network[T](name: str) -> Callable[[T], T]:
    """Makes a subclass of `sacnn.Network` a choice of `model.network`."""
    return _adder(
        "model.network", name, lambda cls: _require_subclass(cls, Network, "sacnn.Network")
    )


def dataset[T](name: str) -> Callable[[T], T]:
    """Makes a function (the `data` group, seed) -> arrays a choice of `data.name`.

    The arrays are named as in an `.npz` file, with any shared graph as `adjacency`.
    """

    def listing(function: Callable[[ConfigDict, int], Mapping[str, Any]]) -> Listing:
        return Listing(read_npz, "", functools.partial(from_function, function))

    return _adder("data.name", name, listing)


def files_of_parts(settings: Mapping[str, Any]) -> list[str]:
    """The files that registered the parts which these settings choose."""
    return [file for (key, name), file in _FILES.items() if settings[key] == name]


def _adder[T](key: str, name: str, make_entry: Callable[[Any], Any]) -> Callable[[T], T]:
    if not isinstance(name, str) or not name:
        raise InputError(f'A new {key} needs a name, as in @register.basis("mine").')
    # A run of that name would otherwise open without the config, as a different network.
    if name in _BUILT_IN[key]:
        raise InputError(f"{key}={name} is built in. Give yours another name.")

    def add(part: T) -> T:
        if not callable(part):
            raise InputError(
                f"{key}={name} must be a function or a class; got {type(part).__name__}."
            )
        _REGISTRIES[key][name] = make_entry(part)
        _FILES[key, name] = inspect.stack(0)[1].filename
        return part

    return add


def _require_subclass(cls: Any, base: type, name: str) -> Any:
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{getattr(cls, '__name__', cls)} must be a subclass of {name}.")
    return cls
