"""Taxis into and out of 69 zones of New York in 2019 (NYC TLC): the stand-in for TF-198.

python launch.py --config=configs/nyc_taxi.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.config import PAPER, make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "nyc_taxi",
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
        quick={"train.epochs": 3},
    )
