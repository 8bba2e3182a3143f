"""Starts a run from another's weights, which may have been trained on another graph or task."""

import dataclasses
from typing import Any

import jax
from ml_collections import ConfigDict

from sacnn.data import DatasetInfo
from sacnn.data.catalogue import existing
from sacnn.data.examples import digest
from sacnn.errors import InputError
from sacnn.graph.graclus import Pyramid
from sacnn.layers import SAConv
from sacnn.models import Network
from sacnn.train.checkpoints import chosen_variables
from sacnn.train.folder import RunFolder

_OUTPUT_LAYERS = ("head", "norm_clusters", "sharpness")


@dataclasses.dataclass(frozen=True)
class Transfer:
    """What a run takes from another.

    Attributes:
      params: the parameters that were taken, by names such as `conv_0_0/bias`.
      fresh: why each other layer, or parameter of a layer, starts from its initial values.
      sha256: a digest of all the other run's parameters.
    """

    params: dict[str, Any]
    fresh: dict[str, str]
    sha256: str

    def into(self, params: dict[str, Any]) -> dict[str, Any]:
        return jax.tree.map_with_path(lambda path, own: self.params.get(_name(path), own), params)

    def to_json(self) -> dict[str, Any]:
        sizes = {name: values.size for name, values in self.params.items()}
        return {"sha256": self.sha256, "taken": sizes, "fresh": self.fresh}


class Donor:
    """The run that `train.start_from` names."""

    def __init__(self, config: ConfigDict) -> None:
        folder = RunFolder(existing("train.start_from", config.train.start_from))
        self._path, self._info = folder.path, folder.dataset_info()
        self._pyramid, self._params = folder.pyramid(), chosen_variables(folder)["params"]
        theirs = folder.config().model
        self._is_upgrade = (theirs.conv, config.model.conv) == ("classic", "sac")
        # Arrays of one name and shape would mean something else.
        layer_keys = ["conv", *["basis"] * (theirs.conv == "sac")]
        upgrade_keys = ["kernel_size", "residual"]  # Or it would not start as the old one ended.
        for key in ("network", *(upgrade_keys if self._is_upgrade else layer_keys)):
            if theirs[key] != config.model[key]:
                raise InputError(
                    f"train.start_from: {self._path} has model.{key}={theirs[key]}, and this run "
                    f"{config.model[key]}. They must be the same."
                )

    def give(
        self, model: Network, shapes: dict[str, Any], info: DatasetInfo, pyramid: Pyramid | None
    ) -> Transfer:
        """The layers that have the same name, shape and meaning in both runs."""
        same_vertices = _vertices(info, pyramid) == _vertices(self._info, self._pyramid)
        same_targets = _targets(info) == _targets(self._info)
        theirs = _upgraded(self._params, model) if self._is_upgrade else self._params
        params: dict[str, Any] = {}
        fresh = {}
        for layer, wanted in shapes.items():
            offered = _by_name({layer: theirs.get(layer, {})})
            wanted = _by_name({layer: wanted})
            if not (common := [name for name in wanted if name in offered]):
                fresh[layer] = "not in that run"
            elif not same_vertices and model.knows_vertices(layer):
                fresh[layer] = "tied to other vertices"
            elif not same_targets and layer in _OUTPUT_LAYERS:
                fresh[layer] = "for other targets"
            elif any(offered[name].shape != wanted[name].shape for name in common):
                fresh[layer] = "of another shape"
            else:
                params |= {name: offered[name] for name in common}
                fresh |= {name: "not in that run" for name in wanted if name not in offered}
        if not params:
            reasons = " or ".join(dict.fromkeys(fresh.values()))
            raise InputError(f"train.start_from: every layer of {self._path} is {reasons}.")
        return Transfer(params, fresh, digest(self._params))


def _upgraded(params: dict[str, Any], model: Network) -> dict[str, Any]:
    """A `classic` network's parameters, for the same network with `model`'s convolutions."""
    conv: Any = model.convolution.make(1)
    if not isinstance(conv, SAConv):
        raise InputError("train.start_from: a classic run can be upgraded only on a grid.")

    def upgrade(kernel: Any, **others: Any) -> dict[str, Any]:
        return others | jax.device_get(conv.parameters_for(kernel))

    return {
        name: upgrade(**layer) if name.startswith("conv_") else layer
        for name, layer in params.items()
    }


def _vertices(info: DatasetInfo, pyramid: Pyramid | None) -> tuple:
    """Equal if vertex i is the same pixel, word or place, with the same neighbours."""
    if pyramid is None:
        return info.shape, None, None
    graphs = [(graph.edges.senders, graph.edges.receivers) for graph in pyramid.graphs]
    return info.shape, info.encoder.node_names(), digest(graphs)


def _targets(info: DatasetInfo) -> tuple:
    """Equal if output i means the same. Nothing says that of numbers from other data."""
    targets = info.targets
    meaning = info.sha256 if targets.clustering or not targets.class_names else targets.class_names
    return targets.shape, targets.clustering, meaning


def _name(path: tuple) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")


def _by_name(tree: Any) -> dict[str, Any]:
    return {_name(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}
