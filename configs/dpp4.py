"""Merck's DPP4 activities (Ma et al. 2015), on the graph of Hechtlinger et al. (2017).

python launch.py --config=configs/dpp4.py[:quick] --config.data.path=PATH

It has never been run on its own data, only on a stand-in.
"""

from ml_collections import ConfigDict

from sacnn.config import PAPER, make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "dpp4",
            "data.target": "Act",
            "data.task": "regression",
            "data.graph": "correlation",
            "data.neighbours": 5,
            "augment.drop": 0.2,
            "model.structure": "fixed",
            "model.channels": 8,
            "model.stages": (1,),
            "model.readout": "dense",
            "model.hidden": 128,
            "train.batch_size": 32,
            "train.learning_rate": 0.002,
            "train.epochs": 15,
        },
        presets,
        paper={**PAPER, "train.epochs": 30},
        quick={"train.epochs": 5},
    )
