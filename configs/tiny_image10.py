"""Ten classes of Tiny ImageNet (Le and Yang 2015): the stand-in for Image10.

python launch.py --config=configs/tiny_image10.py[:quick] --config.data.path=PATH

The default has never been run in full. `quick` clusters with an accuracy of 0.388.
"""

from ml_collections import ConfigDict

from sacnn.config import load_config


def get_config(presets: str = "") -> ConfigDict:
    config = load_config(f"image10:{presets}", {"data.name": "tiny_image10"})
    config.data.image_size = min(config.data.image_size, 64)
    return config
