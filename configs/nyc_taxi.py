"""Taxis into and out of 69 zones of New York in 2019 (NYC TLC): the stand-in for TF-198.

python launch.py --config=configs/nyc_taxi.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.config import load_config


def get_config(presets: str = "") -> ConfigDict:
    return load_config(f"tf198:{presets}", {"data.name": "nyc_taxi"})
