"""Small experiments, as a user would write them."""

import csv
import json

import numpy as np
from sklearn.datasets import load_digits

TINY = {
    "config": "digits",
    "data.train_examples": 200,
    "model.conv": "classic",
    "model.channels": 4,
    "model.stages": (1,),
    "model.readout": "dense",
    "train.epochs": 2,
    "train.learning_rate": 0.02,
}


def write_experiment(path, *panels, **settings):
    """Each panel is the source text of one."""
    settings = TINY | {key.replace("__", "."): value for key, value in settings.items()}
    path.write_text(
        "from sacnn.study import Measure, Panel, make_experiment, sweep\n"
        "def get_config(presets=''):\n"
        f"    return make_experiment('Mine', {settings!r}, [{', '.join(panels)}], presets)\n"
    )
    return path


def write_digits(path, examples=300):
    digits = load_digits()
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, x_train=digits.images[:examples], y_train=digits.target[:examples])


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def summaries(workdir):
    files = sorted(workdir.glob("trials/*/summary.json"))
    return {file.parent.name: json.loads(file.read_text()) for file in files}
