"""Table 2 of Chang et al.: every graph convolution on every graph data set.

python launch.py --experiment=experiments/table2.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Panel, make_experiment, methods

PAPER = {
    "LCN": (0.9914, 0.6491, 0.9162, 0.5457, 0.225, 68.83, 175),
    "DFN": (0.9840, 0.7017, 0.9046, 0.6346, 0.214, 70.35, 192),
    "ECC": (0.9937, 0.7003, 0.9114, 0.6416, 0.249, 65.35, 238),
    "MoNet": (0.9919, 0.6929, 0.9113, 0.6354, 0.256, 69.35, 252),
    "SCN": (0.9726, 0.6453, 0.8985, 0.5818, 0.248, 75.83, 1384),
    "ChebNet": (0.9914, 0.6826, 0.9124, 0.6384, 0.265, 65.86, 673),
    "GCN": (0.9867, 0.6278, 0.8992, 0.5983, 0.258, 71.54, 341),
    "SACNN†": (0.9957, 0.7362, 0.9365, 0.6844, 0.279, 58.82, 78),
    "SACNN": (0.9961, 0.7436, 0.9452, 0.6931, 0.285, 53.72, 136),
}


def get_config(presets: str = "") -> ConfigDict:
    def on(config: str, small: dict, value: str = "test.accuracy") -> dict:
        return {"config": config, "value": value, **(small if "quick" in presets else {})}

    pixels = {"data.shrink": 2, "data.train_examples": 10_000, "model.stages": (1, 1)}
    words = {"data.words": 500, "data.neighbours": 8, "train.epochs": 1}
    clips = {"data.frames": 8, "model.stages": (1, 1), "train.epochs": 8}
    molecules = {"train.epochs": 2}
    flows = {"data.train_examples": 6000, "model.channels": 16, "model.stages": (2,)}
    # These two defaults have a low order that was tuned for `fixed`, and would starve the others.
    any_order = {"model.order": None}
    columns = {
        "MNIST": on("mnist_graph", pixels),
        "20News": {**any_order, "model.channels": 8, **on("news20", words)},
        "Reuters": on("reuters", {**words, "train.epochs": 2}),
        "NTU": {**on("ntu", clips), "optional": True},
        "DPP4, R²": {**on("dpp4", molecules, "test.pearson_r2"), "optional": True},
        "TF-198, RMSE↓": {**on("tf198", flows, "test.rmse"), "optional": True},
        "Seconds an epoch on MNIST": on("mnist_graph", pixels, "seconds_an_epoch"),
        "N-UCLA (stand-in)": on("nucla", clips),
        "METAB, R² (stand-in)": on("metab", molecules, "test.pearson_r2"),
        "NYC taxi, RMSE↓ (stand-in)": {**any_order, **on("nyc_taxi", flows, "test.rmse")},
    }
    rows = methods("LCN", "DFN", "ECC", "MoNet", "SCN", "ChebNet", "GCN")
    return make_experiment(
        "Table 2: convolutions on graphs",
        {"seeds": 5},
        [Panel("Test scores", rows, columns, paper=PAPER)],
        presets,
        note="Scores are accuracies unless the column says otherwise. All methods share one "
        "network and recipe in a column. The paper's networks, preprocessing and hardware differ.",
        paper={"presets": "paper"},
        quick={
            "presets": "quick",
            "seeds": 1,
            "data.validation_fraction": 0.0,
            "data.test_examples": 2000,
        },
    )
