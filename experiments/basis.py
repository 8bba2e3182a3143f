"""Figure 3(e) of Chang et al.: training with Chebyshev and with Legendre polynomials.

python launch.py --experiment=experiments/basis.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Panel, make_experiment, methods, sweep


def get_config(presets: str = "") -> ConfigDict:
    bases = sweep("model.basis", "chebyshev", "legendre")
    rows = {
        f"{name}, {basis.title()}": {**method, **settings}
        for name, method in methods().items()
        for basis, settings in bases.items()
    }
    return make_experiment(
        "Figure 3(e): basis functions",
        {"config": "cifar10", "seeds": 5, "model.readout": "dense"},
        [
            Panel("Training on CIFAR-10", rows, value="curve.train/loss", x="Epoch", y="Loss"),
            Panel("Test accuracy", methods(), bases),
        ],
        presets,
        note="The paper finds almost the same curves with either basis.",
        paper={"presets": "paper"},
        quick={
            "presets": "quick",
            "seeds": 2,
            "data.shrink": 2,
            "data.train_examples": 5000,
            "data.test_examples": 2000,
            "data.validation_fraction": 0.0,
            "model.stages": (1, 1, 1),
            "train.epochs": 6,
        },
    )
