"""Numbers for each example."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from sacnn.data.targets import Targets
from sacnn.errors import InputError
from sacnn.tasks.task import Task


@dataclasses.dataclass(frozen=True)
class Regression(Task):
    """Squared error on standardised targets. A missing target is NaN, and counts nowhere.

    Attributes:
      rows: the encoder's method of that name, which lays predictions out as a table.
    """

    targets: Targets
    rows: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

    def loss(self, outputs: jax.Array, targets: jax.Array | np.ndarray) -> jax.Array:
        known = ~jnp.isnan(targets)
        errors = jnp.where(known, outputs - jnp.nan_to_num(targets), 0)
        return jnp.square(errors).sum() / jnp.maximum(known.sum(), 1)

    def metrics(self, outputs: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        """The scores of a whole split, in the user's units, over all outputs together.

        A forecast of several steps also gets each step's own errors.
        """
        predicted, actual = self.targets.restore(outputs), self.targets.restore(targets)
        known = ~np.isnan(actual)
        if not known.any():
            raise InputError("Every target in a held-out split is missing, so it has no score.")
        metrics = _errors(predicted - actual)
        metrics["pearson_r2"] = _squared_correlation(predicted[known], actual[known])
        if self.targets.steps > 1:
            for step, errors in enumerate(np.split(predicted - actual, self.targets.steps, -1), 1):
                metrics |= {f"{name}_step_{step}": v for name, v in _errors(errors).items()}
        return metrics

    def merit(self, metrics: dict[str, float]) -> float:
        return -metrics["rmse"]

    def columns(self, names: np.ndarray, outputs: np.ndarray) -> dict[str, np.ndarray]:
        names, values = self.rows(names, self.targets.restore(outputs))
        later = {f"prediction_{n}": column for n, column in enumerate(values.T[1:], start=2)}
        return {"id": names, "prediction": values[:, 0], **later}


def _errors(errors: np.ndarray) -> dict[str, float]:
    if not (errors := errors[~np.isnan(errors)]).size:
        return {}
    return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(np.abs(errors).mean())}


def _squared_correlation(predicted: np.ndarray, actual: np.ndarray) -> float:
    """Zero if either is constant."""
    if not (np.ptp(predicted) and np.ptp(actual)):
        return 0.0
    return float(np.corrcoef(predicted, actual)[0, 1] ** 2)
