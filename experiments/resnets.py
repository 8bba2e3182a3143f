"""Figure 3(f) of Chang et al.: ResNets on CIFAR-10, with each kind of convolution.

python launch.py --experiment=experiments/resnets.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Panel, make_experiment, methods


def get_config(presets: str = "") -> ConfigDict:
    # Compiling ResNet-110 would take as long as the rest of a quick run.
    layers = (20, 32, 44, 56) if "quick" in presets else (20, 32, 44, 56, 110)
    depths = {depth: {"presets": f"resnet{depth}"} for depth in layers}
    rows = {name: row for name, row in methods("ClaCNN").items() if name != "SACNN†"}
    return make_experiment(
        "Figure 3(f): ResNets",
        # Unless every block starts as the identity, SACNN's gradients overflow from 32 layers.
        {"config": "cifar10", "seeds": 5, "model.readout": "mean", "model.block_scale": 0.0},
        [Panel("ResNets on CIFAR-10", rows, depths, x="Layers", y="Test accuracy", log="x")],
        presets,
        note="The paper finds that every ResNet gains from the structure-aware convolution. A "
        "ResNet ends in a mean over positions, so SACNN cannot tell an image from its mirror. "
        "Every block of every row starts as the identity, which the paper does not state.",
        paper={"presets": "paper"},
        quick={
            "presets": "quick",
            "seeds": 1,
            "data.shrink": 4,
            "data.train_examples": 6400,
            "data.test_examples": 1000,
            "data.validation_fraction": 0.0,
            "model.channels": 8,
        },
    )
