"""A run that takes a moment, and what to compare in its folder."""

import json

from sacnn.config import load_config

STEPS_PER_EPOCH = 6


def tiny(**changes):
    settings = {
        "data.train_examples": 32 * STEPS_PER_EPOCH + 5,
        "augment.cutout": 2,
        "model.channels": 8,
        "model.stages": (1,),
        "model.readout": "dense",
        "train.epochs": 3,
        "train.learning_rate": 0.02,
    }
    return load_config("digits", settings | {k.replace("__", "."): v for k, v in changes.items()})


def log_of(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
