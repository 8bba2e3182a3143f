"""What every kind of data must be able to do."""

import abc
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from ml_collections import ConfigDict

from sacnn.data.examples import Source, Split
from sacnn.errors import InputError

MAX_ENCODED_BYTES = 2**34

_PROFILE_LENGTH = 4096


def check_encoded_size(what: str, values: int, advice: str) -> None:
    """Refuses to expand a file into more float32 values than a host is likely to hold."""
    if 4 * values > MAX_ENCODED_BYTES:
        raise InputError(
            f"{what} would take {4 * values / 2**30:,.1f} GiB, and the limit is "
            f"{MAX_ENCODED_BYTES / 2**30:g} GiB. {advice}"
        )


class Encoder(abc.ABC):
    """Preprocessing, fitted on training data. A subclass is a dataclass whose fields suit JSON.

    A graph is made between *nodes*, such as columns or joints, and then spread over the
    *vertices*, such as each category of a column or a joint in each frame. Often they are the same.

    Attributes:
      kind: its name in a run folder.
      allows_other_nodes: whether a user's edge list may name nodes that the data lacks.
      own_graphs: whether each example brings its graph.
    """

    kind: ClassVar[str]
    allows_other_nodes: ClassVar[bool] = False
    own_graphs: bool = False

    @property
    def per_vertex(self) -> bool:
        """Whether vertices have different units, and so each needs its own standardisation."""
        return False

    @property
    def default_graph(self) -> str:
        """The rule for `data.graph` when none is given; empty for a grid."""
        return "correlation"

    @property
    def predicted(self) -> Any:
        """Which of one example's outputs are trained, as a mask that broadcasts to them."""
        return True

    @abc.abstractmethod
    def encode(self, inputs: Any) -> Any:
        """Raw inputs as [examples, ..., channels], or as a sparse [examples, vertices]."""

    @abc.abstractmethod
    def read(self, path: Path, config: ConfigDict) -> Split:
        """The raw inputs in a file or folder, in order, which need no labels."""

    @abc.abstractmethod
    def accept(self, inputs: Any, config: ConfigDict) -> Split:
        """The raw inputs in a Python value."""

    @abc.abstractmethod
    def node_names(self) -> list[str]:
        """What a graph file may call each node."""

    def points(self, train: Any, rule: str, config: ConfigDict) -> np.ndarray:
        """[nodes, dimensions] for `rule` to compare: here, each one's values in training."""
        if rule == "position":
            raise InputError("Only pixels have a position; choose another data.graph.")
        sample = train[:: max(train[:, 0].size // _PROFILE_LENGTH, 1)]
        sample = sample.reshape(len(sample), -1, sample.shape[-1]).astype(np.float64)
        profiles = np.ma.masked_invalid(sample.swapaxes(0, 1).reshape(sample.shape[1], -1))
        return np.where(profiles.mask, profiles.mean(1, keepdims=True).filled(0), profiles.data)

    def spread(self, adjacency: Any, given: bool) -> Any:
        """The graph of the vertices, from one of `node_names` if `given` and else of `points`."""
        return adjacency

    def conform(self, split: Split, source: Source) -> Split:
        """Labelled examples from a later source, in the order of vertices that was fitted."""
        return split

    def rows(self, names: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Predicted numbers [examples, ...] as the names and the values [rows, any] of a table."""
        return names, values.reshape(len(values), -1)

    def notes(self) -> list[str]:
        """What the user should hear of what was fitted."""
        return []
