"""Runs a network over a whole split."""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from sacnn.data import DatasetInfo, Split
from sacnn.train.givens import Givens
from sacnn.train.placement import Placement


def make_predictor(
    model: nn.Module, info: DatasetInfo, givens: Givens, batch_size: int, placement: Placement
) -> Callable[[Any, Split], np.ndarray]:
    """Makes the function (variables, encoded examples) -> outputs, with exactly one row each."""
    whole, divided = placement.whole, placement.divided

    @functools.partial(jax.jit, in_shardings=(whole, divided, whole), out_shardings=whole)
    def apply(variables: Any, batch: Split, givens: Givens) -> Any:
        inputs = givens.bind(info).standardise(batch.inputs)
        return model.apply(variables, inputs, batch.graphs or givens.pyramid)

    def predict(variables: Any, split: Split) -> np.ndarray:
        split, outputs = split._replace(targets=None), []
        # The last batch is filled with repeats, so that one compiled shape serves them all. A lone
        # example, which someone is waiting for, gets a shape of its own.
        size = 1 if split.size == placement.mesh.size == 1 else batch_size
        for start in range(0, split.size, size):
            batch = split.batch(np.minimum(np.arange(start, start + size), split.size - 1))
            outputs.append(apply(variables, placement.divide(batch), givens))
        return np.concatenate(jax.device_get(outputs))[: split.size]

    return predict
