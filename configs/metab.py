"""Merck's METAB activities (Ma et al. 2015): the stand-in for DPP4.

python launch.py --config=configs/metab.py[:quick]

It takes half a minute on one AMD EPYC core. The squared correlation on the test split is 0.615,
the mean of three seeds.
"""

from ml_collections import ConfigDict

from sacnn.config import load_config


def get_config(presets: str = "") -> ConfigDict:
    return load_config(f"dpp4:{presets}", {"data.name": "metab"})
