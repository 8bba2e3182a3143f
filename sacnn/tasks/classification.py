"""One class for each example."""

import dataclasses
import re
from collections.abc import Sequence

import jax
import numpy as np
import optax
import scipy.special

from sacnn.tasks.task import Task


@dataclasses.dataclass(frozen=True)
class Classification(Task):
    """Cross-entropy on logits [examples, classes] against labels [examples]."""

    label_smoothing: float = 0.0
    class_names: Sequence[str] = ()

    def loss(self, logits: jax.Array, labels: jax.Array | np.ndarray) -> jax.Array:
        targets = jax.nn.one_hot(labels, logits.shape[-1])
        targets = optax.smooth_labels(targets, self.label_smoothing)
        return optax.softmax_cross_entropy(logits, targets).mean()

    def metrics(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        log_probabilities = scipy.special.log_softmax(logits.astype(np.float64), axis=-1)
        return {
            "accuracy": float(np.mean(logits.argmax(-1) == labels)),
            "loss": float(-log_probabilities[np.arange(len(labels)), labels].mean()),
        }

    def merit(self, metrics: dict[str, float]) -> float:
        return metrics["accuracy"]

    def columns(self, names: np.ndarray, logits: np.ndarray) -> dict[str, np.ndarray]:
        return choice_columns(names, logits, self.class_names)


def choice_columns(
    names: np.ndarray, logits: np.ndarray, choices: Sequence[str]
) -> dict[str, np.ndarray]:
    """The likeliest choice for each example, and the probability of each."""
    probabilities = scipy.special.softmax(logits.astype(np.float64), axis=-1).T
    # Whole numbers if they are written as such, so that they compare with the user's own.
    are_numbers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", choice) for choice in choices)
    return {
        "id": names,
        "prediction": np.array(choices).astype(int if are_numbers else str)[logits.argmax(-1)],
        **{f"probability_{c}": p for c, p in zip(choices, probabilities, strict=True)},
    }
