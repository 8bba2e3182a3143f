"""Arrays in an `.npz` file: signals on a graph, or images."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sacnn.data.examples import Source, Split
from sacnn.data.formats import npz
from sacnn.data.formats.labels import numbered
from sacnn.data.kinds import images
from sacnn.data.kinds.encoder import Encoder
from sacnn.errors import InputError


@dataclasses.dataclass(frozen=True)
class Signals(Encoder):
    """Values on vertices, as they are.

    Attributes:
      shape: the vertices, and the channels if the array has an axis for them.
      own_graphs: whether each example brings its graph, and so any number of vertices.
    """

    kind = "signals"
    shape: list[int]
    own_graphs: bool = False

    @classmethod
    def fit(cls, train: Split, config: ConfigDict) -> "Signals":
        return cls(list(train.inputs.shape[1:]), train.graphs is not None)

    @property
    def per_vertex(self) -> bool:
        return len(self.shape) == 1 and not self.own_graphs

    def encode(self, inputs: np.ndarray) -> np.ndarray:
        free = self.own_graphs
        if list(inputs.shape[1 + free :]) != self.shape[free:]:
            raise InputError(
                f"Each training example has the shape {self.shape}, and these differ in shape: "
                f"{list(inputs.shape[1:])}. The first axis must count the examples."
            )
        return inputs[..., None] if inputs.ndim == 2 else inputs

    def read(self, path: Path, config: ConfigDict) -> Split:
        return self._checked(npz.read_inputs(path))

    def accept(self, inputs: Any, config: ConfigDict) -> Split:
        x, graphs = inputs if self.own_graphs and isinstance(inputs, tuple) else (inputs, None)
        x = npz.as_numbers(np.asarray(x), "x")
        return self._checked(
            npz.with_graphs(x, graphs if graphs is None else np.asarray(graphs), "graph")
        )

    def conform(self, split: Split, source: Source) -> Split:
        return self._checked(split)

    def node_names(self) -> list[str]:
        return numbered(self.shape[0])

    def _checked(self, split: Split) -> Split:
        if self.own_graphs and split.graphs is None:
            raise InputError("This run needs each example's graph: give both x and graph.")
        if not self.own_graphs and split.graphs is not None:
            raise InputError("This run has one graph for all examples, and cannot take theirs.")
        return split


def read_npz(path: Path, config: ConfigDict) -> Source:
    if not path.is_file():
        raise InputError(f"{path} is a folder. Give an .npz file with x_train and y_train.")
    splits, class_names = npz.read_splits(path)
    first = next(iter(splits.values()))
    x, has_graph = first.inputs, config.graph or first.graphs is not None
    if x.ndim > 4 or (x.ndim == 4 and first.graphs is not None):
        raise InputError(
            f"{path}: x must be [examples, vertices(, channels)] or images; got {x.shape}."
        )
    # Three axes are grey images if nothing speaks of a graph and both sides are an image's.
    if x.ndim == 4 or (
        x.ndim == 3 and not has_graph and 8 <= min(x.shape[1:]) >= max(x.shape[1:]) / 2
    ):
        source = images.from_arrays(splits, class_names, path)
        return dataclasses.replace(source, notes=["x is [examples, height, width(, channels)]"])
    return Source(splits, Signals.fit, class_names, notes=["x is [examples, vertices(, channels)]"])
