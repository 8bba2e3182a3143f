"""Rows 6 and 7: a whole training step, with augmentation and the optimiser."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from benchmarks.forms import Builders, Form, Settings, bytes_needed, in_thread
from sacnn.config import load_config
from sacnn.data import load_dataset
from sacnn.train.sizing import settle
from sacnn.train.trainer import Trainer

_IMAGES = {"mnist": (28, 28, 1), "cifar10": (32, 32, 3), "stl10": (96, 96, 3)}


class Shape(NamedTuple):
    config: str

    def __str__(self) -> str:
        return self.config


def shapes(settings: Settings) -> list[Shape]:
    return [Shape("mnist"), Shape("cifar10")]


def stand_in(config: str, examples: int, settings: Settings) -> dict[str, Any]:
    """The overrides with which a config trains on this many random images of its own size."""
    shape = examples, *_IMAGES[config.partition(":")[0]]
    x, y = np.random.default_rng(0).integers(0, 256, shape, np.uint8), np.arange(examples) % 10
    path = Path(tempfile.mkdtemp(dir=settings.scratch), "noise.npz")
    np.savez(path, x_train=x, y_train=y, x_test=x[:10], y_test=y[:10])
    return {
        "data.path": path,
        "data.validation_fraction": 0.0,
        "model.dtype": settings.dtype,
        "train.epochs": 100_000,  # No measurement may outlast the schedule of the learning rate.
    }


def make_trainer(config: ConfigDict) -> Trainer:
    dataset = load_dataset(config.data, config.seed)
    trainer = Trainer(settle(config, dataset), dataset)
    trainer.start()
    return trainer


def bare_steps(trainer: Trainer, count: int = 1) -> Form:
    """The compiled step and nothing else, with its arguments on the device already."""
    step, arguments = trainer.step_and_arguments()
    state, *others = jax.device_put(arguments)
    program = step.lower(state, *others).compile()

    def call() -> jax.Array:
        for _ in range(count):
            trainer.state, loss = program(trainer.state, *others)
        return loss

    held = program.memory_analysis().argument_size_in_bytes
    return Form(call, bytes_=lambda: held + bytes_needed(program))


def builders(shape: Shape, settings: Settings) -> Builders:
    data = stand_in(shape.config, 256, settings)

    def start(key: str, value: str) -> Callable[[], Form]:
        config = load_config(shape.config, data | {key: value})
        return in_thread(lambda: bare_steps(make_trainer(config)))

    structures = ["learned", "anchored"] * (6 in settings.rows) + ["fixed"] * (7 in settings.rows)
    forms = {name: start("model.structure", name) for name in structures}
    return forms | {"classic": start("model.conv", "classic")}
