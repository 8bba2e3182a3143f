"""Figure 3(g) of Chang et al.: training on MNIST from U(-a, a), for a drawn from 0 to 1.

python launch.py --experiment=experiments/initialization.py[:quick]
"""

import random

from ml_collections import ConfigDict

from sacnn.study import Panel, make_experiment, methods, sweep


def get_config(presets: str = "") -> ConfigDict:
    # One draw from each equal part of the range, so that a few cover it.
    count, draw = 3 if "quick" in presets else 5, random.Random(0)
    spans = [round((part + draw.random()) / count, 2) for part in range(count)]
    ranges, rows = sweep("model.init_range", *spans), methods("ClaCNN")
    curves = [
        Panel(f"From U(-{a}, {a})", rows, value="curve.train/loss", settings=s, x="Epoch", y="Loss")
        for a, s in ranges.items()
    ]
    return make_experiment(
        "Figure 3(g): initialisation",
        {"config": "mnist", "seeds": 5, "model.init": "paper", "model.readout": "dense"},
        [Panel("MNIST, from U(-a, a)", rows, ranges, x="a", y="Test accuracy"), *curves],
        presets,
        note="The paper finds that SACNN converges sooner than ClaCNN, and depends less on a.",
        paper={"presets": "paper"},
        quick={
            "presets": "quick",
            "seeds": 2,
            "data.shrink": 2,
            "data.train_examples": 4000,
            "data.test_examples": 2000,
            "data.validation_fraction": 0.0,
            "model.stages": (1, 1, 1),
            "train.epochs": 5,
        },
    )
