"""NTU RGB+D (Shahroudy et al. 2016), across subjects; data.split=view for the other protocol.

python launch.py --config=configs/ntu.py[:quick] --config.data.path=PATH

It has never been run on its own data. Its stand-in's `TUNED` has settings worth trying.
"""

from ml_collections import ConfigDict

from sacnn.config import PAPER, make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "ntu",
            "data.split": "subject",
            "data.frames": 32,
            "augment.rotate": 60.0,
            "model.channels": 32,
            "model.stages": (2, 2, 1),
            "model.pairings": 1,
            "model.vertex_bias": True,
            "model.residual": True,
            "train.batch_size": 32,
            "train.learning_rate": 0.008,
            "train.epochs": 40,
        },
        presets,
        paper={**PAPER, "train.epochs": 50},
        quick={
            "data.frames": 16,
            "data.train_examples": 1000,
            "model.channels": 16,
            "train.epochs": 15,
        },
    )
