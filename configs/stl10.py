"""The labelled images of STL-10 (Coates, Lee and Ng 2011).

python launch.py --config=configs/stl10.py[:quick]
python launch.py --config=configs/stl10.py:cpu

`cpu` takes 48 minutes on one AMD EPYC core, and its test accuracy is 0.791. The default is for an
accelerator, and has never been run in full.
"""

from ml_collections import ConfigDict

from sacnn.config import CPU, PAPER, make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "stl10",
            "data.image_size": 96,
            "augment.shift": 12,
            "augment.flip": True,
            "augment.cutout": 24,
            "model.channels": 32,
            "model.stages": (1, 2, 2, 2, 2),
            "train.epochs": 200,
            "train.batch_size": 32,
        },
        presets,
        cpu={
            **CPU,
            "data.validation_fraction": 0.1,
            "data.shrink": 2,
            "augment.shift": 5,
            "augment.cutout": 12,
            "augment.colour": 0.2,
            "model.stages": (1, 2, 2, 1),
            "train.batch_size": 64,
            "train.epochs": 60,
        },
        paper={**PAPER, "train.epochs": 50},
        quick={
            "augment.shift": 0,
            "augment.cutout": 0,
            "model.channels": 8,
            "model.stages": (1, 1, 1, 1),
            "train.epochs": 1,
        },
    )
