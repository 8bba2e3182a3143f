"""Figure 3(h) of Chang et al.: the trained weights of ten convolutions on MNIST.

python launch.py --experiment=experiments/parameters.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Measure, Panel, make_experiment, methods


def get_config(presets: str = "") -> ConfigDict:
    rows = methods("ClaCNN")
    return make_experiment(
        "Figure 3(h): parameters",
        # The layers' own initialisations differ in scale, which is what would be compared.
        {"config": "mnist", "seeds": 5, "model.init": "paper", "model.readout": "dense"},
        [
            Panel("Weights: mean", rows, value=Measure("weight_mean"), x="Layer", y="Mean"),
            Panel(
                "Weights: spread", rows, value=Measure("weight_deviation"), x="Layer", y="Deviation"
            ),
            Panel("The same networks on MNIST", rows, y="Test accuracy"),
        ],
        presets,
        note="The paper finds the same spread in SACNN and ClaCNN, and SACNN's means nearer zero. "
        "All start from U(-0.1, 0.1). SACNN's weights are its polynomials' coefficients.",
        paper={"presets": "paper"},
        quick={
            "presets": "quick",
            "seeds": 2,
            "data.shrink": 2,
            "data.train_examples": 20_000,
            "data.test_examples": 2000,
            "data.validation_fraction": 0.0,
            "model.channels": 8,
            "model.stages": (3, 3, 4),
        },
    )
