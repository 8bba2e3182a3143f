"""The six dog breeds of Tiny ImageNet (Le and Yang 2015): the stand-in for ImageDog.

python launch.py --config=configs/tiny_imagedog.py[:quick] --config.data.path=PATH

The default has never been run in full. `quick` clusters at 0.210, which is near chance.
"""

from ml_collections import ConfigDict

from sacnn.config import load_config


def get_config(presets: str = "") -> ConfigDict:
    return load_config(
        f"tiny_image10:{presets}", {"data.name": "tiny_imagedog", "data.clusters": 6}
    )
