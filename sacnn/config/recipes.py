"""Settings that the presets of several configs share."""

from collections.abc import Mapping

from sacnn.config.keys import Settings

# What Section 5.1 of Chang et al. states. It gives no augmentation, decay or held-out data.
PAPER: Settings = {
    "data.validation_fraction": 0.0,
    "data.seasons": (),
    "augment.shift": 0,
    "augment.flip": False,
    "augment.cutout": 0,
    "augment.rotate": 0.0,
    "augment.zoom": 0.0,
    "augment.colour": 0.0,
    "augment.drop": 0.0,
    "model.residual": False,
    "model.vertex_bias": False,
    "model.relative": False,
    "model.dropout": 0.0,
    "model.structure": "learned",
    "model.spacing": "uniform",
    "model.readout": "dense",
    "model.init": "paper",
    "train.batch_size": 32,
    "train.optimiser": "adamw",
    "train.learning_rate": 0.001,
    "train.metric_rate": 1.0,
    "train.schedule": "constant",
    "train.weight_decay": 0.0,
    "train.label_smoothing": 0.0,
}

# The recipe for images on a CPU, in up to an hour. Each config adds a network's size.
CPU: Settings = {
    "data.validation_fraction": 0.04,
    "model.structure": "fixed",
    "model.channels": 32,
    "model.residual": True,
    "train.batch_size": 128,
    "train.optimiser": "muon",
    "train.weight_decay": 0.2,
    "train.label_smoothing": 0.2,
}

# DAC clustering. It learns only what augmentation leaves the same, so it cannot do without.
CLUSTERING: Settings = {
    "data.task": "clustering",
    "augment.shift": 2,
    "augment.cutout": 0,
    "augment.rotate": 20.0,
    "augment.zoom": 0.2,
    "train.batch_size": 128,
}

PAPER_CLUSTERING: Settings = {
    **{key: value for key, value in PAPER.items() if not key.startswith("augment.")},
    "train.thresholds": "published",
}

# He et al. (2016): three stages of (depth - 2) / 6 blocks.
RESNETS: Mapping[str, Settings] = {
    f"resnet{depth}": {
        "model.network": "resnet",
        "model.channels": 16,
        "model.stages": (depth // 6,) * 3,
    }
    for depth in (20, 32, 44, 56, 110)
}
