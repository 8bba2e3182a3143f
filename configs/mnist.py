"""MNIST (LeCun, Cortes and Burges). The default has ten convolutions, as the paper's network has.

python launch.py --config=configs/mnist.py[:quick]
python launch.py --config=configs/mnist.py:clustering    # DAC on all 70,000, without labels
python launch.py --config=configs/mnist.py:cpu

`cpu` takes 46 minutes on one AMD EPYC core, and its test accuracy is 0.9965. The default is for an
accelerator, and has never been run in full.
"""

from ml_collections import ConfigDict

from sacnn.config import CLUSTERING, CPU, PAPER, PAPER_CLUSTERING, make_config

ON_A_CPU = {
    **CPU,
    "augment.shift": 1,
    "augment.rotate": 12.0,
    "augment.zoom": 0.12,
    "model.stages": (2, 2, 2),
    "train.epochs": 12,
}


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "mnist",
            "data.image_size": 28,
            "augment.shift": 2,
            "model.channels": 32,
            "model.stages": (3, 3, 4),
            "train.epochs": 30,
        },
        presets,
        clustering={
            **CLUSTERING,
            "model.structure": "fixed",
            "model.channels": 16,
            "model.stages": (1, 1, 1),
            "train.epochs": 2,
        },
        cpu={} if "clustering" in presets else ON_A_CPU,  # Clustering is sized for one already.
        paper={**(PAPER_CLUSTERING if "clustering" in presets else PAPER), "train.epochs": 20},
        quick={
            "augment.shift": 0,
            "model.channels": 16,
            "model.stages": (1, 2, 2),
            "train.epochs": 1,
        },
    )
