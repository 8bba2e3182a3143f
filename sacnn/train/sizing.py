"""Settles the config keys that were left to the data."""

import math
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sacnn.config import flatten, from_settings, is_open
from sacnn.data import Dataset
from sacnn.data.graphs import largest_neighbourhood

EPOCHS = 20
# A hub must not set the cost of every vertex. Neighbours past the order share its last slot.
MAX_ORDER = 25
# A dense readout feeds a hidden layer only if that takes at most this many parameters.
MAX_HIDDEN_WEIGHTS = 4_000_000


def settle(config: ConfigDict, dataset: Dataset) -> ConfigDict:
    """The config with a value, suited to the size of the data, for every key that was open."""
    settings = flatten(config)

    def fill(key: str, value: Any) -> Any:
        if is_open(key, settings[key]):
            settings[key] = value
        return settings[key]

    for key, value in dataset.settings.items():
        fill(key, value)
    info, examples = dataset.info, dataset.train.size
    vertices, own_graphs = math.prod(info.shape[:-1]), dataset.train.graphs is not None
    large = examples >= 20_000

    if info.encoder.kind == "images":
        halvings = max(round(math.log2(max(info.shape[:2]) / 4)), 1)
        stages, readout = (1,) * (halvings > 2) + (2,) * (halvings - (halvings > 2)), "mean"
        channels = 32 if large else 16
    elif own_graphs:
        stages, readout, channels = (3,), "mean", 32
    elif len(info.targets.shape) > 1 and info.targets.shape[0] == vertices:
        stages, readout, channels = (3,), "vertex", 32
    else:
        stages, readout = (2 if large and vertices <= 100 else 1,), "dense"
        channels = 16 if vertices <= 500 else 8
    fill("model.stages", stages)
    features = vertices * fill("model.channels", channels)
    hidden = 256 if large else 64
    has_room = fill("model.readout", readout) == "dense" and features * hidden <= MAX_HIDDEN_WEIGHTS
    dropout = 0.0 if large else 0.4 if examples < 2000 else 0.2
    fill("model.dropout", dropout * bool(fill("model.hidden", hidden * has_room)))

    graphs = dataset.train.graphs if own_graphs else [dataset.graph.adjacency]
    if graphs[0] is None:
        fill("model.order", config.model.kernel_size**2)
    else:
        fill("model.order", min(max(*map(largest_neighbourhood, graphs), 2), MAX_ORDER))

    batch_size = fill(
        "train.batch_size", int(np.clip(2 ** int(math.log2(examples / 500 + 1)), 32, 256))
    )
    per_epoch = max(examples // batch_size, 1)
    fill("train.epochs", math.ceil(np.clip(EPOCHS * per_epoch, *config.train.steps) / per_epoch))
    return from_settings(settings)
