"""Northwestern-UCLA (Wang et al. 2014), across views: the stand-in for NTU RGB+D.

python launch.py --config=configs/nucla.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.config import load_config


def get_config(presets: str = "") -> ConfigDict:
    return load_config(
        f"ntu:{presets}", {"data.name": "nucla", "data.split": "view", "data.frames": 16}
    )
