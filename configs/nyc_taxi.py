"""Taxis into and out of 69 zones of New York in 2019 (NYC TLC): the stand-in for TF-198.

python launch.py --config=configs/nyc_taxi.py[:quick]

It takes 2 minutes on one AMD EPYC core. Test RMSE is 12.03, the mean of three seeds.
"""

from ml_collections import ConfigDict

from sacnn.config import load_config

# The default recipe. The presets start from the settings below without it.
TUNED = {
    "data.seasons": (48, 96, 336, 672, 1008),  # One and two days, and one to three weeks.
    "model.structure": "fixed",
    "model.order": 4,
    "model.channels": 48,
    "model.stages": (2,),
    "train.epochs": 20,
    "train.optimiser": "muon",
    "train.weight_decay": 0.2,
}


def get_config(presets: str = "") -> ConfigDict:
    return load_config(f"tf198:{presets}", {"data.name": "nyc_taxi", **({} if presets else TUNED)})
