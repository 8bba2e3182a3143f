"""Holds out the splits that a source lacks: by class, by group or by time."""

import numpy as np

from sacnn.data.examples import Source, Split
from sacnn.errors import InputError

TEST_FRACTION = 0.2
# Held-out examples do not depend on the run's seed, so that every run is scored on the same ones.
_HOLD_OUT_SEED = 0


def make_splits(
    source: Source, stratify: bool, validation_fraction: float, train_examples: int, seed: int
) -> tuple[Split, Split, Split]:
    """Disjoint training, validation and test examples. The validation split may be empty."""
    train, validation, test = map(source.splits.get, ("train", "validation", "test"))
    assert train is not None

    def hold_out(split: Split, fraction: float) -> tuple[Split, Split]:
        count = max(round(split.size * fraction), 1) if fraction else 0
        if not count:
            return split, split.take(slice(0))
        if source.steps:
            # Windows are left out at the cut, so that no step is a target on both sides of it.
            end = max(split.size - count - (source.steps - 1), 0)
            return split.take(slice(end)), split.take(slice(split.size - count, None))
        held = _held_out(split, count, stratify)
        return split.take(np.flatnonzero(~held)), split.take(np.flatnonzero(held))

    if test is None:
        train, test = hold_out(train, TEST_FRACTION)
    if validation is None:
        train, validation = hold_out(train, validation_fraction)
    train = _sample(train, train_examples, stratify, seed)
    if train.size < 2 or not test.size:
        raise InputError(
            f"Too few examples: {train.size} to train on, after holding out "
            f"{validation.size} for validation and {test.size} for the test."
        )
    return train, validation, test


def scored_sample(test: Split, count: int, stratify: bool) -> Split:
    """At most `count` test examples, the same for every run; or with 0, all of them."""
    return _sample(test, count, stratify, _HOLD_OUT_SEED)


def _sample(split: Split, count: int, stratify: bool, seed: int) -> Split:
    if not 0 < count < split.size:
        return split
    return split.take(np.sort(_shuffle(split, stratify, seed)[:count]))


def _held_out(split: Split, count: int, stratify: bool) -> np.ndarray:
    """[examples] true on about `count` of them."""
    groups, sizes = np.unique([] if split.groups is None else split.groups, return_counts=True)
    if len(groups) < 2:
        return np.isin(np.arange(split.size), _shuffle(split, stratify, _HOLD_OUT_SEED)[:count])
    order = np.random.default_rng(_HOLD_OUT_SEED).permutation(len(groups))
    taken = np.abs(np.cumsum(sizes[order[:-1]]) - count).argmin() + 1
    return np.isin(split.groups, groups[order[:taken]])


def _shuffle(split: Split, stratify: bool, seed: int) -> np.ndarray:
    """A random order. If stratified, every prefix of it has the classes in proportion."""
    shuffled = np.random.default_rng(seed).permutation(split.size)
    if not stratify:
        return shuffled
    by_class = shuffled[np.argsort(split.targets[shuffled], kind="stable")]
    counts = np.bincount(split.targets)
    ranks = np.arange(split.size) - np.repeat(np.cumsum(counts) - counts, counts)
    return by_class[np.argsort((ranks + 0.5) / np.repeat(counts, counts), kind="stable")]
