"""Takes a config's data from its files to what the trainer needs."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from ml_collections import ConfigDict

from sacnn.data import scaling
from sacnn.data.catalogue import read_source
from sacnn.data.examples import Source, Split
from sacnn.data.graphs import shared_graph
from sacnn.data.kinds import ENCODERS, Encoder
from sacnn.data.splits import make_splits
from sacnn.data.targets import Targets, find_classes, to_numbers
from sacnn.errors import InputError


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

    def standardise(self, inputs: Any) -> Any:
        """Encoded inputs [examples, *shape] as the network takes them."""
        return scaling.standardise(inputs, self.mean, self.deviation)

    def encode(self, raw: Split) -> Split:
        """Raw examples, with numbered targets if any, ready to be batched."""
        targets = None if raw.targets is None else self.targets.standardise(raw.targets)
        return Split(self.encoder.encode(raw.inputs), targets, graphs=raw.graphs)

    def to_json(self) -> dict[str, Any]:
        encoder = {"kind": self.encoder.kind, **vars(self.encoder)}
        return {**vars(self), "encoder": encoder, "targets": vars(self.targets)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "DatasetInfo":
        encoder = ENCODERS[stored["encoder"].pop("kind")](**stored["encoder"])
        stored |= {"encoder": encoder, "targets": Targets(**stored["targets"])}
        return cls(**stored)


@dataclasses.dataclass(frozen=True)
class Dataset:
    """Three disjoint splits of encoded examples. `validation` may be empty.

    Attributes:
      adjacency: the graph that all examples share; `None` on a grid, or if each has its own.
      settings, notes: as in `Source`.
    """

    info: DatasetInfo
    train: Split
    validation: Split
    test: Split
    adjacency: Any
    settings: Mapping[str, Any]
    notes: Sequence[str]


def load_dataset(config: ConfigDict, seed: int) -> Dataset:
    """Reads, splits and encodes the data that `config`, the `data` group, asks for."""
    return make_dataset(read_source(config), config, seed)


def make_dataset(source: Source, config: ConfigDict, seed: int) -> Dataset:
    if "train" not in source.splits:
        raise InputError(
            f"{config.path} holds no training examples, only {', '.join(source.splits)}."
        )
    if not source.splits["train"].size:
        raise InputError(f"{config.path} holds no example that has a target.")
    class_names = find_classes(source, config.task)
    train, *held_out = split_source(source, class_names, config, seed)

    encoder = source.fit(train, config)
    rows = train._replace(inputs=encoder.encode(train.inputs))
    mean, deviation = scaling.moments(rows.inputs, 2 if encoder.per_vertex else 1)
    if class_names:
        targets = Targets.of_classes(class_names)
    else:
        targets = Targets.of_numbers(train.targets, source.steps)
    graph = shared_graph(source, encoder, rows, config)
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
    if "test" not in source.splits and not source.steps:
        whole = " (whole groups)" * (source.splits["train"].groups is not None)
        notes.append(f"the files have no labelled test split, so one is held out{whole}")
    return Dataset(info, train, validation, test, graph.adjacency, source.settings, notes)


def split_source(
    source: Source, class_names: list[str], config: ConfigDict, seed: int
) -> tuple[Split, Split, Split]:
    """The raw training, validation and test examples, with their targets as numbers."""
    splits = {
        name: split._replace(targets=to_numbers(split.targets, class_names, name))
        for name, split in source.splits.items()
    }
    source = dataclasses.replace(source, splits=splits)
    fraction, sample = config.validation_fraction, config.train_examples
    return make_splits(source, bool(class_names), fraction, sample, seed)
