"""What a network is trained to do: its loss, its metrics, and what its outputs mean."""

from ml_collections import ConfigDict

from sacnn.data import DatasetInfo
from sacnn.errors import choose
from sacnn.tasks.classification import Classification
from sacnn.tasks.clustering import THRESHOLDS, Clustering
from sacnn.tasks.regression import Regression
from sacnn.tasks.task import Task

__all__ = ["Classification", "Clustering", "Regression", "Task", "make_task"]


def make_task(info: DatasetInfo, config: ConfigDict) -> Task:
    """The task for this data, with the options in `config`, the `train` group."""
    if info.targets.clustering:
        return Clustering(
            config.consistency, choose("train.thresholds", config.thresholds, THRESHOLDS)
        )
    if info.class_names:
        return Classification(config.label_smoothing, info.class_names)
    return Regression(info.targets, info.encoder.rows)
