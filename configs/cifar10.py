"""CIFAR-10 (Krizhevsky 2009).

python launch.py --config=configs/cifar10.py[:quick]
python launch.py --config=configs/cifar10.py:resnet20    # or 32, 44, 56, 110
python launch.py --config=configs/cifar10.py:cpu

`cpu` takes 41 minutes on one AMD EPYC core, and its test accuracy is 0.907. The default is for an
accelerator, and has never been run in full.
"""

from ml_collections import ConfigDict

from sacnn.config import CPU, PAPER, RESNETS, make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "cifar10",
            "augment.shift": 4,
            "augment.flip": True,
            "augment.cutout": 8,
            "model.stages": (2, 3, 3),
        },
        presets,
        cpu={
            **CPU,
            "augment.shift": 2,
            "augment.cutout": 0,
            "model.stages": (1, 2, 2, 1),
            "train.epochs": 16,
        },
        paper={**PAPER, "train.epochs": 50},
        quick={
            "data.train_examples": 20_000,
            "augment.shift": 0,
            "augment.cutout": 0,
            "model.channels": 16,
            "model.stages": (1, 2, 2),
            "train.epochs": 1,
        },
        **RESNETS,
    )
