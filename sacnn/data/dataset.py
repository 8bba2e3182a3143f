"""Labelled examples: as a reader finds them, and as the trainer needs them."""

import dataclasses
import hashlib
from typing import Any, NamedTuple

import numpy as np

from sacnn.errors import InputError

TEST_FRACTION = 0.2
# Held-out examples do not depend on the run's seed, so that every run is scored on the same ones.
_HOLD_OUT_SEED = 0


class Split(NamedTuple):
    """`inputs` [examples, height, width, channels], uint8 or float32, and `labels` [examples]."""

    inputs: np.ndarray
    labels: np.ndarray

    @property
    def size(self) -> int:
        return len(self.labels)

    def take(self, indices: np.ndarray) -> "Split":
        return Split(self.inputs[indices], self.labels[indices])


class Source(NamedTuple):
    """What a reader found: `train`, and perhaps `validation` and `test`."""

    splits: dict[str, Split]
    class_names: tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class DatasetInfo:
    """What a trained network needs to know of its data. A run folder keeps it.

    Attributes:
      sha256: a digest of the examples and class names, whatever files they came from.
      shape: one example's.
      mean, deviation: of each channel, over the training examples alone.
    """

    name: str
    sha256: str
    shape: list[int]
    class_names: list[str]
    mean: list[float]
    deviation: list[float]

    def standardise(self, inputs: Any) -> Any:
        """Raw NumPy or JAX inputs [..., channels] as the network takes them."""
        mean, deviation = (
            np.array(values, np.float32).reshape(*[1] * (inputs.ndim - 1), -1)
            for values in (self.mean, self.deviation)
        )
        return (inputs.astype(np.float32) - mean) / np.where(deviation > 0, deviation, 1)


@dataclasses.dataclass(frozen=True)
class Dataset:
    """Three disjoint splits. `validation` may be empty."""

    info: DatasetInfo
    train: Split
    validation: Split
    test: Split


def make_dataset(
    name: str, source: Source, validation_fraction: float, train_examples: int, seed: int
) -> Dataset:
    """Holds out the splits that `source` lacks, samples the rest, and fits the preprocessing."""
    train, validation, test = map(source.splits.get, ("train", "validation", "test"))
    if train is None or len(np.unique(train.labels)) < 2:
        raise InputError("Training needs examples of at least two classes.")
    if test is None:
        train, test = _hold_out(train, TEST_FRACTION)
    if validation is None:
        train, validation = _hold_out(train, validation_fraction)
    if 0 < train_examples < train.size:
        train = train.take(np.sort(_stratified_order(train.labels, seed)[:train_examples]))
    if train.size < 2:
        raise InputError(
            f"Too few examples: {train.size} to train on, after holding out "
            f"{validation.size} for validation and {test.size} for the test."
        )
    info = DatasetInfo(
        name,
        _digest(source),
        list(train.inputs.shape[1:]),
        list(source.class_names),
        *moments(train.inputs),
    )
    return Dataset(info, train, validation, test)


def _stratified_order(labels: np.ndarray, seed: int) -> np.ndarray:
    """A shuffle in which every prefix, and every suffix, has the classes in proportion."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    counts = np.bincount(labels)
    ranks = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    return by_class[np.argsort((ranks + 0.5) / np.repeat(counts, counts), kind="stable")]


def _hold_out(split: Split, fraction: float) -> tuple[Split, Split]:
    count = max(round(split.size * fraction), 1) if fraction else 0
    held, kept = np.split(_stratified_order(split.labels, _HOLD_OUT_SEED), [count])
    return split.take(np.sort(kept)), split.take(np.sort(held))


def moments(inputs: np.ndarray) -> tuple[list[float], list[float]]:
    """Each channel's mean and deviation, a few examples at a time to bound memory."""
    chunks = np.array_split(inputs, min(len(inputs), inputs.size // 2**20 + 1))
    count = inputs[..., 0].size

    def planes(chunk: np.ndarray) -> np.ndarray:
        return chunk.reshape(-1, chunk.shape[-1]).T.astype(np.float64, order="C")

    mean = np.sum([planes(chunk).sum(1) for chunk in chunks], axis=0) / count
    squares = [np.square(planes(chunk) - mean[:, None]).sum(1) for chunk in chunks]
    variance = np.sum(squares, axis=0) / count
    return mean.tolist(), np.sqrt(variance).tolist()


def _digest(source: Source) -> str:
    digest = hashlib.sha256(repr(source.class_names).encode())
    for name, split in sorted(source.splits.items()):
        digest.update(f"{name} {split.inputs.shape}".encode())
        digest.update(np.ascontiguousarray(split.inputs).data)
        digest.update(split.labels.astype("<i4").data)
    return digest.hexdigest()
