"""Which vertex of a random graph started a diffusion? (Gama et al. 2018.) It needs no files.

python launch.py --config=configs/source_localization.py[:fc, :gc or :gc_fc]

It takes under a minute on one AMD EPYC core. Test accuracy is 0.928, the mean of ten seeds.
"""

from ml_collections import ConfigDict

from sacnn.config import make_config


def get_config(presets: str = "") -> ConfigDict:
    return make_config(
        {
            "data.name": "source_localization",
            "data.validation_fraction": 0.0,
            "model.network": "layered",
            "model.layers": "GL[10,15]-GL[10,15]",
            "train.epochs": 80,
            "train.batch_size": 100,
            "train.learning_rate": 0.01,
            "train.weight_decay": 0.0,
        },
        presets,
        fc={"model.layers": "FC[2500]", "train.learning_rate": 0.003},
        gc={"model.layers": "GC[5,32]", "train.learning_rate": 0.03},
        gc_fc={"model.layers": "GC[5,32]-FC[100]", "train.learning_rate": 0.003},
        paper={},  # The slides state no settings beyond these.
        quick={"train.epochs": 20},
    )
