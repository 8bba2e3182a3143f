"""Figure 3(c) of Chang et al.: from Reuters to 20 Newsgroups, which has another graph.

python launch.py --experiment=experiments/transfer.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.study import Panel, make_experiment, methods, sweep


def get_config(presets: str = "") -> ConfigDict:
    rows = {}
    for name, method in methods().items():
        rows[f"{name} from scratch"] = method
        rows[f"{name} from Reuters"] = {**method, "start_from": {"config": "reuters", **method}}
    labels = sweep("data.train_examples", 1000, 2000, 3000)
    return make_experiment(
        "Figure 3(c): transfer",
        {
            "config": "news20",
            "seeds": 5,
            # Both networks need the same shapes, for any weights to carry over.
            "data.neighbours": 16,
            "model.order": None,
            "model.channels": 8,
            "model.stages": (2,),
            "train.epochs": 15,
        },
        [Panel("Transfer to 20 Newsgroups", rows, labels, x="Labels", y="Test accuracy")],
        presets,
        note="The paper finds that training on Reuters first helps, most with few labels. The "
        "convolutions carry over; the dense readout belongs to the words, and starts afresh.",
        paper={"presets": "paper"},
        quick={
            "presets": "quick",
            "seeds": 2,
            "data.words": 500,
            "data.neighbours": 8,
            "data.test_examples": 2000,
            "data.validation_fraction": 0.0,
            "model.stages": (1,),
            "train.epochs": 4,
        },
    )
