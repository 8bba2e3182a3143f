"""Image10: ten classes of ImageNet (Deng et al. 2009), clustered with DAC (Chang et al. 2017).

python launch.py --config=configs/image10.py[:quick] --config.data.path=PATH

It has never been run on its own data, only on a stand-in.
"""

from ml_collections import ConfigDict

from sacnn.config import CLUSTERING, PAPER_CLUSTERING, make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            **CLUSTERING,
            "data.name": "image10",
            "data.image_size": 96,
            "augment.shift": 8,
            "augment.flip": True,
            "augment.colour": 0.4,
            "model.channels": 32,
            "model.stages": (1, 2, 2, 2),
        },
        presets,
        paper=PAPER_CLUSTERING,
        quick={
            "data.image_size": 32,
            "augment.shift": 4,
            "model.channels": 16,
            "model.stages": (1, 1, 1),
            "train.epochs": 8,
        },
    )
