"""What the loop asks of a task."""

import abc
from collections.abc import Iterator
from typing import Any, ClassVar

import jax
import numpy as np

from sacnn.data import Split


class Task(abc.ABC):
    """A loss, metrics, and the meaning of a network's outputs.

    Attributes:
      self_taught: whether a batch's targets are the network's own outputs before augmentation.
    """

    self_taught: ClassVar[bool] = False

    def aims(self, targets: Any, progress: Any, /) -> Any:
        """What `loss` compares a batch's outputs with. No gradient passes through it.

        Args:
          progress: the share of the steps that have been taken.
        """
        return targets

    @abc.abstractmethod
    def loss(self, outputs: jax.Array, aims: Any, /) -> jax.Array:
        """The mean training loss of a batch."""

    @abc.abstractmethod
    def metrics(self, outputs: np.ndarray, targets: Any, /) -> dict[str, float]:
        """The scores of a whole split, taken at once so that batching cannot bias them."""

    @abc.abstractmethod
    def merit(self, metrics: dict[str, float]) -> float:
        """The figure by which weights are chosen. Higher is better, and a tie goes to the later."""

    @abc.abstractmethod
    def columns(self, names: np.ndarray, outputs: np.ndarray, /) -> dict[str, np.ndarray]:
        """The table of predictions for examples of these names."""

    def warning(self, metrics: dict[str, float]) -> str:
        """What the user must hear of a run that ended with these scores, if anything."""
        return ""

    def files(self, test: Split, outputs: np.ndarray) -> Iterator[tuple[str, bytes]]:
        """The names and contents of any further results for the run folder."""
        return iter(())
