"""MNIST on a graph that joins each pixel to its eight nearest, as in Defferrard et al. (2016).

python launch.py --config=configs/mnist_graph.py[:quick]

It takes 20 minutes on one AMD EPYC core. Test accuracy is 0.9964, the mean of three seeds.
"""

from ml_collections import ConfigDict

from sacnn.config import PAPER, make_config

# The default recipe. The presets start from the settings below without it.
TUNED = {
    "augment.shift": 1,
    "augment.rotate": 12.0,
    "augment.zoom": 0.12,
    "model.structure": "fixed",
    "model.stages": (2, 2, 2),
    "model.residual": True,
    "train.epochs": 12,
    "train.batch_size": 128,
    "train.optimiser": "muon",
    "train.weight_decay": 0.2,
}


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
            **({} if presets else TUNED),
        },
        presets,
        paper={**PAPER, "train.epochs": 20},
        quick={"train.epochs": 1},
    )
