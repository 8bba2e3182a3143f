"""Figure 3(b) of Chang et al.: the width of the network, on CIFAR-10.

python launch.py --experiment=experiments/channels.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Panel, make_experiment, methods, sweep


def get_config(presets: str = "") -> ConfigDict:
    rows, widths = methods("ClaCNN"), sweep("model.channels", 8, 16, 32)
    return make_experiment(
        "Figure 3(b): channels",
        {"config": "cifar10", "seeds": 5, "model.readout": "dense"},
        [Panel("Width on CIFAR-10", rows, widths, x="Channels", y="Test accuracy", log="x")],
        presets,
        note="The paper finds that both networks gain from channels, and SACNN more than ClaCNN.",
        paper={"presets": "paper"},
        quick={
            "presets": "quick",
            "seeds": 2,
            "data.shrink": 2,
            "data.test_examples": 2000,
            "data.validation_fraction": 0.0,
            "model.stages": (1, 1, 1),
        },
    )
