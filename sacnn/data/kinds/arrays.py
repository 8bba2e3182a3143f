"""Arrays in an `.npz` file: signals on a graph, or images."""

import dataclasses
import math
from collections.abc import Callable, Mapping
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
from sacnn.graph import Graph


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
    def fit(cls, train: Split, config: ConfigDict) -> Signals:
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
        # Read with no graph, they may have been taken for grey images.
        if list(split.inputs.shape[1:]) == [*self.shape, 1]:
            split = split._replace(inputs=split.inputs[..., 0])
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
    splits, class_names = npz.read_splits(path, config.task != "clustering")
    return _from_splits(splits, class_names, path, bool(config.graph))


def from_function(
    function: Callable[[ConfigDict, int], Mapping[str, Any]], config: ConfigDict, seed: int
) -> Source:
    """The arrays that a function gives, named as in an `.npz` file; and its `adjacency`, if any."""
    where, made = f"The data set {config.name}", function(config, seed)
    if not isinstance(made, Mapping):
        raise InputError(f"{where} must give a dictionary of arrays; got {type(made).__name__}.")
    arrays = {name: np.asarray(values) for name, values in made.items() if name != "adjacency"}
    splits, class_names = npz.to_splits(arrays, where, config.task != "clustering")
    if arrays:
        raise InputError(f"{where} gives {', '.join(arrays)}, which would be ignored.")
    if "adjacency" not in made:
        return _from_splits(splits, class_names, where, bool(config.graph))
    adjacency = Graph.from_adjacency(made["adjacency"]).adjacency()
    x = next(iter(splits.values())).inputs
    if adjacency.shape[0] != (vertices := math.prod(x.shape[1 : max(x.ndim - 1, 2)])):
        raise InputError(
            f"{where} has {vertices} vertices in x, and {adjacency.shape[0]} in its graph."
        )
    source = _from_splits(splits, class_names, where, has_graph=True)
    return dataclasses.replace(source, adjacency=(adjacency, "the graph is the data set's own"))


def _from_splits(
    splits: Mapping[str, Split], class_names: list[str], path: object, has_graph: bool
) -> Source:
    """Arrays as images or as signals, whichever their shape suggests."""
    first = next(iter(splits.values()))
    x, has_graph = first.inputs, has_graph or first.graphs is not None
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
