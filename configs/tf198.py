"""TF-198: taxi flows at 198 intersections, as in Chang et al. (2018).

python launch.py --config=configs/tf198.py[:quick] --config.data.path=PATH

It has never been run on its own data. Its stand-in's `TUNED` has settings worth trying.
"""

from ml_collections import ConfigDict

from sacnn.config import PAPER, make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "tf198",
            "data.validation_fraction": 0.125,
            "model.channels": 32,
            "model.stages": (3,),
            "model.readout": "vertex",
            "model.vertex_bias": True,
            "model.residual": True,
            "model.relative": True,
            "train.epochs": 10,
        },
        presets,
        paper={**PAPER, "train.epochs": 20},
        quick={"train.epochs": 2},
    )
