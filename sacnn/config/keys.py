"""Every config key: its default, and what values it may have."""

import math
from collections.abc import Callable, Mapping
from typing import Any

Settings = Mapping[str, Any]
"""Values by dotted key, such as `{"train.epochs": 3}`."""

# docs/configs.md says what each key means. A default's type is its key's type.
DEFAULTS: Settings = {
    "seed": 0,
    "data.name": "",
    "data.path": "",
    "data.train_examples": 0,
    "data.test_examples": 0,
    "data.validation_fraction": 0.1,
    "data.task": "",
    "data.clusters": 10,
    "data.target": "",
    "data.ignore": "",
    "data.encoding": "utf-8",
    "data.graph": "",
    "data.neighbours": 8,
    "data.directed": False,
    "data.image_size": 32,
    "data.shrink": 1,
    "data.text": "",
    "data.words": 10_000,
    "data.vocabulary": "common",
    "data.embeddings": "",
    "data.strip": "",
    "data.frames": 16,
    "data.split": "view",
    "data.history": 12,
    "data.horizon": 1,
    "data.seasons": (),
    "data.zero_is_missing": False,
    "data.noise": 1e-6,
    "augment.shift": 0,
    "augment.flip": False,
    "augment.cutout": 0,
    "augment.rotate": 0.0,
    "augment.zoom": 0.0,
    "augment.colour": 0.0,
    "augment.drop": 0.0,
    "model.network": "plain",
    "model.layers": "",
    "model.conv": "sac",
    "model.structure": "anchored",
    "model.spacing": "chebyshev",
    "model.basis": "chebyshev",
    "model.order": None,
    "model.kernel_size": 3,
    "model.eigenvectors": 512,
    "model.groups": 16,
    "model.shift": "adjacency",
    "model.channels": 64,
    "model.stages": (2, 2, 2),
    "model.pairings": 2,
    "model.residual": False,
    "model.block_scale": 1.0,
    "model.vertex_bias": False,
    "model.relative": False,
    "model.coordinates": False,
    "model.readout": "mean",
    "model.hidden": 0,
    "model.dropout": 0.0,
    "model.init": "scaled",
    "model.init_range": 0.1,
    "model.dtype": "float32",
    "train.epochs": 100,
    "train.steps": (1500, 15_000),
    "train.batch_size": 64,
    "train.optimiser": "adamw",
    "train.learning_rate": 0.004,
    "train.metric_rate": 0.03,
    "train.schedule": "linear",
    "train.weight_decay": 0.05,
    "train.label_smoothing": 0.1,
    "train.consistency": 2.0,
    "train.thresholds": "released",
    "train.start_from": "",
}

# A new key goes here, so that after an upgrade a command still finds the folders that it named.
NAMING_ONLY_IF_SET = (
    "data.test_examples",
    "data.clusters",
    "data.shrink",
    "data.vocabulary",
    "data.seasons",
    "data.noise",
    "augment.zoom",
    "augment.colour",
    "model.network",
    "model.layers",
    "model.eigenvectors",
    "model.groups",
    "model.shift",
    "model.block_scale",
    "model.coordinates",
    "model.init_range",
    "train.optimiser",
    "train.consistency",
    "train.thresholds",
    "train.start_from",
)

# These may be `auto`, which a config holds as `None`: their values then follow from the data.
AUTOMATIC: Mapping[str, type] = {
    "data.image_size": int,
    "model.order": int,
    "model.channels": int,
    "model.stages": tuple,
    "model.readout": str,
    "model.hidden": int,
    "model.dropout": float,
    "train.epochs": int,
    "train.batch_size": int,
}

_Limit = tuple[Callable[[Any], bool], str]
_NOT_NEGATIVE: _Limit = (lambda value: 0 <= value < 2**31, "from 0 to 2^31 - 1")
_POSITIVE: _Limit = (lambda value: 0 < value < math.inf, "above 0 and finite")
_FRACTION: _Limit = (lambda value: 0 <= value < 1, "at least 0 and below 1")


def _between(low: int, high: int) -> _Limit:
    return lambda value: low <= value <= high, f"from {low} to {high}"


LIMITS: dict[str, _Limit] = {
    "seed": _NOT_NEGATIVE,
    "data.image_size": _between(1, 2048),
    "data.shrink": _between(1, 64),
    "data.train_examples": _NOT_NEGATIVE,
    "data.test_examples": _NOT_NEGATIVE,
    "data.validation_fraction": _FRACTION,
    "augment.shift": _NOT_NEGATIVE,
    "augment.cutout": _NOT_NEGATIVE,
    "data.clusters": _between(2, 1000),
    "data.neighbours": _between(1, 511),
    "data.words": _between(1, 10**6),
    "data.frames": _between(1, 1024),
    "data.history": _between(1, 4096),
    "data.horizon": _between(1, 4096),
    "data.seasons": (
        lambda seasons: (
            len(seasons) <= 8 and all(type(n) is int and 1 < n < 2**31 for n in seasons)
        ),
        "up to 8 whole numbers of steps, such as 24,168",
    ),
    "data.noise": _NOT_NEGATIVE,
    "augment.rotate": _between(0, 180),
    "augment.zoom": _FRACTION,
    "augment.colour": _FRACTION,
    "augment.drop": _FRACTION,
    "model.pairings": _between(1, 8),
    "model.hidden": _between(0, 2**16),
    "model.dropout": _FRACTION,
    "model.block_scale": _between(0, 1),
    "model.init_range": _POSITIVE,
    "train.steps": (
        lambda steps: len(steps) == 2 and {*map(type, steps)} == {int} and 0 < steps[0] <= steps[1],
        "the fewest and the most steps, such as 1500,15000",
    ),
    "model.order": _between(1, 512),
    "model.kernel_size": _between(1, 21),
    "model.eigenvectors": _between(1, 8192),
    "model.groups": _between(1, 2**31 - 1),
    "model.channels": _between(1, 4096),
    "model.stages": (
        lambda stages: (
            1 <= len(stages) <= 8 and all(type(n) is int and 0 < n <= 64 for n in stages)
        ),
        "1 to 8 whole numbers from 1 to 64, such as 2,2,2",
    ),
    "train.epochs": _between(1, 100_000),
    "train.batch_size": _between(2, 2**20),  # Batch norm needs two examples.
    "train.learning_rate": _POSITIVE,
    "train.metric_rate": _NOT_NEGATIVE,
    "train.weight_decay": _NOT_NEGATIVE,
    "train.label_smoothing": _FRACTION,
    "train.consistency": _NOT_NEGATIVE,
}
