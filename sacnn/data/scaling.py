"""Means and deviations: fitting them, applying them, and noticing inputs on another scale."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import scipy.sparse

from sacnn.errors import InputError

# No training value is standardised to more than this, as a rare one would be.
_MAX_DEVIATIONS = 10


def moments(values: Any, axes: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation of each entry of the last `axes` axes, leaving NaN out.

    Sparse values have one channel.
    """
    if scipy.sparse.issparse(values):
        mean = values.astype(np.float64).mean()
        return np.array([mean]), np.sqrt([values.astype(np.float64).power(2).mean() - mean**2])
    shape = values.shape[values.ndim - axes :]
    chunks = np.array_split(values, min(len(values), values.size // 2**20 + 1))  # Bounds memory.

    def columns(chunk: np.ndarray) -> np.ndarray:
        return chunk.reshape(-1, int(np.prod(shape))).T.astype(np.float64, order="C")

    count = total = squares = reach = np.zeros(1)
    for chunk in map(columns, chunks):
        count, total = count + (~np.isnan(chunk)).sum(1), total + np.nansum(chunk, 1)
    mean = total / np.maximum(count, 1)
    for chunk in map(columns, chunks):
        errors = np.fmax(np.square(chunk - mean[:, None]), 0)
        squares, reach = squares + errors.sum(1), np.maximum(reach, errors.max(1))
    variance = np.maximum(squares / np.maximum(count, 1), reach / _MAX_DEVIATIONS**2)
    return mean.reshape(shape), np.sqrt(variance).reshape(shape)


def unit(deviation: Any) -> np.ndarray:
    """What to divide by: a constant has no deviation."""
    return np.where(np.asarray(deviation) > 0, deviation, 1)


def standardise(inputs: Any, mean: Any, deviation: Any) -> Any:
    """Float32 with the training data's mean taken as 0 and deviation as 1. NaN becomes 0."""
    mean, deviation = (jnp.array(v, jnp.float32, ndmin=inputs.ndim) for v in (mean, deviation))
    standard = (jnp.asarray(inputs, jnp.float32) - mean) / jnp.where(deviation > 0, deviation, 1)
    return jnp.where(jnp.isnan(standard), 0, standard)


def check_scale(inputs: np.ndarray, mean: Any, deviation: Any, subject: str) -> None:
    """Scaling some images and not others is an easy slip, and would only show as a poor score.

    Args:
      mean, deviation: of each channel of the training images.
    """
    size, usual = (np.hypot(*pair).max() for pair in (moments(inputs), (mean, deviation)))
    # Whole numbers cannot have been scaled down; they may be a dark image.
    scaled_down = 20 * size < usual and (inputs != np.round(inputs)).any()
    if scaled_down or size > 20 * usual:
        raise InputError(
            f"{subject} and the training data are on different scales: their values are "
            f"typically {size:.3g} and {usual:.3g} from zero."
        )
