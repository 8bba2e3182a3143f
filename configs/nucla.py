"""Northwestern-UCLA (Wang et al. 2014), across views: the stand-in for NTU RGB+D.

python launch.py --config=configs/nucla.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.config import PAPER, make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "nucla",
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
        quick={"model.channels": 16, "train.epochs": 10},
    )
