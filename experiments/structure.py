"""Whether learning the structure pays, on CIFAR-10. This study is ours, and not the paper's.

python launch.py --experiment=experiments/structure.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.config import Settings
from sacnn.study import Panel, make_experiment

COLUMNS = {
    "Validation": {"value": "validation.accuracy"},
    "Test": {"value": "test.accuracy"},
    "Parameters": {"value": "parameters"},
    "Seconds": {"value": "seconds.train"},
}
CLASSIC = {"model.conv": "classic"}
FIXED, ANCHORED, LEARNED = ({"model.structure": s} for s in ("fixed", "anchored", "learned"))


def get_config(presets: str = "") -> ConfigDict:
    epochs, channels, stages = (2, 16, (1, 1, 1)) if "quick" in presets else (40, 64, (2, 3, 3))
    # Learning the structure takes about 2.5 times as long, and up to a tenth more parameters.
    longer, wider = {"train.epochs": epochs * 5 // 2}, {"model.channels": channels * 17 // 16}
    layers: dict[str, Settings] = {
        "classic": CLASSIC,
        "fixed": FIXED,
        "anchored": ANCHORED,
        "anchored, M ten times as fast": {**ANCHORED, "train.metric_rate": 0.3},
        "learned": LEARNED,
        "classic, wider": CLASSIC | wider,
        "fixed, wider": FIXED | wider,
        "classic, longer": CLASSIC | longer,
        "fixed, longer": FIXED | longer,
    }
    deeper, dense = {"model.stages": tuple(2 * n for n in stages)}, {"model.readout": "dense"}
    coordinates, faster = {"model.coordinates": True}, {"train.metric_rate": 1.0}
    remedies: dict[str, Settings] = {
        "As it is": {},
        "Twice as deep": deeper,
        "Dense readout": dense,
        "The paper's initialisation": {"model.init": "paper"},
        "M at the full rate": faster,
        "Coordinates": coordinates,
        "Coordinates, M at the full rate": coordinates | faster,
        "The same, with a dense readout": coordinates | faster | dense,
    }
    tuned = {"start_from": CLASSIC, "train.learning_rate": 0.002}
    upgrades: dict[str, Settings] = {
        "The CNN": CLASSIC,
        "Fine-tuned as it is": CLASSIC | tuned,
        "The same, longer": CLASSIC | tuned | longer,
        "Upgraded, then fine-tuned": ANCHORED | tuned,
    }
    return make_experiment(
        "Does learning the structure pay?",
        {
            "config": "cifar10",
            "seeds": 5,
            "model.channels": channels,
            "model.stages": stages,
            "train.epochs": epochs,
        },
        [
            Panel("The layers", layers, COLUMNS),
            Panel("Eq. 6 alone", remedies, COLUMNS, settings=LEARNED),
            Panel("Upgrading a trained CNN", upgrades, COLUMNS),
        ],
        presets,
        note="The wider rows have at least anchored's parameters, and the longer rows 2.5 times "
        "the epochs. Seconds are those of the training steps.",
        paper={"presets": "paper"},
        quick={"presets": "quick", "seeds": 3, "data.shrink": 2},
    )
