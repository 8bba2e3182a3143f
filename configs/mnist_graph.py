"""MNIST on a graph that joins each pixel to its eight nearest, as in Defferrard et al. (2016).

python launch.py --config=configs/mnist_graph.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.config import PAPER, make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "mnist",
            "data.image_size": 28,
            "data.graph": "position",
            "model.channels": 16,
            "model.stages": (1, 1, 1),
            "model.readout": "dense",
            "model.hidden": 128,
            "train.epochs": 4,
        },
        presets,
        paper={**PAPER, "train.epochs": 20},
        quick={"train.epochs": 1},
    )
