"""Table 1 of Chang et al.: every grid convolution on every set of images.

python launch.py --experiment=experiments/table1.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Panel, make_experiment, methods

PAPER = {
    "ClaCNN": (0.9953, 0.9075, 0.6629, 0.6635, 0.5272, 0.2748, 53),
    "SepCNN": (0.9910, 0.9062, 0.6643, 0.6685, 0.5637, 0.2754, 68),
    "ActCNN": (0.9926, 0.9086, 0.6648, 0.6761, 0.5478, 0.2786, 83),
    "DefCNN": (0.9908, 0.8718, 0.6349, 0.6564, 0.4853, 0.2355, 125),
    "SACNN†": (0.9957, 0.9091, 0.6759, 0.7175, 0.5953, 0.2801, 78),
    "SACNN": (0.9961, 0.9167, 0.6938, 0.7358, 0.6007, 0.2913, 136),
}


def get_config(presets: str = "") -> ConfigDict:
    def on(config: str, small: dict) -> dict:
        return {"config": config, **(small if "quick" in presets else {})}

    halved = {"data.shrink": 2, "data.train_examples": 20_000, "data.test_examples": 2000}
    clustered = {"data.image_size": 16, "augment.shift": 2, "train.epochs": 3}
    columns = {
        "MNIST": on("mnist", halved),
        "CIFAR-10": on("cifar10", halved),
        "CIFAR-100": on("cifar100", halved),
        "STL-10": on("stl10", {**halved, "data.shrink": 6, "train.epochs": 4}),
        "Image10‡": {**on("image10", clustered), "optional": True},
        "ImageDog‡": {**on("imagedog", clustered), "optional": True},
        "Seconds an epoch on MNIST": {**on("mnist", halved), "value": "seconds_an_epoch"},
        "Tiny Image10‡ (stand-in)": on("tiny_image10", clustered),
        "Tiny ImageDog‡ (stand-in)": on("tiny_imagedog", clustered),
    }
    rows = methods("ClaCNN", "SepCNN", "ActCNN", "DefCNN")
    return make_experiment(
        "Table 1: convolutions on images",
        {"seeds": 5, "model.readout": "dense"},
        [Panel("Test accuracy", rows, columns, paper=PAPER)],
        presets,
        note="All methods share one network and recipe in a column. ‡ marks clustering with DAC. "
        "The paper's networks and hardware differ from ours.",
        paper={"presets": "paper"},
        quick={
            "presets": "quick",
            "seeds": 1,
            "data.validation_fraction": 0.0,
            "model.channels": 16,
            "model.stages": (1, 1, 1),
        },
    )
