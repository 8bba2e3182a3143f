"""Trains ResNet-110 with `sac` for one step at batch 32, and fails if that takes over 8 GB.

python -m benchmarks.resnet_memory
"""

import resource
import sys
import tempfile
from pathlib import Path

import numpy as np

from sacnn.config import load_config
from sacnn.train.allocator import keep_freed_memory
from sacnn.train.loop import train

LIMIT_GB = 8


def main() -> None:
    keep_freed_memory()
    x, y = np.random.default_rng(0).integers(0, 256, (32, 32, 32, 3)), np.arange(32) % 10
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "noise.npz"), x_train=x, y_train=y, x_test=x, y_test=y)
        settings = {"data.validation_fraction": 0.0, "train.batch_size": 32, "train.epochs": 1}
        config = load_config("cifar10:resnet110", {"data.path": path, **settings})
        seconds = train(config, Path(folder, "run"))["seconds"]
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    print(f"The process peaked at {peak:.1f} GB. Seconds: {seconds}")
    sys.exit(peak > LIMIT_GB)


if __name__ == "__main__":
    main()
