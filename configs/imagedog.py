"""ImageDog: fifteen of ImageNet's dog breeds (Deng et al. 2009), clustered as Image10 is.

python launch.py --config=configs/imagedog.py[:quick] --config.data.path=PATH

It has never been run on its own data, only on a stand-in.
"""

from ml_collections import ConfigDict

from sacnn.config import load_config


def get_config(presets: str = "") -> ConfigDict:
    return load_config(f"image10:{presets}", {"data.name": "imagedog", "data.clusters": 15})
