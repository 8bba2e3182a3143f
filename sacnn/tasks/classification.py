"""One class for each example."""

import dataclasses

import jax
import numpy as np
import optax
import scipy.special


@dataclasses.dataclass(frozen=True)
class Classification:
    """Cross-entropy on logits [examples, classes] against labels [examples]."""

    label_smoothing: float = 0.0

    def loss(self, logits: jax.Array, labels: jax.Array | np.ndarray) -> jax.Array:
        """The mean training loss of a batch."""
        targets = jax.nn.one_hot(labels, logits.shape[-1])
        targets = optax.smooth_labels(targets, self.label_smoothing)
        return optax.softmax_cross_entropy(logits, targets).mean()

    def metrics(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        """The scores of a whole split, taken at once so that batching cannot bias them."""
        log_probabilities = scipy.special.log_softmax(logits.astype(np.float64), axis=-1)
        return {
            "accuracy": float(np.mean(logits.argmax(-1) == labels)),
            "loss": float(-log_probabilities[np.arange(len(labels)), labels].mean()),
        }

    def merit(self, metrics: dict[str, float]) -> float:
        """The figure by which weights are chosen; higher is better."""
        return metrics["accuracy"]
