"""Takes a config's data from its files to what the trainer needs."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from ml_collections import ConfigDict

from sacnn.config import DEFAULTS
from sacnn.data import scaling
from sacnn.data.catalogue import read_source
from sacnn.data.clustering import split_for_clustering
from sacnn.data.examples import Source, Split
from sacnn.data.graphs import SharedGraph, shared_graph
from sacnn.data.kinds import ENCODERS, Encoder
from sacnn.data.splits import make_splits, scored_sample
from sacnn.data.targets import Targets, find_classes, to_numbers
from sacnn.errors import InputError
from sacnn.models import Domain, Problem


@dataclasses.dataclass(frozen=True)
class DatasetInfo:
    """All that was fitted to the training examples. A run folder keeps it, as JSON.

    Attributes:
      sha256: a digest of the examples.
      graph_sha256: a digest of the graph if it came from a file, and otherwise empty.
      shape: of one encoded example.
      mean, deviation: of each channel, or of each vertex's if the encoder is `per_vertex`.
    """

    name: str
    sha256: str
    graph_sha256: str
    encoder: Encoder
    shape: list[int]
    mean: list[Any]
    deviation: list[Any]
    targets: Targets

    @property
    def class_names(self) -> list[str]:
        return self.targets.class_names

    def problem(self, config: ConfigDict) -> Problem:
        """What a network is asked to do, given the `data` group of the config."""
        has_graph = self.encoder.default_graph or config.graph or self.graph_sha256
        domain = Domain.SHARED_GRAPH if has_graph else Domain.GRID
        if self.encoder.own_graphs:
            domain = Domain.OWN_GRAPHS
        targets = self.targets
        return Problem(domain, tuple(targets.shape), targets.steps, targets.clustering)

    def standardise(self, inputs: Any) -> Any:
        """Encoded inputs [examples, *shape] as the network takes them."""
        return scaling.standardise(inputs, self.mean, self.deviation)

    def encode(self, raw: Split) -> Split:
        """Raw examples, with numbered targets if any, ready to be batched."""
        targets = self.targets.standardise(raw.targets)
        return Split(self.encoder.encode(raw.inputs), targets, raw.names, graphs=raw.graphs)

    def to_json(self) -> dict[str, Any]:
        encoder = {"kind": self.encoder.kind, **vars(self.encoder)}
        return {**vars(self), "encoder": encoder, "targets": vars(self.targets)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> DatasetInfo:
        encoder = ENCODERS[stored["encoder"].pop("kind")](**stored["encoder"])
        stored |= {"encoder": encoder, "targets": Targets(**stored["targets"])}
        return cls(**stored)


@dataclasses.dataclass(frozen=True)
class Dataset:
    """Three splits of encoded examples, disjoint but in clustering. `validation` may be empty.

    Attributes:
      settings, notes: as in `Source`.
    """

    info: DatasetInfo
    train: Split
    validation: Split
    test: Split
    graph: SharedGraph
    settings: Mapping[str, Any]
    notes: Sequence[str]


def load_dataset(config: ConfigDict, seed: int, built: Any = None) -> Dataset:
    """Reads, splits and encodes the data that `config`, the `data` group, asks for.

    Args:
      built: as in `shared_graph`.
    """
    check_data_options(config)
    return make_dataset(read_source(config, seed), config, seed, built)


def check_data_options(config: ConfigDict) -> None:
    """Finds what is wrong with the `data` group before anything is read."""
    if config.clusters != DEFAULTS["data.clusters"] and config.task != "clustering":
        raise InputError(
            "data.clusters is for clustering, as in --config=custom:images,clustering."
        )
    if config.test_examples and config.task == "clustering":
        raise InputError("Clustering assigns every image, so data.test_examples must be 0.")


def make_dataset(source: Source, config: ConfigDict, seed: int, built: Any = None) -> Dataset:
    divide = split_for_clustering if config.task == "clustering" else _split_with_targets
    targets, train, *held_out = divide(source, config, seed)
    fitted = source.fit(train, config)
    encoder, inputs = fitted if isinstance(fitted, tuple) else (fitted, fitted.encode(train.inputs))
    if config.shrink > 1 and encoder.kind != "images":
        raise InputError(f"data.shrink is for images; this data is {encoder.kind}.")
    rows = train._replace(inputs=inputs)
    mean, deviation = scaling.moments(rows.inputs, 2 if encoder.per_vertex else 1)
    graph = shared_graph(source, encoder, rows, config, built)
    shape = Split(rows.inputs).batch(slice(1)).inputs.shape[1:]
    info = DatasetInfo(
        config.name,
        source.digest(),
        graph.sha256,
        encoder,
        list(shape),
        mean.tolist(),
        deviation.tolist(),
        targets,
    )
    train = Split(rows.inputs, targets.standardise(train.targets), graphs=train.graphs)
    validation, test = map(info.encode, held_out)
    notes = [*source.notes, *encoder.notes(), *graph.notes]
    if "test" not in source.splits and not source.steps and not targets.clustering:
        whole = " (whole groups)" * (source.splits["train"].groups is not None)
        notes.append(f"the files have no labelled test split, so one is held out{whole}")
    return Dataset(info, train, validation, test, graph, source.settings, notes)


def _split_with_targets(
    source: Source, config: ConfigDict, seed: int
) -> tuple[Targets, Split, Split, Split]:
    if "train" not in source.splits:
        raise InputError(
            f"{config.path} holds no training examples, only {', '.join(source.splits)}."
        )
    if not source.splits["train"].size:
        raise InputError(f"{config.path} holds no example that has a target.")
    class_names = find_classes(source, config.task)
    train, validation, test = split_source(source, class_names, config, seed)
    if class_names:
        return Targets.of_classes(class_names), train, validation, test
    return Targets.of_numbers(train.targets, source.steps), train, validation, test


def split_source(
    source: Source, class_names: list[str], config: ConfigDict, seed: int
) -> tuple[Split, Split, Split]:
    """The raw training, validation and test examples, with their targets as numbers."""
    splits = {
        name: split._replace(targets=to_numbers(split.targets, class_names, name), names=split.ids)
        for name, split in source.splits.items()
    }
    source = dataclasses.replace(source, splits=splits)
    fraction, sample = config.validation_fraction, config.train_examples
    train, validation, test = make_splits(source, bool(class_names), fraction, sample, seed)
    return train, validation, scored_sample(test, config.test_examples, bool(class_names))
