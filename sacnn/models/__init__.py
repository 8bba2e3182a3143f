"""Networks. Each takes any convolution by name."""

from ml_collections import ConfigDict

from sacnn.errors import InputError, choose
from sacnn.models.convnet import ConvNet
from sacnn.models.convolutions import initialisers, make_convolution
from sacnn.models.graphnet import GraphNet
from sacnn.models.network import DTYPES, Network

__all__ = ["Network", "check_options", "make_model"]


def make_model(config: ConfigDict, outputs: list[int], on_graph: bool, steps: int = 0) -> Network:
    """The network that `config`, the `model` group, asks for.

    Args:
      outputs: the shape of one example's.
      steps: for a series, how many steps the outputs span.
    """
    network = GraphNet if on_graph else ConvNet
    choose("model.readout", config.readout, dict.fromkeys(network.readouts))
    if config.vertex_bias and not on_graph:
        raise InputError("model.vertex_bias is for graphs, and this data is on a grid.")
    if config.relative and not steps:
        raise InputError("model.relative is for series.")
    relative = outputs[-1] // steps if config.relative else 0
    return network(
        make_convolution(config, on_graph),
        config.stages,
        config.channels,
        tuple(outputs),
        readout=config.readout,
        hidden=config.hidden,
        dropout=config.dropout,
        residual=config.residual,
        dense_init=initialisers(config, "kernel_init", "bias_init"),
        dtype=DTYPES[config.dtype],
        **({"vertex_bias": config.vertex_bias, "relative": relative} if on_graph else {}),
    )


def check_options(config: ConfigDict) -> None:
    """Finds what is wrong with the `model` group whatever the data, which may be slow to read."""
    make_convolution(config, on_graph=False)
    choose("model.dtype", config.dtype, DTYPES)
    choose("model.readout", config.readout or "mean", dict.fromkeys(GraphNet.readouts))
