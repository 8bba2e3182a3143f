"""Northwestern-UCLA (Wang et al. 2014), across views: the stand-in for NTU RGB+D.

python launch.py --config=configs/nucla.py[:quick]

It takes a minute or two on one AMD EPYC core. Test accuracy is 0.86, the mean of three seeds.
"""

from ml_collections import ConfigDict

from sacnn.config import load_config

# The default recipe. The presets start from the settings below without it.
TUNED = {"model.channels": 16, "train.epochs": 30, "train.optimiser": "muon"}


def get_config(presets: str = "") -> ConfigDict:
    data = {"data.name": "nucla", "data.split": "view", "data.frames": 16}
    return load_config(f"ntu:{presets}", {**data, **({} if presets else TUNED)})
