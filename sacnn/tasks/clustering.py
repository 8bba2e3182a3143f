"""Deep adaptive clustering (Chang et al., ICCV 2017), which needs no labels."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sacnn.data import Split
from sacnn.data.formats.labels import numbered
from sacnn.tasks.classification import choice_columns
from sacnn.tasks.contact_sheets import contact_sheets
from sacnn.tasks.predictions import to_csv
from sacnn.tasks.task import Task

# The share of the steps taken -> the least similarity of alike pairs, and the most of unlike ones.
THRESHOLDS: dict[str, Callable[[Any], tuple[Any, Any]]] = {
    # The authors' released recipe: one threshold, which falls by 0.0048 an epoch, here for 50.
    "released": lambda progress: (0.99 - 0.24 * progress,) * 2,
    # Their paper's 0.95 - λ and 0.455 + 0.1 λ, which meet at λ = 0.45.
    "published": lambda progress: (0.95 - 0.45 * progress, 0.455 + 0.045 * progress),
}
COLLAPSED_SHARE = 0.9


class Pairs(NamedTuple):
    """What a batch's own outputs, before augmentation, say of it.

    Attributes:
      alike, unlike: [examples, examples]. A pair that is neither is skipped.
      features: [examples, clusters] the label features.
    """

    alike: jax.Array
    unlike: jax.Array
    features: jax.Array


def label_features(logits: jax.Array) -> jax.Array:
    """The softmax at unit length, so that dot products are cosine similarities."""
    probabilities = jax.nn.softmax(logits)
    return probabilities / jnp.linalg.norm(probabilities, axis=-1, keepdims=True)


@dataclasses.dataclass(frozen=True)
class Clustering(Task):
    """Binary cross-entropy on the similarity of the pairs that the network is already sure of.

    Attributes:
      consistency: the weight of the term that ties an augmented image to its original.
    """

    self_taught = True
    consistency: float
    thresholds: Callable[[Any], tuple[Any, Any]] = THRESHOLDS["released"]

    def aims(self, logits: jax.Array, progress: Any) -> Pairs:
        features, (upper, lower) = label_features(logits), self.thresholds(progress)
        similarity = features @ features.T
        return Pairs(similarity >= upper, similarity < lower, features)

    def loss(self, logits: jax.Array, pairs: Pairs) -> jax.Array:
        features = label_features(logits)
        similarity = jnp.clip(features @ features.T, 1e-6, 1 - 1e-6)
        others = ~jnp.eye(len(logits), dtype=bool)
        chosen = others & (pairs.alike | pairs.unlike)
        entropies = -jnp.log(jnp.where(pairs.alike, similarity, 1 - similarity))
        pairwise = jnp.sum(entropies * chosen) / jnp.maximum(chosen.sum(), 1)
        return pairwise + self.consistency * jnp.mean(jnp.square(features - pairs.features))

    def metrics(self, logits: np.ndarray, labels: np.ndarray | None) -> dict[str, float]:
        clusters = logits.argmax(-1)
        sizes = np.bincount(clusters)
        largest = float(sizes.max() / len(clusters))
        return {
            **({} if labels is None else agreement(clusters, labels)),
            "clusters_used": int(np.count_nonzero(sizes)),
            "largest_share": largest,
            "collapsed": largest >= COLLAPSED_SHARE,
        }

    def merit(self, metrics: dict[str, float]) -> float:
        """Without labels nothing tells a better epoch, so the last is kept."""
        return 0.0

    def columns(self, names: np.ndarray, logits: np.ndarray) -> dict[str, np.ndarray]:
        return choice_columns(names, logits, numbered(logits.shape[-1]))

    def warning(self, metrics: dict[str, float]) -> str:
        return (
            f"The clustering has collapsed: one cluster holds {metrics['largest_share']:.0%} of "
            "the images. Try another seed, a lower train.learning_rate or less augmentation."
        ) * bool(metrics["collapsed"])

    def files(self, test: Split, logits: np.ndarray) -> Iterator[tuple[str, bytes]]:
        yield "clusters.csv", to_csv(self.columns(test.ids, logits)).encode()
        for cluster, sheet in contact_sheets(test.inputs, logits):
            yield f"clusters/{cluster}.png", sheet


def agreement(clusters: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Accuracy under the best one-to-one matching of clusters to classes, NMI and ARI."""
    from scipy.optimize import linear_sum_assignment
    from sklearn import metrics  # Slow to import.

    counts = metrics.cluster.contingency_matrix(labels, clusters)
    matched = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return {
        "accuracy": float(matched / len(labels)),
        "nmi": float(metrics.normalized_mutual_info_score(labels, clusters)),
        "ari": float(metrics.adjusted_rand_score(labels, clusters)),
    }
