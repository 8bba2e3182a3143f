"""R8 (Cardoso-Cachopo 2007): the stories of Reuters-21578 that have one of eight topics.

python launch.py --config=configs/reuters.py[:quick]

It takes a minute on one AMD EPYC core. Test accuracy is 0.967, the mean of three seeds.
"""

from ml_collections import ConfigDict

from sacnn.config import PAPER, make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "reuters",
            "data.words": 2000,
            "data.neighbours": 16,
            "augment.drop": 0.5,
            "model.structure": "fixed",
            "model.channels": 8,
            "model.stages": (1,),
            "model.readout": "dense",
            "train.epochs": 10,
            "train.label_smoothing": 0.02,
        },
        presets,
        paper={**PAPER, "train.epochs": 10},
        quick={"train.epochs": 5},
    )
