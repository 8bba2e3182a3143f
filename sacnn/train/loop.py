"""One run, from its config to its finished folder."""

import os
from collections.abc import Callable
from typing import Any

from ml_collections import ConfigDict

from sacnn.config import flatten
from sacnn.data import Dataset, load_dataset
from sacnn.data.augment import check_augmentation
from sacnn.data.dataset import check_data_options
from sacnn.graph.graclus import Pyramid
from sacnn.models import check_options
from sacnn.train import console, hosts
from sacnn.train.folder import RunFolder, movable_keys
from sacnn.train.optimiser import make_optimiser
from sacnn.train.records import Records
from sacnn.train.sizing import settle
from sacnn.train.trainer import Trainer
from sacnn.train.transfer import Donor


def check(config: ConfigDict) -> None:
    """Finds what is wrong with the options, before the data is downloaded or read."""
    check_options(config.model)
    make_optimiser(config.train, steps=1)
    check_data_options(config.data)


def train(
    config: ConfigDict,
    workdir: str | os.PathLike[str],
    load: Callable[[ConfigDict, int, Any], Dataset] = load_dataset,
) -> dict[str, Any]:
    """Trains and tests, or carries on with the run in `workdir`. Returns its summary.

    Args:
      load: takes the arguments of `load_dataset`. A sweep gives one that remembers.
    """
    folder = RunFolder(workdir)
    hosts.together(check, config)
    settings = flatten(config)
    hosts.require_same(settings | dict.fromkeys(movable_keys(settings)), "config")
    hosts.from_writer(folder.check_config, config)
    donor = hosts.from_writer(lambda: Donor(config) if config.train.start_from else None)

    # A graph built on another machine could differ in a tie, so a resumed run keeps its own.
    pyramid = hosts.from_writer(folder.pyramid)
    built = pyramid and _as_built(pyramid, config)
    dataset = hosts.together(load, config.data, config.seed, built)
    info, config = dataset.info, settle(config, dataset)
    hosts.require_same((info.sha256, info.graph_sha256), "data")
    check_augmentation(config.augment, info)
    hosts.from_writer(folder.check_data, dataset)
    hosts.from_writer(folder.check_config, config)
    trainer = Trainer(config, dataset, pyramid, donor)
    transfer = trainer.transfer and trainer.transfer.to_json()
    with Records(folder) as records:
        finished = records.claim(config, dataset, trainer.pyramid, transfer)
        console.introduce(dataset, config.data.path, trainer.model, trainer.parameters)
        if transfer:
            console.say_transfer(config.train.start_from, transfer)
        console.say_place(trainer.placement.mesh.size, trainer.batches.size, folder.path)
        if not finished:
            trainer.start(records.resume(trainer.shapes))
            trainer.fit(records)
            trainer.conclude(records)
    summary = hosts.from_writer(folder.read, "summary.json")
    console.conclude(summary, trainer.task.warning(summary["test"]), folder.path)
    return summary


def _as_built(pyramid: Pyramid, config: ConfigDict) -> Any:
    """The finest graph's matrix; unless a layer may have added edges, which would set the order."""
    adjacency = pyramid.graphs[0].adjacency()
    is_directed = (adjacency != adjacency.T).nnz
    return adjacency if is_directed or config.model.order is not None else None
