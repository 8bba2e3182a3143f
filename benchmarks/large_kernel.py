"""Row 9: the memory of a training step with large kernels. It is compiled, and not run."""

import dataclasses
from typing import NamedTuple

from benchmarks.forms import Builders, Form, Settings
from benchmarks.steps import bare_steps, make_trainer, stand_in
from sacnn.config import load_config


class Shape(NamedTuple):
    config: str
    kernel: int
    order: int
    batch: int

    def __str__(self) -> str:
        return "{0}, {1}×{1}, order {2}, batch {3}".format(*self)


def shapes(settings: Settings) -> list[Shape]:
    return [Shape("stl10", kernel=11, order=160, batch=32)]


def builders(shape: Shape, settings: Settings) -> Builders:
    def build() -> Form:
        overrides = stand_in(shape.config, shape.batch, settings) | {
            "model.structure": "anchored",
            "model.kernel_size": shape.kernel,
            "model.order": shape.order,
            "train.batch_size": shape.batch,
        }
        trainer = make_trainer(load_config(shape.config, overrides))
        return dataclasses.replace(bare_steps(trainer), call=None)

    return {"anchored": build}
