"""Networks. Each takes any convolution by name."""

from collections.abc import Callable

from ml_collections import ConfigDict, FrozenConfigDict

from sacnn.config import DEFAULTS
from sacnn.errors import InputError, choose
from sacnn.layers.node_varying import SHIFTS
from sacnn.models.convnet import ConvNet
from sacnn.models.convolutions import CONVOLUTIONS, Convolution
from sacnn.models.graphnet import GraphNet
from sacnn.models.initialisers import initialisers
from sacnn.models.layered import LayeredNetwork, parse_layers
from sacnn.models.network import DTYPES, Network
from sacnn.models.problem import Domain, Problem
from sacnn.models.resnet import ResNet
from sacnn.ops.bases import BASES
from sacnn.ops.structures import SPACINGS, STRUCTURES

__all__ = ["NETWORKS", "Domain", "Network", "Problem", "check_options", "make_model"]


def _plain(config: FrozenConfigDict, convolution: Convolution, problem: Problem) -> Network:
    return (ConvNet if problem.domain is Domain.GRID else GraphNet)(config, convolution, problem)


NETWORKS: dict[str, Callable[[FrozenConfigDict, Convolution, Problem], Network]] = {
    "plain": _plain,
    "resnet": ResNet,
    "layered": LayeredNetwork,
}


def make_model(config: ConfigDict, problem: Problem) -> Network:
    """The network that `config`, the `model` group, asks for."""
    check_options(config)
    convolution = CONVOLUTIONS[config.conv](config, problem.domain)
    network = NETWORKS[config.network](FrozenConfigDict(config), convolution, problem)
    network.check()
    return network


def check_options(config: ConfigDict) -> None:
    """Finds what is wrong with the `model` group whatever the data, which may be slow to read."""
    for key, choices in {
        "network": NETWORKS,
        "conv": CONVOLUTIONS,
        "structure": STRUCTURES,
        "basis": BASES,
        "spacing": SPACINGS,
        "shift": dict.fromkeys(SHIFTS),
        "dtype": DTYPES,
    }.items():
        choose(f"model.{key}", config[key], choices)  # type: ignore[arg-type]
    choose("model.readout", config.readout or "mean", dict.fromkeys(Network.readouts))
    initialisers(config)
    if config.init != "paper" and config.init_range != DEFAULTS["model.init_range"]:
        raise InputError("model.init_range needs model.init=paper.")
    if config.network != "resnet" and config.block_scale != DEFAULTS["model.block_scale"]:
        raise InputError("model.block_scale needs model.network=resnet.")
    if config.network == "layered":
        parse_layers(config.layers)
        if config.conv != "sac":
            raise InputError("model.network=layered takes its layers from model.layers, not conv.")
    elif config.layers:
        raise InputError("model.layers needs model.network=layered.")
