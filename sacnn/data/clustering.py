"""Lays examples out for clustering, which takes all of them and must not see their labels."""

import numpy as np
from ml_collections import ConfigDict

from sacnn.data.examples import Source, Split, objects
from sacnn.data.kinds.images import Images
from sacnn.data.targets import Targets
from sacnn.errors import InputError

WATCHED_EXAMPLES = 1000


def split_for_clustering(
    source: Source, config: ConfigDict, seed: int
) -> tuple[Targets, Split, Split, Split]:
    """The examples to train on, a sample to watch for collapse, and all of them to assign.

    Only the last has labels, and neither sample is stratified by them.
    """
    everything, class_names = all_examples(source)
    order = np.random.default_rng(seed).permutation(everything.size)
    train = Split(everything.inputs)
    if 0 < config.train_examples < train.size:
        train = train.take(np.sort(order[: config.train_examples]))
    if train.size < config.clusters:
        raise InputError(f"{train.size} images are too few for data.clusters={config.clusters}.")
    watched = Split(everything.inputs[order[:WATCHED_EXAMPLES]])
    return Targets([config.clusters], class_names, clustering=True), train, watched, everything


def all_examples(source: Source) -> tuple[Split, list[str]]:
    """Every split as one, with class numbers if each example has a label; and the classes."""
    if source.fit != Images.fit:
        raise InputError("data.task=clustering is for images.")
    splits = [
        source.splits[name] for name in ("train", "validation", "test") if name in source.splits
    ]
    if len({split.inputs.shape[1:] for split in splits}) > 1:
        raise InputError("The images to cluster differ in shape from one split to another.")
    everything = Split(np.concatenate([split.inputs for split in splits]))
    if all(split.names is not None for split in splits):
        everything = everything._replace(names=objects([n for s in splits for n in s.names]))
    if any(split.targets is None or split.targets.ndim > 1 for split in splits):
        return everything, []
    labels = np.concatenate([split.targets.astype(str) for split in splits])
    class_names, numbers = np.unique(labels, return_inverse=True)
    return everything._replace(targets=numbers), class_names.tolist()
