"""Figure 3(d) of Chang et al.: the number of training images, on CIFAR-100.

python launch.py --experiment=experiments/samples.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Panel, make_experiment, methods, sweep


def get_config(presets: str = "") -> ConfigDict:
    rows, sizes = methods("ClaCNN"), sweep("data.train_examples", 10_000, 25_000, 50_000)
    return make_experiment(
        "Figure 3(d): training samples",
        # All 50,000 are trained on, so none are left for validation.
        {
            "config": "cifar100",
            "seeds": 5,
            "data.validation_fraction": 0.0,
            "model.readout": "dense",
        },
        [Panel("Samples of CIFAR-100", rows, sizes, x="Training images", y="Test accuracy")],
        presets,
        note="The paper finds that accuracy rises with the sample, and that SACNN leads ClaCNN at "
        "every size.",
        paper={"presets": "paper"},
        quick={
            "presets": "quick",
            "seeds": 2,
            "data.shrink": 2,
            "data.test_examples": 2000,
            "model.stages": (1, 1, 1),
        },
    )
