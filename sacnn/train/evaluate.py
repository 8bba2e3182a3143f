"""Runs a network over a whole split."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from sacnn.data import DatasetInfo


def make_predictor(
    model: nn.Module, info: DatasetInfo, batch_size: int
) -> Callable[[Any, np.ndarray], np.ndarray]:
    """Makes the function (variables, raw inputs) -> outputs, with exactly one row an input."""

    @jax.jit
    def apply(variables: Any, inputs: jax.Array) -> Any:
        return model.apply(variables, info.standardise(inputs))

    def predict(variables: Any, inputs: np.ndarray) -> np.ndarray:
        variables = jax.device_put(variables)
        outputs = []
        for start in range(0, len(inputs), batch_size):
            # The last batch is filled with repeats, so that one compiled shape serves them all.
            batch = inputs.take(range(start, start + batch_size), axis=0, mode="clip")
            outputs.append(apply(variables, batch))
        return np.concatenate(jax.device_get(outputs))[: len(inputs)]

    return predict
