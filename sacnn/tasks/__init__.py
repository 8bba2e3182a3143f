"""What a network is trained to do: its loss, its metrics, and what its outputs mean."""

from ml_collections import ConfigDict

from sacnn.data.targets import Targets
from sacnn.tasks.classification import Classification
from sacnn.tasks.regression import Regression

__all__ = ["Classification", "Regression", "Task", "make_task"]

Task = Classification | Regression


def make_task(targets: Targets, config: ConfigDict) -> Task:
    """The task for these targets, with the options in `config`, the `train` group."""
    return Classification(config.label_smoothing) if targets.class_names else Regression(targets)
