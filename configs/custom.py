"""Your own data. The preset says what kind it is; docs/your-data.md describes each.

python launch.py --config=custom:table --config.data.path=my.csv --config.data.target=label
python launch.py --config=custom:images,clustering --config.data.path=DIR --config.data.clusters=5
"""

from ml_collections import ConfigDict

from sacnn.config import AUTOMATIC, CLUSTERING, PAPER, PAPER_CLUSTERING, Settings, make_config
from sacnn.errors import InputError

KINDS: dict[str, Settings] = {
    "images": {"augment.shift": 2},
    "text": {
        "data.neighbours": 16,
        "augment.drop": 0.3,
        "model.structure": "fixed",
        "model.hidden": 0,
        "train.steps": (400, 15_000),
    },
    "table": {"model.vertex_bias": True},
    "series": {
        "data.validation_fraction": 0.125,
        "model.vertex_bias": True,
        "model.residual": True,
        "model.relative": True,
    },
    "skeletons": {
        "data.neighbours": 3,
        "augment.rotate": 20.0,
        "train.learning_rate": 0.008,
        "model.channels": 16,
        "model.stages": (2, 2, 1),
        "model.pairings": 1,
        "model.readout": "mean",
        "model.vertex_bias": True,
        "model.residual": True,
    },
    "arrays": {},
}


def get_config(presets: str = "") -> ConfigDict:
    config = make_config(
        dict.fromkeys(AUTOMATIC),
        presets,
        **{kind: {"data.name": kind, **settings} for kind, settings in KINDS.items()},
        clustering={**CLUSTERING, "augment.colour": 0.4},
        paper=PAPER_CLUSTERING if "clustering" in presets else PAPER,
        quick={"train.steps": (300, 1000)},
    )
    if sum(preset.strip() in KINDS for preset in presets.split(",")) != 1:
        raise InputError(f"Name one kind of data after the colon: {', '.join(KINDS)}.")
    return config
