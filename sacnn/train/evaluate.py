"""Runs a network over a whole split."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from sacnn.data import DatasetInfo, Split
from sacnn.graph.graclus import Pyramid


def make_predictor(
    model: nn.Module, info: DatasetInfo, pyramid: Pyramid | None, batch_size: int
) -> Callable[[Any, Split], np.ndarray]:
    """Makes the function (variables, encoded examples) -> outputs, with exactly one row each.

    Args:
      pyramid: the graphs that all examples share, if any.
    """

    @jax.jit
    def apply(variables: Any, inputs: jax.Array, pyramid: Pyramid | None) -> Any:
        return model.apply(variables, info.standardise(inputs), pyramid)

    def predict(variables: Any, split: Split) -> np.ndarray:
        variables, split = jax.device_put(variables), split._replace(targets=None)
        outputs = []
        for start in range(0, split.size, batch_size):
            # The last batch is filled with repeats, so that one compiled shape serves them all.
            batch = split.batch(np.minimum(np.arange(start, start + batch_size), split.size - 1))
            outputs.append(apply(variables, batch.inputs, batch.graphs or pyramid))
        return np.concatenate(jax.device_get(outputs))[: split.size]

    return predict
