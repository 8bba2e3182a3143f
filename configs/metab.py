"""Merck's METAB activities (Ma et al. 2015): the stand-in for DPP4.

python launch.py --config=configs/metab.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.config import load_config


def get_config(presets: str = "") -> ConfigDict:
    return load_config(f"dpp4:{presets}", {"data.name": "metab"})
